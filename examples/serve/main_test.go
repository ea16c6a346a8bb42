package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/backsolve/backsolve/predict"
)

const (
	stem = "../training/testdata/version1/sparse-gp"
	row  = `{"area": 80.5, "sold": "2021-03-15", "zone": "north"}`
)

func load(t *testing.T) *server {
	t.Helper()
	model, err := predict.Load(stem + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return newServer(model, 1)
}

func post(ctx context.Context, s *server, body io.Reader) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, "/", body))
	return w
}

func TestAnswersAsTheTrainerDoes(t *testing.T) {
	s := load(t)
	text, err := os.ReadFile(stem + ".csv")
	var want answer
	if err == nil {
		_, err = fmt.Sscanf(string(text), "line,prediction,lower,upper\n2,%g,%g,%g", &want.Prediction, &want.Lower, &want.Upper)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, request := range []string{row, "[" + row + "]", "\ufeff" + row} {
		var got []answer
		if err := json.NewDecoder(post(t.Context(), s, strings.NewReader(request)).Body).Decode(&got); err != nil {
			t.Fatal(err)
		}
		if !(math.Abs(got[0].Prediction-want.Prediction) < 1e-7 && math.Abs(got[0].Lower-want.Lower) < 1e-7) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	for request, want := range map[string]string{
		"[[80.5, 2021.2, 1, 0]]":                 `a list of objects, each with the keys ["area" "sold" "zone"]`,
		"area=80.5":                              "a list of objects",
		"null":                                   "a list of objects",
		"[" + row + ", null]":                    `row 1: no cell is named "area"`,
		strings.Replace(row, "80.5", "null", 1):  `row 0: column "area": "null" is a missing value`,
		strings.Replace(row, "north", "moon", 1): `"moon" is not a category`,
		"[" + row + "] []":                       "after top-level value",
		strings.Repeat(" ", mostBytes) + row:     "too large",
	} {
		if w := post(t.Context(), s, strings.NewReader(request)); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), want) {
			t.Errorf("%.80s got %d: %s", request, w.Code, w.Body)
		}
	}
}

// A notingReader calls note when it is read to its end.
type notingReader struct {
	io.Reader
	note func()
}

func (r notingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil {
		r.note()
	}
	return n, err
}

func TestWaitingRequestsAreNotRead(t *testing.T) {
	model := load(t).model
	synctest.Test(t, func(t *testing.T) {
		s := newServer(model, 1)
		s.working <- struct{}{}
		ctx, leave := context.WithCancel(t.Context())
		var clients sync.WaitGroup
		var read atomic.Int32
		for range 200 {
			clients.Go(func() { post(ctx, s, notingReader{strings.NewReader(row), func() { read.Add(1) }}) })
		}
		synctest.Wait()
		if read.Load() != 1+mostHeld {
			t.Errorf("%d requests are in memory", read.Load())
		}
		leave()
		if clients.Wait(); len(s.held) > 0 {
			t.Errorf("%d places are held after the clients have left", len(s.held))
		}
	})
}

func TestClientThatLeavesGetsNoWork(t *testing.T) {
	s := load(t)
	for range 10 { // Some are given a place before their leaving is seen.
		ctx, leave := context.WithCancel(t.Context())
		if w := post(ctx, s, notingReader{strings.NewReader(row), leave}); !strings.Contains(w.Body.String(), "canceled") {
			t.Errorf("got %s", w.Body)
		}
	}
}
