package main

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/loopline/loopline/internal/testservers"
)

func ldapRows() []row {
	const searching = "`ldapsearch`"
	return []row{
		{id: "ldap-export", title: "%s entries to CSV", size: 100e3, setUp: exportLDAP, beside: searching, atMost: 3, memoryMiB: 150},
		{
			id: "ldap-same", title: "%s unchanged people, with `prune`", size: 100e3, setUp: unchangedLDAP,
			beside: searching, atMost: 1.5, memoryMiB: 200, tenth: timeAndMemoryGrow,
		},
		{id: "ldap-distant", title: "`ldap-same`, 5 ms away", size: 100e3, setUp: distantLDAP, entriesATrip: 20},
		{id: "ldap-add", title: "%s new people", size: 10e3, setUp: addToLDAP, beside: "`ldapadd`", atMost: 1},
		{id: "ldap-first", title: "%s new people, with `prune`", size: 100e3, setUp: firstSync, memoryMiB: 200},
		{id: "ldap-group", title: "Ten of %s members replaced", size: 100e3, setUp: syncGroup, tenth: timeAndMemoryGrow},
	}
}

const (
	suffix     = "dc=example,dc=com"
	peopleBase = "ou=people," + suffix
	peopleUnit = "dn: " + peopleBase + "\nobjectClass: organizationalUnit\nou: people\n\n"

	ldapConnector = `connectors:
  directory: {type: ldap, url: "${LDAP_URL}", bindDN: "${LDAP_BIND}", password: "${LDAP_PASSWORD}", base: "` + peopleBase + `"}
`
)

// attributes hold the columns, in their order.
var attributes = []string{"employeeNumber", "uid", "givenName", "sn", "mail", "telephoneNumber", "departmentNumber", "title", "l", "employeeType"}

func (s *site) peopleLDIF(w io.Writer) {
	names := slices.Concat(attributes, []string{"cn"})
	for p := range s.people() {
		writeLDIF(w, "dn: uid="+p[colUID]+","+peopleBase+"\nobjectClass: inetOrgPerson\n", names, append(p, p[colGiven]+" "+p[colSurname]))
	}
}

// fullDirectory gives the server that holds the site's people. Rows share it, and change nothing.
func (s *site) fullDirectory() testservers.Directory {
	if s.bench.directories[s.size] == nil {
		var ldif strings.Builder
		s.peopleLDIF(&ldif)
		server, err := startDirectory(ldif.String())
		if err != nil {
			s.ok(err)
			return testservers.Directory{}
		}
		s.bench.directories[s.size] = server
	}
	s.env = append(s.env, s.bench.directories[s.size].Environ()...)
	return s.bench.directories[s.size].Directory
}

func startDirectory(ldif string) (*testservers.OpenLDAPServer, error) {
	// Without sortvals, the server's own time for a group grows with the square of its size.
	return testservers.StartOpenLDAP(testservers.OpenLDAPOptions{Global: "sortvals member", NoSyncprov: true, LDIF: peopleUnit + ldif})
}

// newDirectories gives an action that starts a server in place of its last one, and where to find that server.
func (s *site) newDirectories(ldif string) (renew func(), current *testservers.Directory) {
	current = new(testservers.Directory)
	end := func() error { return nil }
	s.atEnd(func() error { return end() })
	return func() {
		server, err := startDirectory(ldif)
		if err != nil {
			s.ok(err)
			return
		}
		s.ok(end())
		*current, end = server.Directory, server.Close
		s.env = append(s.env, server.Environ()...)
	}, current
}

func (s *site) ldapTool(d testservers.Directory, stdout, tool string, args ...string) usage {
	return s.start(stdout, tool, append([]string{"-x", "-H", d.URL, "-D", d.BindDN, "-w", d.Password}, args...)...).wait()
}

// search writes found.ldif.
func (s *site) search(d testservers.Directory, attributes ...string) usage {
	args := []string{"-LLL", "-o", "ldif-wrap=no", "-E", "pr=1000/noprompt", "-b", peopleBase, "-s", "one", "(objectClass=*)"}
	return s.ldapTool(d, "found.ldif", "ldapsearch", append(args, attributes...)...)
}

// eachFound calls visit for each line of found.ldif, with no name at the end of an entry.
func (s *site) eachFound(visit func(name, value string)) {
	s.read("found.ldif", func(r io.Reader) error {
		lines := bufio.NewScanner(r)
		for lines.Scan() {
			name, value, _ := strings.Cut(lines.Text(), ": ")
			if plainName, encoded := strings.CutSuffix(name, ":"); encoded {
				decoded, err := base64.StdEncoding.DecodeString(value)
				s.ok(err)
				name, value = plainName, string(decoded)
			}
			visit(name, value)
		}
		return lines.Err()
	})
}

func (s *site) checkFoundPeople() {
	var found digest
	p := make([]string, len(attributes))
	s.eachFound(func(name, value string) {
		if i := slices.Index(attributes, name); i >= 0 {
			p[i] = value
		} else if name == "" && p[colID] != "" {
			found.add(p...)
			clear(p)
		}
	})
	s.expect("the directory", found, digestOf(s.people()))
}

func (s *site) holdsPeople(d *testservers.Directory) func() {
	return func() {
		s.search(*d, attributes...)
		s.checkFoundPeople()
	}
}

func exportLDAP(s *site) contest {
	line := ldapConnector + "feed:\n  iterate: {use: directory, filter: (objectClass=inetOrgPerson)}\n  map:\n"
	for i, column := range columns {
		line += "    " + column + ": conn." + attributes[i] + "\n"
	}
	line += "flow:\n  - add: {type: file, filePath: out.csv}\n"
	d := s.fullDirectory()
	return contest{
		loopline:  side{before: s.remove("out.csv"), run: s.line("line.yaml", line, counts{Added: s.size})},
		check:     func() { s.expect("out.csv", s.csvDigest("out.csv"), digestOf(s.people())) },
		peer:      side{run: func() usage { return s.search(d, attributes...) }},
		checkPeer: s.checkFoundPeople,
	}
}

func (s *site) ldapSync(prune bool, want counts) func() usage {
	s.peopleCSV()
	line := ldapConnector + peopleFeed + `flow:
  - name: Save
    update: {use: directory, filter: (objectClass=inetOrgPerson)}
    link: {employeeNumber: work.id}
    prune: ` + fmt.Sprint(prune) + `
    map:
      $dn: ` + "dn`uid=${work.uid}," + peopleBase + "`" + `
      objectClass: [inetOrgPerson]
      cn: work.given + " " + work.surname
`
	for i := colUID; i < len(columns); i++ {
		line += "      " + attributes[i] + ": work." + columns[i] + "\n"
	}
	return s.line("line.yaml", line, want)
}

func unchangedLDAP(s *site) contest {
	d := s.fullDirectory()
	return contest{
		loopline: side{run: s.ldapSync(true, counts{Unchanged: s.size})},
		peer:     side{run: func() usage { return s.search(d, attributes...) }},
		check:    s.holdsPeople(&d),
	}
}

func distantLDAP(s *site) contest {
	d := s.fullDirectory()
	return s.distant(unchangedLDAP(s), "LDAP_URL", d.URL, d.Address())
}

func addToLDAP(s *site) contest {
	s.generate("people.ldif", s.peopleLDIF)
	renewOurs, ours := s.newDirectories("")
	renewTheirs, theirs := s.newDirectories("")
	return contest{
		loopline: side{before: renewOurs, run: s.ldapSync(false, counts{Added: s.size})}, check: s.holdsPeople(ours),
		peer:      side{before: renewTheirs, run: func() usage { return s.ldapTool(*theirs, "", "ldapadd", "-f", "people.ldif") }},
		checkPeer: s.holdsPeople(theirs),
	}
}

func firstSync(s *site) contest {
	renew, d := s.newDirectories("")
	return contest{loopline: side{before: renew, run: s.ldapSync(true, counts{Added: s.size})}, check: s.holdsPeople(d)}
}

const groupLine = ldapConnector + `feed:
  iterate: {type: file, filePath: groups.jsonl}
flow:
  - update: {use: directory, filter: (objectClass=groupOfNames)}
    link: {cn: work.cn}
    map: {member: work.member}
`

func syncGroup(s *site) contest {
	const replaced = 10
	var members []string
	for p := range records(s.size+replaced, person) {
		members = append(members, "uid="+p[colUID]+","+peopleBase)
	}
	yesterday, today := members[:s.size], members[replaced:]
	s.generate("groups.jsonl", func(w io.Writer) {
		s.ok(json.NewEncoder(w).Encode(map[string][]string{"cn": {"staff"}, "member": today}))
	})
	renew, d := s.newDirectories("dn: cn=staff," + peopleBase + "\nobjectClass: groupOfNames\ncn: staff\nmember: " + strings.Join(yesterday, "\nmember: ") + "\n")
	return contest{
		loopline: side{before: renew, run: s.line("line.yaml", groupLine, counts{Modified: 1})},
		check: func() {
			s.expect("the group", s.members(*d), digestOf(records(len(today), func(i int) []string { return today[i : i+1] })))
		},
	}
}

func (s *site) members(d testservers.Directory) (found digest) {
	s.search(d, "member")
	s.eachFound(func(name, value string) {
		if name == "member" {
			found.add(value)
		}
	})
	return found
}
