package ldapvalues

import (
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"hash"
	"strings"
)

const saltSize = 8

func newHash(scheme string) hash.Hash {
	switch strings.ToUpper(scheme) {
	case "SSHA":
		return sha1.New()
	case "SSHA256":
		return sha256.New()
	case "SSHA384":
		return sha512.New384()
	case "SSHA512":
		return sha512.New()
	default:
		return nil
	}
}

func digest(h hash.Hash, password string, salt []byte) []byte {
	h.Write([]byte(password))
	h.Write(salt)
	return h.Sum(nil)
}

// HashPassword returns a value for userPassword, with a new random salt. The scheme is SSHA, which nearly every
// server knows, or SSHA256, SSHA384 or SSHA512.
func HashPassword(password, scheme string) (string, error) {
	h := newHash(scheme)
	if h == nil {
		// The scheme is not shown: with the arguments swapped, it is the password.
		return "", errors.New("the scheme is none of SSHA, SSHA256, SSHA384 and SSHA512")
	}
	salt := make([]byte, saltSize)
	rand.Read(salt)
	return "{" + strings.ToUpper(scheme) + "}" + base64.StdEncoding.EncodeToString(append(digest(h, password, salt), salt...)), nil
}

// PasswordMatches reports whether hashed is a hash of the password in one of the schemes of [HashPassword].
func PasswordMatches(password, hashed string) bool {
	scheme, encoded, _ := strings.Cut(strings.TrimPrefix(hashed, "{"), "}")
	h := newHash(scheme)
	stored, err := base64.StdEncoding.DecodeString(encoded)
	if h == nil || err != nil || len(stored) < h.Size() {
		return false
	}
	return subtle.ConstantTimeCompare(digest(h, password, stored[h.Size():]), stored[:h.Size()]) == 1
}
