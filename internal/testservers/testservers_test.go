package testservers_test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/loopline/loopline/internal/testservers"
)

func TestServersEndWithAKilledProcess(t *testing.T) {
	const childVariable = "LOOPLINE_TEST_CHILD"
	if os.Getenv(childVariable) != "" {
		fmt.Println(testservers.PrivateOpenLDAP(t, testservers.OpenLDAPOptions{}).Address())
		time.Sleep(time.Minute)
		return
	}
	testservers.Need(t, "slapd")
	child := exec.Command(os.Args[0], "-test.run="+t.Name())
	child.Env = append(os.Environ(), childVariable+"=1")
	output, err := child.StdoutPipe()
	testservers.Check(t, err)
	testservers.Check(t, child.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	answers := func() bool {
		conn, err := net.Dial("tcp", strings.TrimSpace(line))
		return err == nil && conn.Close() == nil
	}
	started := answers()
	testservers.Check(t, child.Process.Kill())
	_ = child.Wait()
	if !started {
		t.Fatalf("no server started: %s", line)
	}
	for deadline := time.Now().Add(30 * time.Second); answers(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server outlived its process")
		}
	}
}

func TestProxyCountsRoundTripsAcrossARestart(t *testing.T) {
	server := testservers.PrivateOpenLDAP(t, testservers.OpenLDAPOptions{})
	testservers.Check(t, server.Reconfigure(testservers.OpenLDAPOptions{NoSyncprov: true}))
	relay, d := testservers.Proxy(t, server.Address()), server.Directory
	relay.Delay(time.Millisecond)
	d.URL = relay.URL(d.URL)
	d.Fresh(t)
	if got := relay.RoundTrips(); got != 2 {
		t.Errorf("a bind and an add took %d round trips", got)
	}
}
