// Package ldapvalues converts the values that directories keep in forms of their own: Active Directory's GUIDs, SIDs,
// times and passwords, salted password hashes, and distinguished names.
package ldapvalues

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

// The flags of userAccountControl.
const (
	AccountDisabled              = 0x2
	HomeDirectoryRequired        = 0x8
	Lockout                      = 0x10
	PasswordNotRequired          = 0x20
	PasswordCannotChange         = 0x40
	EncryptedTextPasswordAllowed = 0x80
	NormalAccount                = 0x200
	InterdomainTrustAccount      = 0x800
	WorkstationTrustAccount      = 0x1000
	ServerTrustAccount           = 0x2000
	PasswordNeverExpires         = 0x10000
	SmartcardRequired            = 0x40000
	TrustedForDelegation         = 0x80000
	NotDelegated                 = 0x100000
	UseDESKeyOnly                = 0x200000
	PreauthNotRequired           = 0x400000
	PasswordExpired              = 0x800000
	TrustedToAuthForDelegation   = 0x1000000
)

const guidSize = 16

// FormatGUID returns the text that Windows shows for the bytes of an objectGUID.
func FormatGUID(guid []byte) (string, error) {
	if len(guid) != guidSize {
		return "", fmt.Errorf("a GUID has %d bytes, not %d", guidSize, len(guid))
	}
	b := swapGUID(slices.Clone(guid))
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), nil
}

// ParseGUID is the inverse of [FormatGUID]. Braces are allowed.
func ParseGUID(text string) ([]byte, error) {
	// Without its dashes, the text would not say which order the bytes are in.
	groups := strings.Split(strings.Trim(text, "{} "), "-")
	b, err := hex.DecodeString(strings.Join(groups, ""))
	if err != nil || len(b) != guidSize || len(groups) != 5 {
		return nil, fmt.Errorf("%q is not a GUID such as 33221100-5544-7766-8899-aabbccddeeff", text)
	}
	return swapGUID(b), nil
}

// swapGUID turns the first three fields, which are stored little-endian.
func swapGUID(b []byte) []byte {
	slices.Reverse(b[:4])
	slices.Reverse(b[4:6])
	slices.Reverse(b[6:8])
	return b
}

// maxSubAuthorities is the most numbers that a SID has after its authority.
const maxSubAuthorities = 15

// FormatSID returns the text, such as S-1-5-32-544, for the bytes of an objectSid.
func FormatSID(sid []byte) (string, error) {
	const header = 8
	if len(sid) < header || sid[0] != 1 || sid[1] > maxSubAuthorities || len(sid) != header+4*int(sid[1]) {
		return "", fmt.Errorf("these %d bytes are not a SID", len(sid))
	}
	text := "S-1-" + strconv.FormatUint(binary.BigEndian.Uint64(sid)&(1<<48-1), 10)
	for part := range slices.Chunk(sid[header:], 4) {
		text += "-" + strconv.FormatUint(uint64(binary.LittleEndian.Uint32(part)), 10)
	}
	return text, nil
}

// ParseSID is the inverse of [FormatSID].
func ParseSID(text string) ([]byte, error) {
	invalid := fmt.Errorf("%q is not a SID such as S-1-5-32-544", text)
	rest, ok := strings.CutPrefix(strings.ToUpper(strings.TrimSpace(text)), "S-1-")
	parts := strings.Split(rest, "-")
	authority, err := strconv.ParseUint(parts[0], 10, 48)
	if !ok || err != nil || len(parts)-1 > maxSubAuthorities {
		return nil, invalid
	}
	sid := binary.BigEndian.AppendUint64(nil, authority)
	sid[0], sid[1] = 1, byte(len(parts)-1)
	for _, part := range parts[1:] {
		n, err := strconv.ParseUint(part, 10, 32)
		if err != nil {
			return nil, invalid
		}
		sid = binary.LittleEndian.AppendUint32(sid, uint32(n))
	}
	return sid, nil
}

const (
	ticksPerSecond  = 10_000_000
	secondsFrom1601 = 11_644_473_600
)

// FromFileTime returns the instant that an attribute such as accountExpires holds, in steps of 100 ns since 1601.
// It reports false for the values that mean "never".
func FromFileTime(ticks int64) (time.Time, bool) {
	if ticks <= 0 || ticks == math.MaxInt64 {
		return time.Time{}, false
	}
	return time.Unix(ticks/ticksPerSecond-secondsFrom1601, ticks%ticksPerSecond*100).UTC(), true
}

// ToFileTime is the inverse of [FromFileTime].
func ToFileTime(at time.Time) (int64, error) {
	seconds := at.Unix() + secondsFrom1601
	if seconds < 0 || seconds >= math.MaxInt64/ticksPerSecond {
		return 0, fmt.Errorf("the year %d is outside what Active Directory can hold", at.Year())
	}
	return seconds*ticksPerSecond + int64(at.Nanosecond()/100), nil
}

// ParseTime reads a GeneralizedTime, such as 20200101000000.0Z.
func ParseTime(text string) (time.Time, error) {
	for _, clock := range []string{"150405", "1504", "15"} {
		for _, zone := range []string{"Z0700", "Z07"} {
			if at, err := time.Parse("20060102"+clock+zone, text); err == nil {
				return at, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 20200131235959Z", text)
}

// UnicodePassword returns a password as unicodePwd takes it: in quotes, in UTF-16LE.
func UnicodePassword(password string) []byte {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(`"` + password + `"`)) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	return encoded
}
