package assemblyline_test

import (
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/report"
)

const printsPrice = `
flow:
  - set: {price: {from: work.price, as: decimal}}
  - script: console.log(work.price)`

func TestRowsThatDeltaLeavesOutShowTheDecimalMark(t *testing.T) {
	const line = `feed: {name: Prices, iterate: {type: file, filePath: in.csv}, map: {id: conn.id, price: conn.preis}, delta: {key: id}}` + printsPrice
	f := newFolder(t)
	f.write("in.csv", "id;preis\n1;2.500,75\n")
	f.run(line).is(report.Succeeded, "2500.75")
	f.write("in.csv", "id;preis\n1;2.500,75\n2;1.234\n")
	f.run(line).is(report.Succeeded, "1234")
	f.write("in.csv", "id;preis\n3;5.678\n1;2.500,75\n2;1.234\n")
	f.run(line).is(report.Failed, "5.678").says("format")

	f = newFolder(t)
	f.write("in.csv", "id;preis;other\n1;1.234;1,5\n2;2.125;2,5\n")
	f.run(line).is(report.Succeeded, "1.234|2.125")
}

func TestAResumedFileAssumesNoDecimalMark(t *testing.T) {
	const line = `feed: {name: Prices, iterate: {type: file, filePath: in.csv}, resume: true}` + printsPrice
	f := newFolder(t)
	f.write("in.csv", "id;price\n1;2.500,75\n")
	f.run(line).is(report.Succeeded, "2500.75")
	f.write("in.csv", "id;price\n1;2.500,75\n2;1,5\n3;1.234\n")
	f.run(line).is(report.Succeeded, "1.5|1234")
	f.write("in.csv", "id;price\n1;2.500,75\n2;1,5\n3;1.234\n4;5.678\n")
	f.run(line).is(report.Failed, "").says("two readings", "format")
}

func TestANumberColumnTakesNoDoubtfulPointBesideAComma(t *testing.T) {
	const line = `
feed: {iterate: {type: file, filePath: in.csv}}
flow: [{update: {type: sql, url: "${DB}", table: t}, link: {id: work.id}}]`
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (id int primary key, price numeric)")
		f.write("in.csv", "id;price\n1;2.500,75\n2;1.234\n")
		f.run(line).is(report.Failed, "").says("as: decimal")
		same(t, f.column("select id from t where id = 2"), "")
		f.write("in.csv", "id;price\n1;1.234\n2;2.500,75\n")
		f.run(line).is(report.Failed, "").says("as: decimal")
		f.write("in.csv", "id;price\n1;1.234\n2;5.678\n")
		f.run(line).is(report.Succeeded, "")
		f.write("in.csv", "id;price\n1;1,5\n2;2.5\n")
		f.run(line).is(report.Succeeded, "")
		same(t, f.column("select price from t order by id"), "1.5 2.5")
	})
}

func TestAColumnsDefaultShowsNoDecimalMark(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec("create table t (id int primary key, price numeric not null default 1.234)")
		f.write("in.csv", "id;price\n1;\n2;2,5\n")
		for range 2 {
			f.run(`
feed: {iterate: {type: file, filePath: in.csv}}
flow: [{update: {type: sql, url: "${DB}", table: t}, link: {id: work.id}}]`).is(report.Succeeded, "")
		}
		same(t, f.column("select price from t order by id"), "1.234 2.5")
	})
}

func TestRowsThatAConditionLeavesOutShowTheDecimalMark(t *testing.T) {
	const line = `
feed: {iterate: {type: file, filePath: in.csv}}
flow:
  - if: work.kind == "open"
    then: [{add: {type: file, filePath: out.csv}, map: {price: {from: work.price, as: decimal}}}]`
	f := newFolder(t)
	for _, filler := range []int{0, 5000} { // a long file is run in chunks
		top := "kind;price;other\n" + strings.Repeat("paid;7;1.5\n", filler)
		f.write("in.csv", top+"paid;2.500,75;1\n"+strings.Repeat("paid;7;1\n", filler)+"open;1.234;1\n")
		f.run(line).is(report.Succeeded, "")
		same(t, f.read("out.csv"), "price\n1234\n")
		f.write("in.csv", top+"open;1.234;1\n"+strings.Repeat("paid;7;1\n", filler)+"paid;2.500,75;1\n")
		f.run(line).is(report.Failed, "").says("format")
		f.write("in.csv", top+"paid;2;2.500,75\nopen;1.234;1\n")
		f.run(line).is(report.Succeeded, "")
		same(t, f.read("out.csv"), "price\n1.234\n")
	}
}
