package backsolve_test

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
)

func ExampleTridiagonalSolve() {
	g := G.NewGraph()
	sub, super := input(g, "sub", []float64{2, 1}, 2), input(g, "super", []float64{2, 1}, 2)
	diag, b := input(g, "diag", []float64{0, 0, 3}, 3), input(g, "b", []float64{4, 5, 11}, 3)
	show(G.Must(backsolve.TridiagonalSolve(sub, diag, super, b)))
	// Output: [1 2 3]
}

func ExampleBandedSolve() {
	g := G.NewGraph()
	band := input(g, "band", []float64{
		99, 0, 2, // the first and last places are outside the matrix
		2, 0, 1,
		1, 3, 99,
	}, 3, 3)
	show(G.Must(backsolve.BandedSolve(band, 1, input(g, "b", []float64{4, 5, 11}, 3))))
	// Output: [1 2 3]
}

func ExampleBandedLogDet() {
	g := G.NewGraph()
	lower := input(g, "lower", []float64{99, 2, -1, 2, -1, 2}, 3, 2) // 2 on the diagonal and −1 beside it
	show(G.Must(backsolve.Exp(G.Must(backsolve.BandedLogDet(lower)))))
	// Output: 4
}

func ExampleCholeskyUpdate() {
	g := G.NewGraph()
	l, v := input(g, "l", []float64{3, 0, 1, 2}, 2, 2), input(g, "v", []float64{4, 3}, 2)
	more := G.Must(backsolve.CholeskyUpdate(l, v))
	show(more, G.Must(backsolve.CholeskyDowndate(more, v)))
	// Output:
	// [5 0 3 2.236]
	// [3 0 1 2]
}

func ExampleRcond() {
	g := G.NewGraph()
	a := input(g, "a", []float64{2, 0, 0, 1, 1, 1, 1, 1 + 1e-10, 1, 2, 2, 4}, 3, 2, 2)
	show(G.Must(backsolve.Rcond(a))) // solves with these lose no digit, ten digits, and all
	// Output: [0.5 2.5e-11 0]
}
