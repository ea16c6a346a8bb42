package fit_test

import (
	"math"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/equation"
)

// Without an input, X is 1/(1 − a²) for a stable a, and there is none for another. The loss is least at a = 0.99.
func TestAnEquationWithoutASolutionIsAStepTooLong(t *testing.T) {
	const best = 0.99
	value := []float64{0.5}
	a := G.Must(bs.Input(G.NewGraph(), "a", value, 1, 1))
	loss := G.Must(ops.Build("loss", func(in []*ops.Expr) *ops.Expr {
		one := ops.Identity(ops.Float64, 1)
		x := equation.DiscreteRiccati(in[0], ops.Scale(one, 0), one, one)
		return ops.Sum(ops.Sub(x, ops.Scale(in[0], 2*best/((1-best*best)*(1-best*best)))))
	}, a))
	if _, err := fit.Minimize(t.Context(), loss, G.Nodes{a}, fit.Config{}); err != nil || math.Abs(value[0]-best) > 1e-6 {
		t.Errorf("got %v and error %v", value[0], err)
	}
}
