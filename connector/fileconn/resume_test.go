package fileconn_test

import (
	"encoding/hex"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/internal/witness"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/csvparser"
	"github.com/loopline/loopline/parsers/fixedparser"
	"github.com/loopline/loopline/parsers/jsonparser"
	"github.com/loopline/loopline/parsers/ldifparser"
	"github.com/loopline/loopline/parsers/linesparser"
)

func TestResume(t *testing.T) {
	dir, marks := t.TempDir(), map[string][]byte{}
	for _, step := range [][2]string{
		{"n,m\n1,a\n2,b", "1 2"},
		{"n,m\n1,a\n2,b\n3,c,bad\n4,d", "! 4"},
		{"n,m\n1,a\n2,b\n3,c,bad\n4,d\n", ""},
		{"n,m\n1,a\n2,b\n3,c,bad\n4,dd\n", "4"},
		{"n,m\n9,a\n2,b\n3,c,bad\n4,dd\n5,e\n", "9 2 ! 4 5"},
		{"n,m\n9,a\n", "9"},
		{"n,m\n9,a\n2,b", "2"},
		{"n,m\n9,a\n2,bb\n3", "2 !"},
		{"n,m\n9,a\n2,bb\n3,c", "3"},
		{"n,m\n9,a\n2,bb\n4,c\n5,e\n", "9 2 4 5"},
	} {
		got := try.Resume(t, file(try.Write(t, dir, "a.csv", step[0])), marks)
		try.Must(t, got.Err)
		try.Equal(t, got.Values("n"), step[1])
	}
}

func TestResumeUpToAFooter(t *testing.T) {
	dir, marks := t.TempDir(), map[string][]byte{}
	const top = "Day:,Monday\n\nn,m\n1,a\n2,b\n"
	for _, step := range []struct{ text, want, fault string }{
		{top + "3,", "1 2", "footer"},
		{top + "3,c\nEND,", "3", "footer"},
		{top + "3,c\nEND,3\n", "", ""},
		{top + "3,c\nEND,3\nn,m\n4,d\nEND,1\n", "4", ""},
	} {
		config := file(try.Write(t, dir, "a.csv", step.text))
		config.Parser = csvparser.Config{Footer: `^END,(?P<count>\d+)$`}
		got := try.Resume(t, config, marks)
		try.Equal(t, got.Values("n"), step.want)
		if step.fault == "" {
			try.Must(t, got.Err)
		} else {
			try.Fails(t, got.Err, step.fault)
		}
	}
}

func TestMarkFormat1(t *testing.T) {
	config := file(try.Write(t, t.TempDir(), "a.csv", "n\n1\n2\n3\n"))
	afterTwo, _ := hex.DecodeString("010000000000000002b54d8f1f652e94af")
	try.Equal(t, try.Resume(t, config, map[string][]byte{"read": afterTwo}).Values("n"), "3")
	try.Fails(t, try.Resume(t, config, map[string][]byte{"read": {2}}).Err, "format")
}

// Both marks were stored after reading "n,m\n1,10\n2,20\n3,3".
func TestStoredMarksOfAnUnfinishedLine(t *testing.T) {
	for _, fixture := range []string{"0100000000000000037509f202bac5ff4b", "0200000000000000037509f202bac5ff4b4c3dac1ebd6e7cc30000000000000011f99b2395"} {
		mark, err := hex.DecodeString(fixture)
		try.Must(t, err)
		for text, want := range map[string]string{
			"n,m\n1,10\n2,20\n3,3":           "",
			"n,m\n1,10\n2,20\n3,3\n4,40\n":   "40",
			"n,m\n1,10\n2,20\n3,300\n4,40\n": "300 40",
			"n,m\n1,10\n2,20\n3,400\n":       "10 20 400",
			"n,m\n1,11\n2,20\n3,300\n":       "11 20 300",
		} {
			var log strings.Builder
			env := try.Host(t).Env(connector.Iterate)
			env.Dir, env.Logger = t.TempDir(), slog.New(slog.NewTextHandler(&log, nil))
			try.Write(t, env.Dir, "a.csv", text)
			it, err := try.Open[connector.Resumer](t, file("a.csv"), env).Resume(t.Context(), connector.Position{Marks: map[string][]byte{"read": mark}})
			got := try.Drain(t, it, err)
			try.Must(t, got.Err)
			try.Equal(t, got.Values("m"), want)
			try.Equal(t, strings.Contains(log.String(), "a.csv:4 was unfinished"), want == "300 40")
		}
	}
}

func TestResumeAfterACutAtAnyByte(t *testing.T) {
	const table = "n,m\n1,a\n2,\"b \"\"é\"\"\nb\"\n3,c,bad\n4,d\n5,e\n6,f\n77,\"g,g\"\n88,hhh\n99,i\n"
	utf16 := "\xff\xfe"
	for _, char := range table {
		utf16 += string([]byte{byte(char), 0})
	}
	for _, c := range []struct {
		name, whole string
		parser      parsers.Parser
	}{
		{"a.csv", table, csvparser.Config{}},
		{"a.csv.gz", table, csvparser.Config{}},
		{"utf16.csv", utf16, csvparser.Config{}},
		{"windows.csv", "\ufeffTitle\r\n\r\n" + strings.NewReplacer("\n", "\r\n", ",", ";").Replace(table), csvparser.Config{}},
		{"mac.csv", strings.ReplaceAll(table, "\n", "\r"), csvparser.Config{}},
		{"a.txt", table, linesparser.Config{}},
		{"a.fixed", "1 a\n2 bbb\n3 ccc\n4 d\n5 e\n6 fff\n7 ggg\n", fixedparser.Config{Columns: []string{"n:2", "m:3"}}},
		{"a.jsonl", `{"n":1}` + "\n" + `{"n":22}` + "\n" + `{"n":3}`, jsonparser.Lines{}},
		{"a.ldif", "dn: cn=a\ncn: a\n\ndn: cn=b\ncn: b\nsn: bb\n b\n\ndn: cn=c\ncn: c\n", ldifparser.Config{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			read := func(text string, marks map[string][]byte) (records []string) {
				if strings.HasSuffix(c.name, ".gz") {
					text = packed(text)
				}
				config := fileconn.Config{FilePath: c.name, Parser: c.parser, FS: fstest.MapFS{c.name: {Data: []byte(text)}}}
				for _, record := range try.Resume(t, config, marks).Records {
					records = append(records, fmt.Sprint(record.Place.Line, entry.Nested(record.Entry)))
				}
				return records
			}
			all := read(c.whole, map[string][]byte{})
			if len(all) < 3 {
				t.Fatalf("the whole file gives only %q", all)
			}
			for cut := range len(c.whole) {
				marks := map[string][]byte{}
				first := read(c.whole[:cut], marks)
				if len(first) == 0 {
					continue
				}
				// A bad record that has grown comes again too, though it may still be bad.
				done := len(first) - 1
				format1 := map[string][]byte{"read": append([]byte{1}, marks["read"][1:17]...)}
				for _, stored := range []map[string][]byte{marks, format1} {
					got := fmt.Sprintf("%q", read(c.whole, stored))
					again, notAgain := got == fmt.Sprintf("%q", all[done:]), got == fmt.Sprintf("%q", all[done+1:])
					same, bad := first[done] == all[done], !strings.Contains(first[done], "{")
					if right := same && notAgain || (!same || bad) && again; !right {
						t.Errorf("after %q: got %s", c.whole[:cut], got)
					}
					try.Equal(t, len(read(c.whole, stored)), 0)
				}
			}
		})
	}
}

func TestResumeLeavesALineThatIsBeingWritten(t *testing.T) {
	config, marks := file(try.Write(t, t.TempDir(), "a.csv", "n,m\n1,10")), map[string][]byte{}
	resumed := func(want string) {
		t.Helper()
		got := try.Resume(t, config, marks)
		try.Must(t, got.Err)
		try.Equal(t, got.Values("m"), want)
	}
	resumed("10")
	writer, err := os.OpenFile(config.FilePath, os.O_WRONLY|os.O_APPEND, 0)
	try.Must(t, err)
	defer writer.Close()
	if !witness.IsOpenForWriting(filesys.Local(config.FilePath)) {
		t.Skip("this system does not tell that a file is open")
	}
	for _, step := range [][2]string{{"", ""}, {"\n2,20\n3", "20"}, {",3", ""}, {"00\n", "300"}, {"4,40", ""}} {
		_, err := writer.WriteString(step[0])
		try.Must(t, err)
		resumed(step[1])
	}
	try.Must(t, writer.Close())
	resumed("40")
	resumed("")
}
