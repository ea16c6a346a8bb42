package formulas_test

import (
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

// Train a Gaussian process's length in one compiled function, with no graph.
func Example() {
	train := ops.Compile("Train", func(in []*ops.Expr) []*ops.Expr {
		x, y := in[0], in[1]
		logLength, _ := loop.Repeat(200, func(logLength []*ops.Expr) (next, _ []*ops.Expr) {
			gp := formulas.GP{Kernel: formulas.RBF(ops.Exp(logLength[0])), Noise: ops.Constant(ops.Float64, 0.1)}
			slope := vjp.Grad(gp.LogLikelihood(x, y), logLength[0])[0]
			return []*ops.Expr{ops.Add(logLength[0], ops.Scale(slope, 0.02))}, nil
		}, []*ops.Expr{ops.Constant(ops.Float64, 0)})
		return []*ops.Expr{ops.Exp(logLength[0])}
	})

	x := tensor.New(tensor.WithShape(5, 1), tensor.WithBacking([]float64{0, 1, 2, 3, 4}))
	y := tensor.New(tensor.WithBacking([]float64{0, 0.8, 0.9, 0.1, -0.8}))
	results, err := train.Call(x, y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("length %.2f\n", results[0].Data())
	// Output: length 1.68
}
