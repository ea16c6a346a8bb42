// Command serve answers requests from any model that the trainer saved.
//
//	go run ./examples/serve model.json
//	curl -d '[{"area": 80.5, "sold": "2021-03-15", "zone": "north"}]' localhost:8080
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"runtime"
	"time"

	"github.com/backsolve/backsolve/predict"
)

const (
	mostBytes = 1 << 20          // in a request
	mostHeld  = 16               // requests whose text or answer is in memory, beyond those being worked on
	patience  = 20 * time.Second // with a client that is sending a request, or taking an answer
)

// A server bounds its memory by making requests wait for a place in two channels: held before
// their text is read, and working before it is parsed. So a slow client keeps no core idle.
type server struct {
	model         *predict.Model
	held, working chan struct{}
}

func newServer(model *predict.Model, cores int) *server {
	return &server{model, make(chan struct{}, cores+mostHeld), make(chan struct{}, cores)}
}

// enter waits for a place, unless the client leaves first.
func enter(ctx context.Context, places chan struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type answer struct {
	Prediction, Lower, Upper float64
	Notice                   string `json:",omitempty"`
}

// parse takes a list of rows, or one row.
func (s *server) parse(request []byte) (rows []predict.Row, err error) {
	request = bytes.TrimPrefix(request, []byte("\ufeff")) // Some editors add this mark.
	if bytes.HasPrefix(bytes.TrimSpace(request), []byte("{")) {
		rows = make([]predict.Row, 1)
		err = json.Unmarshal(request, &rows[0])
	} else {
		err = json.Unmarshal(request, &rows)
	}
	if err == nil && rows != nil {
		return rows, nil
	}
	syntax, _ := errors.AsType[*json.SyntaxError](err)
	if err = fmt.Errorf("the request must be JSON: a list of objects, each with the keys %q", s.model.Columns()); syntax != nil {
		err = fmt.Errorf("%w; at byte %d: %w", err, syntax.Offset, syntax)
	}
	return nil, err
}

func (s *server) answer(ctx context.Context, request []byte) ([]answer, error) {
	if err := enter(ctx, s.working); err != nil {
		return nil, err
	}
	defer func() { <-s.working }()
	rows, err := s.parse(request)
	if err != nil {
		return nil, err
	}
	predictions, err := s.model.Predict(ctx, rows)
	answers := make([]answer, len(predictions))
	for i, p := range predictions {
		if p.Err != nil {
			return nil, p.Err
		}
		answers[i] = answer{p.Value, p.Lower, p.Upper, p.Notice}
	}
	return answers, err
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if enter(r.Context(), s.held) != nil {
		return
	}
	defer func() { <-s.held }()
	// A deadline fails only if the client has gone, and then the read or the write fails too.
	client := http.NewResponseController(w)
	_ = client.SetReadDeadline(time.Now().Add(patience))
	request, err := io.ReadAll(http.MaxBytesReader(w, r.Body, mostBytes))
	var answers []answer
	if err == nil {
		_ = client.SetReadDeadline(time.Time{})
		answers, err = s.answer(r.Context(), request)
	}
	_ = client.SetWriteDeadline(time.Now().Add(patience))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answers)
}

func main() {
	address := flag.String("addr", "localhost:8080", "the `address` to listen on")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: serve [-addr HOST:PORT] MODEL.json")
	}
	model, err := predict.Load(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	handler := newServer(model, runtime.GOMAXPROCS(0))
	log.Fatal((&http.Server{Addr: *address, Handler: handler, ReadHeaderTimeout: patience, IdleTimeout: time.Minute, MaxHeaderBytes: 1 << 15}).ListenAndServe())
}
