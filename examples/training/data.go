package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/backsolve/backsolve/examples/training/internal/table"
)

// data is a set of observations, each column less its mean. So a Gaussian process
// needs no mean of its own, and a year or a timestamp loses no digits.
type data struct {
	target   string
	features []string

	x              *mat.Dense // a row for each observation
	y              []float64
	xMean, xSpread []float64 // a spread is a standard deviation
	yMean, ySpread float64
}

func newData(t *table.Table) data {
	d := data{target: t.Target.Name, x: mat.NewDense(len(t.Target.Values), len(t.Features), nil)}
	d.y, d.yMean, d.ySpread = centre(t.Target.Values)
	for j, feature := range t.Features {
		column, mean, spread := centre(feature.Values)
		d.x.SetCol(j, column)
		d.features, d.xMean, d.xSpread = append(d.features, feature.Name), append(d.xMean, mean), append(d.xSpread, spread)
	}
	return d
}

func centre(values []float64) (centred []float64, mean, spread float64) {
	if slices.Min(values) == slices.Max(values) { // rounding in the mean would feign a spread
		return make([]float64, len(values)), values[0], 0
	}
	mean, spread = stat.PopMeanStdDev(values, nil)
	centred = slices.Clone(values)
	floats.AddConst(-mean, centred)
	return centred, mean, spread
}

func (d data) rows() int { return len(d.y) }

// reach returns, for each feature, a distance within which a row has a few neighbours.
// To a fit that starts much wider, fine structure looks like noise and is never found.
func (d data) reach() []float64 {
	reach := make([]float64, len(d.features))
	for j, spread := range d.xSpread {
		levels := len(slices.Compact(slices.Sorted(slices.Values(mat.Col(nil, j, d.x)))))
		reach[j] = 3 * spread / min(float64(levels), math.Pow(float64(d.rows()), 1/float64(len(reach))))
	}
	return reach
}

// split holds out a fifth of the rows, the same ones in every run. The rest are
// centred anew, so nothing of the held-out targets reaches the fit.
func (d data) split() (train, heldOut data) {
	order := rand.New(rand.NewPCG(1, 2)).Perm(d.rows())
	train, heldOut = d.subset(order[d.rows()/5:]), d.subset(order[:d.rows()/5])
	shift := stat.Mean(train.y, nil)
	for _, part := range []*data{&train, &heldOut} {
		floats.AddConst(-shift, part.y)
		part.yMean += shift
	}
	return train, heldOut
}

func (d data) subset(rows []int) data {
	part := d
	part.x, part.y = mat.NewDense(len(rows), len(d.features), nil), make([]float64, len(rows))
	for i, row := range slices.Sorted(slices.Values(rows)) {
		part.x.SetRow(i, d.x.RawRowView(row))
		part.y[i] = d.y[row]
	}
	return part
}

// design returns the matrix of a linear model at centred points x: a column of
// ones, and each feature in units of its spread.
func (d data) design(x *mat.Dense) *mat.Dense {
	rows, features := x.Dims()
	design := mat.NewDense(rows, 1+features, nil)
	design.Apply(func(i, j int, _ float64) float64 {
		if j == 0 {
			return 1
		}
		return x.At(i, j-1) / d.xSpread[j-1]
	}, design)
	return design
}

// terms returns the matrix that takes the design's weights to the intercept, less
// yMean, and the slopes, in the table's own units.
func (d data) terms() *mat.Dense {
	terms := mat.NewDense(1+len(d.features), 1+len(d.features), nil)
	terms.Set(0, 0, 1)
	for j, spread := range d.xSpread {
		terms.Set(0, 1+j, -d.xMean[j]/spread)
		terms.Set(1+j, 1+j, 1/spread)
	}
	return terms
}
