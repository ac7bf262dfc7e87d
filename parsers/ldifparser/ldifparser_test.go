package ldifparser_test

import (
	"testing"

	"github.com/loopline/loopline/parsers/internal/readtest"
	"github.com/loopline/loopline/parsers/ldifparser"
)

func cases() []readtest.Case {
	return []readtest.Case{
		{Parser: ldifparser.Config{}, In: "dn: cn=a\n  \ndn: cn=b\n   \n", Want: `{"$dn":"cn=a"} {"$dn":"cn=b"}`},
		{Parser: ldifparser.Config{}, In: "version: 1\n# a\n b\ndn: cn=a\nsn:: Wm/Dqw==\nm: a\n b\nM: c\n", Want: `{"$dn":"cn=a","sn":"Zoë","m":["ab","c"]}`},
		{Parser: ldifparser.Config{}, In: "dn: cn=a\nchangetype: modify\nadd: m\nm: a\nm: b\n-\ndelete: m\nm: a\n-\nreplace: s\ns: x\n-\nadd: s\ns: y\n", Want: `modify{"$dn":"cn=a","m;x-delete":"a","m;x-add":"b","s":["x","y"]}`},
		{Parser: ldifparser.Config{}, In: "dn: cn=a,o=x\nchangetype: modrdn\nnewrdn: cn=b\ndeleteoldrdn: 1\n", Want: `modify{"$dn":"cn=a,o=x","$newdn":"cn=b,o=x","cn;x-delete":"a","cn;x-add":"b"}`},
		{Parser: ldifparser.Config{}, In: "dn: cn=a\np:< file:photo.jpg\n\ndn: cn=b\nchangetype: delete\n", Want: `bad@2: …never read… delete{"$dn":"cn=b"}`},
		{Parser: ldifparser.Config{}, In: "dn: cn=a\n\nsearch: 2\nresult: 4 Size limit exceeded\n", Want: `{"$dn":"cn=a"} broken@4: …Size limit…`},
		{Parser: ldifparser.Config{}, In: "# extended LDIF\n\ndn: cn=a\n", Want: `{"$dn":"cn=a"} broken@…cut short…`},
	}
}

func TestRead(t *testing.T) { readtest.Check(t, cases()) }

func FuzzRead(f *testing.F) { readtest.Fuzz(f, cases()) }
