package sftpfs

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// knownHosts is a file of the host keys that are trusted. A missing file knows none.
type knownHosts struct {
	path   string
	lines  []string
	lookUp ssh.HostKeyCallback
}

func readKnownHosts(path string) (knownHosts, error) {
	files := []string{path}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		files = nil
	} else if err != nil {
		return knownHosts{}, err
	}
	lookUp, err := knownhosts.New(files...)
	return knownHosts{path: path, lines: strings.Split(string(text), "\n"), lookUp: lookUp}, err
}

func (k knownHosts) check(host string, remote net.Addr, key ssh.PublicKey) error {
	err := k.lookUp(host, remote, key)
	if err == nil {
		return nil
	}
	shown := key.Type() + " " + ssh.FingerprintSHA256(key)
	switch refused, ok := errors.AsType[*knownhosts.KeyError](err); {
	case !ok:
		return fmt.Errorf("the host key %s is refused by %s: %w", shown, k.path, err)
	case len(refused.Want) == 0:
		return fmt.Errorf("the host key %s is unknown; if it is the server's, add it to %s, or name another file as sftp.knownHosts", shown, k.path)
	default:
		return fmt.Errorf("the host key %s is not the one in %s:%d (sftp.knownHosts); either it has changed, or this is another server",
			shown, k.path, refused.Want[0].Line)
	}
}

// algorithms puts first the kinds of key that are listed for a host. A server has several keys, and shows only one.
func (k knownHosts) algorithms(host string, remote net.Addr) []string {
	all := ssh.SupportedAlgorithms().HostKeys
	isCertificate := func(algorithm string) bool { return strings.Contains(algorithm, "-cert-") }
	// The listed keys come with the error for one that is not listed.
	unlisted, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	var listed []string
	if refused, ok := errors.AsType[*knownhosts.KeyError](k.lookUp(host, remote, unlisted)); ok {
		for _, known := range refused.Want {
			switch {
			case known.Line <= len(k.lines) && strings.HasPrefix(strings.TrimSpace(k.lines[known.Line-1]), "@cert-authority"):
				listed = append(listed, slices.DeleteFunc(slices.Clone(all), func(a string) bool { return !isCertificate(a) })...)
			case known.Key.Type() == ssh.KeyAlgoRSA:
				listed = append(listed, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA)
			default:
				listed = append(listed, known.Key.Type())
			}
		}
	}
	return append(listed, slices.DeleteFunc(all, isCertificate)...)
}
