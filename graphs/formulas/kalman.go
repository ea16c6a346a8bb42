package formulas

import (
	"math"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/trsm"
	"github.com/backsolve/backsolve/vjp"
)

// This is Kalman's filter, as in Durbin and Koopman, Time Series Analysis by State Space Methods (2012), §4.3.
// Only what depends on the step before is computed in a loop. The rest takes time as a batch axis.
//
// Each covariance is a sum of terms A·P·Aᵀ (Joseph's form), and never a difference,
// which would cancel to zero or less when an observation says much more than was known.

// A belief is a normal distribution, whose mean is a column, or [A m] after a diffuse start.
type belief struct{ mean, cov *ops.Expr }

// through returns the distribution of A·x + noise.
func (b belief) through(a, noise *ops.Expr) belief {
	return belief{ops.MatMul(a, b.mean), ops.Add(sandwich(a, b.cov), noise)}
}

// sandwich returns A·P·Aᵀ.
func sandwich(a, p *ops.Expr) *ops.Expr { return ops.MatMul(ops.MatMul(a, p), ops.MatrixTranspose(a)) }

// An update is what an observation with matrices H and R does to a state of covariance P.
type update struct {
	h, r   *ops.Expr
	cov    *ops.Expr // S = H·P·Hᵀ + R
	factor *ops.Expr // of S
	gain   *ops.Expr // K = P·Hᵀ·S⁻¹
}

func newUpdate(p, h, r *ops.Expr) update {
	cov := ops.Add(sandwich(h, p), r)
	factor := factorOf("StateSpace", cov, func(batch []int, _ int) string {
		return indexed("the covariance of an observation", batch) +
			", given the earlier ones, is not positive definite; raise ObservationCov, or lower InitialCov if it is huge"
	})
	return update{h, r, cov, factor, ops.MatrixTranspose(cholesky.Solve(factor, ops.MatMul(h, p), ops.Matrix))}
}

// then returns the A and B for which the update, followed by F, takes a mean m to A·m + B·y.
func (u update) then(f *ops.Expr) (a, b *ops.Expr) {
	b = ops.MatMul(f, u.gain)
	return ops.Sub(f, ops.MatMul(b, u.h)), b
}

// A filtering holds, for each time, the state before its observation and what that does to it.
type filtering struct {
	predicted belief
	update
	y          *ops.Expr
	innovation *ops.Expr // y − H·m
}

func (s system) filter() filtering {
	// A missing value becomes a 0 of unit variance that depends on nothing, and so tells nothing.
	h := ops.Mul(column(s.seen), s.h)
	r := ops.AddDiagonal(ops.Mul(ops.Mul(column(s.seen), row(s.seen)), s.r), ops.Sub(constant(h, 1), s.seen))

	covs := s.predictedCovs(h, r)
	u := newUpdate(covs, h, r)
	a, b := u.then(s.f)
	means := recur(s.initial.mean, affine, a, ops.MatMul(b, s.y))
	return filtering{belief{means, covs}, u, s.y, ops.Sub(s.y, ops.MatMul(h, means))}
}

// predictedCovs returns the covariance of each state before its observation.
//
// With A and B as in [update.then], P⁺ = A·P·Aᵀ + B·R·Bᵀ + Q. The gain minimises that, so it counts as a constant
// in the first derivative. The cotangents are then W = G + Aᵀ·W⁺·A, a far shorter loop than the filter's, and
//
//	dF = 2·W⁺·A·P,  dH = −Bᵀ·dF,  dQ = W⁺,  dR = Bᵀ·W⁺·B
func (s system) predictedCovs(h, r *ops.Expr) *ops.Expr {
	series := []*ops.Expr{h, r}
	// current returns how a step finds its own matrix of x.
	current := func(x *ops.Expr) func(at []*ops.Expr) *ops.Expr {
		if !s.varies(x) {
			return func([]*ops.Expr) *ops.Expr { return x }
		}
		i := len(series)
		series = append(series, x)
		return func(at []*ops.Expr) *ops.Expr { return at[i] }
	}
	f, q := current(s.f), current(s.q)
	covs := recur(s.initial.cov, func(p *ops.Expr, at []*ops.Expr) *ops.Expr {
		a, b := newUpdate(p, at[0], at[1]).then(f(at))
		return ops.Add(ops.Add(sandwich(a, p), sandwich(b, at[1])), q(at))
	}, series...)
	if covs.Dim(0) == 0 {
		return covs
	}
	return vjp.WithRule("PredictedCovs", covs, func(in []*ops.Expr, p, g *ops.Expr) []*ops.Expr {
		f, q, h, r := in[1], in[2], in[3], in[4]
		a, b := newUpdate(p, h, r).then(f)
		series := []*ops.Expr{ops.MatrixTranspose(a), symmetric(g)}
		w := recurBack(zerosLike(in[0]), congruent, series...)
		df, bt := ops.Scale(ops.MatMul(ops.MatMul(w, a), p), 2), ops.MatrixTranspose(b)
		return []*ops.Expr{
			congruent(ops.Index(w, 0, 0), []*ops.Expr{ops.Index(series[0], 0, 0), ops.Index(series[1], 0, 0)}),
			ops.SumTo(df, f.Shape()), ops.SumTo(w, q.Shape()),
			ops.SumTo(ops.Neg(ops.MatMul(bt, df)), h.Shape()), ops.SumTo(sandwich(bt, w), r.Shape()),
		}
	}, s.initial.cov, s.f, s.q, h, r)
}

// affine is the step A·x + c, where at holds A and c.
func affine(x *ops.Expr, at []*ops.Expr) *ops.Expr { return ops.Add(ops.MatMul(at[0], x), at[1]) }

// congruent is the step A·X·Aᵀ + C, where at holds A and C.
func congruent(x *ops.Expr, at []*ops.Expr) *ops.Expr { return ops.Add(sandwich(at[0], x), at[1]) }

func zerosLike(x *ops.Expr) *ops.Expr { return ops.BroadcastTo(constant(x, 0), x.Shape()...) }

// recur returns x₀ = first and xₜ₊₁ = step(xₜ, the t-th of each series), for as many t as the series have.
func recur(first *ops.Expr, step func(x *ops.Expr, at []*ops.Expr) *ops.Expr, series ...*ops.Expr) *ops.Expr {
	_, all := loop.Scan(func(x, at []*ops.Expr) (next, kept []*ops.Expr) {
		return []*ops.Expr{step(x[0], at)}, x
	}, []*ops.Expr{first}, series)
	return all[0]
}

// recurBack is recur from the last time to the first.
func recurBack(last *ops.Expr, step func(x *ops.Expr, at []*ops.Expr) *ops.Expr, series ...*ops.Expr) *ops.Expr {
	_, all := loop.ScanBackwards(func(x, at []*ops.Expr) (next, kept []*ops.Expr) {
		return []*ops.Expr{step(x[0], at)}, x
	}, []*ops.Expr{last}, series)
	return all[0]
}

// standardized returns the innovations, made independent and of unit variance.
func (f filtering) standardized() *ops.Expr { return trsm.Solve(f.factor, f.innovation, ops.Matrix) }

func (s system) logLikelihood(f filtering) *ops.Expr {
	// Each sum takes in time at once, since many short sums are slow.
	distances := ops.Sum(square(f.standardized()), 0, -2, -1)
	logDets := ops.Sum(ops.Log(ops.Diagonal(f.factor)), 0, -1)
	if s.diffuse > 0 {
		e, residuals, _ := s.estimate(f)
		distances = ops.Sum(square(residuals), -2, -1)
		logDets = ops.Add(logDets, ops.Sum(ops.Log(ops.Abs(ops.Diagonal(e.r))), -1))
	}
	constants := ops.Scale(ops.Sum(ops.Sum(s.seen, 0), -1), math.Log(2*math.Pi))
	return ops.Scale(ops.Add(ops.Add(distances, ops.Scale(logDets, 2)), constants), -0.5)
}

// updated returns each state after its observation.
//
// The shorter m + K·(y − H·m) would round each column of [A m] apart, so a state that y fixes would seem to depend on the rest of δ.
func (f filtering) updated() belief {
	rest := f.predicted.without(f.gain, f.h, f.r)
	return belief{ops.Add(rest.mean, ops.MatMul(f.gain, f.y)), rest.cov}
}

// without returns the distribution of x − K·y, where y is H·x plus a noise of covariance R.
func (b belief) without(gain, h, r *ops.Expr) belief {
	return b.through(ops.Sub(ops.Identity(b.cov.Type(), b.cov.Dim(-1)), ops.MatMul(gain, h)), sandwich(gain, r))
}
