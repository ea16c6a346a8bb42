package ops_test

import (
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
)

// A product of which only a triangle is read computes only that.
func TestTriangleOfAProduct(t *testing.T) {
	for name, c := range map[string]struct {
		keep func(*ops.Expr) *ops.Expr
		want []float64
	}{
		"lower":        {func(p *ops.Expr) *ops.Expr { return ops.Tril(p, 0) }, []float64{19, 0, 43, 50}},
		"upper":        {func(p *ops.Expr) *ops.Expr { return ops.Triu(p, 0) }, []float64{19, 22, 0, 50}},
		"strict":       {func(p *ops.Expr) *ops.Expr { return ops.Tril(p, -1) }, []float64{0, 0, 43, 0}},
		"also read":    {func(p *ops.Expr) *ops.Expr { return ops.Add(ops.Tril(p, 0), p) }, []float64{38, 22, 86, 100}},
		"both in turn": {func(p *ops.Expr) *ops.Expr { return ops.Triu(ops.Tril(p, 0), 0) }, []float64{19, 0, 0, 50}},
	} {
		got, err := ops.Compile(name, func(in []*ops.Expr) []*ops.Expr {
			return []*ops.Expr{c.keep(ops.MatMul(in[0], ops.Literal([]float64{5, 6, 7, 8}, 2, 2)))}
		}).Call(tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float64{1, 2, 3, 4})))
		if err != nil || !slices.Equal(got[0].Float64s(), c.want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}
