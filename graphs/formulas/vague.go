package formulas

import (
	"fmt"

	"github.com/backsolve/backsolve/ops"
)

// digits is the relative error past which a state-space model fails rather than answer.
const digits = 1e-6

// earlySteps is how many steps have their covariances examined. It is far more than a start usually stays vague for.
const earlySteps = 100

// ifAccurate returns x, which fails if rounding may have cost the filter more than the tolerance.
//
// Each predicted covariance P is held to within about ε·diag(P). After a vague start, that can swamp the variance of a
// combination of states that has been observed. An error within ±η·P stays within ±η of every later covariance, since the
// Riccati recursion is monotone and concave. An error far below what the observations can resolve does no harm either.
// So P + diag(resolution)/4 − ε/tolerance·diag(P) must be positive definite.
//
// The covariance S of an observation must keep its pivots above ε/tolerance·diag(S) for the same reason. Even where nothing
// cancels, the gain is off by ε, which Joseph's form turns into an error of ε²·S, so that must be small beside the noise.
//
// If quick is set, ε·S must be small too after the early steps, and that replaces the test of P there.
// It is much cheaper, but it needs matrices that do not vary, and it refuses long gaps that do no harm.
func (s system) ifAccurate(x *ops.Expr, f filtering, tolerance float64, quick bool) *ops.Expr {
	p, eps := f.predicted.cov, ops.Float64.Epsilon()
	if p.Size() == 0 {
		return x
	}
	noise, information := s.scales()
	n, steps, early := p.Dim(-1), p.Dim(0), p.Dim(0)
	x = ifNone("StateSpace", x, s.foregone(f, noise), func(index []int, _ int) string {
		return fmt.Sprintf("observed value %d has no noise, and the earlier observations fix it; raise ObservationCov", index[len(index)-1])
	})
	if n > 1 {
		errors := ops.DiagEmbed(ops.Diagonal(p))
		if quick {
			early = min(steps, earlySteps+n)
			p, errors = ops.Slice(p, 0, 0, early), ops.Slice(errors, 0, 0, early)
		} else {
			p, errors = s.withGaps(f, errors)
		}
		slack := ops.DiagEmbed(ops.Scale(s.resolution(information), 0.25))
		x = ifDefinite("StateSpace", x, ops.Add(ops.Sub(p, ops.Scale(errors, eps/tolerance)), slack), func(batch []int, _ int) string { return s.swamped(batch[1:], 0) })
	}

	rounding := ops.Scale(ops.Mul(s.seen, ops.Diagonal(f.cov)), eps/tolerance)
	var faults *ops.Expr
	if s.varying() {
		faults = ops.Sum(ops.Less(noise, ops.Scale(rounding, eps)), 0, -1)
	} else {
		worst := ops.Maximum(ops.Scale(ops.Max(rounding, 0), eps), ops.Max(ops.Slice(rounding, 0, early, steps), 0))
		faults = ops.Sum(ops.Less(noise, worst), -1)
	}
	if f.cov.Dim(-1) > 1 {
		faults = ops.Add(faults, ops.Sum(ops.Less(square(ops.Diagonal(f.factor)), rounding), 0, -1))
	}
	return ifNone("StateSpace", x, faults, s.swamped)
}

// swamped is the reason for refusing a series whose results have too few digits.
func (s system) swamped(series []int, _ int) string {
	remedy := "shorten its longest gap, or raise ObservationCov"
	if s.givenStart {
		remedy = "make the states whose start is unknown Diffuse, lower InitialCov to about 10⁶ times the variance of the noise, or shorten the longest gap"
	}
	return "rounding swamps the noise of " + indexed("the series", series) + ", because a state is far less certain than an observation; " + remedy
}

// withGaps returns each predicted covariance and a bound on its error, in units of ε, given the error that each step makes.
//
// While a value is missing, nothing need damp those errors, so they are carried to the later observations. Their signs differ,
// so only a share of that sum counts. A late time without an observation gives zeros: padding and forecasts may be of any length.
func (s system) withGaps(f filtering, own *ops.Expr) (p, errors *ops.Expr) {
	steps, zero, values := s.seen.Dim(0), constant(own, 0), perMatrix(ops.Sum(s.seen, -1))
	missing, observed := ops.Less(values, constant(own, float64(s.seen.Dim(-1)))), ops.Less(zero, values)
	a, _ := f.then(s.f)
	carried := recur(zerosLike(s.initial.cov), func(before *ops.Expr, at []*ops.Expr) *ops.Expr {
		return sandwich(at[0], ops.Add(before, at[1]))
	}, ops.Mul(missing, a), own)
	early := ops.Less(ops.Literal(count[float64](steps), steps, 1, 1), constant(own, float64(earlySteps+a.Dim(-1))))
	examined := ops.Maximum(observed, s.timeFirst(early, 2))
	return ops.Where(examined, f.predicted.cov, zero), ops.Add(ops.Where(examined, own, zero), ops.Where(observed, ops.Scale(carried, 1.0/16), zero))
}

// relative returns, for each time, the greatest share of one of b's variances that its error is.
// As in [system.ifAccurate], an error far below the resolution does no harm.
func (s system) relative(errors *ops.Expr, b belief) *ops.Expr {
	_, information := s.scales()
	sizes := ops.Add(ops.Abs(ops.Diagonal(b.cov)), ops.Scale(s.resolution(information), 1e-3))
	return ops.StopGradient(ops.Max(ops.Div(ops.Abs(errors), sizes), -1))
}

// foregone counts, for each observed value, the signs that it was known before it was seen. Rounding can hide that from the factorization of S.
func (s system) foregone(f filtering, noise *ops.Expr) *ops.Expr {
	if s.varying() {
		// A value that gets no new noise must have a variance beyond the rounding errors of its states' greatest.
		steps := f.cov.Dim(0)
		later := func(x *ops.Expr) *ops.Expr { return ops.Slice(x, 0, 1, steps) }
		h := later(f.h)
		fresh := ops.Add(ops.Diagonal(later(f.r)), ops.Sum(ops.Mul(ops.MatMul(h, s.during(s.q, 0, steps-1)), h), -1))
		greatest := ops.Sum(ops.Mul(square(h), row(ops.Max(ops.Diagonal(f.predicted.cov), 0))), -1)
		lost := ops.Less(ops.Diagonal(later(f.cov)), ops.Scale(greatest, 64*ops.Float64.Epsilon()))
		return ops.Sum(ops.Where(fresh, constant(lost, 0), lost), 0)
	}
	// A value that no noise reaches depends on the first state alone, so n observations of it fix all later ones.
	noiseless := ops.Less(constant(noise, 0.5/leastNormal(ops.Float64)), noise)
	return ops.Mul(noiseless, ops.Less(constant(noise, float64(s.f.Dim(-1))), ops.Sum(s.seen, 0)))
}

// scales returns the variance that the noises give each observed value, and the information that n observations would give
// on each state if the other states were known. A value without noise sets no limit, so its variance is huge.
// If matrices vary, both are series, for which each time's matrices are taken to hold for good.
func (s system) scales() (noise, information *ops.Expr) {
	n, least := s.f.Dim(-1), leastNormal(ops.Float64)
	h := broadcastBatch(s.h, commonBatch(s.f, s.q, s.h, s.r))
	// The k-th of these is H·Fᵏ.
	views := recur(ops.StopGradient(h), func(h *ops.Expr, _ []*ops.Expr) *ops.Expr { return ops.MatMul(h, ops.StopGradient(s.f)) }, ops.Literal(make([]int, n)))
	noise = ops.Add(ops.Diagonal(s.r), ops.Scale(ops.Sum(ops.Mul(ops.MatMul(views, s.q), views), 0, -1), 1/float64(n)))
	noise = ops.Where(ops.Less(constant(h, 0), noise), noise, constant(h, 1/least))
	return noise, ops.Sum(ops.Div(square(views), column(noise)), 0, -2)
}

// resolution returns the least variance to which some information fixes each state. It is huge for one that is never seen.
func (s system) resolution(information *ops.Expr) *ops.Expr {
	if s.varying() {
		information = ops.Max(information, 0)
	}
	return ops.Div(constant(information, 1), ops.Shift(information, leastNormal(ops.Float64)))
}
