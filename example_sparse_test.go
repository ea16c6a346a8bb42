package backsolve_test

import (
	"log"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops/sparse"
)

func ExampleSparseMatMul() {
	p, err := sparse.NewPattern(2, 3, []int{0, 1, 0, 0}, []int{0, 1, 2, 2}) // The last two entries add up.
	if err != nil {
		log.Fatal(err)
	}
	g := G.NewGraph()
	values, x := input(g, "values", []float64{1, 2, 3, 4}, 4), input(g, "x", []float64{1, 10, 100}, 3)
	show(G.Must(backsolve.SparseMatMul(p, values, x)))
	// Output: [701 20]
}

func ExampleSparseSolve() {
	p, err := sparse.NewPattern(3, 3, []int{0, 1, 1, 2, 2}, []int{1, 0, 2, 1, 2}) // The diagonal need not be there.
	if err != nil {
		log.Fatal(err)
	}
	g := G.NewGraph()
	values, b := input(g, "values", []float64{2, 2, 1, 1, 3}, 5), input(g, "b", []float64{4, 5, 11}, 3)
	show(G.Must(backsolve.SparseSolve(p, values, b)))
	// Output: [1 2 3]
}
