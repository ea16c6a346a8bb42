// Command serve answers requests from a Gaussian process that the trainer saved.
//
//	go run ./examples/serve model.json
//	curl -d '[[80.5, 2021.2, 1, 0]]' localhost:8080
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/backsolve/backsolve/graphs"
)

// Numbers are read through pointers, since a float64 would take null, or a missing key, for 0.
type model struct {
	Version    int
	InputMeans []*float64 `json:"input_means"`
	TargetMean *float64   `json:"target_mean"`
	Posterior  *graphs.Posterior
}

type answer struct{ Prediction, Lower, Upper float64 }

func parseModel(text []byte) (m model, err error) {
	switch err = json.Unmarshal(text, &m); {
	case err != nil:
	case m.Version < 1 || m.Version > 2 || m.Posterior == nil:
		err = errors.New("the file must be of version 1 or 2, and of -model gp or sparse-gp")
	case len(m.InputMeans) != m.Posterior.Features() || slices.Contains(m.InputMeans, nil):
		err = fmt.Errorf(`"input_means" must be %d numbers`, m.Posterior.Features())
	case m.TargetMean == nil:
		err = errors.New(`"target_mean" must be a number`)
	}
	return m, err
}

func (m model) predict(request []byte) ([]answer, error) {
	var inputs [][]*float64
	if err := json.Unmarshal(request, &inputs); err != nil {
		return nil, err
	}
	if inputs == nil {
		return nil, errors.New("the request is null, and must be a list of rows")
	}
	rows := make([][]float64, len(inputs))
	for i, row := range inputs {
		if len(row) != len(m.InputMeans) {
			return nil, fmt.Errorf("row %d must be %d numbers", i, len(m.InputMeans))
		}
		for j, x := range row {
			if x == nil {
				return nil, fmt.Errorf("input %d of row %d is null", j, i)
			}
			rows[i] = append(rows[i], *x-*m.InputMeans[j])
		}
	}
	mean, variance, err := m.Posterior.Predict(rows) // needs no lock
	answers := make([]answer, len(mean))
	for i := range answers {
		y, margin := *m.TargetMean+mean[i], 1.96*math.Hypot(math.Sqrt(variance[i]), m.Posterior.Noise())
		answers[i] = answer{y, y - margin, y + margin}
	}
	return answers, err
}

func (m model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var answers []answer
	request, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err == nil {
		answers, err = m.predict(request)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if err := json.NewEncoder(w).Encode(answers); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: serve MODEL.json")
	}
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	m, err := parseModel(text)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal((&http.Server{Addr: "localhost:8080", Handler: m, ReadTimeout: time.Minute}).ListenAndServe())
}
