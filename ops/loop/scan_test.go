package loop_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/vjp"
)

type exprs = []*ops.Expr

type scanner func(body func(carry, x exprs) (next, y exprs), init, xs exprs) (final, ys exprs)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// unrolled is what Scan means.
func unrolled(body func(carry, x exprs) (next, y exprs), carry, xs exprs) (final, ys exprs) {
	var steps []exprs
	for t := range xs[0].Dim(0) {
		var x, y exprs
		for _, sequence := range xs {
			x = append(x, ops.Index(sequence, 0, t))
		}
		carry, y = body(carry, x)
		steps = append(steps, make([]exprs, len(y)-len(steps))...)
		for i := range y {
			steps[i] = append(steps[i], y[i])
		}
	}
	for _, y := range steps {
		ys = append(ys, ops.Stack(0, y...))
	}
	return carry, ys
}

// Each model takes a matrix, a state and a sequence of states.
var models = map[string]func(scan scanner, a, h, xs *ops.Expr) exprs{
	"recurrent": func(scan scanner, a, h, xs *ops.Expr) exprs {
		final, ys := scan(func(c, x exprs) (next, y exprs) {
			h := ops.Sin(ops.Add(ops.MatMul(a, c[0]), x[0]))
			return exprs{h}, exprs{ops.Sum(ops.Mul(h, c[0])), h}
		}, exprs{h}, exprs{xs})
		return append(final, ys...)
	},
	"implicit": func(scan scanner, a, h, xs *ops.Expr) exprs {
		final, _ := scan(func(c, x exprs) (next, y exprs) {
			return exprs{solve.Solve(ops.AddDiagonal(a, ops.Constant(a.Type(), 3)), ops.Mul(c[0], ops.Cos(x[0])))}, nil
		}, exprs{h}, exprs{xs})
		return final
	},
	"carries that swap, stay or are replaced": func(scan scanner, a, h, xs *ops.Expr) exprs {
		final, ys := scan(func(c, x exprs) (next, y exprs) {
			return exprs{c[1], ops.Mul(c[0], c[3]), c[2], x[0], ops.Diagonal(a)}, exprs{c[4], x[0], a}
		}, exprs{h, ops.Cos(h), a, h, h}, exprs{xs})
		return append(final, ys...)
	},
	"no carry": func(scan scanner, a, h, xs *ops.Expr) exprs {
		_, ys := scan(func(_, x exprs) (next, y exprs) { return nil, exprs{ops.MatMul(a, ops.Mul(x[0], h))} }, nil, exprs{xs})
		return ys
	},
	"nested": func(scan scanner, a, h, xs *ops.Expr) exprs {
		final, _ := scan(func(outer, x exprs) (next, y exprs) {
			return scan(func(c, z exprs) (next, y exprs) {
				return exprs{ops.Sin(ops.Add(ops.Mul(c[0], x[0]), ops.MatMul(a, z[0])))}, nil
			}, outer, exprs{ops.Slice(xs, 0, 0, 2)})
		}, exprs{h}, exprs{xs})
		return final
	},
	"gradient descent": func(scan scanner, a, h, xs *ops.Expr) exprs {
		final, _ := scan(func(c, x exprs) (next, y exprs) {
			loss := ops.Sum(ops.Abs2(ops.Sub(ops.Sin(ops.MatMul(a, c[0])), x[0])))
			return exprs{ops.Sub(c[0], ops.Scale(vjp.Grad(loss, c[0])[0], 0.1))}, nil
		}, exprs{h}, exprs{xs})
		return final
	},
}

func random(g *G.ExprGraph, name string, shape ...int) *G.Node {
	r, data := rand.New(rand.NewPCG(uint64(len(shape)), 1)), make([]float64, tensor.Shape(shape).TotalSize())
	for i := range data {
		data[i] = r.NormFloat64() / math.Sqrt(float64(shape[len(shape)-1]))
	}
	return must(bs.Input(g, name, data, shape...))
}

func squares(xs exprs) *ops.Expr {
	sum := ops.Constant(xs[0].Type(), 0)
	for _, x := range xs {
		sum = ops.Add(sum, ops.Sum(ops.Abs2(x)))
	}
	return sum
}

func numbers(v G.Value) []float64 {
	if x, ok := v.Data().(float64); ok {
		return []float64{x}
	}
	return v.Data().([]float64)
}

func near(t *testing.T, what string, got, want G.Value) {
	t.Helper()
	if !slices.EqualFunc(numbers(got), numbers(want), func(x, y float64) bool { return math.Abs(x-y) <= 1e-10*(1+math.Abs(y)) }) {
		t.Errorf("%s is %.6v; want %.6v", what, got, want)
	}
}

// TestScanEqualsItsUnrolling compares values and three derivatives. Order 520 is past the size of a fixed place.
func TestScanEqualsItsUnrolling(t *testing.T) {
	for name, model := range models {
		for _, c := range []struct{ order, derivatives int }{{3, 3}, {520, 1}} {
			t.Run(fmt.Sprint(name, c.order), func(t *testing.T) {
				build := func(scan scanner) (*G.ExprGraph, G.Nodes) {
					g := G.NewGraph()
					in := G.Nodes{random(g, "a", c.order, c.order), random(g, "h", c.order), random(g, "xs", 3, c.order)}
					last := must(ops.BuildAll("model", func(in exprs) exprs { return model(scan, in[0], in[1], in[2]) }, in...))
					all := last
					for range c.derivatives {
						last = must(bs.Grad(must(ops.Build("cost", squares, last...)), in...))
						all = append(all, last...)
					}
					return g, all
				}
				g, want := build(unrolled)
				must(0, must(bs.NewMachine(g, bs.MachineConfig{Outputs: want})).RunAll())
				g, got := build(loop.Scan)
				for _, vm := range []G.VM{must(bs.NewMachine(g, bs.MachineConfig{Outputs: got})), G.NewTapeMachine(g)} {
					must(0, vm.RunAll())
					vm.Reset()
					must(0, vm.RunAll())
					for i := range got {
						near(t, fmt.Sprintf("under %T, value %d", vm, i), got[i].Value(), want[i].Value())
					}
				}
			})
		}
	}
}

func TestScanUnderGorgoniasOwnDifferentiation(t *testing.T) {
	for name, model := range models {
		build := func() (*G.ExprGraph, *G.Node, G.Nodes) {
			g := G.NewGraph()
			in := G.Nodes{random(g, "a", 3, 3), random(g, "h", 3), random(g, "xs", 4, 3)}
			return g, must(ops.Build("cost", func(in exprs) *ops.Expr { return squares(model(loop.Scan, in[0], in[1], in[2])) }, in...)), in
		}
		g, cost, in := build()
		want := must(bs.Grad(cost, in...))
		must(0, G.NewTapeMachine(g).RunAll())

		g, cost, symbolic := build()
		must(G.Grad(cost, symbolic...))
		must(0, G.NewTapeMachine(g).RunAll())
		g, _, lisp := build()
		must(0, G.NewLispMachine(g).RunAll())
		for i := range in {
			near(t, name+" by G.Grad", must(symbolic[i].Grad()), want[i].Value())
			near(t, name+" by LispMachine", must(lisp[i].Grad()), want[i].Value())
		}
	}
}

func TestWorkOnOuterValuesIsDoneOnce(t *testing.T) {
	calls := 0
	double := &ops.Custom[float64]{
		Name: "double", Shapes: func(in exprs) [][]int { return [][]int{in[0].Shape()} },
		Forward: func(in, out []ops.Array[float64]) error {
			calls++
			out[0].Data[0] = 2 * in[0].Data[0]
			return nil
		},
		VJP: func(_, _, g exprs) exprs { return exprs{ops.Scale(g[0], 2)} },
	}
	f := ops.Compile("power", func(in exprs) exprs {
		final, _ := loop.Scan(func(c, _ exprs) (next, y exprs) {
			return exprs{ops.Mul(c[0], double.Apply(in[0])[0])}, nil
		}, exprs{ops.Constant(ops.Float64, 1)}, exprs{ops.Literal(make([]int, 10))})
		return exprs{final[0], vjp.Grad(final[0], in[0])[0]}
	})
	if got := fmt.Sprint(must(f.Call(G.NewF64(1))), calls); got != "[1024 10240] 1" {
		t.Errorf("the value, the gradient and the number of calls are %s", got)
	}
}

func TestScanOfNoStepsAndOfIndices(t *testing.T) {
	f := ops.Compile("products", func(in exprs) exprs {
		final, ys := loop.Scan(func(c, x exprs) (next, y exprs) {
			return exprs{ops.Mul(c[0], ops.Take(in[0], 0, x[0]))}, c
		}, in[:1], in[1:])
		return exprs{final[0], ops.Sum(ys[0]), vjp.Grad(ops.Sum(final[0]), in[0])[0]}
	})
	x := tensor.New(tensor.WithBacking([]float64{2, 3}))
	for want, indices := range map[string]*tensor.Dense{
		"[[18  18] 17 [18  24]]": tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]int{1, 0, 1, 1})),
		"[[2  3] 0 [1  1]]":      tensor.New(tensor.WithShape(0, 2), tensor.Of(tensor.Int)),
	} {
		if got := fmt.Sprint(must(f.Call(x, indices))); got != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}

func TestErrorNamesTheStep(t *testing.T) {
	f := ops.Compile("roots", func(in exprs) exprs {
		_, ys := loop.Scan(func(_, x exprs) (next, y exprs) { return nil, exprs{cholesky.Factor(x[0])} }, nil, in)
		return ys
	})
	_, err := f.Call(tensor.New(tensor.WithShape(4, 1, 1), tensor.WithBacking([]float64{1, 4, -1, 9})))
	if _, typed := errors.AsType[*bs.NotPositiveDefiniteError](err); !typed || !strings.Contains(err.Error(), "step 2 ") {
		t.Errorf("got %v", err)
	}
	if got := fmt.Sprint(must(f.Call(tensor.New(tensor.WithShape(4, 1, 1), tensor.WithBacking([]float64{1, 4, 1, 9}))))[0].Data()); got != "[1 2 1 3]" {
		t.Errorf("after the error, got %s", got)
	}
}

func TestScanRefusals(t *testing.T) {
	g := G.NewGraph()
	in := G.Nodes{random(g, "h", 3), random(g, "xs", 4, 3)}
	for want, formula := range map[string]func(h, xs *ops.Expr) *ops.Expr{
		"loop.Scan: need at least one sequence": func(h, _ *ops.Expr) *ops.Expr { return first(loop.Scan(nil, exprs{h}, nil)) },
		"one length along their first axis":     func(h, xs *ops.Expr) *ops.Expr { return first(loop.Scan(nil, nil, exprs{xs, h})) },
		"given 1 carries and returned 0": func(h, xs *ops.Expr) *ops.Expr {
			return first(loop.Scan(func(_, _ exprs) (next, y exprs) { return nil, nil }, exprs{h}, exprs{xs}))
		},
		"next carry 1 must have the initial one's type and shape, float64 (3); got float64 ()": func(h, xs *ops.Expr) *ops.Expr {
			return first(loop.Scan(func(c, _ exprs) (next, y exprs) { return exprs{ops.Sum(c[0])}, nil }, exprs{h}, exprs{xs}))
		},
		"model: ops.Add: the shapes must broadcast": func(h, xs *ops.Expr) *ops.Expr {
			return first(loop.Scan(func(c, _ exprs) (next, y exprs) { return exprs{ops.Add(c[0], ops.MatrixTranspose(xs))}, nil }, exprs{h}, exprs{xs}))
		},
		"belongs to another graph, loop or compiled function": func(h, xs *ops.Expr) (escaped *ops.Expr) {
			loop.Scan(func(c, _ exprs) (next, y exprs) { escaped = c[0]; return c, nil }, exprs{h}, exprs{xs})
			return ops.Exp(escaped)
		},
	} {
		_, err := ops.Build("model", func(in exprs) *ops.Expr { return formula(in[0], in[1]) }, in...)
		if err == nil || !strings.Contains(err.Error(), want) || len(g.AllNodes()) != len(in) {
			t.Errorf("got %v and %d nodes; want an error that says %q", err, len(g.AllNodes()), want)
		}
	}
}

func first(final, _ exprs) *ops.Expr { return final[0] }
