package tests

import (
	"context"
	"errors"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/iterative"
	"github.com/backsolve/backsolve/ops/loop"
)

// TestCancellation ends the context from inside the third of many steps.
func TestCancellation(t *testing.T) {
	var cancel context.CancelFunc
	runs := 0
	tick := withoutVJP(&runs)
	count := tick.Forward
	tick.Forward = func(in, out []ops.Array[float64]) error {
		if runs == 2 {
			cancel()
		}
		return count(in, out)
	}
	for name, f := range map[string]func(x *ops.Expr) *ops.Expr{
		"steps": func(x *ops.Expr) *ops.Expr {
			x = ops.BroadcastTo(x, 20, 40)
			for range 20 {
				x = tick.Apply(x)[0]
			}
			return x
		},
		"a loop": func(x *ops.Expr) *ops.Expr {
			final, _ := loop.Scan(func(c, _ []*ops.Expr) (next, _ []*ops.Expr) {
				return tick.Apply(c[0]), nil
			}, []*ops.Expr{x}, []*ops.Expr{ops.Literal(make([]int, 20))})
			return final[0]
		},
		"conjugate gradients": func(x *ops.Expr) *ops.Expr {
			return iterative.ConjugateGradients(func(v *ops.Expr) *ops.Expr { return ops.Mul(x, v) }, x, iterative.Config{
				Preconditioner: func(r *ops.Expr) *ops.Expr { return tick.Apply(r)[0] },
			})
		},
	} {
		g := newGraph(f64)
		x := g.input(newSource(f64, 1).Positive(40))
		compiled := ops.Compile("F", func(in []*ops.Expr) []*ops.Expr { return []*ops.Expr{f(in[0])} })
		vm := g.machine(target{}, G.Nodes{must(ops.Build("F", func(in []*ops.Expr) *ops.Expr { return f(in[0]) }, x))})
		for _, run := range []func(ctx context.Context) error{
			func(ctx context.Context) error { return bs.RunContext(ctx, vm) },
			func(ctx context.Context) error { _, err := compiled.CallContext(ctx, x.Value()); return err },
		} {
			var ctx context.Context
			ctx, cancel = context.WithCancel(t.Context())
			if runs = 0; !errors.Is(run(ctx), context.Canceled) || runs != 3 {
				t.Errorf("%s: the run was not cancelled, or only after %d steps", name, runs)
			}
			cancel()
			if err := run(t.Context()); err != nil {
				t.Errorf("%s: the next run failed: %v", name, err)
			}
		}
	}
	g := newGraph(f64)
	g.input(vector(1))
	wantError(t, bs.RunContext(t.Context(), G.NewTapeMachine(g.ExprGraph)), "use NewMachine")
}
