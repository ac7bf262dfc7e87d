package fileconn

import (
	"bytes"
	"io"
)

// encrypter encrypts a file piece by piece, so that its plain text reaches no disk.
type encrypter struct {
	keys      Keyring
	message   io.WriteCloser
	encrypted bytes.Buffer
}

// encrypt returns the next bytes of the message, which are valid until the next call. With last set it ends the message.
func (s *encrypter) encrypt(plain []byte, last bool) (encrypted []byte, err error) {
	s.encrypted.Reset()
	if s.message == nil {
		if s.message, err = s.keys.Encrypt(&s.encrypted); err != nil {
			return nil, err
		}
	}
	if _, err = s.message.Write(plain); err == nil && last {
		err = s.message.Close()
	}
	return s.encrypted.Bytes(), err
}
