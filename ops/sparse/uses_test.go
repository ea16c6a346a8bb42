package sparse_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/sparse"
	"github.com/backsolve/backsolve/vjp"
)

type use = func(a sparse.Matrix, x *ops.Expr) *ops.Expr

// uses has each call make vectors from real vectors x and a matrix whose diagonal is dominant.
var uses = map[string]use{
	"SparseMatMul":        func(a sparse.Matrix, x *ops.Expr) *ops.Expr { return sparse.MatMul(a, x, ops.Vector) },
	"SparseSolve":         func(a sparse.Matrix, x *ops.Expr) *ops.Expr { return sparse.Solve(a, x, ops.Vector) },
	"SparseCholeskySolve": func(a sparse.Matrix, x *ops.Expr) *ops.Expr { return sparse.Cholesky(a).Solve(x, ops.Vector) },
	"SparseSample":        func(a sparse.Matrix, x *ops.Expr) *ops.Expr { return sparse.Cholesky(a).Sample(x, ops.Vector) },
	"SparseInverseDiagonal": func(a sparse.Matrix, x *ops.Expr) *ops.Expr {
		return ops.Add(x, sparse.Cholesky(a).InverseDiagonal())
	},
	"SparseLogDet": func(a sparse.Matrix, x *ops.Expr) *ops.Expr {
		d := sparse.Cholesky(a).LogDet()
		return ops.Add(x, d.As(shape.Join(d.Shape(), 1)...))
	},
	"algebra": func(a sparse.Matrix, x *ops.Expr) *ops.Expr {
		gram := sparse.Product(sparse.Transpose(a), sparse.Product(sparse.Diagonal(ops.Abs2(x)), a))
		return sparse.Cholesky(sparse.Add(a, gram)).Solve(x, ops.Vector)
	},
}

func numbers(v G.Value) []float64 { return backend.Slice[float64](must(value.ArrayOf(v))) }

func ramp(n int) []float64 { return floats.Span(make([]float64, n), -1, 1) }

// TestGoroutinesShareAFreshPattern starts them together, so that they meet in each analysis.
func TestGoroutinesShareAFreshPattern(t *testing.T) {
	a := flow(40)
	for i := range a.n { // The lower triangle alone must be dominant too.
		a.add(i, i, 2)
	}
	run := func(p *sparse.Pattern, use use) ([]float64, error) {
		out, err := ops.Compile("Step", func(in exprs) exprs {
			return vjp.Grad(ops.Sum(ops.Abs2(use(sparse.New(p, in[0]), in[1]))), in[0])
		}).Call(tensorOf(a.values, len(a.values)), tensorOf(ramp(a.n), a.n))
		if err != nil {
			return nil, err
		}
		return out[0].Float64s(), nil
	}
	alone, shared, start := a.layout().Pattern, a.layout().Pattern, make(chan struct{})
	var group sync.WaitGroup
	for name, use := range uses {
		want := must(run(alone, use))
		for range 3 {
			group.Go(func() {
				<-start
				if got, err := run(shared, use); !slices.Equal(got, want) {
					t.Errorf("%s has another gradient on a shared pattern; its error is %v", name, err)
				}
			})
		}
	}
	close(start)
	group.Wait()
}

// TestCallersShareNoRefusal asks for a product of over 2³¹ terms. A refusal is written to on its way out.
func TestCallersShareNoRefusal(t *testing.T) {
	const n = 50_000
	column := newLayout(n, 1, rand.New(rand.NewPCG(1, 1)).Perm(n), make([]int, n)).Pattern
	var errs [2]error
	var group sync.WaitGroup
	for i := range errs {
		group.Go(func() {
			_, errs[i] = ops.Compile("Outer", func(in exprs) exprs {
				a := sparse.New(column, in[0])
				return exprs{sparse.MatMul(sparse.Product(a, sparse.Transpose(a)), in[0])}
			}).Call(tensorOf(make([]float64, n), n))
		})
	}
	group.Wait()
	for _, err := range errs {
		if err == nil || !strings.Contains(err.Error(), "sparse.Product: ") || !strings.Contains(err.Error(), "2500000000") {
			t.Fatalf("got error %v", err)
		}
	}
	for err := errs[0]; err != nil; err = errors.Unwrap(err) {
		if errors.Is(errs[1], err) {
			t.Fatalf("both callers hold one %T", err)
		}
	}
}

// TestAGradientAloneIsChecked asks for gradients that do not need the call's own result.
func TestAGradientAloneIsChecked(t *testing.T) {
	a := squareOf(3, 1, 2, 3, 4, 5, 6, 7, 8, 9)
	for call, operands := range map[string][]int{
		"SparseSolve": {1}, "SparseCholeskySolve": {1}, "SparseSample": {0, 1}, "SparseInverseDiagonal": {0}, "SparseLogDet": {0},
	} {
		for _, wrt := range operands {
			out, err := ops.Compile("Gradient", func(in exprs) exprs {
				return vjp.Grad(ops.Sum(uses[call](sparse.New(a.layout().Pattern, in[0]), in[1])), in[wrt])
			}).Call(tensorOf(a.values, 9), tensorOf(ramp(3), 3))
			if !errors.As(err, new(*ops.SingularError)) && !errors.As(err, new(*ops.NotPositiveDefiniteError)) || !strings.Contains(err.Error(), call) {
				t.Errorf("%s in operand %d: got %v and error %v", call, wrt, out, err)
			}
		}
	}
}

func TestEmptyOperands(t *testing.T) {
	for name, use := range uses {
		for _, c := range []struct {
			order int
			a, x  []int // batch axes
		}{{3, []int{0}, nil}, {3, nil, []int{0}}, {3, []int{2, 1}, []int{0}}, {0, nil, nil}, {0, []int{2}, nil}} {
			a := band(c.order, -1, -1, 4, -1)
			values := tensorOf(slices.Repeat(a.values, shape.Size(c.a)), shape.Join(c.a, len(a.values))...)
			x := tensorOf(make([]float64, c.order*shape.Size(c.x)), shape.Join(c.x, c.order)...)
			out, err := ops.Compile(name, withDerivatives(func(in exprs) *ops.Expr { return use(sparse.New(a.layout().Pattern, in[0]), in[1]) })).Call(values, x)
			if batch, _ := shape.Broadcast(c.a, c.x); err != nil || !slices.Equal([]int(out[0].Shape()), shape.Join(batch, c.order)) {
				t.Fatalf("%s, %+v: got %v and error %v", name, c, out, err)
			}
			for i, gradient := range out[1:] {
				if slices.ContainsFunc(numbers(gradient), func(g float64) bool { return g != 0 }) {
					t.Errorf("%s, %+v: gradient %d is %v", name, c, i, gradient)
				}
			}
		}
	}
}

// TestNoDerivativeIsDense takes an order at which one square array would need 80 GB.
func TestNoDerivativeIsDense(t *testing.T) {
	a := band(100_000, -1, -1, 4, -1)
	p := a.layout().Pattern
	for name, use := range uses {
		f := ops.Compile(name, withDerivatives(func(in exprs) *ops.Expr { return use(sparse.New(p, in[0]), in[1]) }))
		if _, err := f.Call(tensorOf(a.values, len(a.values)), tensorOf(ramp(a.n), a.n)); err != nil {
			t.Error(err)
		}
	}
}

// TestLoopsEqualTheirUnrolling uses a matrix from outside the loop, whose factors the body captures, and one that each step changes.
func TestLoopsEqualTheirUnrolling(t *testing.T) {
	const steps = 3
	a := flow(3)
	p := a.layout().Pattern
	for name, use := range uses {
		step := func(values, x, scale *ops.Expr) *ops.Expr {
			return ops.Sin(use(sparse.New(p, ops.Mul(values, scale)), ops.Sin(use(sparse.New(p, values), x))))
		}
		unrolled := func(in exprs) *ops.Expr {
			x := in[1]
			for i := range steps {
				x = step(in[0], x, ops.Index(in[2], 0, i))
			}
			return ops.Sum(x)
		}
		scanned := func(in exprs) *ops.Expr {
			final, _ := loop.Scan(func(c, x exprs) (next, y exprs) { return exprs{step(in[0], c[0], x[0])}, nil }, in[1:2], in[2:])
			return ops.Sum(final[0])
		}
		data := [][]float64{a.values, ramp(a.n), {1, 2, 0.5}}
		args := []G.Value{tensorOf(data[0], len(data[0])), tensorOf(data[1], a.n), tensorOf(data[2], steps)}
		near := func(what string, got, want G.Value) {
			if x, y := numbers(got), numbers(want); !(floats.Distance(x, y, 2) <= 1e-11*floats.Norm(y, 2)) {
				t.Errorf("%s, %s: got %v, want %v", name, what, x, y)
			}
		}
		want := must(ops.Compile(name, withDerivatives(unrolled)).Call(args...))
		for i, got := range must(ops.Compile(name, withDerivatives(scanned)).Call(args...)) {
			near(fmt.Sprint("result ", i), got, want[i])
		}
		for vm, run := range map[string]func(g *G.ExprGraph, cost *G.Node, in G.Nodes) G.VM{
			"TapeMachine": func(g *G.ExprGraph, cost *G.Node, in G.Nodes) G.VM {
				must(G.Grad(cost, in...))
				return G.NewTapeMachine(g)
			},
			"LispMachine": func(g *G.ExprGraph, _ *G.Node, _ G.Nodes) G.VM { return G.NewLispMachine(g) },
			"NewMachine": func(g *G.ExprGraph, cost *G.Node, in G.Nodes) G.VM {
				must(0, bs.BindGrads(in, must(bs.Grad(cost, in...))))
				return must(bs.NewMachine(g, bs.MachineConfig{Outputs: G.Nodes{cost}, Params: in}))
			},
		} {
			g := G.NewGraph()
			var in G.Nodes
			for i, x := range data {
				in = append(in, must(bs.Input(g, fmt.Sprint("x", i), slices.Clone(x), len(x))))
			}
			cost := must(ops.Build("Cost", func(in exprs) *ops.Expr { return ops.Abs2(ops.Shift(scanned(in), 1)) }, in...))
			must(0, run(g, cost, in).RunAll())
			for i, x := range in {
				near(fmt.Sprint("gradient ", i, " under ", vm), must(x.Grad()), want[1+i])
			}
		}
	}
}
