package ops_test

import (
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// BenchmarkGuardedReductions times, on ordinary numbers, the reductions that guard against overflow.
func BenchmarkGuardedReductions(b *testing.B) {
	distances := func(x *ops.Expr) *ops.Expr { return ops.Distances(x, x) }
	for _, c := range []struct {
		name       string
		rows, cols int
		f          func(x *ops.Expr) *ops.Expr
	}{
		{"Mean/small", 4, 4, func(x *ops.Expr) *ops.Expr { return ops.Mean(x) }},
		{"Mean/all", 1000, 1000, func(x *ops.Expr) *ops.Expr { return ops.Mean(x) }},
		{"Mean/first", 4, 250_000, func(x *ops.Expr) *ops.Expr { return ops.Mean(x, 0) }},
		{"Distances/small", 4, 3, distances},
		{"Distances/value", 500, 8, distances},
		{"Distances/gradient", 500, 8, func(x *ops.Expr) *ops.Expr { return vjp.Grad(ops.Sum(ops.Abs2(distances(x))), x)[0] }},
	} {
		x := tensor.New(tensor.WithShape(c.rows, c.cols), tensor.WithBacking(floats.Span(make([]float64, c.rows*c.cols), 1, 2)))
		f := ops.Compile(c.name, func(in []*ops.Expr) []*ops.Expr { return []*ops.Expr{c.f(in[0])} })
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := f.Call(x); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
