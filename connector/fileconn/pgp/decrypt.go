package pgp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"
)

func (k *keyring) Decrypt(to io.Writer, from io.Reader, maxSize int64) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	data := bufio.NewReaderSize(from, 32<<10)
	if _, err := data.Peek(1); err != nil {
		return errors.New("the file is empty, so it is no OpenPGP message")
	}
	var packets io.Reader = data
	armoured := isArmoured(data)
	if armoured {
		block, err := armor.Decode(data)
		if err != nil || block.Type != messageType {
			return errors.New("the data is no OpenPGP message")
		}
		packets = block.Body
	}
	config := &packet.Config{MaxDecompressedMessageSize: &maxSize}
	// The signers come first, since a signature is checked with the first key that has its ID.
	message, err := openpgp.ReadMessage(packets, slices.Concat(k.signers, k.own), k.prompt(), config)
	if errors.Is(err, pgperrors.ErrKeyIncorrect) {
		return errors.New("no key in pgp.keyFile decrypts the message: it is for someone else, or has been changed")
	} else if err != nil {
		return unreadable(err)
	}
	if !message.IsEncrypted && k.signers == nil {
		return errors.New("the message is not encrypted, so nothing shows that it is intact; if it is signed, give pgp.verifyFile")
	}
	if _, err := io.Copy(to, message.UnverifiedBody); err != nil {
		return unreadable(err)
	}
	if armoured {
		if _, err := armor.Decode(data); err == nil {
			return errors.New("the file holds more than one OpenPGP message")
		}
	}
	return k.checkSignature(message)
}

// unreadable leaves out the library's account of a damaged message, which tells only of its own insides.
func unreadable(err error) error {
	if unsupported, ok := errors.AsType[pgperrors.UnsupportedError](err); ok {
		return fmt.Errorf("the OpenPGP message fails its integrity check, or uses what is not supported (%s); ask for it again", string(unsupported))
	}
	if errors.Is(err, pgperrors.ErrMessageTooLarge) {
		return errors.New("the OpenPGP message unpacks to more than maxGzipRatio allows")
	}
	return errors.New("the OpenPGP message fails its integrity check, so it is cut short, changed or no such message; ask for it again")
}

// prompt offers the passphrase once. The library would ask for ever.
func (k *keyring) prompt() openpgp.PromptFunction {
	asked := false
	return func(_ []openpgp.Key, symmetric bool) ([]byte, error) {
		if asked || !symmetric || k.passphrase == "" {
			return nil, pgperrors.ErrKeyIncorrect
		}
		asked = true
		return []byte(k.passphrase), nil
	}
}

// checkSignature accepts only the keys of verifyFile, though the library knows the reader's own too.
func (k *keyring) checkSignature(message *openpgp.MessageDetails) error {
	if k.signers == nil {
		return nil
	}
	if !message.IsSigned {
		return errors.New("the message has no signature, and pgp.verifyFile asks for one")
	}
	var strangers []string
	var fault error
	for _, signature := range message.SignatureCandidates {
		switch {
		case !slices.Contains(k.signers, signature.SignedByEntity):
			strangers = append(strangers, fmt.Sprintf("%016X", signature.IssuerKeyId))
		case message.IsVerified && signature.SignedBy != nil && signature.SignatureError == nil:
			return nil
		default:
			fault = fmt.Errorf("the signature by the key %016X is bad: %w", signature.IssuerKeyId, signature.SignatureError)
		}
	}
	if fault != nil {
		return fault
	}
	return fmt.Errorf("the signature is by the key %s, which is not in pgp.verifyFile", strings.Join(strangers, " and "))
}
