package formulas

import (
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/solve"
)

// smooth returns each state given the whole series. The smoother of Durbin and Koopman cancels after a vague start,
// and that of Rauch, Tung and Striebel is unstable when states become known exactly, as in an ARMA model.
// So the first serves at each step where it keeps its digits, and at the others whichever has the smaller error.
// The run fails if that leaves fewer than five digits.
func (s system) smooth(f filtering) belief {
	filtered := f.updated()
	if filtered.mean.Dim(0) == 0 {
		return filtered
	}
	smoothed, terms := s.byScores(f, filtered)
	eps := terms.Type().Epsilon()
	floor := ops.Scale(column(ops.Trace(f.predicted.cov)), eps) // A variance below this is 0.
	cancels := ops.Less(ops.Scale(ops.Add(ops.Diagonal(smoothed.cov), floor), 1000), terms)
	nudged := func(roundings float64) belief {
		return s.givenTheSeries(s.byNextStates(filtered, smoothed, perMatrix(ops.Max(cancels, -1)), roundings), f)
	}
	first, second := s.givenTheSeries(smoothed, f), nudged(2)

	// The first's terms come with errors of their own, which reach a thousand roundings in a gap. A run
	// of the second's steps can magnify rounding errors without bound, and doubling its nudge shows how much.
	firstError := s.relative(ops.Scale(terms, 1e4*eps), first)
	secondError := s.relative(ops.Sub(ops.Diagonal(nudged(4).cov), ops.Diagonal(second.cov)), second)
	better := ops.Less(secondError, firstError)
	faults := ops.Sum(ops.Less(constant(terms, 10*digits), ops.Where(better, secondError, firstError)), 0)
	best := func(first, second *ops.Expr) *ops.Expr {
		return ifNone("StateSpace", ops.Where(perMatrix(better), second, first), faults, s.swamped)
	}
	return belief{best(first.mean, second.mean), best(first.cov, second.cov)}
}

// byScores corrects each filtered state by the score r and the information N of the later
// observations (Durbin and Koopman, §4.4). It also returns the size of the terms that it subtracts from each variance.
func (s system) byScores(f filtering, filtered belief) (_ belief, terms *ops.Expr) {
	a, _ := f.then(s.f)
	back, weighed := ops.MatrixTranspose(a), ops.MatrixTranspose(cholesky.Solve(f.factor, f.h, ops.Matrix))
	r := recurBack(zerosLike(s.initial.mean), affine, back, ops.MatMul(weighed, f.innovation))
	n := recurBack(zerosLike(s.initial.cov), congruent, back, ops.MatMul(weighed, f.h))
	b := ops.MatMul(filtered.cov, ops.MatrixTranspose(s.f))
	smoothed := belief{ops.Add(filtered.mean, ops.MatMul(b, r)), ops.Sub(filtered.cov, sandwich(b, n))}
	return smoothed, ops.Diagonal(sandwich(ops.Abs(b), ops.Abs(n)))
}

// byNextStates returns smoothed, but where redo is 1 it corrects the filtered state by the next smoothed
// one, which it takes for an observation with matrices F and Q (Rauch, Tung and Striebel, 1965).
func (s system) byNextStates(filtered, smoothed belief, redo *ops.Expr, roundings float64) belief {
	next, zero, one := filtered.through(s.f, s.q), constant(redo, 0), constant(redo, 1)
	// The next state's covariance may be singular. Any inverse then serves, so it is nudged by a few rounding errors.
	cov := ops.Where(redo, next.cov, zero)
	variances := ops.Diagonal(cov)
	cov = ops.AddDiagonal(cov, ops.Where(variances, ops.Scale(variances, roundings*cov.Type().Epsilon()), one))
	gain := ops.MatrixTranspose(solve.Solve(cov, ops.Where(redo, ops.MatMul(s.f, filtered.cov), zero), ops.Matrix, ops.NoCheck))

	// The recursions start from the forecast, which corrects nothing, and give the state after each time.
	last := next.mean.Dim(0) - 1
	rest := filtered.without(gain, s.f, s.q)
	forMean := []*ops.Expr{gain, ops.Where(redo, rest.mean, smoothed.mean)}
	forCov := []*ops.Expr{gain, ops.Where(redo, rest.cov, smoothed.cov)}
	return belief{
		affine(recurBack(ops.Index(next.mean, 0, last), affine, forMean...), forMean),
		congruent(recurBack(ops.Index(next.cov, 0, last), congruent, forCov...), forCov),
	}
}
