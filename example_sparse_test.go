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
