// Leastsquares fits a ratio of cubics by the method of Levenberg and Marquardt, with derivatives from Jacobian.
// NIST rates the problem as hard, and certifies a residual sum of squares of 5642.7082397.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/ops"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// residuals returns (b₁ + b₂x + b₃x² + b₄x³)/(1 + b₅x + b₆x² + b₇x³) − y.
func residuals(in []*ops.Expr) *ops.Expr {
	b, x, y := in[0], in[1], in[2]
	powers := ops.Stack(-1, x, ops.Mul(x, x), ops.Mul(ops.Mul(x, x), x))
	above := ops.Add(ops.MatMul(powers, ops.Slice(b, 0, 1, 4)), ops.Index(b, 0, 0))
	below := ops.Shift(ops.MatMul(powers, ops.Slice(b, 0, 4, 7)), 1)
	return ops.Sub(ops.Div(above, below), y)
}

func run(w io.Writer) error {
	// The nodes share these slices.
	g, params, damping := G.NewGraph(), slices.Clone(start), []float64{0.01}
	b, lambda := G.Must(bs.Input(g, "b", params)), G.Must(bs.Input(g, "damping", damping))
	x, y := G.Must(bs.Input(g, "x", logDensities)), G.Must(bs.Input(g, "y", mobilities))

	// A step is a ridge regression of the residuals on their Jacobian, with a penalty in each column's own scale.
	r := G.Must(ops.Build("Thurber", residuals, b, x, y))
	jacobian := G.Must(bs.Jacobian(r, b))
	scales := G.Must(bs.Sum(G.Must(bs.Abs2(jacobian)), 0))
	step := G.Must(graphs.Ridge(jacobian, r, G.Must(bs.Mul(lambda, scales))))
	after := G.Must(ops.Build("Thurber", residuals, G.Must(bs.Sub(b, step)), x, y))

	vm, err := bs.NewMachine(g, bs.MachineConfig{Outputs: G.Nodes{r, step, after}})
	if err != nil {
		return err
	}
	numbers := func(n *G.Node) []float64 { return n.Value().Data().([]float64) }
	squares := func(n *G.Node) float64 { return floats.Dot(numbers(n), numbers(n)) }
	for range 1000 {
		if err := vm.RunAll(); err != nil {
			return err
		}
		switch {
		case floats.Norm(numbers(step), 2) < 1e-12*floats.Norm(params, 2):
			fmt.Fprintf(w, "parameters     %.6g\nsum of squares %.7f\n", params, squares(r))
			return nil
		case squares(after) < squares(r):
			floats.Sub(params, numbers(step))
			damping[0] /= 3
		default:
			damping[0] *= 4
		}
	}
	return errors.New("the parameters did not converge")
}
