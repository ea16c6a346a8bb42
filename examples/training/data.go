package main

import (
	"fmt"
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
	target   table.Field
	features []table.Field
	width    int         // of a table without a header
	inputs   []string    // the names of x's columns, fit to print
	levels   [][]float64 // for each category, the level of each row of the whole table

	x              *mat.Dense // a row for each observation
	y              []float64
	xMean, xSpread []float64 // a spread is a standard deviation
	yMean, ySpread float64
}

// mostLevels stops a column of names from becoming an input for each row.
const mostLevels = 1000

func newData(t *table.Table, m model) (data, error) {
	d := data{target: t.Target.Field, width: t.Width}
	for _, feature := range t.Features {
		d.features = append(d.features, feature.Field)
		switch n := len(feature.Levels); {
		case n == 1:
			return d, errConstant(feature.Name)
		case n > mostLevels:
			return d, fmt.Errorf("%q has %d levels, and a category may have %d; merge rare ones, or leave it out with -features", feature.Name, n, mostLevels)
		case n > 0:
			d.levels = append(d.levels, feature.Values)
		}
	}
	d.inputs = inputNames(d.features)
	if err := m.checkMemory(len(t.Target.Values), len(d.inputs)); err != nil {
		return d, err
	}
	d.y, d.yMean, d.ySpread = centre(t.Target.Values)
	d.x = mat.NewDense(d.rows(), len(d.inputs), nil)
	values := make([]float64, len(t.Features))
	for i := range d.y {
		for j, feature := range t.Features {
			values[j] = feature.Values[i]
		}
		d.x.SetRow(i, encode(d.features, values))
	}
	for j := range d.inputs {
		column, mean, spread := centre(mat.Col(nil, j, d.x))
		d.x.SetCol(j, column)
		d.xMean, d.xSpread = append(d.xMean, mean), append(d.xSpread, spread)
	}
	return d, nil
}

// encode turns a row's features into a model's inputs. A category has an input for each
// level but its first, the reference, which is 1 at that level and 0 at the others.
func encode(features []table.Field, values []float64) (x []float64) {
	for j, f := range features {
		if f.Kind != table.Category {
			x = append(x, values[j])
			continue
		}
		indicators := make([]float64, len(f.Levels))
		indicators[int(values[j])] = 1
		x = append(x, indicators[1:]...)
	}
	return x
}

// inputNames names what encode returns.
func inputNames(features []table.Field) (names []string) {
	for _, f := range features {
		if f.Kind != table.Category {
			names = append(names, table.Printable(f.Name))
			continue
		}
		for _, level := range f.Levels[1:] {
			names = append(names, table.Printable(f.Name+"="+level))
		}
	}
	return names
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

// split holds out a fraction of the whole table's rows, but never a level's last. The
// rest are centred anew, so nothing of the held-out targets reaches the fit.
func (d data) split(fraction float64) (train, heldOut data) {
	left := map[[2]int]int{} // by category and level
	for c, levels := range d.levels {
		for _, level := range levels {
			left[[2]int{c, int(level)}]++
		}
	}
	wanted := min(max(1, int(fraction*float64(d.rows())+1e-6)), d.rows()-1) // 0.29 of 100 is 29
	var kept, held []int
	for _, i := range d.shuffled() {
		needed := len(held) == wanted
		for c, levels := range d.levels {
			needed = needed || left[[2]int{c, int(levels[i])}] == 1
		}
		if needed {
			kept = append(kept, i)
			continue
		}
		held = append(held, i)
		for c, levels := range d.levels {
			left[[2]int{c, int(levels[i])}]--
		}
	}
	if len(held) == 0 {
		return d, data{}
	}
	train, heldOut = d.subset(kept), d.subset(held)
	shift := stat.Mean(train.y, nil)
	for _, part := range []*data{&train, &heldOut} {
		floats.AddConst(-shift, part.y)
		part.yMean += shift
	}
	return train, heldOut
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
	part.x, part.y = mat.NewDense(len(rows), len(d.inputs), nil), make([]float64, len(rows))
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
	terms := mat.NewDense(1+len(d.inputs), 1+len(d.inputs), nil)
	terms.Set(0, 0, 1)
	for j, spread := range d.xSpread {
		terms.Set(0, 1+j, -d.xMean[j]/spread)
		terms.Set(1+j, 1+j, 1/spread)
	}
	return terms
}

// rowsOf returns a matrix's rows, which share its memory.
func rowsOf(x *mat.Dense) [][]float64 {
	return slices.Collect(slices.Chunk(x.RawMatrix().Data, x.RawMatrix().Cols))
}
