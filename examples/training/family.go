package main

import (
	"math"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/saved"
	"github.com/backsolve/backsolve/internal/table"
)

// A family is the distribution of a target y, given the linear predictor η.
type family struct {
	outcome table.Outcome
	link    func(mean float64) float64
	// terms gives the log density ℓ, its slope in η, and the weight −∂²ℓ/∂η².
	terms   func(y, eta float64) (logDensity, slope, weight float64)
	density func(y *G.Node) graphs.Density
	// side is the sign of the η at which y is certain, or 0 if there is none.
	side  func(y float64) float64
	store func(*saved.Linear) saved.Predictor
}

var bernoulli = &family{
	outcome: table.TwoLevels,
	link:    func(p float64) float64 { return math.Log(p / (1 - p)) },
	terms: func(y, eta float64) (logDensity, slope, weight float64) {
		// Nothing is taken from 1, so a row that is all but certain keeps its digits.
		sign, odds := 2*y-1, math.Exp(-math.Abs(eta))
		likelier := 1 / (1 + odds)
		if weight = odds * likelier * likelier; sign*eta >= 0 {
			return -math.Log1p(odds), sign * odds * likelier, weight
		}
		return sign*eta - math.Log1p(odds), sign * likelier, weight
	},
	density: graphs.Bernoulli,
	side:    func(y float64) float64 { return 2*y - 1 },
	store:   func(f *saved.Linear) saved.Predictor { return saved.Predictor{Logistic: f} },
}

var counts = &family{
	outcome: table.Counts,
	link:    math.Log,
	terms: func(y, eta float64) (logDensity, slope, weight float64) {
		mean := math.Exp(eta)
		logFactorial, _ := math.Lgamma(y + 1)
		return y*eta - mean - logFactorial, y - mean, mean
	},
	density: graphs.Poisson,
	side:    func(y float64) float64 { return min(y, 1) - 1 },
	store:   func(f *saved.Linear) saved.Predictor { return saved.Predictor{Poisson: f} },
}

// at returns the log likelihood of all rows, and each one's slope and weight.
func (f *family) at(y, eta []float64) (logLikelihood float64, slopes, weights []float64) {
	slopes, weights = make([]float64, len(y)), make([]float64, len(y))
	for i := range y {
		logDensity, slope, weight := f.terms(y[i], eta[i])
		logLikelihood, slopes[i], weights[i] = logLikelihood+logDensity, slope, weight
	}
	return logLikelihood, slopes, weights
}

// meanOnly returns the η of a model without features. Half a row of each kind keeps it finite.
func (f *family) meanOnly(y []float64) float64 {
	sum := 0.5
	for _, v := range y {
		sum += v
	}
	return f.link(sum / float64(len(y)+1))
}
