package iterative_test

import (
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/iterative"
)

// Ridge regression solves (XᵀX + I)·w = Xᵀy. Here XᵀX is never formed.
func ExampleConjugateGradients() {
	ridge := ops.Compile("Ridge", func(in []*ops.Expr) []*ops.Expr {
		x, y := in[0], in[1]
		normal := func(w *ops.Expr) *ops.Expr { return ops.Add(ops.MatMul(ops.MatMul(x, w), x), w) }
		return []*ops.Expr{iterative.ConjugateGradients(normal, ops.MatMul(y, x), iterative.Config{})}
	})
	w, err := ridge.Call(
		tensor.New(tensor.WithShape(3, 2), tensor.WithBacking([]float64{1, 0, 0, 1, 1, 1})),
		tensor.New(tensor.WithBacking([]float64{2, 4, 3})))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4g\n", w[0].Data())
	// Output: [1 2]
}
