package formulas

import (
	"fmt"
	"math"
	"slices"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/qr"
	"github.com/backsolve/backsolve/ops/trsm"
)

// A diffuse start adds an unknown δ, with a flat prior, to the first k states. Every mean and innovation is affine in δ,
// and no covariance depends on it. So the filter and the smoother carry a mean as the k + 1 columns [A m] of A·δ + m,
// and δ is then found by least squares. This is de Jong's augmented filter (Durbin and Koopman, §5.7).
//
// The other exact filter, Koopman's, tests at each step whether the observation says anything of δ. Where it
// says nothing, as under a dummy regressor that is still 0, the branch taken has the wrong derivative.

// withDiffuseStates puts the diffuse states before the others of the start.
//
// Each gets a variance as well as δ. That changes no result, since a flat prior stays flat when noise is added
// to it. But without one, a value that has no noise of its own would be known exactly given δ.
// The variance is what a few observations would leave, so the filter does not start vague.
func (s system) withDiffuseStates() system {
	k, n := s.diffuse, s.f.Dim(-1)
	if k == 0 {
		return s
	}
	_, information := s.scales()
	variances := ops.StopGradient(ops.Slice(s.resolution(information), -1, 0, k))
	variances = ops.Where(ops.Less(variances, constant(s.y, math.Sqrt(math.MaxFloat64))), variances, constant(s.y, 1))
	identity := ops.Identity(ops.Float64, n)
	first, others := ops.Slice(identity, -1, 0, k), ops.Slice(identity, -1, k, n)
	s.initial = s.initial.through(others, sandwich(first, ops.DiagEmbed(variances)))
	s.initial.mean = ops.Concat(-1, broadcastBatch(first, s.batch), s.initial.mean)
	s.y = ops.Concat(-1, zeros(append(s.seen.Shape(), k)...), s.y)
	return s
}

// split returns the A and m of [A m].
func split(x *ops.Expr) (a, m *ops.Expr) {
	k := x.Dim(-1) - 1
	return ops.Slice(x, -1, 0, k), ops.Slice(x, -1, k, k+1)
}

// An estimate of δ says that R·δ + z is standard normal, where R is upper triangular.
type estimate struct{ r, z *ops.Expr }

// regress returns the estimate from rows [E e] for which E·δ + e is standard normal, and their residuals.
func regress(rows *ops.Expr) (_ estimate, residuals *ops.Expr) {
	slopes, e := split(rows)
	q, r := qr.Factor(slopes)
	z := ops.MatMul(ops.MatrixTranspose(q), e)
	return estimate{r, z}, ops.Sub(e, ops.MatMul(q, z))
}

// whitened returns R⁻ᵀ·Aᵀ for a mean [A m].
func (e estimate) whitened(b belief) *ops.Expr {
	a, _ := split(b.mean)
	return ops.MatrixTranspose(trsm.Solve(e.r, a, ops.Upper, ops.Right, ops.Matrix, ops.NoCheck))
}

// integrate returns a belief that is given δ, averaged over δ.
func (e estimate) integrate(b belief) belief {
	_, m := split(b.mean)
	u := e.whitened(b)
	return belief{ops.Sub(m, ops.MatMul(ops.MatrixTranspose(u), e.z)), ops.Add(b.cov, ops.MatMul(ops.MatrixTranspose(u), u))}
}

// collinear is the least angle between a diffuse state's column of E and the columns before it.
const collinear = 1e-7

// estimate regresses on the whole series. It also returns the norm of each column of E.
func (s system) estimate(f filtering) (_ estimate, residuals, norms *ops.Expr) {
	rows := f.standardized()
	rows = moveAxis(rows, 0, len(s.batch)).As(append(slices.Clone(s.batch), rows.Dim(0)*rows.Dim(-2), s.diffuse+1)...)
	e, residuals := regress(rows)
	norms = ops.StopGradient(ops.Norm(e.r, -2))
	margins := ops.Sub(ops.Abs(ops.Diagonal(e.r)), ops.Scale(norms, collinear))
	ifDetermined := func(x *ops.Expr) *ops.Expr {
		return ifPositive("StateSpace", x, margins, func(index []int, _ int) string {
			last := len(index) - 1
			return fmt.Sprintf("%s does not determine diffuse state %d, since no observation depends on it or none tells it from the states before it; "+
				"remove that state, or give it a start", indexed("the series", index[:last]), index[last])
		})
	}
	return estimate{ifDetermined(e.r), e.z}, residuals, ifDetermined(norms)
}

// givenTheSeries averages beliefs over what the whole series says of δ.
func (s system) givenTheSeries(b belief, f filtering) belief {
	if s.diffuse == 0 {
		return b
	}
	e, _, _ := s.estimate(f)
	return e.integrate(b)
}

// scalesSoFar returns, for each time, the size that the rounding errors in each column of E are relative to.
// That is its final norm, unless the state has been seen far more faintly so far, as through a regressor that grows.
func (s system) scalesSoFar(f filtering) *ops.Expr {
	_, _, norms := s.estimate(f)
	slopes, _ := split(f.standardized())
	_, information := s.scales()
	seen := ops.Add(ops.Slice(information, -1, 0, s.diffuse), ops.Sum(square(slopes), -2))
	return ops.StopGradient(ops.Minimum(norms, ops.Add(ops.Sqrt(ops.CumSum(seen, 0)), ops.Scale(norms, 1e-20))))
}

// priorWeight is the prior's part in a column of R. Its square is a bias, and (ε/priorWeight)² is the error that rounding makes beside it.
const priorWeight = 0x1p-32

// givenThePast averages each of a series of beliefs over what the observations up to its own say of δ.
//
// At first those leave R singular, so it gets a prior that grows with the columns, and is far too weak to show in a state that they determine.
// A state whose variance does depend on that prior, beyond what rounding in A explains, is not yet determined.
func (s system) givenThePast(b belief, f filtering) belief {
	if s.diffuse == 0 {
		return b
	}
	scales := s.scalesSoFar(f)
	zero, prior := constant(scales, 0), ops.Scale(scales, priorWeight)
	// Each step adds the rows √(prior² − before²).
	before := ops.Concat(0, zerosLike(ops.Slice(prior, 0, 0, 1)), ops.Slice(prior, 0, 0, prior.Dim(0)-1))
	added := ops.Mul(prior, ops.Sqrt(ops.Maximum(ops.Sub(constant(prior, 1), square(ops.Div(before, prior))), zero)))
	none := zerosLike(column(ops.Index(prior, 0, 0)))
	_, all := loop.Scan(func(known, at []*ops.Expr) (next, kept []*ops.Expr) {
		e, _ := regress(ops.Concat(-2, at[0], ops.Concat(-1, known...), ops.Concat(-1, ops.DiagEmbed(at[1]), none)))
		return []*ops.Expr{e.r, e.z}, []*ops.Expr{e.r, e.z}
	}, []*ops.Expr{ops.DiagEmbed(flat(none)), none}, []*ops.Expr{f.standardized(), added})
	e := estimate{all[0], all[1]}
	averaged := e.integrate(b)

	// The derivative of a variance in the logarithm of the prior's is ‖prior·R⁻¹·R⁻ᵀ·a‖².
	fromPrior := ops.Sum(square(ops.Mul(column(prior), trsm.Solve(e.r, e.whitened(b), ops.Upper, ops.Matrix, ops.NoCheck))), -2)
	a, _ := split(f.predicted.mean)
	size := ops.Sum(ops.Div(ops.CumSum(square(a), 0), row(square(scales))), -1)
	unknown := ops.Less(ops.Scale(ops.Add(ops.Diagonal(averaged.cov), size), digits), fromPrior)
	flatCov := ops.Where(ops.DiagEmbed(unknown), constant(a, math.Inf(1)), zero)
	return belief{
		ops.Where(column(unknown), zero, averaged.mean),
		ops.Where(ops.Add(column(unknown), row(unknown)), flatCov, averaged.cov),
	}
}
