package fileconn

import (
	"bytes"
	"io"
)

// encrypter encrypts a file piece by piece, so that its plain text reaches no disk.
type encrypter struct {
	keys      Keyring
	armoured  bool
	message   io.WriteCloser
	encrypted bytes.Buffer
}

// encrypt returns the next bytes of the message, which are valid until the next call. With last set it ends the message.
func (e *encrypter) encrypt(plain []byte, last bool) (encrypted []byte, err error) {
	e.encrypted.Reset()
	if e.message == nil {
		if e.message, err = e.keys.Encrypt(&e.encrypted, e.armoured); err != nil {
			return nil, err
		}
	}
	if _, err = e.message.Write(plain); err == nil && last {
		err = e.message.Close()
	}
	return e.encrypted.Bytes(), err
}
