package fileconn_test

import (
	"archive/zip"
	"bytes"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/fileconn/pgp"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/internal/testservers"
)

// zipped returns an archive of names and texts in turn.
func zipped(t testing.TB, pairs ...string) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for i := 0; i < len(pairs); i += 2 {
		member, err := archive.Create(pairs[i])
		try.Must(t, err)
		_, err = io.WriteString(member, pairs[i+1])
		try.Must(t, err)
	}
	try.Must(t, archive.Close())
	return data.String()
}

// refused wants a reading that fails before its first record.
func refused(t *testing.T, config fileconn.Config, cause ...string) {
	t.Helper()
	reading := try.Read(t, config)
	try.Fails(t, reading.Err, cause...)
	try.Equal(t, len(reading.Records), 0)
}

// deliver adds a row for each id in a run of its own.
func deliver(t *testing.T, config fileconn.Config, ids ...string) {
	t.Helper()
	host := try.Host(t)
	conn := try.Open[connector.Applier](t, config, host.Env(connector.Add))
	for _, id := range ids {
		_, err := conn.Apply(t.Context(), try.Add("id", id))
		try.Must(t, err)
	}
	try.Must(t, host.Commit(t.Context()))
	try.Must(t, host.Publish(t.Context()))
	try.Must(t, host.Close())
}

func TestZipMembers(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"c.csv.gz": packed("n;id\nx;3\n"), "b.jsonl": `{"id":2}`, "a.csv": "id,n\n1,x\n", ".hidden.csv": "id\n9\n"} {
		try.Write(t, dir, name, text)
	}
	pack := exec.Command(testservers.Need(t, "zip"), "-q", "-0", "all.zip", "c.csv.gz", "b.jsonl", ".hidden.csv", "a.csv")
	pack.Dir = dir
	try.Must(t, pack.Run())
	config := file(filepath.Join(dir, "all.zip"))
	refused(t, config, "member", "3 files")
	config.Member = "*.xml"
	refused(t, config, "matches none")
	config.Member = "*"
	reading := try.Read(t, config)
	try.Must(t, reading.Err)
	try.Equal(t, reading.Values("id"), "1 2 3")
	try.Equal(t, reading.Records[2].Place.String(), config.FilePath+"[c.csv.gz]:2")

	marks := map[string][]byte{}
	try.Equal(t, try.Resume(t, config, marks).Values("id"), "1 2 3")
	try.Equal(t, try.Resume(t, config, marks).Values("id"), "")

	env := try.Host(t).Env(connector.Lookup)
	for member, want := range map[string]int{"a.csv": 1, "b.jsonl": 0} {
		one := config
		one.Member = member
		found, err := try.Open[connector.Finder](t, one, env).Find(t.Context(), try.Link("id", "1"))
		try.Must(t, err)
		try.Equal(t, len(found), want)
	}

	try.Write(t, dir, "all.zip", strings.Replace(try.Text(t, config.FilePath), `{"id":2}`, `{"id":7}`, 1))
	refused(t, config, "b.jsonl", "damaged")
}

func TestALaterMemberNeedsTheColumnsThatTheLineReads(t *testing.T) {
	config := file(try.Write(t, t.TempDir(), "a.zip", zipped(t, "../../a.csv", "id,n\n1,x\n", "/b.csv", "n\ny\n")))
	config.Member = "**/*.csv"
	env := try.Host(t).Env(connector.Iterate)
	env.Needed = []string{"id"}
	it, err := try.Open[connector.Iterable](t, config, env).Iterate(t.Context())
	reading := try.Drain(t, it, err)
	try.Equal(t, reading.Values("id"), "1")
	try.Fails(t, reading.Err, "no column id")
}

func TestLayersAndMembersShareOneLimit(t *testing.T) {
	dense := "id\n" + strings.Repeat(strings.Repeat("x", 1<<16)+"\n", 480)
	gzipped := packed(dense)
	for name, data := range map[string]string{
		"members.zip": zipped(t, "a.csv", dense, "b.csv", dense),
		"inner.zip":   zipped(t, "a.csv.gz", gzipped+gzipped),
		"a.csv.gz.gz": packed(gzipped + gzipped),
	} {
		config := file(try.Write(t, t.TempDir(), name, data))
		config.Member = "*"
		try.Fails(t, try.Read(t, config).Err, "maxGzipRatio")
	}
	try.Equal(t, len(try.Read(t, file(try.Write(t, t.TempDir(), "one.zip", zipped(t, "a.csv", dense)))).Records), 480)
}

func FuzzZip(f *testing.F) {
	f.Add([]byte(zipped(f, "a.csv", "id\n1\n", "b.csv.gz", packed("id\n2\n"))))
	f.Fuzz(func(t *testing.T, data []byte) {
		config := file("a.zip")
		config.Member, config.Reader = "**", bytes.NewReader(data)
		for _, record := range try.Read(t, config).Records {
			if !strings.HasPrefix(record.Place.Source, "a.zip") {
				t.Errorf("a record is at %s", record.Place)
			}
		}
	})
}

func TestOpenPGP(t *testing.T) {
	gpg := testservers.NewGPG(t, "us", "partner", "stranger")
	keys := fileconn.PGP{
		KeyFile: gpg.File("--export-secret-keys", "us@"), Passphrase: testservers.GPGPassphrase,
		VerifyFile: gpg.File("--armor", "--export", "partner@"), Library: pgp.Library{},
	}
	const rows = "id\n1\n2\n"
	message := func(text string, args ...string) string { return gpg.Run(text, append(args, "-e", "-r", "us@")...) }
	stored := func(name, data string) fileconn.Config {
		config := file(try.Write(t, t.TempDir(), name, data))
		config.PGP = keys
		return config
	}
	signed, armoured := message(rows, "-z", "0", "-s", "-u", "partner@"), message(rows, "-a", "-s", "-u", "partner@")

	for name, data := range map[string]string{
		"a.csv.pgp":        signed,
		"armoured.CSV.GPG": armoured,
		"two.csv.pgp":      message(rows, "-s", "-u", "partner@", "-u", "stranger@"),
		"a.csv.gz.pgp":     message(packed(rows), "-s", "-u", "partner@"),
		"a.zip.pgp":        message(zipped(t, "a.csv", rows), "-s", "-u", "partner@"),
		"a.zip":            zipped(t, "a.csv.pgp", signed),
		"signed.csv.gpg":   gpg.Run(rows, "-s", "-u", "partner@"),
	} {
		if reading := try.Read(t, stored(name, data)); reading.Err != nil || reading.Values("id") != "1 2" {
			t.Errorf("%s gave %q, %v", name, reading.Values("id"), reading.Err)
		}
	}

	for data, cause := range map[string]string{
		message(rows):                          "no signature",
		message(rows, "-s", "-u", "stranger@"): "not in pgp.verifyFile",
		message(rows, "-s", "-u", "us@"):       "not in pgp.verifyFile",
		gpg.Run(rows, "-e", "-r", "stranger@"): "someone else",
		strings.Replace(gpg.Run(rows, "-z", "0", "-s", "-u", "partner@"), rows, "id\n1\n3\n", 1): "is bad",
		signed[:len(signed)-9]: "integrity",
		signed + signed:        "no such message; ask for it again",
		armoured + armoured:    "more than one",
		rows:                   "no OpenPGP message",
		"":                     "is empty",
		message(strings.Repeat("x", 80<<20), "-s", "-u", "partner@"): "maxGzipRatio",
	} {
		refused(t, stored("a.csv.pgp", data), cause)
	}
	for at := len(signed) - 1; at > len(signed)-150; at -= 7 {
		changed := []byte(signed)
		changed[at] ^= 1
		refused(t, stored("a.csv.pgp", string(changed)), "integrity")
	}
	refused(t, stored("a.csv", rows), "verifyFile")
	refused(t, stored("a.zip", zipped(t, "a.csv", rows)), "verifyFile")

	keys.VerifyFile = ""
	try.Equal(t, try.Read(t, stored("a.csv.pgp", message(rows))).Values("id"), "1 2")
	try.Equal(t, try.Read(t, stored("a.csv.pgp", gpg.Run(rows, "--symmetric"))).Values("id"), "1 2")
	refused(t, stored("a.csv.pgp", gpg.Run(rows, "--store")), "not encrypted")
	keys.Passphrase = "another"
	refused(t, stored("a.csv.pgp", signed), "passphrase")

	keys.RecipientFile = gpg.File("--export", "partner@")
	out := stored("a.csv.pgp", "old")
	long := strings.Repeat("7", 200_000)
	deliver(t, out, long, "2")
	try.Equal(t, gpg.Run(try.Text(t, out.FilePath), "-d") == "id\n"+long+"\n2\n", true)
	out = stored("none.json.gz.gpg", "old")
	deliver(t, out)
	try.Must(t, try.Read(t, file(try.Write(t, t.TempDir(), "a.json.gz", gpg.Run(try.Text(t, out.FilePath), "-d")))).Err)
	var stream bytes.Buffer
	out.FilePath, out.Writer = "a.csv.pgp", &stream
	deliver(t, out, "1", "2")
	try.Equal(t, gpg.Run(stream.String(), "-d"), rows)
}

func TestPackingThatCannotBeWritten(t *testing.T) {
	to := fileconn.PGP{RecipientFile: "partner.pub"}
	for cause, config := range map[string]fileconn.Config{
		"only be read":           {FilePath: "a.zip"},
		"recipientFile: it must": {FilePath: "a.csv.pgp"},
		"would not be encrypted": {FilePath: "a.csv", PGP: to},
		"cannot be appended":     {FilePath: "a.csv.pgp", PGP: to, Append: new(true)},
		"then encrypted":         {FilePath: "a.csv.pgp.gz", PGP: to},
	} {
		try.Fails(t, config.CheckMode(connector.Add), cause)
	}
}

func TestAscIsArmouredOpenPGPUnlessNothingSaysSo(t *testing.T) {
	gpg, dir := testservers.NewGPG(t, "us"), t.TempDir()
	config := file(try.Write(t, dir, "in.csv.asc", gpg.Run("id\n1\n", "--armor", "-e", "-r", "us@")))
	try.Fails(t, config.CheckMode(connector.Iterate), "keyFile")
	config.PGP = fileconn.PGP{
		KeyFile: gpg.File("--export-secret-keys", "us@"), Passphrase: testservers.GPGPassphrase, RecipientFile: gpg.File("--export", "us@"), Library: pgp.Library{},
	}
	try.Equal(t, try.Read(t, config).Values("id"), "1")

	deliver(t, config, "2")
	written := try.Text(t, config.FilePath)
	try.Equal(t, strings.HasPrefix(written, "-----BEGIN PGP MESSAGE-----"), true)
	try.Equal(t, gpg.Run(written, "-d"), "id\n2\n")

	plain := file(try.Write(t, dir, "grid.asc", "id\n3\n"))
	plain.Parser = plain.ByExtension[".csv"]
	try.Equal(t, try.Read(t, plain).Values("id"), "3")
}

func TestMembersInFolders(t *testing.T) {
	dir := t.TempDir()
	folder := file(try.Write(t, dir, "folder.zip", zipped(t, "readme.txt", "x", "export/a.csv", "id\n1\n", "export/b.csv", "id\n2\n")))
	folder.Member = "*.csv"
	try.Equal(t, try.Read(t, folder).Values("id"), "1 2")

	mixed := file(try.Write(t, dir, "mixed.zip", zipped(t, "a.csv", "id\n1\n", "old/a.csv", "id\n2\n")))
	for member, want := range map[string]string{"**/*.csv": "1 2", "**": "1 2", "./*.csv": "1", "a.csv": "1", "old/*.csv": "2"} {
		mixed.Member = member
		try.Equal(t, try.Read(t, mixed).Values("id"), want)
	}
	mixed.Member = "*.csv"
	refused(t, mixed, "several folders", `"**/*.csv"`, `"./*.csv"`)
}
