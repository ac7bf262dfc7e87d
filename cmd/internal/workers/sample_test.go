//go:build unix

package workers_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/loopline/loopline/internal/testservers"
)

func sample(s *site) {
	self, err := os.Executable()
	testservers.Check(s, err)
	testservers.Check(s, os.Symlink(self, filepath.Join(s.dir, "loopline")))
	script := exec.Command("../../../samples/workers/try.sh")
	script.Env = append(os.Environ(), asCommand+"=1", "PG_URL="+s.url, "PATH="+s.dir+":"+os.Getenv("PATH"))
	if out, err := script.CombinedOutput(); err != nil {
		s.Fatalf("%v\n%s", err, out)
	}
	s.expect("SELECT count(*) || ' ' || string_agg(DISTINCT priced_by, ' ') FROM parcel_prices", "1000 one two")
}

func served(s *site) {
	const token = "a-token-that-is-long-enough"
	s.slowLine("")
	s.worker("WHO=worker")
	server := s.start("WHO=server", "LOOPLINE_TOKEN="+token, "serve", ".", "--listen", "127.0.0.1:0")
	server.awaitLog("listening on")
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(server.stderr.String())
	request, err := http.NewRequest(http.MethodPost, address+"/api/lines/line/runs?wait=true", nil)
	testservers.Check(s, err)
	request.Header.Set("Authorization", "Bearer "+token)
	answer, err := http.DefaultClient.Do(request)
	testservers.Check(s, err)
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		s.Errorf("the server answered %s", answer.Status)
	}
	s.expect("SELECT count(*) FROM landed WHERE who = 'worker'", "40")
}
