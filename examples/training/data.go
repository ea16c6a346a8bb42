package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/backsolve/backsolve/internal/saved"
	"github.com/backsolve/backsolve/internal/table"
)

// data is a set of observations, each column less its mean. So a Gaussian process
// needs no mean of its own, and a year or a timestamp loses no digits. A target
// of two levels, or of counts, stays as it is.
type data struct {
	target   table.Field
	features []table.Field
	width    int         // of a table without a header
	inputs   []string    // the names of x's columns, fit to print
	columns  [][]float64 // of the features, as they are in the whole table

	x              *mat.Dense // a row for each observation
	y              []float64
	groups         []group
	xMean, xSpread []float64 // a spread is a standard deviation
	yMean, ySpread float64
}

// mostLevels stops a column of names from becoming an input for each row.
const mostLevels = 1000

func newData(t *table.Table, m model) (data, error) {
	d := data{target: t.Target.Field, width: t.Width}
	for _, feature := range t.Features {
		d.features, d.columns = append(d.features, feature.Field), append(d.columns, feature.Values)
		switch n := len(feature.Levels); {
		case feature.Kind == table.Group:
			g := group{feature.Name, n, make([]int, len(feature.Values))}
			for i, level := range feature.Values {
				g.levels[i] = int(level)
			}
			d.groups = append(d.groups, g)
		case n == 1:
			return d, errConstant(feature.Name)
		case n > mostLevels:
			return d, fmt.Errorf("%q has %d levels, and a category may have %d; merge rare ones, or move it from -features to -groups", feature.Name, n, mostLevels)
		}
	}
	d.inputs = saved.InputNames(d.features)
	if err := m.checkMemory(len(t.Target.Values), len(d.inputs), len(d.groups)); err != nil {
		return d, err
	}
	if d.y, d.yMean, d.ySpread = centre(t.Target.Values); m.family != nil {
		d.y, d.yMean = t.Target.Values, 0
	}
	d.x = newMatrix(d.rows(), len(d.inputs))
	values, levels := make([]float64, len(t.Features)), make([]int, 0, len(d.groups))
	for i := range d.y {
		for j, feature := range t.Features {
			values[j] = feature.Values[i]
		}
		saved.Encode(saved.Point{Inputs: d.x.RawRowView(i)[:0], Levels: levels}, d.features, values)
	}
	for j := range d.inputs {
		column, mean, spread := centre(mat.Col(nil, j, d.x))
		d.x.SetCol(j, column)
		d.xMean, d.xSpread = append(d.xMean, mean), append(d.xSpread, spread)
	}
	return d, nil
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
	reach := make([]float64, len(d.inputs))
	for j, spread := range d.xSpread {
		levels := len(slices.Compact(slices.Sorted(slices.Values(mat.Col(nil, j, d.x)))))
		reach[j] = 3 * spread / min(float64(levels), math.Pow(float64(d.rows()), 1/float64(len(reach))))
	}
	return reach
}

// shuffled returns the rows' numbers in a random order, the same in every run.
func (d data) shuffled() []int { return rand.New(rand.NewPCG(1, 2)).Perm(d.rows()) }

// split holds out a fraction of the whole table's rows, but never the last of a category's level.
func (d data) split(fraction float64) (train, heldOut data) {
	var categories [][]float64
	var left [][]int // by category and level
	for j, f := range d.features {
		if f.Kind == table.Category {
			sizes := make([]int, len(f.Levels))
			for _, level := range d.columns[j] {
				sizes[int(level)]++
			}
			categories, left = append(categories, d.columns[j]), append(left, sizes)
		}
	}
	wanted := min(max(1, int(fraction*float64(d.rows())+1e-6)), d.rows()-1) // 0.29 of 100 is 29
	var kept, held []int
	for _, i := range d.shuffled() {
		needed := len(held) == wanted
		for c, levels := range categories {
			needed = needed || left[c][int(levels[i])] == 1
		}
		if needed {
			kept = append(kept, i)
			continue
		}
		held = append(held, i)
		for c, levels := range categories {
			left[c][int(levels[i])]--
		}
	}
	if len(held) == 0 {
		return d, data{}
	}
	return d.subset(kept), d.subset(held)
}

// recentre takes the mean of train's targets off both, so that nothing of the held-out targets reaches the fit.
func recentre(train, heldOut *data) {
	shift := stat.Mean(train.y, nil)
	for _, part := range []*data{train, heldOut} {
		floats.AddConst(-shift, part.y)
		part.yMean += shift
	}
}

// sample returns at most the given number of rows, chosen at random.
func (d data) sample(rows int) data {
	if rows >= d.rows() {
		return d
	}
	return d.subset(d.shuffled()[:rows])
}

func (d data) subset(rows []int) data {
	part := d
	part.x, part.y, part.groups = newMatrix(len(rows), len(d.inputs)), make([]float64, len(rows)), nil
	for _, g := range d.groups {
		part.groups = append(part.groups, group{g.name, g.count, make([]int, len(rows))})
	}
	for i, row := range slices.Sorted(slices.Values(rows)) {
		copy(part.x.RawRowView(i), d.x.RawRowView(row))
		part.y[i] = d.y[row]
		for j, g := range d.groups {
			part.groups[j].levels[i] = g.levels[row]
		}
	}
	return part
}

// points returns the rows as a predictor takes them.
func (d data) points() []saved.Point {
	points := make([]saved.Point, d.rows())
	for i := range points {
		points[i].Inputs = d.x.RawRowView(i)
		for _, g := range d.groups {
			points[i].Levels = append(points[i].Levels, g.levels[i])
		}
	}
	return points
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
	terms := mat.NewDense(1+len(d.inputs), 1+len(d.inputs), nil)
	terms.Set(0, 0, 1)
	for j, spread := range d.xSpread {
		terms.Set(0, 1+j, -d.xMean[j]/spread)
		terms.Set(1+j, 1+j, 1/spread)
	}
	return terms
}

// newMatrix allows for no columns, since groups need no feature.
func newMatrix(rows, cols int) *mat.Dense {
	x := new(mat.Dense)
	x.SetRawMatrix(blas64.General{Rows: rows, Cols: cols, Stride: cols, Data: make([]float64, rows*cols)})
	return x
}

// rowsOf returns a matrix's rows, which share its memory.
func rowsOf(x *mat.Dense) [][]float64 {
	rows := make([][]float64, x.RawMatrix().Rows)
	for i := range rows {
		rows[i] = x.RawRowView(i)
	}
	return rows
}
