package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
)

// A region is a grid of cells, numbered row by row.
type region struct {
	width, height int
	laplacian     *sparse.Pattern
	stencil       []float64 // the Laplacian's values

	surveyed      *sparse.Pattern // picks the cell of each count
	cells         []int           // are those cells
	people, cases []float64

	drawnWith [3]float64 // the field's range and deviation, and the risk where the field is 0
	field     []float64
}

// simulate returns a region with three towns, thinly settled country, and a square that nobody surveyed.
func simulate(width, height int) (*region, error) {
	r, random := &region{width: width, height: height, drawnWith: [3]float64{float64(width) / 6, 0.7, 0.01}}, rand.New(rand.NewPCG(1, 2))
	if err := r.link(); err != nil {
		return nil, err
	}
	noise := make([]float64, width*height)
	for i := range noise {
		noise[i] = random.NormFloat64()
	}
	drawn, err := ops.Compile("Draw", func(in []*ops.Expr) []*ops.Expr {
		logOf := func(x float64) *ops.Expr { return ops.Constant(ops.Float64, math.Log(x)) }
		return []*ops.Expr{sparse.Cholesky(r.precision(logOf(r.drawnWith[0]), logOf(r.drawnWith[1]))).Sample(in[0])}
	}).Call(tensor.New(tensor.WithBacking(noise)))
	if err != nil {
		return nil, err
	}
	r.field = drawn[0].Float64s()

	var rows []int
	for cell, u := range r.field {
		x, y := float64(cell%width)/float64(width), float64(cell/width)/float64(width)
		if math.Abs(x-0.55) < 0.08 && math.Abs(y-0.2) < 0.08 {
			continue
		}
		people := 5.0
		for _, town := range [][2]float64{{0.2, 0.2}, {0.4, 0.45}, {0.8, 0.35}} {
			people += 200 * math.Exp(-math.Hypot(x-town[0], y-town[1])/0.05)
		}
		rows, r.cells, r.people = append(rows, len(rows)), append(r.cells, cell), append(r.people, people)
		r.cases = append(r.cases, distuv.Poisson{Lambda: people * r.drawnWith[2] * math.Exp(u), Src: random}.Rand())
	}
	r.surveyed, err = sparse.NewPattern(len(rows), len(r.field), rows, r.cells)
	return r, err
}

// link assembles the Laplacian from the pairs of neighbouring cells.
func (r *region) link() (err error) {
	var rows, cols []int
	pair := func(a, b int) {
		rows, cols, r.stencil = append(rows, a, b, a, b), append(cols, a, b, b, a), append(r.stencil, 1, 1, -1, -1)
	}
	n := r.width * r.height
	for cell := range n {
		if cell%r.width > 0 {
			pair(cell, cell-1)
		}
		if cell >= r.width {
			pair(cell, cell-r.width)
		}
	}
	r.laplacian, err = sparse.NewPattern(n, n, rows, cols)
	return err
}
