package tests

import (
	"testing"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/vjp"
)

// withoutVJP is the identity as a custom op that cannot be differentiated. It counts its runs.
func withoutVJP(runs *int) *ops.Custom[float64] {
	return &ops.Custom[float64]{
		Name:   "Opaque",
		Shapes: func(in []*ops.Expr) [][]int { return [][]int{in[0].Shape()} },
		Forward: func(in, out []ops.Array[float64]) error {
			*runs++
			copy(out[0].Data, in[0].Data)
			return nil
		},
	}
}

// powerLoop returns w³ and Σ extra(carry, step, w) over the steps 0, 1, 2.
func powerLoop(w *ops.Expr, extra func(carry, step, w *ops.Expr) *ops.Expr) (final []*ops.Expr) {
	final, _ = loop.Scan(func(c, x []*ops.Expr) (next, _ []*ops.Expr) {
		return []*ops.Expr{ops.Mul(c[0], w), ops.Add(c[1], extra(c[0], x[0], w))}, nil
	}, []*ops.Expr{ops.Constant(ops.Float64, 1), ops.Constant(ops.Float64, 0)}, []*ops.Expr{ops.Literal([]float64{0, 1, 2})})
	return final
}

func TestLoopDifferentiatesOnlyWhatIsUsed(t *testing.T) {
	runs := 0
	opaque := withoutVJP(&runs)
	for name, cost := range map[string]func(w *ops.Expr) *ops.Expr{
		"an unused SlogDet of a singular matrix": func(w *ops.Expr) *ops.Expr {
			return powerLoop(w, func(c, _, _ *ops.Expr) *ops.Expr {
				_, logAbs := solve.SlogDet(ops.BroadcastTo(c, 2, 2))
				return logAbs
			})[0]
		},
		"an unused op without a VJP": func(w *ops.Expr) *ops.Expr {
			return powerLoop(w, func(c, _, _ *ops.Expr) *ops.Expr { return opaque.Apply(c)[0] })[0]
		},
		"such an op on data, inside and after the loop": func(w *ops.Expr) *ops.Expr {
			final := powerLoop(w, func(_, x, _ *ops.Expr) *ops.Expr { return opaque.Apply(x)[0] })
			return ops.Add(final[0], opaque.Apply(final[1])[0])
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGraph(f64)
			w := g.input(ref.Of(nil, 2))
			inside, err := ops.Compile("F", func(in []*ops.Expr) []*ops.Expr { return vjp.Grad(cost(in[0]), in[0]) }).Call(w.Value())
			if err != nil {
				t.Fatal(err)
			}
			near(t, "the gradient in a formula", read(t, inside[0]), ref.Of(nil, 12), 0)
			grads := must(bs.Grad(must(ops.Build("F", func(in []*ops.Expr) *ops.Expr { return cost(in[0]) }, w)), w))
			must(0, g.machine(target{}, grads).RunAll())
			near(t, "the gradient in a graph", read(t, grads[0].Value()), ref.Of(nil, 12), 0)
		})
	}
	if runs > 0 {
		t.Errorf("an op that no gradient needs ran %d times", runs)
	}
}

func TestLoopSkipsTheOperandsOfUnusedResults(t *testing.T) {
	runs := 0
	f := func(in []*ops.Expr) []*ops.Expr {
		return powerLoop(in[0], func(c, _, w *ops.Expr) *ops.Expr { return ops.Mul(c, withoutVJP(&runs).Apply(w)[0]) })[:1]
	}
	g := newGraph(f64)
	w := g.input(ref.Of(nil, 2))
	must(ops.Compile("F", f).Call(w.Value()))
	cube := must(ops.BuildAll("F", f, w))
	g.run(t)
	if near(t, "the cube", read(t, cube[0].Value()), ref.Of(nil, 8), 0); runs > 0 {
		t.Errorf("an op that only an unused carry reads ran %d times", runs)
	}
}

func TestJVPOfALoopRunsNoBackwardLoop(t *testing.T) {
	d := newFakeDevice()
	got := must(ops.CompileOn(d.target(false).engine, "F", func(in []*ops.Expr) []*ops.Expr {
		final, _ := loop.Scan(func(c, _ []*ops.Expr) (next, _ []*ops.Expr) {
			return []*ops.Expr{ops.MatMul(in[0], c[0])}, nil
		}, in[1:], []*ops.Expr{ops.Literal(make([]int, 10))})
		return []*ops.Expr{vjp.JVP(final[0], in[1], in[1])}
	}).Call(denseOf(matrix(2, 0, 0, 1), f64), denseOf(vector(1, 1), f64)))
	if near(t, "the JVP", read(t, got[0]), vector(1024, 1), 0); d.calls["Product"] != 10 {
		t.Errorf("ten steps of a linear map took %d products", d.calls["Product"])
	}
}

// scatterCounter is the CPU, and counts the elements of the gradients of Take.
type scatterCounter struct {
	*cpu.Backend
	elements int
}

func (c *scatterCounter) AddAt(x backend.Array, axis int, indices []int, length int) (backend.Array, error) {
	out, err := c.Backend.AddAt(x, axis, indices, length)
	c.elements += out.Size()
	return out, err
}

func TestGradientOfTakeInALoopIsLinear(t *testing.T) {
	const n = 60
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i / 2
	}
	squares := func(table, indices *ops.Expr) *ops.Expr {
		_, ys := loop.Scan(func(_, i []*ops.Expr) (_, y []*ops.Expr) {
			return nil, []*ops.Expr{ops.Mul(ops.Take(table, 1, i[0].As(1)), ops.Take(table, 1, i[0].As(1)))}
		}, nil, []*ops.Expr{indices})
		return ops.Sum(ys[0])
	}
	for name, cost := range map[string]func(table *ops.Expr) *ops.Expr{
		"one loop": func(table *ops.Expr) *ops.Expr { return squares(table, ops.Literal(rows)) },
		"computed indices": func(table *ops.Expr) *ops.Expr {
			_, ys := loop.Scan(func(_, i []*ops.Expr) (_, y []*ops.Expr) {
				return nil, []*ops.Expr{ops.Abs2(ops.Take(table, 1, ops.Take(ops.Literal(rows), 0, i[0])))}
			}, nil, []*ops.Expr{ops.Literal(positions(n, func(k int) int { return k }), n/6, 2, 3)})
			return ops.Sum(ys[0])
		},
		"a carried index": func(table *ops.Expr) *ops.Expr {
			_, ys := loop.Scan(func(c, _ []*ops.Expr) (next, y []*ops.Expr) {
				following := ops.Take(ops.Literal(positions(n, func(k int) int { return k + 1 })), 0, c[0])
				return []*ops.Expr{following}, []*ops.Expr{ops.Abs2(ops.TakeAlong(table, 1, ops.Take(ops.Literal(rows), 0, c[0])))}
			}, []*ops.Expr{ops.Literal([]int{0}, 1, 1)}, []*ops.Expr{ops.Literal(rows)})
			return ops.Sum(ys[0])
		},
		"nested loops": func(table *ops.Expr) *ops.Expr {
			_, ys := loop.Scan(func(_, i []*ops.Expr) (_, y []*ops.Expr) {
				return nil, []*ops.Expr{squares(table, i[0])}
			}, nil, []*ops.Expr{ops.Literal(rows, n/3, 3)})
			return ops.Sum(ys[0])
		},
	} {
		counter, table, want := &scatterCounter{Backend: cpu.New(kernel.Sets()[0])}, newSource(f64, 1).Normal(2, n), ref.Zeros(2, n)
		got := must(ops.CompileOn(value.NewEngine(counter, false), "F", func(in []*ops.Expr) []*ops.Expr {
			return vjp.Grad(cost(in[0]), in[0])
		}).Call(denseOf(table, f64)))
		for i, x := range table.Data {
			want.Data[i] = when(i%n < n/2, 4*x, 0)
		}
		if near(t, name, read(t, got[0]), want, 1e-15); counter.elements > 2*len(table.Data) {
			t.Errorf("%s: the gradient of a table of %d elements scattered into %d", name, len(table.Data), counter.elements)
		}
	}
}

// The body's sums share their terms as Fibonacci's numbers do, so that 10¹⁴ paths lead from its result to w.
func TestLoopGradientVisitsASharedSumOnce(t *testing.T) {
	const depth = 70
	got := must(ops.Compile("F", func(in []*ops.Expr) []*ops.Expr {
		w := in[0]
		final, _ := loop.Scan(func(c, x []*ops.Expr) (next, _ []*ops.Expr) {
			p, q := c[0], ops.Add(c[0], w)
			for range depth {
				p, q = q, ops.Add(p, q)
			}
			return []*ops.Expr{ops.Mul(q, x[0])}, nil
		}, []*ops.Expr{ops.StopGradient(w)}, []*ops.Expr{ops.Literal([]float64{1})})
		return vjp.Grad(final[0], w)
	}).Call(valueOf(ref.Of(nil, 1), f64)))
	near(t, "the gradient", read(t, got[0]), ref.Of(nil, 308061521170129), 0)
}
