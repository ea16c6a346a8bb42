package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

// local fits a plane around each point, to the rows near it. How near, in each
// feature, is learned by minimising the logarithm of the leave-one-out error.
var local = model{
	name: "local linear regression",
	loss: func(g *graph, d data) *G.Node {
		return G.Must(backsolve.Log(G.Must(graphs.LocalLinearLeaveOneOut(localInputs(g, d)))))
	},
	keep: func(g *graph, d data) (predictor, error) {
		x, y, bandwidth := localInputs(g, d)
		values, err := g.evaluate(bandwidth, G.Must(graphs.LocalLinearLeaveOneOut(x, y, bandwidth)))
		if err != nil {
			return nil, err
		}
		return &localFit{Inputs: rowsOf(d.x), Targets: d.y, Bandwidths: values[0], Variance: values[1][0]}, nil
	},
	score:     func(loss float64) float64 { return math.Exp(loss / 2) },
	scoreName: "leave-one-out RMS error",
	minRows:   func(features int) int { return 2*features + 4 },
	pairBytes: func(features int) int { return 100 * (features + 1) },
}

func localInputs(g *graph, d data) (x, y, bandwidth *G.Node) {
	return g.matrix("x", d.x), g.vector("y", d.y), g.positives("bandwidth of ", d.inputs, d.reach())
}

// A localFit is the data itself, since each prediction is a fit of its own.
type localFit struct {
	Inputs     [][]float64 `json:"inputs"`
	Targets    []float64   `json:"targets"`
	Bandwidths []float64   `json:"bandwidths"`
	// A prediction is l·Targets for some weights l, and a new observation has the variance Variance·(1 + ‖l‖²).
	Variance float64 `json:"variance"`
	oneWidth bool    // In a file of version 1, it has Variance alone.
}

// localElements bounds the designs that one graph solves together.
const localElements = 1 << 22

func (f *localFit) predict(rows [][]float64) (mean, margin []float64, err error) {
	n, d := len(f.Targets), len(f.Bandwidths)
	x := mat.NewDense(n, d, slices.Concat(f.Inputs...))
	for block := range slices.Chunk(rows, max(1, localElements/(n*(1+d)))) {
		g := (&trainer{device: cpu}).newGraph()
		// With its own copy of the targets for each row, the gradient in them is each row's l.
		at, y := g.input("at", slices.Concat(block...), len(block), 1, d), g.input("y", slices.Repeat(f.Targets, len(block)), len(block), n)
		fitted := G.Must(graphs.LocalLinear(g.matrix("x", x), y, g.vector("bandwidths", f.Bandwidths), at))
		l, err := backsolve.Grad(G.Must(backsolve.Sum(fitted)), y)
		if err != nil {
			return nil, nil, err
		}
		values, err := g.evaluate(fitted, sumOfSquares(l[0], 1))
		if err != nil {
			return nil, nil, err
		}
		mean = append(mean, values[0]...)
		for _, leverage := range values[1] {
			if f.oneWidth {
				leverage = 0
			}
			margin = append(margin, band*math.Sqrt(f.Variance*(1+leverage)))
		}
	}
	return mean, margin, nil
}

func (f *localFit) store(s *saved) { s.Local = f }

func (f *localFit) check(inputs int) error {
	if len(f.Bandwidths) != inputs || len(f.Inputs) <= inputs || len(f.Targets) != len(f.Inputs) || !rectangular(f.Inputs, inputs) {
		return fmt.Errorf(`the sizes in "local" do not suit %d inputs`, inputs)
	}
	if slices.Min(f.Bandwidths) <= 0 || f.Variance < 0 {
		return errors.New(`a bandwidth or the variance in "local" is out of range`)
	}
	return nil
}
