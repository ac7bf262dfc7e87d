package fileconn

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/filesys"
)

// PGP is the settings for files whose names end in .pgp, .gpg or .asc.
type PGP struct {
	KeyFile       string `setting:"keyFile" doc:"The secret key that decrypts what is read."`
	Passphrase    string `setting:"passphrase,secret" doc:"Unlocks that key."`
	VerifyFile    string `setting:"verifyFile" doc:"The public keys of which one must have signed what is read."`
	RecipientFile string `setting:"recipientFile" doc:"The public keys that what is written is encrypted to."`

	// Library does the cryptography. It is pgp.Library{}.
	Library PGPLibrary
}

// PGPLibrary is OpenPGP, which only the programs that need it link.
type PGPLibrary interface {
	Keyring(Keys) (Keyring, error)
}

// Keys holds the contents of the files that [PGP] names, and nil for one that it does not.
type Keys struct {
	Own, Signers, Recipients []byte
	Passphrase               string
}

// Keyring is keys that are ready for use. It is safe for concurrent use.
type Keyring interface {
	// Decrypt writes what a message holds, which must not be used unless it returns nil. It unpacks no more than maxSize bytes.
	Decrypt(to io.Writer, from io.Reader, maxSize int64) error
	// Encrypt starts a message, which Close ends. An armoured one is text.
	Encrypt(to io.Writer, armoured bool) (io.WriteCloser, error)
}

// sharedKeyring lasts for a run, since unlocking a key is slow by design.
type sharedKeyring struct {
	Keyring
	err error
}

func (*sharedKeyring) Close() error { return nil }

func (p PGP) hasKeys() bool { return p.KeyFile+p.Passphrase+p.VerifyFile+p.RecipientFile != "" }

func (p PGP) checkReading() error {
	if p.KeyFile == "" && p.Passphrase == "" && p.VerifyFile == "" {
		return errors.New("pgp: keyFile: it must be given, to read a file that ends in .pgp, .gpg or .asc")
	}
	return nil
}

// checkEncrypting refuses to leave plain what is meant to be encrypted.
func (c Config) checkEncrypting() error {
	p, name := c.PGP, c.FilePath
	switch encrypted := c.packingOf(name).has(pgpLayer); {
	case encrypted && p.RecipientFile == "":
		return errors.New("pgp: recipientFile: it must be given, to write a file that ends in .pgp, .gpg or .asc")
	case !encrypted && p.RecipientFile != "" && name != os.DevNull:
		return errors.New("pgp: recipientFile: the file would not be encrypted, since its name does not end in .pgp, .gpg or .asc")
	default:
		return nil
	}
}

func (p PGP) readingKeys(env connector.Env) (Keyring, error) {
	if err := p.checkReading(); err != nil {
		return nil, err
	}
	p.RecipientFile = ""
	return p.keyring(env)
}

// writingKeys returns nil for a file that is not encrypted.
func (c Config) writingKeys(env connector.Env) (Keyring, error) {
	if !c.packingOf(c.FilePath).has(pgpLayer) {
		return nil, nil
	}
	return PGP{RecipientFile: c.PGP.RecipientFile, Library: c.PGP.Library}.keyring(env)
}

// keyring reads the files each time, so that a server notices a new key.
func (p PGP) keyring(env connector.Env) (Keyring, error) {
	if p.Library == nil {
		return nil, errors.New("pgp: this program has no OpenPGP; set PGP.Library to pgp.Library{}")
	}
	var faults error
	read := func(setting, path string) []byte {
		if path == "" {
			return nil
		}
		data, err := os.ReadFile(filesys.KeyPath(env, path))
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("pgp: %s: %w", setting, err))
		}
		return append([]byte{}, data...) // an empty file is not a missing setting
	}
	keys := Keys{read("keyFile", p.KeyFile), read("verifyFile", p.VerifyFile), read("recipientFile", p.RecipientFile), p.Passphrase}
	if faults != nil {
		return nil, faults
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %x %x %x", []string{p.KeyFile, p.VerifyFile, p.Passphrase}, keys.Own, keys.Signers, keys.Recipients))
	shared, err := connector.Share(env, fmt.Sprintf("file keys %x", digest), func() (*sharedKeyring, error) {
		keyring, err := p.Library.Keyring(keys)
		return &sharedKeyring{keyring, err}, nil
	})
	if err != nil {
		return nil, err
	}
	if shared.err != nil {
		return nil, fmt.Errorf("pgp: %w", shared.err)
	}
	return shared.Keyring, nil
}
