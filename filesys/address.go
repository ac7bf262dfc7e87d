package filesys

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"strconv"
	"strings"
)

// Address names an account on an SFTP server.
type Address struct {
	// User is empty for the name of the user who runs the program.
	User string
	// Host includes the port.
	Host string
}

// URL returns what stands before the paths of its files.
func (a Address) URL() string {
	if a.User == "" {
		return "sftp://" + a.Host
	}
	return "sftp://" + a.User + "@" + a.Host
}

// IsURL reports whether a path starts with scheme://. One letter is a drive, and no scheme.
func IsURL(text string) bool {
	scheme, _, found := strings.Cut(text, "://")
	return found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\`)
}

// Check reports a path that is a URL, but not that of a file on an SFTP server.
func Check(text string) (err error) {
	if IsURL(text) {
		_, _, err = parse(text)
	}
	return err
}

// Canonical returns the one spelling of a remote path, without asking its server. It is empty if [Check] objects.
func Canonical(text string) string {
	address, name, err := parse(text)
	if err != nil {
		return ""
	}
	return address.URL() + path.Clean(name)
}

// parse takes the path as it is written, since % and # are ordinary in the names of files. Its errors do not show the
// text, which may have a password.
func parse(text string) (address Address, name string, err error) {
	const form = "sftp://user@host:port/absolute/path"
	scheme, rest, _ := strings.Cut(text, "://")
	if !strings.EqualFold(scheme, "sftp") {
		return address, "", fmt.Errorf("%s:// is not supported; a path is local, or %s", scheme, form)
	}
	host, name, hasPath := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		address.User, host = host[:at], host[at+1:]
	}
	if strings.Contains(address.User, ":") {
		return address, "", errors.New("a password does not belong in the path; give it as sftp: {password: ...}")
	}
	parsed, err := url.Parse("sftp://" + host)
	if err != nil || parsed.Host != host || parsed.Hostname() == "" || !hasPath {
		return address, "", errors.New("a remote path has the form " + form)
	}
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "22"), 10, 16)
	if err != nil || port == 0 {
		return address, "", errors.New("a port is a number from 1 to 65535")
	}
	address.Host = net.JoinHostPort(strings.ToLower(parsed.Hostname()), strconv.FormatUint(port, 10))
	return address, "/" + name, nil
}
