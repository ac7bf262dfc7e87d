package ldapvalues_test

import (
	"encoding/hex"
	"fmt"
	"math"

	"github.com/loopline/loopline/connector/ldapconn/ldapvalues"
)

func ExampleFormatGUID() {
	stored, _ := hex.DecodeString("00112233445566778899aabbccddeeff")
	text, _ := ldapvalues.FormatGUID(stored)
	back, _ := ldapvalues.ParseGUID(text)
	fmt.Printf("%s %x\n", text, back)
	// Output: 33221100-5544-7766-8899-aabbccddeeff 00112233445566778899aabbccddeeff
}

func ExampleFormatSID() {
	stored, _ := hex.DecodeString("01020000000000052000000020020000")
	text, _ := ldapvalues.FormatSID(stored)
	back, _ := ldapvalues.ParseSID(text)
	fmt.Printf("%s %x\n", text, back)
	// Output: S-1-5-32-544 01020000000000052000000020020000
}

func ExampleFromFileTime() {
	_, zero := ldapvalues.FromFileTime(0)
	_, largest := ldapvalues.FromFileTime(math.MaxInt64)
	at, _ := ldapvalues.FromFileTime(132223104000000000)
	back, _ := ldapvalues.ToFileTime(at)
	fmt.Println(zero, largest, at, back)
	// Output: false false 2020-01-01 00:00:00 +0000 UTC 132223104000000000
}

func ExampleHashPassword() {
	hashed, _ := ldapvalues.HashPassword("open sesame", "SSHA512")
	fmt.Println(hashed[:9], ldapvalues.PasswordMatches("open sesame", hashed), ldapvalues.PasswordMatches("open barley", hashed))
	// Output: {SSHA512} true false
}

func ExampleParseDN() {
	dn, _ := ldapvalues.ParseDN(`CN=Doe\2C Jane,OU=People,DC=example`)
	fmt.Printf("%s | %s | %s\n", dn[0][0].Value, dn.RDN(), dn.Parent())
	// Output: Doe, Jane | CN=Doe\, Jane | OU=People,DC=example
}
