// Package pgp decrypts, verifies and encrypts the OpenPGP files of package fileconn. It is the only package that links the library.
package pgp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	"github.com/loopline/loopline/connector/fileconn"
)

// messageType is the heading of an armoured message.
const messageType = "PGP MESSAGE"

// Library is the value for [fileconn.PGP.Library].
type Library struct{}

// keyring holds the keys of one connector.
type keyring struct {
	// mu guards the keys, in which the library notes what it has verified.
	mu                       sync.Mutex
	own, signers, recipients openpgp.EntityList
	// passphrase opens a message that was encrypted without keys.
	passphrase string
}

// Keyring reads the keys, and unlocks the private ones.
func (Library) Keyring(keys fileconn.Keys) (fileconn.Keyring, error) {
	k := &keyring{passphrase: keys.Passphrase}
	var err error
	if k.own, err = readKeys(keys.Own); err != nil {
		return nil, fmt.Errorf("keyFile: %w", err)
	}
	if k.signers, err = readKeys(keys.Signers); err != nil {
		return nil, fmt.Errorf("verifyFile: %w", err)
	}
	if k.recipients, err = readKeys(keys.Recipients); err != nil {
		return nil, fmt.Errorf("recipientFile: %w", err)
	}
	for _, recipient := range k.recipients {
		if _, err := recipient.EncryptionKeyWithError(time.Now(), nil); err != nil {
			return nil, fmt.Errorf("recipientFile: nothing can be encrypted to the key %s: %w", recipient.PrimaryKey.KeyIdString(), err)
		}
	}
	return k, k.unlock()
}

// readKeys gives no keys for nil, and at least one for anything else.
func readKeys(file []byte) (keys openpgp.EntityList, err error) {
	if file == nil {
		return nil, nil
	}
	data := bufio.NewReader(bytes.NewReader(file))
	if !isArmoured(data) {
		keys, err = openpgp.ReadKeyRing(data)
	} else {
		keys, err = readArmouredKeys(data)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("it holds no OpenPGP key that can be read: %w", err)
	case len(keys) == 0:
		return nil, errors.New("it holds no OpenPGP key")
	}
	return keys, nil
}

// readArmouredKeys reads every block, since exported keys are often joined into one file.
func readArmouredKeys(data *bufio.Reader) (keys openpgp.EntityList, err error) {
	for {
		block, err := armor.Decode(data)
		if errors.Is(err, io.EOF) {
			return keys, nil
		} else if err != nil {
			return nil, err
		}
		more, err := openpgp.ReadKeyRing(block.Body)
		if err != nil {
			return nil, err
		}
		keys = append(keys, more...)
	}
}

// isArmoured tells text from packets, whose first bit is set. It drops a byte order mark.
func isArmoured(data *bufio.Reader) bool {
	const mark = "\uFEFF"
	start, _ := data.Peek(len(mark))
	if string(start) == mark {
		_, _ = data.Discard(len(mark))
		return true
	}
	return len(start) > 0 && start[0] < 0x80
}

// unlock keeps the keys that the passphrase fits.
func (k *keyring) unlock() error {
	if k.own == nil {
		return nil
	}
	k.own = slices.DeleteFunc(k.own, func(key *openpgp.Entity) bool { return key.PrivateKey == nil })
	if len(k.own) == 0 {
		return errors.New("keyFile: it holds a public key, and decrypting needs the secret one")
	}
	k.own = slices.DeleteFunc(k.own, func(key *openpgp.Entity) bool { return key.DecryptPrivateKeys([]byte(k.passphrase)) != nil })
	switch {
	case len(k.own) > 0:
		return nil
	case k.passphrase == "":
		return errors.New("passphrase: it must be given, since the key in keyFile is locked")
	default:
		return errors.New("passphrase: it does not unlock the key in keyFile")
	}
}

func (k *keyring) Encrypt(to io.Writer, armoured bool) (io.WriteCloser, error) {
	if !armoured {
		return k.encrypt(to)
	}
	text, err := armor.Encode(to, messageType, nil)
	if err != nil {
		return nil, err
	}
	message, err := k.encrypt(text)
	return armouredMessage{message, text}, err
}

func (k *keyring) encrypt(to io.Writer) (io.WriteCloser, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return openpgp.Encrypt(to, k.recipients, nil, nil, &openpgp.FileHints{}, &packet.Config{DefaultCipher: packet.CipherAES256})
}

// armouredMessage ends its armour when it ends.
type armouredMessage struct {
	io.WriteCloser
	armour io.Closer
}

func (m armouredMessage) Close() error { return errors.Join(m.WriteCloser.Close(), m.armour.Close()) }
