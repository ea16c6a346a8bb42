package tests

import (
	"errors"
	"fmt"
	"hash"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

// A foreignOp is another library's op, with the values of a built-in and a rule of its own.
type foreignOp struct {
	G.Op
	flows []bool
	rule  func(in G.Nodes, out, grad *G.Node) (G.Nodes, error)
}

func (o foreignOp) String() string        { return "foreign " + o.Op.String() }
func (o foreignOp) Hashcode() uint32      { return o.Op.Hashcode() + 1 }
func (o foreignOp) WriteHash(h hash.Hash) { fmt.Fprint(h, o) }
func (o foreignOp) OverwritesInput() int  { return -1 }
func (o foreignOp) DiffWRT(int) []bool    { return o.flows }

func (o foreignOp) SymDiff(in G.Nodes, out, grad *G.Node) (G.Nodes, error) {
	return o.rule(in, out, grad)
}

// opLike returns the op that f would apply to operands like these, without adding to their graph.
func opLike(f builder, operands ...*G.Node) G.Op {
	g := newGraph(f64)
	var in G.Nodes
	for _, x := range operands {
		in = append(in, g.declare(x.Dtype(), x.Shape()...))
	}
	return must(f(in, nil))[0].Op()
}

// foreignExp has a rule that applies the op again, and uses a built-in and an op of ours.
func foreignExp(x *G.Node) (*G.Node, error) {
	return G.ApplyOp(foreignOp{opLike(unary(G.Exp), x), []bool{true}, func(in G.Nodes, out, grad *G.Node) (G.Nodes, error) {
		twice := must(bs.Add(out, must(foreignExp(in[0]))))
		return one(G.HadamardProd(must(G.Mul(twice, G.NewConstant(.5))), grad))
	}}, x)
}

func foreignProduct(x, y *G.Node) (*G.Node, error) {
	return G.ApplyOp(foreignOp{opLike(binary(G.HadamardProd), x, y), []bool{true, true}, func(in G.Nodes, _, grad *G.Node) (G.Nodes, error) {
		return G.Nodes{must(foreignProduct(grad, in[1])), must(foreignProduct(in[0], grad))}, nil
	}}, x, y)
}

func TestThroughForeignRules(t *testing.T) {
	for name, c := range map[string]builtinCase{
		"exp":     on1(foreignExp, 3),
		"product": on2(foreignProduct, dims(3), dims(3)),
		"square":  on1(func(x *G.Node) (*G.Node, error) { return foreignProduct(x, x) }, 3),
		"chain":   on2(func(x, y *G.Node) (*G.Node, error) { return foreignExp(must(bs.Sin(must(foreignProduct(x, y))))) }, dims(2), dims(2)),
	} {
		t.Run(name, func(t *testing.T) {
			c.check(t, f64, 3)

			g := newGraph(f64)
			in, out := c.on(g)
			tangent, cotangent := g.like(in[0], 1), g.like(out[0], 2)
			forward := must(bs.MatMul(cotangent, must(bs.JVP(out[0], in[0], tangent))))
			backward := must(bs.MatMul(tangent, must(bs.VJP(out[0], cotangent, in[0]))[0]))
			g.run(t)
			near(t, "the JVP's product with a cotangent", read(t, forward.Value()), read(t, backward.Value()), 1e-14)
		})
	}
}

// refuses checks that a call fails with the given words and adds no node to g.
func refuses(t *testing.T, g graph, call func() error, words ...string) {
	t.Helper()
	before := len(g.AllNodes())
	wantError(t, call(), words...)
	if after := len(g.AllNodes()); after != before {
		t.Errorf("refusing with %q took the graph from %d nodes to %d", words, before, after)
	}
}

func gradOf(cost, x *G.Node) func() error {
	return func() error { _, err := bs.Grad(cost, x); return err }
}

func TestFaultyForeignRules(t *testing.T) {
	giving := func(f func(grad *G.Node) (G.Nodes, error)) foreignOp {
		return foreignOp{flows: []bool{true}, rule: func(_ G.Nodes, _, grad *G.Node) (G.Nodes, error) { return f(must(G.Neg(grad))) }}
	}
	for words, op := range map[string]foreignOp{
		"does not answer for every operand": {},
		"gave no gradient for operand 1":    giving(func(*G.Node) (G.Nodes, error) { return G.Nodes{nil}, nil }),
		"gave no gradient":                  giving(func(*G.Node) (G.Nodes, error) { return nil, nil }),
		"which is float64 (2)":              giving(func(grad *G.Node) (G.Nodes, error) { return one(G.Sum(grad)) }),
		"not today":                         giving(func(*G.Node) (G.Nodes, error) { return nil, errors.New("not today") }),
	} {
		g := newGraph(f64)
		x := g.input(caseB)
		op.Op = opLike(unary(G.Exp), x)
		refuses(t, g, gradOf(must(bs.Sum(must(G.ApplyOp(op, x)))), x), "backsolve: Grad: ", words)
	}
}

// expGradient embeds its forward op, as many do, and so has a SymDiff that is not its own.
type expGradient struct{ foreignOp }

func (expGradient) Do(in ...G.Value) (G.Value, error) { return in[0], nil }

func TestInheritedRule(t *testing.T) {
	g := newGraph(f64)
	x := g.input(caseB)
	y := must(G.ApplyOp(expGradient{must(foreignExp(g.input(caseB))).Op().(foreignOp)}, x))
	refuses(t, g, gradOf(must(bs.Sum(y)), x), "no derivative of its own")
}

func TestRefusalLeavesTheGraph(t *testing.T) {
	g := newGraph(f64)
	x := g.input(ref.Zeros(1, 1, 4, 4))
	averaged := must(G.AveragePool2D(x, dims(2, 2), dims(0, 0), dims(2, 2)))
	pooled := must(G.MaxPool2D(averaged, dims(2, 2), dims(0, 0), dims(2, 2)))
	refuses(t, g, gradOf(must(bs.Sum(pooled)), x), "AvgPool")
	refuses(t, g, gradOf(must(bs.Sum(must(foreignExp(averaged)))), x), "AvgPool")

	// A JVP is refused only in its second pass, by the op that the rule has built.
	type ruleless struct{ G.Op }
	neg := opLike(unary(G.Neg), x)
	y := must(G.ApplyOp(foreignOp{neg, []bool{true}, func(_ G.Nodes, _, grad *G.Node) (G.Nodes, error) {
		return one(G.ApplyOp(ruleless{neg}, grad))
	}}, x))
	refuses(t, g, func() error { _, err := bs.JVP(y, x, x); return err }, "no derivative rule")
}

func TestForeignRuleMayUseANodeThatItWasNotGiven(t *testing.T) {
	g := newGraph(f64)
	x, w := g.input(vector(1, 2)), g.input(vector(3, 4))
	y := must(G.ApplyOp(foreignOp{opLike(binary(G.HadamardProd), x, w), []bool{true, false}, func(_ G.Nodes, _, grad *G.Node) (G.Nodes, error) {
		return G.Nodes{G.Must(G.HadamardProd(grad, w)), nil}, nil
	}}, x, w))
	grad := must(bs.Grad(must(bs.Sum(must(bs.Abs2(y)))), x))[0]
	along := must(bs.JVP(y, x, g.input(vector(1, 10))))
	g.run(t)
	near(t, "the gradient", read(t, grad.Value()), vector(18, 64), 0)
	near(t, "the JVP", read(t, along.Value()), vector(3, 40), 0)
}
