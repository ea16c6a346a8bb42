package formulas

import (
	"github.com/backsolve/backsolve/ops"
)

// digits is the relative error past which a state-space model fails rather than answer.
const digits = 1e-6

// ifAccurate returns x, which fails if rounding may have cost the filter more than the tolerance.
//
// Each predicted covariance P is held to within about ε·diag(P). After a vague start, that can swamp the variance of a
// combination of states that has been observed. An error within ±η·P stays within ±η of every later covariance, since the
// Riccati recursion is monotone and concave. An error far below what the observations can resolve does no harm either.
// So P + diag(resolution)/4 − ε/tolerance·diag(P) must be positive definite.
func (s system) ifAccurate(x *ops.Expr, f filtering, tolerance float64) *ops.Expr {
	p, eps := f.predicted.cov, ops.Float64.Epsilon()
	if p.Size() == 0 {
		return x
	}
	why := func(series []int) string {
		return "rounding swamps the noise of " + indexed("the series", series) + ", because a state is far less certain than an observation; " +
			"lower InitialCov to about 10⁶ times the variance of the noise"
	}
	noise, resolution := s.scales()
	if n := p.Dim(-1); n > 1 {
		shrunk := ops.Mul(p, ops.Shift(ops.Scale(ops.Identity(ops.Float64, n), -eps/tolerance), 1))
		x = ifDefinite("StateSpace", x, ops.Add(shrunk, ops.DiagEmbed(ops.Scale(resolution, 0.25))), func(batch []int, _ int) string { return why(batch[1:]) })
	}

	// The same holds of each observation's covariance S, whose pivots show it. And even where nothing
	// cancels, the gain is off by ε, which Joseph's form turns into an error of ε²·S.
	variances := ops.Mul(f.seen, ops.Sum(square(f.factor), -1))
	allowed := ops.Minimum(square(ops.Diagonal(f.factor)), ops.Scale(noise, 1/eps))
	faults := ops.Sum(ops.Less(allowed, ops.Scale(variances, eps/tolerance)), 0, -1)
	return ifNone("StateSpace", x, faults, func(batch []int, _ int) string { return why(batch) })
}

// scales returns the variance that the noises give each observed value, and the variance to which n observations
// would fix each state if the other states were known. A value without noise and a state that is never seen set no
// limit, so theirs are huge.
func (s system) scales() (noise, resolution *ops.Expr) {
	n, least := s.f.Dim(-1), leastNormal(ops.Float64)
	h := broadcastBatch(s.h, commonBatch(s.f, s.q, s.h, s.r))
	// The k-th of these is H·Fᵏ.
	views := recur(ops.StopGradient(h), func(h *ops.Expr, _ []*ops.Expr) *ops.Expr { return ops.MatMul(h, ops.StopGradient(s.f)) }, ops.Literal(make([]int, n)))
	noise = ops.Add(ops.Diagonal(s.r), ops.Mean(ops.Sum(ops.Mul(ops.MatMul(views, s.q), views), -1), 0))
	noise = ops.Where(ops.Less(constant(h, 0), noise), noise, constant(h, 1/least))
	information := ops.Sum(ops.Div(square(views), column(noise)), 0, -2)
	return noise, ops.Div(constant(h, 1), ops.Shift(information, least))
}
