package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

func requestRows() []row {
	return []row{{
		id: "requests", title: "%s SQLite lookups, on 8 connections", size: 100e3, setUp: answerRequests,
		beside: "hand-written", atMost: 3, tenth: timeGrows,
	}}
}

const (
	requestToken  = "benchmark-token-of-no-worth"
	clients       = 8
	peopleInTable = 1000

	requestLine = `feed:
  request: {method: GET, path: /person}
flow:
  - lookup: {type: sql, url: "sqlite:../people.db", table: people}
    link: {id: work.query.id}
    map: {id: conn.id, surname: conn.surname, mail: conn.mail}
  - respond:
      body: '({id: work.id, surname: work.surname, mail: work.mail})'
`
)

type answer struct{ ID, Surname, Mail string }

func answerRequests(s *site) contest {
	s.write("lines/person.yaml", requestLine)
	s.setEnv("LOOPLINE_TOKEN", requestToken)
	people := make([]answer, peopleInTable)
	for i := range people {
		p := person(i)
		people[i] = answer{p[colID], p[colSurname], p[colMail]}
	}
	list, err := json.Marshal(people)
	s.ok(err)
	db := s.sqlite("people.db")
	_, err = db.Exec(`create table people (id text primary key, surname text, mail text);
		insert into people select value ->> 'ID', value ->> 'Surname', value ->> 'Mail' from json_each(?)`, string(list))
	s.ok(err)
	// The time is that of the requests alone, and the rest is the server's whole life.
	serving := func(program string, args ...string) side {
		return side{run: func() usage {
			address := s.freeAddress()
			server := s.start("", program, append(args, address)...)
			server.await(func() bool { return isListening(address) })
			began := time.Now()
			s.do(func() { s.ok(s.ask(address, people)) })
			took := time.Since(began)
			u := server.stop()
			u.wall = took
			return u
		}}
	}
	return contest{
		loopline: serving(s.bench.loopline, "serve", "lines", "--listen"),
		peer:     serving(s.bench.program("peers"), "serve", "people.db"),
		// One run is already an average over many seconds.
		rounds: 1,
	}
}

func (s *site) freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.ok(err)
		return ""
	}
	defer listener.Close()
	return listener.Addr().String()
}

func isListening(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

// ask sends the site's number of requests, and checks each answer.
func (s *site) ask(address string, people []answer) error {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}, Timeout: time.Minute}
	defer client.CloseIdleConnections()
	all, ctx := errgroup.WithContext(s.bench.ctx)
	for first := range clients {
		all.Go(func() (err error) {
			for i := first; i < s.size && err == nil; i += clients {
				err = cmp.Or(ctx.Err(), askFor(client, address, people[i%len(people)]))
			}
			return err
		})
	}
	return all.Wait()
}

func askFor(client *http.Client, address string, want answer) error {
	request, err := http.NewRequest(http.MethodGet, "http://"+address+"/person?id="+want.ID, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+requestToken)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var got answer
	body, err := io.ReadAll(response.Body)
	if errors.Join(err, json.Unmarshal(body, &got)) != nil || got != want {
		return fmt.Errorf("the answer for %s is %s: %s", want.ID, response.Status, body)
	}
	return nil
}
