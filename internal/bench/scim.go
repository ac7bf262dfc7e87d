package main

import (
	"net/http"

	"github.com/loopline/loopline/internal/testservers/scimserver"
)

func scimRows() []row {
	return []row{{id: "scim-same", title: "%s unchanged users, with `prune`", size: 10e3, setUp: unchangedSCIM, entriesATrip: 20}}
}

const scimLine = peopleFeed + `flow:
  - update: {type: scim, url: "${SCIM_URL}"}
    link: {externalId: work.id}
    map: {userName: work.uid, name.givenName: work.given, name.familyName: work.surname, 'emails[type eq "work"].value': work.mail}
    prune: {set: {active: false}}
`

func unchangedSCIM(s *site) contest {
	server, err := scimserver.Start()
	if !s.ok(err) {
		return contest{}
	}
	s.atEnd(func() error { server.Close(); return nil })
	s.setEnv("SCIM_URL", server.URL)
	s.peopleCSV()
	s.line("line.yaml", scimLine, counts{Added: s.size})()
	again := s.line("line.yaml", scimLine, counts{Unchanged: s.size})
	return contest{rounds: 1, loopline: side{run: func() usage {
		server.Requests()
		u := again()
		u.roundTrips = server.Requests()[http.MethodGet]
		return u
	}}}
}
