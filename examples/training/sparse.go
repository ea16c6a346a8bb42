package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/saved"
)

// sparseGP is a Gaussian process for large tables. A few dozen parameters and some hundreds
// of inducing points do not need every row, so they are trained on a sample, and then the
// posterior takes in the whole table. The kernel is RBF, whose smooth functions need the fewest points.
var sparseGP = model{
	name: "a sparse Gaussian process",
	loss: func(g *graph, d data) *G.Node {
		return G.Must(backsolve.Neg(G.Must(sparsePrior(g, d).LowerBound(g.matrix("x", d.x), g.vector("y", d.y)))))
	},
	keep: func(g *graph, d data) (saved.Predictor, error) {
		posterior, err := sparsePrior(g, d).Posterior(g.matrix("x", d.x), g.vector("y", d.y))
		return saved.Predictor{Posterior: posterior}, err
	},
	pilot:      &sparsePilot,
	sampleRows: func(s settings) int { return max(10_000, 5*s.inducing) },
	rowGain:    2e-5,
	forecasts:  true,
	score:      func(loss float64) float64 { return -loss },
	scoreName:  "lower bound on the log marginal likelihood",
	minRows:    func(int) int { return 5 },
	inputBytes: 36,
}

// sparsePilot is an exact process on a few rows. It finds out cheaply which features
// matter and on what scale, which says where the inducing points should start.
var sparsePilot = func() model {
	m := gaussianProcess(2, smoothPrior)
	m.sampleRows, m.rowGain = func(settings) int { return 1000 }, 2e-5
	return m
}()

func smoothPrior(g *graph, d data) graphs.GP { return tablePrior(g, d, graphs.RBF) }

func sparsePrior(g *graph, d data) graphs.SparseGP {
	prior := smoothPrior(g, d)
	// The points are trained in units of each input's spread, so that steps suit all inputs alike.
	inducing := g.points("inducing points", len(d.inputs), func() []float64 { return takeOver(g.trainer, d) })
	inducing = G.Must(backsolve.Mul(inducing, g.vector("spreads", d.xSpread)))
	return graphs.SparseGP{Kernel: prior.Kernel, Noise: prior.Noise, Inducing: inducing}
}

// takeOver goes on from the pilot's parameters, and returns the first inducing points.
func takeOver(t *trainer, d data) []float64 {
	// What the points cannot follow counts as noise, so the pilot's may be far too little.
	noise := t.find("noise").values
	noise[0] = max(noise[0], math.Log(d.ySpread/100))

	var lengths []float64
	for _, v := range t.find(lengthsName).values {
		lengths = append(lengths, math.Exp(v))
	}
	points := spreadOut(rowsOf(d.x), lengths, t.inducing)
	for point := range slices.Chunk(points, len(d.inputs)) {
		floats.Div(point, d.xSpread)
	}
	return points
}

// spreadOut picks at most count distinct rows, each the farthest from those before it in
// units of lengths. Unlike a random choice, that misses no rare category or outlying group.
func spreadOut(rows [][]float64, lengths []float64, count int) (picked []float64) {
	nearest := slices.Repeat([]float64{math.Inf(1)}, len(rows))
	for next := 0; count > 0 && nearest[next] > 0; next, count = floats.MaxIdx(nearest), count-1 {
		picked = append(picked, rows[next]...)
		for i, row := range rows {
			sum := 0.0
			for j, length := range lengths {
				r := (row[j] - rows[next][j]) / length
				sum += r * r
			}
			nearest[i] = min(nearest[i], sum)
		}
	}
	return picked
}
