package main

import (
	"context"
	"crypto/subtle"
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// servePeople answers GET /person?id=ID from one row of an SQLite table, until it is told to stop.
func servePeople(database, address string) error {
	db, err := sql.Open("sqlite", database)
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxIdleConns(16)
	find, err := db.Prepare("select id, surname, mail from people where id = ?")
	if err != nil {
		return err
	}
	token := []byte("Bearer " + os.Getenv("LOOPLINE_TOKEN"))
	routes := http.NewServeMux()
	routes.HandleFunc("GET /person", func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), token) != 1 {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		var person struct {
			ID      string `json:"id"`
			Surname string `json:"surname"`
			Mail    string `json:"mail"`
		}
		if err := find.QueryRow(r.URL.Query().Get("id")).Scan(&person.ID, &person.Surname, &person.Mail); err != nil {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(person)
	})
	server := &http.Server{Addr: address, Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	context.AfterFunc(stopped, func() { server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
