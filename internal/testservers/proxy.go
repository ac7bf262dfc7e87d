package testservers

import (
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Relay is a TCP proxy on loopback that can spoil the connections through it. It is safe for concurrent use.
type Relay struct {
	// Address is the host and port to connect to.
	Address string

	listener                net.Listener
	running                 sync.WaitGroup
	roundTrips, connections atomic.Int64

	mu      sync.Mutex
	alive   context.Context // ends at the next cut
	cut     context.CancelFunc
	budget  int           // bytes from the server before a cut; negative for no cut
	flowing chan struct{} // closed unless stalled
	delay   time.Duration
	rewrite func(fromServer bool, data []byte) []byte
}

// Proxy starts a relay to a host and port, which ends with the test.
func Proxy(t testing.TB, address string) *Relay {
	t.Helper()
	r, err := StartProxy(address)
	Check(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

// StartProxy starts a relay to a host and port.
func StartProxy(address string) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{Address: listener.Addr().String(), listener: listener, budget: -1, flowing: make(chan struct{})}
	close(r.flowing)
	r.alive, r.cut = context.WithCancel(context.Background())
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.connections.Add(1)
			r.mu.Lock()
			alive := r.alive
			r.mu.Unlock()
			r.running.Go(func() { r.serve(alive, client, address) })
		}
	})
	return r, nil
}

// URL returns the server's URL with the relay's address in it.
func (r *Relay) URL(server string) string {
	parsed, err := url.Parse(server)
	if err != nil {
		return ""
	}
	parsed.Host = r.Address
	return parsed.String()
}

// Close cuts all connections, and refuses new ones.
func (r *Relay) Close() error {
	err := r.listener.Close()
	r.locked(func() { r.cut() })
	r.running.Wait()
	return err
}

// Cut drops the connections that are open. New ones work.
func (r *Relay) Cut() {
	r.locked(func() {
		r.cut()
		r.alive, r.cut = context.WithCancel(context.Background())
	})
}

// CutAfter lets that many more bytes through from the server, and drops the connection that brings the next. It
// acts once.
func (r *Relay) CutAfter(bytes int) { r.locked(func() { r.budget = bytes }) }

// Stall holds back all data, on new connections too, until the returned function is called.
func (r *Relay) Stall() (resume func()) {
	flowing := make(chan struct{})
	r.locked(func() { r.flowing = flowing })
	return sync.OnceFunc(func() { close(flowing) })
}

// Delay adds to each round trip, without limiting throughput.
func (r *Relay) Delay(delay time.Duration) { r.locked(func() { r.delay = delay }) }

// Rewrite passes each piece of data, as it was read, through a function. A nil result drops that connection. Calls
// never overlap, and must not use the relay. A nil function ends the rewriting.
func (r *Relay) Rewrite(rewrite func(fromServer bool, data []byte) []byte) {
	r.locked(func() { r.rewrite = rewrite })
}

// RoundTrips counts the times that a client spoke after it had heard from the server, or for the first time.
func (r *Relay) RoundTrips() int { return int(r.roundTrips.Load()) }

// Connections counts those accepted so far.
func (r *Relay) Connections() int { return int(r.connections.Load()) }

func (r *Relay) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// piece is data on its way.
type piece struct {
	data    []byte
	due     time.Time
	flowing <-chan struct{}
}

func (r *Relay) serve(alive context.Context, client net.Conn, address string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(alive, "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	alive, end := context.WithCancel(alive)
	var asked atomic.Bool
	for _, way := range [][2]net.Conn{{client, server}, {server, client}} {
		fromServer := way[0] == server
		pieces := make(chan piece, 1024)
		r.running.Go(func() { r.receive(alive, way[0], fromServer, pieces) })
		r.running.Go(func() {
			defer end()
			for p := range pieces {
				if !p.wait(alive) {
					return
				}
				if wasAsked := asked.Swap(!fromServer); !fromServer && !wasAsked {
					r.roundTrips.Add(1)
				}
				if _, err := way[1].Write(p.data); err != nil {
					return
				}
			}
		})
	}
	<-alive.Done()
	end()
}

func (r *Relay) receive(alive context.Context, from net.Conn, fromServer bool, pieces chan<- piece) {
	defer close(pieces)
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		p, last := r.spoil(append([]byte(nil), buffer[:n]...), fromServer)
		select {
		case pieces <- p:
		case <-alive.Done():
			return
		}
		if last {
			return
		}
	}
}

func (r *Relay) spoil(data []byte, fromServer bool) (p piece, last bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.rewrite != nil {
		data = r.rewrite(fromServer, data)
	}
	p, last = piece{data: data, flowing: r.flowing}, data == nil
	if !fromServer {
		return p, last
	}
	p.due = time.Now().Add(r.delay)
	if r.budget >= len(data) {
		r.budget -= len(data)
	} else if r.budget >= 0 {
		p.data, last, r.budget = data[:r.budget], true, -1
	}
	return p, last
}

func (p piece) wait(alive context.Context) bool {
	select {
	case <-p.flowing:
	case <-alive.Done():
	}
	if delay := time.Until(p.due); delay > 0 {
		select {
		case <-time.After(delay):
		case <-alive.Done():
		}
	}
	return alive.Err() == nil
}
