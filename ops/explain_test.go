package ops_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

func TestExplainWordsFailures(t *testing.T) {
	explained := func(name string, f func() *ops.Expr) *ops.Expr {
		return ops.Explain(name, func(batch []int, pivot int) string { return fmt.Sprint(batch, " fails at ", pivot) }, f)
	}
	for _, c := range []struct {
		op, want string
		formula  func(a *ops.Expr) *ops.Expr
	}{
		{"Mine", "backsolve: Mine: [1] fails at 0", func(a *ops.Expr) *ops.Expr {
			return explained("Mine", func() *ops.Expr { return cholesky.LogDet(cholesky.Factor(a)) })
		}},
		{"Inner", "backsolve: Inner: [1] fails at 0", func(a *ops.Expr) *ops.Expr {
			return explained("Outer", func() *ops.Expr { return explained("Inner", func() *ops.Expr { return cholesky.Factor(a) }) })
		}},
		{"Loop", "backsolve: Loop: [] fails at 0 (at step 1 of a loop)", func(a *ops.Expr) *ops.Expr {
			_, factors := loop.Scan(func(_, x []*ops.Expr) (_, y []*ops.Expr) {
				return nil, []*ops.Expr{explained("Loop", func() *ops.Expr { return cholesky.Factor(x[0]) })}
			}, nil, []*ops.Expr{a})
			return factors[0]
		}},
		{"Cholesky", (&backsolve.NotPositiveDefiniteError{Op: "Cholesky", Batch: []int{1}}).Error(), func(a *ops.Expr) *ops.Expr {
			factor := cholesky.Factor(a)
			return explained("Later", func() *ops.Expr { return cholesky.LogDet(factor) })
		}},
	} {
		f := ops.Compile("F", func(in []*ops.Expr) []*ops.Expr { return vjp.Grad(ops.Sum(c.formula(in[0])), in[0]) })
		for _, members := range []int{2, 1000} { // Small arrays take another path than large ones.
			data := slices.Repeat([]float64{1}, members)
			a := tensor.New(tensor.WithShape(members, 1, 1), tensor.WithBacking(data))
			if got, err := f.Call(a); err != nil || got[0].Float64s()[0] < 0.5 {
				t.Errorf("%s: got the gradient %v, %v", c.op, got, err)
			}
			data[1] = -1
			_, err := f.Call(a)
			if e, ok := errors.AsType[*backsolve.NotPositiveDefiniteError](err); !ok || e.Op != c.op || err.Error() != c.want {
				t.Errorf("got %v, want %s", err, c.want)
			}
		}
	}
}

func TestAfterRunsItsChecksForAValueAndForItsGradient(t *testing.T) {
	for name, result := range map[string]func(checked, x *ops.Expr) *ops.Expr{
		"value":    func(checked, _ *ops.Expr) *ops.Expr { return checked },
		"gradient": func(checked, x *ops.Expr) *ops.Expr { return vjp.Grad(ops.Sum(ops.Scale(checked, 3)), x)[0] },
	} {
		f := ops.Compile("F", func(in exprs) exprs {
			return exprs{result(ops.After(in[0], cholesky.Factor(in[0].As(2, 1, 1))), in[0])}
		})
		if got := must(f.Call(repeated(3, 2)))[0].Float64s(); !slices.Equal(got, []float64{3, 3}) {
			t.Errorf("the %s is %v", name, got)
		}
		if _, err := f.Call(repeated(-1, 2)); !errors.As(err, new(*ops.NotPositiveDefiniteError)) {
			t.Errorf("the %s has the error %v", name, err)
		}
	}
}
