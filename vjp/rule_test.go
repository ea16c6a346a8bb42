package vjp_test

import (
	"fmt"
	"log"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// The slope of x·√x, taken step by step, is 0·∞ at 0. A rule gives it directly.
func ExampleWithRule() {
	x := G.NodeFromAny(G.NewGraph(), 0.0, G.WithName("x"))
	y := G.Must(ops.Build("ThreeHalves", func(in []*ops.Expr) *ops.Expr {
		return vjp.WithRule("ThreeHalves", ops.Mul(in[0], ops.Sqrt(in[0])), func(in []*ops.Expr, _, g *ops.Expr) []*ops.Expr {
			return []*ops.Expr{ops.Mul(g, ops.Scale(ops.Sqrt(in[0]), 1.5))}
		}, in[0])
	}, x))
	grads, err := backsolve.Grad(y, x)
	if err != nil {
		log.Fatal(err)
	}
	if err := G.NewTapeMachine(x.Graph()).RunAll(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(grads[0].Value())
	// Output: 0
}

func TestWithRuleChecksTheRule(t *testing.T) {
	for want, cotangents := range map[string][]*ops.Expr{
		"the rule of Bad must return a cotangent for each of its 1 operands; got 0": nil,
		"from the rule of Bad must have the operand's type and shape":               {ops.Identity(ops.Float64, 2)},
	} {
		x := G.NodeFromAny(G.NewGraph(), 1.0, G.WithName("x"))
		y := G.Must(ops.Build("Bad", func(in []*ops.Expr) *ops.Expr {
			return vjp.WithRule("Bad", ops.Exp(in[0]), func([]*ops.Expr, *ops.Expr, *ops.Expr) []*ops.Expr { return cotangents }, in[0])
		}, x))
		if _, err := backsolve.Grad(y, x); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// The rule is itself a pullback, which must not count one operand's path through another.
func TestWithRuleTakesItsOperandsAsIndependent(t *testing.T) {
	times := func(x, y *ops.Expr) *ops.Expr {
		return vjp.WithRule("Times", ops.Mul(x, y), func(in []*ops.Expr, _, g *ops.Expr) []*ops.Expr {
			return vjp.Pullback(ops.Mul(in[0], in[1]), g, in...)
		}, x, y)
	}
	slopes, err := ops.Compile("powers", func(in []*ops.Expr) []*ops.Expr {
		x := in[0]
		cube := vjp.Grad(times(x, ops.Mul(x, x)), x)[0]
		return []*ops.Expr{vjp.Grad(times(x, x), x)[0], cube, vjp.Grad(cube, x)[0]}
	}).Call(G.NewF64(3))
	if got := fmt.Sprint(slopes, err); got != "[6 27 18] <nil>" {
		t.Errorf("the slopes of x², x³ and 3x² at 3 are %s", got)
	}
}
