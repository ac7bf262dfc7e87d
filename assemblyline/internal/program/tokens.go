package program

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/redact"
)

var webAddress = regexp.MustCompile(`(https?://[^/]*)(/.*)`)

// pathSecrets returns the secrets that the path of a system's address holds.
func pathSecrets(system string, home *Home) (found []string) {
	const shortest = 6 // a shorter text may be there by chance
	parts := webAddress.FindStringSubmatch(system)
	for _, secret := range home.Secrets {
		escaped := (&url.URL{Path: secret}).EscapedPath()
		if parts != nil && len(secret) >= shortest && strings.Contains(parts[2], escaped) {
			found = append(found, escaped)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return len(b) - len(a) })
	return found
}

// withoutSecrets returns a system's name as it may be stored. A token in its path gives way to its number among those of the line,
// so that a new token is no other target, while two tokens stay two. What has no number gives way to a digest.
func (l *Line) withoutSecrets(system string) string {
	home, parts := l.Root.Home, webAddress.FindStringSubmatch(system)
	if parts == nil {
		return system
	}
	digest := func(text string) string { return fmt.Sprintf("%s%.8x", redact.Mask, sha256.Sum256([]byte(text))) }
	path := parts[2]
	for _, token := range pathSecrets(system, home) {
		name := digest(token)
		if at := slices.Index(l.tokens, token); at >= 0 {
			name = redact.Mask + strconv.Itoa(at+1)
		}
		path = strings.ReplaceAll(path, token, name)
	}
	// Of an address that is secret as a whole, it is not known which part is the token.
	isSecret := func(secret string) bool {
		address, err := url.Parse(secret)
		return err == nil && strings.HasPrefix(parts[1], address.Scheme+"://"+strings.ToLower(address.Hostname())) &&
			len(address.Path) > 1 && strings.HasPrefix(path, strings.TrimSuffix(address.EscapedPath(), "/"))
	}
	if slices.ContainsFunc(home.Secrets, isSecret) {
		path = "/" + digest(path)
	}
	return strings.TrimSuffix(system, parts[2]) + path
}

// numberTokens lists the secrets in the paths of the steps' addresses, in the steps' order.
func (l *Line) numberTokens(steps []*Step) {
	for _, s := range steps {
		locator, ok := s.Connector.(connector.Locator)
		if !ok {
			continue
		}
		for _, token := range pathSecrets(locator.Location().System, l.Root.Home) {
			if !slices.Contains(l.tokens, token) {
				l.tokens = append(l.tokens, token)
			}
		}
	}
}
