package tests

import (
	"math/cmplx"
	"runtime"
	"slices"
	"testing"

	"github.com/pbnjay/memory"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

// TestTotalMemoryIsChecked uses arrays that each fit in this machine, and together do not.
func TestTotalMemoryIsChecked(t *testing.T) {
	const carry = 1 << 16
	steps := int(memory.TotalMemory() / 4 / 8 / carry)
	for name, f := range map[string]func(in []*ops.Expr) []*ops.Expr{
		"results": func(in []*ops.Expr) (out []*ops.Expr) {
			for i := range 6 {
				out = append(out, ops.BroadcastTo(ops.Shift(in[0], float64(i)), steps, carry))
			}
			return out
		},
		"stored carries": func(in []*ops.Expr) []*ops.Expr {
			final, _ := loop.Scan(func(c, _ []*ops.Expr) (next, _ []*ops.Expr) {
				for i := range c {
					next = append(next, ops.Mul(c[i], c[(i+1)%len(c)]))
				}
				return next, nil
			}, slices.Repeat([]*ops.Expr{ops.BroadcastTo(in[0], carry)}, 6), []*ops.Expr{ops.Literal(make([]int, steps))})
			return vjp.Grad(ops.Sum(final[0]), in[0])
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGraph(f64)
			x := g.input(vector(1))
			_, err := ops.Compile("F", f).Call(x.Value())
			wantError(t, err, "backsolve: F: at its peak the computation needs", " GB, and this ")
			_, err = bs.NewMachine(g.ExprGraph, bs.MachineConfig{Outputs: must(ops.BuildAll("F", f, x))})
			wantError(t, err, "backsolve: NewMachine: at its peak the computation needs")
			wantError(t, G.NewTapeMachine(g.ExprGraph).RunAll(), "under TapeMachine the graph needs")
		})
	}
}

func TestOrderOfOperandsDoesNotDecideMemory(t *testing.T) {
	for name, add := range map[string]func(sum, term *ops.Expr) *ops.Expr{
		"sum first": ops.Add, "term first": func(sum, term *ops.Expr) *ops.Expr { return ops.Add(term, sum) },
	} {
		d := newFakeDevice()
		must(ops.CompileOn(d.target(false).engine, "F", func(in []*ops.Expr) []*ops.Expr {
			sum := in[0]
			for i := range 200 {
				sum = add(sum, ops.MatMul(in[0], ops.Shift(in[0], float64(i))))
			}
			return []*ops.Expr{sum}
		}).Call(denseOf(filled(1, 300, 300).As(300, 300), f64)))
		if d.most > 2*backend.MaxOperands {
			t.Errorf("%s: %d arrays were live at once", name, d.most)
		}
	}
}

func TestALiteralIsHeldOnce(t *testing.T) {
	heap := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	table, before := make([]float64, 1<<20), heap()
	f := ops.Compile("F", func(in []*ops.Expr) []*ops.Expr { return []*ops.Expr{ops.Take(ops.Literal(table), 0, in[0])} })
	for n := range 16 {
		must(f.Call(tensor.New(tensor.WithBacking(make([]int, n+2)))))
	}
	if held := heap() - before; held > 3*8*len(table) {
		t.Errorf("16 programs hold %d MB for a table of 8", held>>20)
	}
	runtime.KeepAlive(f)
}

func TestJacobianOfAComplexScalar(t *testing.T) {
	const n = 100_000 // The identity of that order would take 80 GB.
	g := newGraph(f64)
	a := newSource(f64, 1).Normal(n)
	x := g.input(a)
	y := must(ops.Build("F", func(in []*ops.Expr) *ops.Expr {
		return ops.Sum(ops.Exp(ops.Mul(ops.Literal([]complex128{1i}), ops.Complex(in[0]))))
	}, x))
	jacobian := must(bs.Jacobian(y, x))
	must(0, g.machine(target{}, G.Nodes{jacobian}).RunAll())
	want := ref.Zeros(1, n)
	for i, v := range a.Data {
		want.Data[i] = 1i * cmplx.Exp(1i*v)
	}
	near(t, "the Jacobian", read(t, jacobian.Value()), want, 1e-15)
}

// TestSharedMatrixHasNoGradientForEachMember would need 8 TB for those.
func TestSharedMatrixHasNoGradientForEachMember(t *testing.T) {
	const members, n = 1 << 14, 1 << 13
	for name, solve := range map[string]func(a, b *G.Node, options ...bs.Option) (*G.Node, error){
		"Solve": bs.Solve, "TriangularSolve": bs.TriangularSolve, "CholeskySolve": bs.CholeskySolve, "Lstsq": bs.Lstsq,
	} {
		for _, dt := range []tensor.Dtype{f64, c64} {
			g := newGraph(dt)
			a := g.declare(dt, n, n)
			cost := must(bs.Sum(must(bs.Abs2(must(solve(a, g.declare(dt, members, n), bs.Vector))))))
			second := must(ops.Build("F", func(in []*ops.Expr) *ops.Expr { return ops.Sum(ops.Abs2(in[0])) }, must(bs.Grad(cost, a))[0]))
			must(bs.Grad(second, a))
			for _, node := range g.AllNodes() {
				if node.Shape().TotalSize() > members*n {
					t.Errorf("%s in %v: the graph has a node of shape %v", name, dt, node.Shape())
				}
			}
		}
	}
}
