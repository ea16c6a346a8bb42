package tests

import (
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/vjp"
)

// TestJacobianOfEveryOp multiplies each Jacobian, and the Hessian of a cost, by a vector, and compares that with a VJP.
func TestJacobianOfEveryOp(t *testing.T) {
	eachOp(t, func(t *testing.T, o *op) {
		g := newGraph(f64)
		in := g.inputs(sample{o, f64, size{3, 2, nil, dims(2)}, nil}.draw()...)
		results := must(o.build(in, nil))
		cost := g.curvedCost(results)
		var cases []G.Nodes
		add := func(matrix, out, wrt *G.Node) {
			w := g.like(out, 1)
			cases = append(cases, G.Nodes{matrix, w, must(bs.VJP(out, w, wrt))[0]})
		}
		for _, x := range in {
			add(must(bs.Jacobian(results[0], x)), results[0], x)
		}
		add(must(bs.Hessian(cost, in[0])), must(bs.Grad(cost, in[0]))[0], in[0])
		g.run(t)
		for i, c := range cases {
			a := values(t, c)
			matrix, w, want := a[0], a[1], a[2]
			if !slices.Equal(matrix.Shape, slices.Concat(w.Shape, want.Shape)) {
				t.Fatalf("case %d has shape %v, for %v and %v", i, matrix.Shape, w.Shape, want.Shape)
			}
			// For a complex result, such as Eig's, the VJP is Re(wᴴ·J).
			got := w.As(len(w.Data), 1).Adjoint().Times(matrix.As(len(w.Data), len(want.Data))).As(want.Shape...)
			got = got.Apply(func(x complex128) complex128 { return complex(real(x), 0) })
			if miss := got.Minus(want).Largest(); !(miss <= 1e-12*(1+want.Largest())) {
				t.Errorf("case %d is off by %.3g", i, miss)
			}
		}
	})
}

// powers returns x, x², … by a loop, so that its Jacobian is a loop of loops.
func powers(x *ops.Expr, count int) *ops.Expr {
	_, all := loop.Scan(func(power, _ []*ops.Expr) (next, y []*ops.Expr) {
		return []*ops.Expr{ops.Mul(power[0], x)}, power
	}, []*ops.Expr{x}, []*ops.Expr{ops.BroadcastTo(ops.Constant(x.Type(), 0), count)})
	return all[0]
}

func TestJacobianKnownValues(t *testing.T) {
	of := func(f func(x *ops.Expr) *ops.Expr) func(*G.Node) *G.Node {
		return func(x *G.Node) *G.Node {
			return must(ops.Build("f", func(in []*ops.Expr) *ops.Expr { return f(in[0]) }, x))
		}
	}
	three := of(func(x *ops.Expr) *ops.Expr { return powers(ops.Sum(x), 3) })
	for name, c := range map[string]struct {
		f       func(x *G.Node) *G.Node
		x, want array
	}{
		"a loop, by columns": {func(x *G.Node) *G.Node { return must(bs.Jacobian(three(x), x)) }, vector(2), ref.Of(dims(3, 1), 1, 4, 12)},
		"a loop, by rows": {
			func(x *G.Node) *G.Node { return must(bs.Jacobian(three(x), x)) }, vector(2, 1, -1), ref.Of(dims(3, 3), 1, 1, 1, 4, 4, 4, 12, 12, 12),
		},
		"a Jacobian":   {func(x *G.Node) *G.Node { return must(bs.Jacobian(must(bs.Jacobian(three(x), x)), x)) }, vector(2), ref.Of(dims(3, 1, 1), 0, 2, 12)},
		"in a formula": {of(func(x *ops.Expr) *ops.Expr { return vjp.Jacobian(powers(x, 3), x) }), ref.Of(nil, 2), vector(1, 4, 12)},
		"a singular determinant": {
			of(func(x *ops.Expr) *ops.Expr { return vjp.Hessian(solve.Det(x), x) }), matrix(1, 2, 2, 4),
			ref.Of(dims(2, 2, 2, 2), 0, 0, 0, 1, 0, 0, -1, 0, 0, -1, 0, 0, 1, 0, 0, 0),
		},
		"Gorgonia's ops": {
			func(x *G.Node) *G.Node {
				return must(bs.Hessian(must(G.Sum(must(G.Cube(must(G.Reshape(x, dims(2, 1))))))), x))
			}, vector(1, 2), matrix(6, 0, 0, 12),
		},
		"a complex result": {of(func(x *ops.Expr) *ops.Expr {
			return vjp.Jacobian(ops.Mul(ops.Complex(x), ops.Literal([]complex128{1i, 2})), x)
		}), vector(5, 7), matrix(1i, 0, 0, 2)},
		"no dependence": {of(func(x *ops.Expr) *ops.Expr { return vjp.Jacobian(ops.Identity(x.Type(), 2), x) }), vector(1), ref.Zeros(2, 2, 1)},
		"nothing":       {of(func(x *ops.Expr) *ops.Expr { return vjp.Jacobian(ops.Slice(x, 0, 0, 0), x) }), vector(1, 2), ref.Zeros(0, 2)},
	} {
		g := newGraph(f64)
		out := c.f(g.input(c.x))
		g.run(t)
		near(t, name, read(t, out.Value()), c.want, 1e-15)
		must(0, must(bs.NewMachine(g.ExprGraph, bs.MachineConfig{Outputs: G.Nodes{out}})).RunAll())
		near(t, name+" under NewMachine", read(t, out.Value()), c.want, 1e-15)
	}
}

func TestJacobianGraphDoesNotGrow(t *testing.T) {
	nodes := func(rows, cols int) int {
		g := newGraph(f64)
		x := g.declare(f64, cols)
		y := must(bs.Tanh(must(bs.MatMul(g.declare(f64, rows, cols), x))))
		must(bs.Jacobian(y, x))
		must(bs.Hessian(must(bs.Sum(y)), x))
		return len(g.AllNodes())
	}
	if nodes(3, 2) != nodes(30000, 2000) || nodes(2, 3) != nodes(2000, 30000) {
		t.Errorf("there are %d, %d, %d and %d nodes", nodes(3, 2), nodes(30000, 2000), nodes(2, 3), nodes(2000, 30000))
	}
}

func TestJacobianRefusals(t *testing.T) {
	g := newGraph(f64)
	x, z := g.declare(f64, 2), g.declare(c128, 2)
	_, err := bs.Jacobian(z, z)
	wantError(t, err, "Jacobian: the variable must be real")
	_, err = bs.Hessian(x, x)
	wantError(t, err, "Hessian: the cost must be a real scalar")
}

// A loop cannot run the nodes that another library's SymDiff builds.
func TestJacobianThroughAForeignRule(t *testing.T) {
	g := newGraph(f64)
	x, c := g.input(vector(1, 2)), g.input(vector(0, 0))
	y := must(foreignExp(x))
	for _, out := range (G.Nodes{y, must(bs.Stack(0, y, y))}) {
		refuses(t, g, func() error { _, err := bs.Jacobian(out, x); return err }, "Jacobian: ", "ops.Custom")
	}
	beside := must(bs.Jacobian(must(bs.Mul(x, must(foreignExp(c)))), x))
	g.run(t)
	near(t, "beside a foreign op", read(t, beside.Value()), matrix(1, 0, 0, 1), 0)
}
