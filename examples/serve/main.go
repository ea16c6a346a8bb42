// Command serve answers requests from a Gaussian process that the trainer saved.
//
//	go run ./examples/serve model.json
//	curl -d '[[80.5, 2021.2, 1, 0]]' localhost:8080
package main

import (
	"encoding/json"
	"log"
	"math"
	"net/http"
	"os"
	"time"

	"github.com/backsolve/backsolve/graphs"
)

type model struct {
	Version    int
	InputMeans []float64 `json:"input_means"`
	TargetMean float64   `json:"target_mean"`
	Posterior  *graphs.Posterior
}

type answer struct{ Prediction, Lower, Upper float64 }

func (m model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var rows [][]float64
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&rows); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for _, row := range rows {
		for j := range min(len(row), len(m.InputMeans)) {
			row[j] -= m.InputMeans[j]
		}
	}
	mean, variance, err := m.Posterior.Predict(rows) // needs no lock
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	answers := make([]answer, len(rows))
	for i := range answers {
		y, margin := m.TargetMean+mean[i], 1.96*math.Hypot(math.Sqrt(variance[i]), m.Posterior.Noise())
		answers[i] = answer{y, y - margin, y + margin}
	}
	if err := json.NewEncoder(w).Encode(answers); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: serve MODEL.json")
	}
	var m model
	text, err := os.ReadFile(os.Args[1])
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if err != nil {
		log.Fatal(err)
	}
	if m.Version != 1 || m.Posterior == nil {
		log.Fatal("the file must be of version 1, and of -model gp or sparse-gp")
	}
	log.Fatal((&http.Server{Addr: "localhost:8080", Handler: m, ReadTimeout: time.Minute}).ListenAndServe())
}
