package dialect

import (
	"fmt"
	"strings"

	"github.com/loopline/loopline/internal/settings"
)

// URLSecrets returns what must be hidden of a server's URL. That is all of a malformed one with a user, as there is no telling
// where its password ends.
func URLSecrets(url string, wellFormed bool) []string {
	secrets := settings.URLSecrets(url)
	if !wellFormed && strings.Contains(url, "@") {
		secrets = append(secrets, url)
	}
	return secrets
}

// MalformedURL is the error for such a URL. It quotes no part of it.
func MalformedURL(scheme string) error {
	const escapes = "write characters such as @ / ? # % in a password as %40 %2F %3F %23 %25"
	return fmt.Errorf("the database URL is not of the form %s://user:password@host:port/name; %s", scheme, escapes)
}
