package backsolve_test

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
)

func ExampleEinsum() {
	g := G.NewGraph()
	a, x := input(g, "a", []float64{2, 1, 1, 3}, 2, 2), input(g, "x", []float64{1, 0, 0, 1, 1, 1}, 3, 2)
	show(G.Must(backsolve.Einsum("...i,ij,...j->...", x, a, x)), G.Must(backsolve.Einsum("ii->i", a)))
	// Output:
	// [2 3 7]
	// [2 3]
}

func ExampleKron() {
	g := G.NewGraph()
	a, b := input(g, "a", []float64{1, 2, 2}, 3), input(g, "b", []float64{0, 0, 10}, 3)
	show(G.Must(backsolve.Kron(a, b)), G.Must(backsolve.Cross(a, b)))
	// Output:
	// [0 0 10 0 0 20 0 0 20]
	// [20 -10 0]
}

func ExampleNorm() {
	g := G.NewGraph()
	show(G.Must(backsolve.Norm(input(g, "x", []float64{3e200, 4e200, 5e-200, 12e-200}, 2, 2), -1)))
	// Output: [5e+200 1.3e-199]
}

func ExampleCorrelationCholesky() {
	g := G.NewGraph()
	v := input(g, "v", []float64{0.75, 2, 2}, 3)
	show(G.Must(backsolve.FillTril(v)), G.Must(backsolve.CorrelationCholesky(v)))
	// Output:
	// [0.75 0 2 2]
	// [1 0 0 0.6 0.8 0 0.6667 0.6667 0.3333]
}
