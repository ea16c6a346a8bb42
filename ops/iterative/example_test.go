package iterative_test

import (
	"fmt"
	"log"
	"math"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/iterative"
	"github.com/backsolve/backsolve/vjp"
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

// Kepler's equation gives a planet's eccentric anomaly. Its slope in the mean anomaly is 1/(1 − e·cos x).
func ExampleRoot() {
	kepler := ops.Compile("Kepler", func(in []*ops.Expr) []*ops.Expr {
		mean, eccentricity := in[0], ops.Constant(ops.Float64, 0.9)
		anomaly := iterative.Root(func(x *ops.Expr) *ops.Expr {
			return ops.Sub(ops.Sub(x, ops.Mul(eccentricity, ops.Sin(x))), mean)
		}, mean, iterative.RootConfig{BatchAxes: 1})
		return []*ops.Expr{anomaly, vjp.Grad(ops.Sum(anomaly), mean)[0]}
	})
	out, err := kepler.Call(tensor.New(tensor.WithBacking([]float64{0, math.Pi/2 - 0.9, math.Pi})))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f %.4f\n", out[0].Data(), out[1].Data())
	// Output: [0.0000 1.5708 3.1416] [10.0000 1.0000 0.5263]
}
