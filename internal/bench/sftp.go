package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/loopline/loopline/internal/testservers"
)

func sftpRows() []row {
	const peer = "`sftp get` and a run"
	return []row{
		{id: "sftp", title: "%s rows from a server", size: 1e6, setUp: fromSFTP(0), beside: peer, needs: "sshd", atMost: 1.5},
		{id: "sftp-5ms", title: "The same, 5 ms away", size: 1e6, setUp: fromSFTP(5 * time.Millisecond), beside: peer, needs: "sshd", atMost: 1.5},
	}
}

const copyLine = `feed:
  iterate: {type: file, %s}
flow:
  - add: {type: file, filePath: %s}
`

func fromSFTP(delay time.Duration) func(*site) contest {
	return func(s *site) contest {
		s.peopleCSV()
		server, err := testservers.StartSFTP()
		if !s.ok(err) {
			return contest{}
		}
		s.atEnd(server.Close)
		url := server.URL(s.path("people.csv"))
		if delay > 0 {
			relay, err := testservers.StartProxy(server.Address)
			if !s.ok(err) {
				return contest{}
			}
			s.atEnd(relay.Close)
			relay.Delay(delay)
			s.ok(server.KnowAs(relay.Address))
			url = strings.Replace(url, server.Address, relay.Address, 1)
		}
		remote := fmt.Sprintf("filePath: %q, sftp: {keyFile: %q, knownHosts: %q}", url, server.KeyFile, server.KnownHosts)
		// In a URL of sftp's, the slash after the port is no part of the path.
		host, path, _ := strings.Cut(strings.TrimPrefix(url, "sftp://"), "/")
		get := s.command("", "sftp", "-q", "-F", "none", "-i", server.KeyFile, "-o", "BatchMode=yes", "-o", "UserKnownHostsFile="+server.KnownHosts,
			"sftp://"+host+"//"+path, "fetched.csv")
		local := s.line("local.yaml", fmt.Sprintf(copyLine, "filePath: fetched.csv", "peer.csv"), counts{Added: s.size})
		return contest{
			loopline: side{before: s.remove("out.csv"), run: s.line("line.yaml", fmt.Sprintf(copyLine, remote, "out.csv"), counts{Added: s.size})},
			peer: side{before: s.remove("fetched.csv", "peer.csv"), run: func() usage {
				fetched, ran := get(), local()
				return usage{wall: fetched.wall + ran.wall, cpu: fetched.cpu + ran.cpu, peak: max(fetched.peak, ran.peak)}
			}},
			checkPeer: s.sameFiles("out.csv", "peer.csv"),
		}
	}
}
