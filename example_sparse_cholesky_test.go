package backsolve_test

import (
	"log"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops/sparse"
)

// The pattern holds the lower triangle of [2 1 0; 1 2 1; 0 1 2].
func ExampleSparseCholeskySolve() {
	p, err := sparse.NewPattern(3, 3, []int{0, 1, 1, 2, 2}, []int{0, 0, 1, 1, 2})
	if err != nil {
		log.Fatal(err)
	}
	g := G.NewGraph()
	values, b := input(g, "values", []float64{2, 1, 2, 1, 2}, 5), input(g, "b", []float64{4, 8, 8}, 3)
	show(G.Must(backsolve.SparseCholeskySolve(p, values, b)))
	// Output: [1 2 3]
}

// The gradient is the inverse at the pattern's places, doubled off the diagonal.
func ExampleSparseLogDet() {
	p, err := sparse.NewPattern(3, 3, []int{0, 1, 1, 2, 2}, []int{0, 0, 1, 1, 2})
	if err != nil {
		log.Fatal(err)
	}
	values := input(G.NewGraph(), "values", []float64{2, 1, 2, 1, 2}, 5)
	grads, err := backsolve.Grad(G.Must(backsolve.SparseLogDet(p, values)), values)
	if err != nil {
		log.Fatal(err)
	}
	show(grads[0])
	// Output: [0.75 -1 1 -1 0.75]
}
