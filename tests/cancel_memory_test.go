package tests

import (
	"context"
	"errors"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/contexttest"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/solve"
)

// TestCancellationLeavesMemorySound stops a loop's gradient at each point in turn, with arrays that are placed and arrays that are not.
func TestCancellationLeavesMemorySound(t *testing.T) {
	for _, order := range []int{2, 24} {
		d := newFakeDevice()
		for _, tg := range []target{{name: "CPU"}, d.target(false)} {
			g, r := newGraph(f64), newSource(f64, 1)
			in := g.inputs(r.Normal(order, order), r.Normal(3, order, order))
			cost := must(ops.Build("F", func(in []*ops.Expr) *ops.Expr {
				final, ys := loop.Scan(func(c, x []*ops.Expr) (next, y []*ops.Expr) {
					next = []*ops.Expr{ops.Sin(ops.Add(solve.Solve(in[0], c[0]), x[0]))}
					return next, []*ops.Expr{ops.MatMul(next[0], c[0])}
				}, in[:1], in[1:])
				return ops.Add(ops.Sum(final[0]), ops.Sum(ys[0]))
			}, in...))
			outputs := append(G.Nodes{cost}, must(bs.Grad(cost, in...))...)
			vm := g.machine(tg, outputs)
			must(0, vm.RunAll())
			want := values(t, outputs)
			for looks := 0; ; looks++ {
				err := bs.RunContext(contexttest.EndAfter(t.Context(), looks), vm)
				if err == nil && looks > 3 {
					break
				} else if !errors.Is(err, context.Canceled) {
					t.Fatalf("%s, order %d: a run that was stopped after %d looks gave %v", tg.name, order, looks, err)
				}
				must(0, vm.RunAll())
				for i, got := range values(t, outputs) {
					near(t, tg.name, got, want[i], 0)
				}
			}
			must(0, vm.Close())
		}
		if d.live != 0 {
			t.Errorf("order %d: %d arrays are left on the device", order, d.live)
		}
	}
}
