package main

import (
	"math"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/ops/trsm"
	"github.com/backsolve/backsolve/vjp"
)

// arctangent defines an op whose rule takes its slope for factor/(1 + x²), which is right if factor is 1.
func arctangent(factor float64) *ops.Custom[float64] {
	return &ops.Custom[float64]{
		Name:   "Atan",
		Shapes: func(in []*ops.Expr) [][]int { return [][]int{in[0].Shape()} },
		Forward: func(in, out []ops.Array[float64]) error {
			for i, x := range in[0].Data {
				out[0].Data[i] = math.Atan(x)
			}
			return nil
		},
		VJP: func(in, _, g []*ops.Expr) []*ops.Expr {
			return []*ops.Expr{ops.Div(ops.Scale(g[0], factor), ops.Shift(ops.Abs2(in[0]), 1))}
		},
	}
}

// model returns a cost that goes through every solver and atan, its gradients, and its inputs.
func model(t *testing.T, atan *ops.Custom[float64]) (cost *G.Node, grads, in G.Nodes) {
	t.Helper()
	g := G.NewGraph()
	in = G.Nodes{
		G.Must(backsolve.Input(g, "a", []float64{2, .5, -.3, 1.5}, 2, 2)),
		G.Must(backsolve.Input(g, "b", []float64{1, -2})),
	}
	results, err := ops.BuildAll("Model", func(in []*ops.Expr) []*ops.Expr {
		a, b := in[0], in[1]
		factor := cholesky.Factor(ops.MatMul(a, ops.MatrixTranspose(a)))
		x := trsm.Solve(factor, atan.Apply(solve.Solve(a, b))[0])
		y := atan.Apply(cholesky.Solve(factor, x))[0]
		cost := ops.Sum(ops.Abs2(y))
		return append([]*ops.Expr{cost}, vjp.Pullback(y, ops.Scale(y, 2), a, b)...)
	}, in...)
	if err != nil {
		t.Fatal(err)
	}
	return results[0], results[1:], in
}

func TestOwnOpToSecondOrder(t *testing.T) {
	cost, grads, in := model(t, arctangent(1))
	if err := (vjp.Checker{Grads: grads}).Check(cost, in...); err != nil {
		t.Error("first order:", err)
	}
	for _, grad := range grads {
		if err := (vjp.Checker{}).Check(grad, in...); err != nil {
			t.Error("second order:", err)
		}
	}
}

func TestWrongRuleIsCaught(t *testing.T) {
	cost, grads, in := model(t, arctangent(1.001))
	for _, err := range []error{vjp.Checker{Grads: grads}.Check(cost, in...), vjp.Checker{}.Check(grads[0], in...)} {
		if _, ok := err.(*vjp.GradError); !ok {
			t.Errorf("got %v, want a GradError", err)
		}
	}
}
