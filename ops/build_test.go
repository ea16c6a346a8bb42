package ops_test

import (
	"fmt"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/trsm"
	"github.com/backsolve/backsolve/vjp"
)

type exprs = []*ops.Expr

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v; want one that says %q", err, text)
	}
}

// printed computes nodes on both machines, which must agree, and prints their elements.
func printed(t *testing.T, nodes ...*G.Node) string {
	t.Helper()
	g := nodes[0].Graph()
	var texts [2]string
	for i, vm := range []G.VM{G.NewTapeMachine(g), must(backsolve.NewMachine(g, backsolve.MachineConfig{Outputs: nodes}))} {
		must(0, vm.RunAll())
		for _, n := range nodes {
			texts[i] += fmt.Sprintf("%.6g ", n.Value().Data())
		}
	}
	if texts[0] != texts[1] {
		t.Errorf("TapeMachine gives %s and NewMachine %s", texts[0], texts[1])
	}
	return strings.TrimSpace(texts[1])
}

func TestMistakesNameTheFormulaTheOpAndTheShapes(t *testing.T) {
	g := G.NewGraph()
	in := G.Nodes{must(backsolve.Input(g, "a", make([]float64, 4), 2, 2)), must(backsolve.Input(g, "b", make([]float64, 3)))}
	var foreign *ops.Expr
	must(ops.Build("Other", func(in exprs) *ops.Expr { foreign = in[0]; return foreign }, must(backsolve.Input(G.NewGraph(), "x", []float64{1}))))

	for want, f := range map[string]func(a, b *ops.Expr) *ops.Expr{
		"Model: trsm.Solve: B, read as vectors, must be (..., 2); got A (2, 2) and B (3)": func(a, b *ops.Expr) *ops.Expr {
			return trsm.Solve(cholesky.Factor(a), b)
		},
		"Model: cholesky.Factor: need a square matrix":                func(_, b *ops.Expr) *ops.Expr { return cholesky.Factor(b) },
		"Model: ops.Add: the shapes must broadcast; got [(2, 2) (3)]": ops.Add,
		"Model: ops.Literal: shape (2) has 2 elements":                func(_, _ *ops.Expr) *ops.Expr { return ops.Literal([]float64{1}, 2) },
		"Model: vjp.Pullback: the cotangent must have":                func(a, b *ops.Expr) *ops.Expr { return vjp.Pullback(a, b, a)[0] },
		"Model: ops.SumTo: cannot sum shape (3) down to (2, 3)":       func(_, b *ops.Expr) *ops.Expr { return ops.SumTo(b, []int{2, 3}) },
		"Model: shape (3) has no axis 1":                              func(_, b *ops.Expr) *ops.Expr { return b.As(b.Dim(1)) },
		"Model: cannot read shape (3) as (-1, -3)":                    func(_, b *ops.Expr) *ops.Expr { return b.As(-1, -3) },
		"Model: 3 is odd":        func(_, b *ops.Expr) *ops.Expr { ops.Failf("%d is odd", b.Size()); return b },
		"Model: result 1 is nil": func(_, _ *ops.Expr) *ops.Expr { return nil },
		"Model: runtime error":   func(_, _ *ops.Expr) *ops.Expr { return ops.Exp(nil) },
		"Model: a value of shape (1) belongs to another graph": func(a, _ *ops.Expr) *ops.Expr { return ops.Mul(ops.Exp(a), foreign) },
	} {
		_, err := ops.Build("Model", func(in exprs) *ops.Expr { return f(in[0], in[1]) }, in...)
		wantError(t, err, "backsolve: "+want)
	}
	if len(g.AllNodes()) != len(in) {
		t.Errorf("the refused formulas left %d nodes", len(g.AllNodes())-len(in))
	}
}

func TestElementwiseStepsAreOneNode(t *testing.T) {
	g := G.NewGraph()
	x := must(backsolve.Input(g, "x", []float64{1, 2}))
	y := must(ops.Build("Model", func(in exprs) *ops.Expr { return ops.Sum(ops.Shift(ops.Scale(ops.Mul(in[0], in[0]), 3), 1)) }, x))
	if got, added := printed(t, y), len(g.AllNodes())-2; got != "17" || added != 1 { // One node is the probe.
		t.Errorf("got %s from %d nodes", got, added)
	}
}

// TestPullbackReachesEveryValue differentiates by values that their consumers go on to absorb.
func TestPullbackReachesEveryValue(t *testing.T) {
	g := G.NewGraph()
	a := must(backsolve.Input(g, "a", []float64{1, 2, 3, 4}, 2, 2))
	grads := must(ops.BuildAll("Model", func(in exprs) exprs {
		twice, transposed, three := ops.Scale(in[0], 2), ops.MatrixTranspose(in[0]), ops.Constant(ops.Float64, 3)
		cost := ops.Sum(ops.Add(ops.Mul(twice, three), ops.MatMul(transposed, in[0])))
		return vjp.Grad(cost, twice, transposed, three, ops.Exp(twice))
	}, a))
	if got := printed(t, grads...); got != "[3 3 3 3] [3 7 3 7] 20 [0 0 0 0]" {
		t.Errorf("got %s", got)
	}
}

func TestJVPInAFormula(t *testing.T) {
	y := must(ops.Build("Model", func(in exprs) *ops.Expr {
		return vjp.JVP(ops.Mul(in[0], ops.Sum(in[0])), in[0], ops.Literal([]float64{1, 10}))
	}, must(backsolve.Input(G.NewGraph(), "x", []float64{1, 2}))))
	if got := printed(t, y); got != "[14 52]" {
		t.Errorf("got %s", got)
	}
}

func TestOperandsAreIndependent(t *testing.T) {
	g := G.NewGraph()
	x := must(backsolve.Scalar(g, "x", 3.0))
	partial := func(in exprs) *ops.Expr { return vjp.Grad(ops.Mul(in[0], in[1]), in[0])[0] }
	same, square := must(ops.Build("Same", partial, x, x)), must(ops.Build("Square", partial, x, must(backsolve.Mul(x, x))))
	if got := printed(t, same, square, must(backsolve.Grad(square, x))[0]); got != "3 9 6" {
		t.Errorf("got %s", got)
	}
}

func TestOneResultMayDependOnAnother(t *testing.T) {
	g := G.NewGraph()
	results := must(ops.BuildAll("Model", func(in exprs) exprs {
		y := ops.Shift(in[0], 1)
		return exprs{y, ops.Sum(ops.Mul(y, y)), y, in[0]}
	}, must(backsolve.Input(g, "x", []float64{1, 2}))))
	if got := printed(t, append(results, must(backsolve.Grad(results[1], results[0]))...)...); got != "[2 3] 13 [2 3] [1 2] [4 6]" {
		t.Errorf("got %s", got)
	}
}

// BenchmarkBuild builds and differentiates a chain of terms, as one formula and with a call for each.
func BenchmarkBuild(b *testing.B) {
	ways := map[string]func(x, w *G.Node, terms int) *G.Node{
		"formula": func(x, w *G.Node, terms int) *G.Node {
			return must(ops.Build("Chain", func(in exprs) *ops.Expr {
				y := in[0]
				for range terms / 2 {
					y = ops.Sin(ops.Mul(y, in[1]))
				}
				return y
			}, x, w))
		},
		"calls": func(x, w *G.Node, terms int) *G.Node {
			for range terms / 2 {
				x = must(backsolve.Sin(must(backsolve.Mul(x, w))))
			}
			return x
		},
	}
	for name, chain := range ways {
		for _, terms := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(name, "/", terms), func(b *testing.B) {
				for b.Loop() {
					g := G.NewGraph()
					x, w := must(backsolve.Input(g, "x", []float64{1, 2})), must(backsolve.Scalar(g, "w", 1.0))
					must(backsolve.Grad(must(backsolve.Sum(chain(x, w, terms))), x, w))
				}
			})
		}
	}
}
