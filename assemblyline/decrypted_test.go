package assemblyline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

// encryptedFolder is a folder whose line reads in.csv.pgp, and keeps its state apart from its target.
type encryptedFolder struct {
	*folder
	gpg *testservers.GPG
}

func newEncryptedFolder(t *testing.T) encryptedFolder {
	f := encryptedFolder{newFolder(t), testservers.NewGPG(t)}
	f.exec("create table people (person text primary key, pay text)")
	return f
}

func (f encryptedFolder) sync(rows, top, steps string) ran {
	if rows != "" {
		f.write("in.csv.pgp", f.gpg.Run("id,person,kind,pay\n"+rows, "--symmetric"))
	}
	return f.run(fmt.Sprintf(`%s
state: sqlite:state/state.db
feed: {name: Rows, iterate: {type: file, filePath: in.csv.pgp, pgp: {passphrase: %q}}, delta: {key: id}}
flow: [%s {delta: {type: sql, url: "${DB}", table: people}, link: {person: work.person}, map: {pay: work.pay}}]`, top, testservers.GPGPassphrase, steps))
}

func (f encryptedFolder) people() string { return f.column("select pay from people order by person") }

func (f encryptedFolder) stateHas(text string) bool {
	files, _ := os.ReadDir(filepath.Join(f.dir, "state"))
	for _, file := range files {
		if strings.Contains(f.read("state/"+file.Name()), text) {
			return true
		}
	}
	return false
}

func TestTheStateKeepsOfADecryptedRowOnlyWhatItsDeleteNeeds(t *testing.T) {
	f := newEncryptedFolder(t)
	f.sync("1,ada,staff,salary-1\n2,bob,staff,salary-2\n", "journal: true", "").is(report.Succeeded, "")
	f.sync("1,ada,staff,salary-3\n", "journal: true", "").is(report.Succeeded, "")
	same(t, f.people(), "salary-3")
	same(t, f.stateHas("ada"), true)
	same(t, f.stateHas("salary") || f.stateHas("staff"), false)

	f.sync("1,ada,staff,salary-4\n", "journal: {keepDecrypted: true}", "").is(report.Succeeded, "")
	same(t, f.stateHas("salary-4"), true)
}

func TestALineThatComesToReadMoreOfADecryptedLeaver(t *testing.T) {
	const spare = `{if: 'work.kind == "guest"', then: [exitFlow]},`
	const ada, bob, cy = "1,ada,staff,a\n", "2,bob,guest,b\n", "3,cy,guest,c\n"
	f := newEncryptedFolder(t)
	f.sync(ada+bob+cy, "", "").is(report.Succeeded, "")
	f.sync(ada+bob, "", spare).is(report.Failed, "").says("id=3: the snapshot lacks its kind")
	same(t, f.people(), "a b c")
	f.sync("", "", "").is(report.Succeeded, "")
	f.sync("", "", spare).is(report.Succeeded, "")
	f.sync(ada, "", spare).is(report.Succeeded, "")
	same(t, f.people(), "a b")
}

func TestADecryptedRowThatClaimsALeaversEntryComesAgainWhole(t *testing.T) {
	f := newEncryptedFolder(t)
	f.sync("1,ada,staff,first\n2,ada,staff,second\n", "", "").is(report.Succeeded, "")
	f.sync("1,ada,staff,first\n", "", "").is(report.Succeeded, "")
	same(t, f.people(), "second")
	f.sync("", "", "").is(report.Succeeded, "")
	same(t, f.people(), "first")
}

func TestADecryptedLeaverThatIsRetaggedKeepsItsValues(t *testing.T) {
	const keep = `{script: 'work.setOperation("modify")'},`
	f := newEncryptedFolder(t)
	f.sync("1,ada,staff,a\n2,bob,staff,b\n", "", keep).is(report.Succeeded, "")
	f.sync("1,ada,staff,a\n", "", keep).is(report.Succeeded, "")
	same(t, f.people(), "a b")
}
