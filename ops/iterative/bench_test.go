package iterative_test

import (
	"fmt"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/iterative"
	"github.com/backsolve/backsolve/vjp"
)

// BenchmarkConjugateGradients takes a gradient through a diagonal A, so that it times the iteration and not the function.
func BenchmarkConjugateGradients(b *testing.B) {
	for _, n := range []int{4, 100, 100_000} {
		diagonal := tensor.New(tensor.WithBacking(floats.Span(make([]float64, n), 1, 10)))
		f := ops.Compile("Diagonal", func(in []*ops.Expr) []*ops.Expr {
			x := iterative.ConjugateGradients(func(v *ops.Expr) *ops.Expr { return ops.Mul(in[0], v) }, ops.Sqrt(in[0]), iterative.Config{})
			return vjp.Grad(ops.Sum(x), in[0])
		})
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				if _, err := f.Call(diagonal); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
