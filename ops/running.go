package ops

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// CumSum returns the running sums of x along an axis. They are kept in double precision, whatever the type.
func CumSum(x *Expr, axis int) *Expr {
	defer formula.In("ops.CumSum")
	return runningSum{axis: formula.Axis(x, axis)}.of(x)
}

// LogCumSumExp returns the logarithms of the running sums of eˣ along an axis of a real x.
// It neither overflows nor underflows. An infinite element gets the gradient 0.
func LogCumSumExp(x *Expr, axis int) *Expr {
	defer formula.In("ops.LogCumSumExp")
	axis = formula.Axis(x, axis)
	checkTakes(backend.Maximum, x)
	// The result is mᵢ + log(1 + rᵢ), with rᵢ = Σ exp(xⱼ − mᵢ) − 1 over j ≤ i. That holds for any m,
	// so the running maximum counts as a constant. Where it rises, the sum so far decays, the new
	// peak gives up its 1, and the old one takes its own back. So a small r keeps its digits.
	earlier := formula.New(earlierMax{axis}, formula.SpecOf(x), x)
	rises := Less(earlier, x)
	peak := StopGradient(Where(rises, x, earlier))
	terms := Exp(excess(x, Maximum(peak, Neg(greatest(x.Type())))))
	terms = Where(rises, Add(Shift(terms, -1), Exp(Sub(earlier, peak))), terms)
	return Add(peak, Log1p(runningSum{axis: axis}.of(terms, peak)))
}

// A runningSum's operands are the terms, and perhaps the levels by which they decay, as [backend.Accumulator]
// describes. The weights are symmetric, so its adjoint is the sum in the other direction.
type runningSum struct {
	axis      int
	backwards bool
}

func (r runningSum) of(operands ...*Expr) *Expr {
	return formula.New(r, formula.SpecOf(operands[0]), operands...)
}

func (runningSum) Traits() formula.Traits {
	return formula.Traits{Name: "CumSum", Roles: []formula.Role{formula.Ordinary, formula.Saved}}
}

func (r runningSum) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Accumulator, in []backend.Array) (backend.Array, error) {
		var levels backend.Array
		if len(in) > 1 {
			levels = in[1]
		}
		return b.RunningSum(in[0], levels, r.axis, r.backwards)
	})
}

func (r runningSum) Rule(in, _, g []*Expr) []*Expr {
	return list(runningSum{r.axis, !r.backwards}.of(append(list(g[0]), in[1:]...)...), nil)[:len(in)]
}

// An earlierMax is the greatest of the elements before each one.
type earlierMax struct{ axis int }

func (earlierMax) Traits() formula.Traits {
	return formula.Traits{Name: "EarlierMax", NoGradient: true}
}

func (e earlierMax) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Accumulator, in []backend.Array) (backend.Array, error) {
		return b.EarlierMax(in[0], e.axis)
	})
}
