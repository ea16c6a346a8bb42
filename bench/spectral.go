package main

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
)

// The flops are those of Golub and Van Loan's counts for the QR iteration, and of six products and a solve.
func init() {
	ops["eigh"] = op{matrix: definite, factor: [2]float64{9, 6}, build: func(a, _ *G.Node) (*G.Node, error) {
		_, v, err := backsolve.Eigh(a)
		return v, err
	}}
	ops["svd"] = op{matrix: scaled, factor: [2]float64{21, 6}, build: func(a, _ *G.Node) (*G.Node, error) {
		u, _, _, err := backsolve.SVD(a)
		return u, err
	}}
	ops["eigvals"] = op{matrix: scaled, factor: [2]float64{10, 25}, build: func(a, _ *G.Node) (*G.Node, error) {
		w, err := backsolve.Eigvals(a)
		if err != nil {
			return nil, err
		}
		return backsolve.Sum(G.Must(backsolve.Abs2(w)), -1)
	}}
	ops["expm"] = op{matrix: scaled, factor: [2]float64{15, 28}, build: func(a, _ *G.Node) (*G.Node, error) { return backsolve.Expm(a) }}
}
