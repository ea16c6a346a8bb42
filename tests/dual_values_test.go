package tests

import (
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/ref"
)

// Without arguments, BindDualValues adds up the gradient of every node, the scalars among them.
func TestDualValuesOfEveryNodeOnADevice(t *testing.T) {
	gradients := func(tg target) ([]array, error) {
		g := newGraph(f64)
		cost, in := choleskyStep(g)
		in = append(in, must(bs.Scalar(g.ExprGraph, "weight", 2.0)))
		must(G.Grad(must(bs.Mul(cost, in[2])), in...))
		if err := G.NewTapeMachine(g.ExprGraph, tg.option(), G.BindDualValues()).RunAll(); err != nil {
			return nil, err
		}
		return gradsOf(t, in), nil
	}
	want := must(gradients(cpuTargets()[0]))
	for _, keep := range []bool{false, true} {
		got, err := gradients(newFakeDevice().target(keep))
		if err != nil && !strings.Contains(err.Error(), "inaccessible") {
			t.Errorf("KeepResults %v: %v", keep, err)
		}
		for i := range got {
			near(t, "a gradient", got[i], want[i], 1e-12)
		}
	}
}

func TestBuiltinArithmeticRefusesAnUploadedScalar(t *testing.T) {
	engine := newFakeDevice().target(false).engine.(value.Engine)
	for name, op := range map[string]func(x, y *G.Node) (*G.Node, error){"Add": G.Add, "Mul": G.Mul, "Pow": G.Pow} {
		for _, other := range []array{ref.Of(nil, 3), vector(3), vector(3, 4)} {
			g := newGraph(f64)
			x := g.input(ref.Of(nil, 2))
			must(op(g.input(other), x))
			must(0, G.Let(x, must(engine.Upload(tensor.New(tensor.FromScalar(2.0))))))
			if err := G.NewTapeMachine(g.ExprGraph, G.WithEngine(engine)).RunAll(); err == nil {
				t.Errorf("%s accepted an uploaded scalar beside shape %v", name, other.Shape)
			}
		}
	}
}
