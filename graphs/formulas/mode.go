package formulas

import (
	"math"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
)

// The search for a posterior's mode is Newton's method with backtracking. A solve costs far less than a factorization, so each
// factorization serves for as long as its steps converge fast (Shamanskii's method). Progress is measured by the decrement gᵀ·H⁻¹·g,
// the square of the distance to the mode in standard deviations. Each member of a batch takes its own steps.
const (
	maxFactorizations = 100
	// contraction is the least factor by which a step must cut the decrement for its factorization to serve again.
	contraction = 10
	// shortestStep is the part of a step at which backtracking gives up.
	shortestStep = 0x1p-100
)

// search returns the mode, without derivatives.
func (p posterior) search() *ops.Expr {
	const (
		point = iota
		rounds
		exact // is 0 after a round that did not move, as when the Hessian is not definite.
		found
		active
	)
	// Reading the prior's determinant here has a bad precision fail in its own name, before the search does.
	no := ops.Scale(ops.Add(ops.Sum(p.zero, -1), p.priorLogDet()), 0)
	s := loop.While(anyOf(active), func(s []*ops.Expr) []*ops.Expr {
		u, first, last := p.round(s[point], s[exact], s[active])
		eps := u.Type().Epsilon()
		// A round that starts within √ε leaves only rounding errors.
		done := ops.Mul(s[exact], ops.Maximum(below(first, math.Sqrt(eps)), below(last, settled(u))))
		moved, taken := ops.Less(no, ops.Sum(ops.Abs(ops.Sub(u, s[point])), -1)), ops.Shift(s[rounds], 1)
		return []*ops.Expr{
			point:  u,
			rounds: taken,
			exact:  moved,
			found:  ops.Maximum(s[found], and(s[active], done)),
			active: and(s[active], not(done), ops.Maximum(moved, s[exact]), below(taken, maxFactorizations)),
		}
	}, []*ops.Expr{point: p.zero, rounds: no, exact: not(no), found: no, active: not(no)}, maxFactorizations)
	return ifPositive(p.name, s[point], s[found], func(batch []int, _ int) string {
		return indexed("the mode of u", batch) + " was not found; the log density must be smooth, and finite at the offset"
	})
}

// settled is the decrement at which u is as good as the mode. The log determinant takes up u's error to first order, so it is near ε².
func settled(u *ops.Expr) float64 { return math.Pow(u.Type().Epsilon(), 1.4) }

// round factors the Hessian at u and takes steps with it. It returns the point that it reaches, and the decrements at u and there.
// Where exact is 0, negative weights count as 0, which makes the matrix definite.
func (p posterior) round(u, exact, active *ops.Expr) (reached, first, last *ops.Expr) {
	const (
		point = iota
		height
		step
		decrement
		part // of the step to try
		going
	)
	w := p.weights(u)
	f := p.factor(ops.Where(column(exact), w, ops.Maximum(w, constant(w, 0))), ops.NoCheck)
	at := func(u *ops.Expr) (state []*ops.Expr, score *ops.Expr) {
		score = p.score(u)
		d := f.Solve(score, ops.Vector)
		return []*ops.Expr{point: u, height: p.logDensity(u), step: d, decrement: dot(score, d)}, score
	}
	start, _ := at(u)
	first = ops.Add(start[decrement], ops.Scale(start[height], 0)) // It is NaN where the density is not finite.
	s := loop.While(anyOf(going), func(s []*ops.Expr) []*ops.Expr {
		next, score := at(ops.Add(s[point], ops.Mul(column(s[part]), s[step])))
		// Near the mode the gain is lost in rounding, so the slope along the step judges it (Hager and Zhang, 2005).
		gains := ops.Less(ops.Scale(ops.Mul(s[part], s[decrement]), 1e-4), ops.Sub(next[height], s[height]))
		levels := and(below(s[decrement], 1), ops.Less(ops.Scale(s[decrement], -0.5), dot(score, s[step])))
		accepted := and(s[going], ops.Maximum(gains, levels), below(ops.Add(next[decrement], ops.Abs(next[height])), math.Inf(1)))
		fast := and(ops.Less(ops.Scale(next[decrement], contraction), s[decrement]), not(below(next[decrement], settled(u))))
		retries := not(ops.Maximum(below(s[part], shortestStep), below(s[decrement], math.Sqrt(u.Type().Epsilon()))))
		return []*ops.Expr{
			point:     ops.Where(column(accepted), next[point], s[point]),
			height:    ops.Where(accepted, next[height], s[height]),
			step:      ops.Where(column(accepted), next[step], s[step]),
			decrement: ops.Where(accepted, next[decrement], s[decrement]),
			part:      ops.Where(accepted, accepted, ops.Scale(s[part], 0.5)),
			going:     and(s[going], ops.Where(accepted, fast, retries)),
		}
	}, append(start, active, and(active, below(first, math.Inf(1)))), math.MaxInt)
	return s[point], first, ops.Add(s[decrement], ops.Scale(first, 0))
}

// Flags are 0 or 1.

func not(flag *ops.Expr) *ops.Expr { return ops.Sub(constant(flag, 1), flag) }

func and(flag *ops.Expr, others ...*ops.Expr) *ops.Expr {
	for _, other := range others {
		flag = ops.Mul(flag, other)
	}
	return flag
}

// below flags the elements under a bound, which NaN is not.
func below(x *ops.Expr, bound float64) *ops.Expr { return ops.Less(x, constant(x, bound)) }

// anyOf is the condition that one of a loop's carries has some flag set.
func anyOf(carry int) func([]*ops.Expr) *ops.Expr {
	return func(s []*ops.Expr) *ops.Expr { return ops.Sum(s[carry]) }
}
