package formulas

import "github.com/backsolve/backsolve/ops"

// A StateSpace is a linear Gaussian model of a series, with n hidden states and p observed values:
//
//	xₜ₊₁ = Fₜ·xₜ + wₜ,  yₜ = Hₜ·xₜ + vₜ,  where wₜ, vₜ and x₀ are independent and normal
//
// A series y has shape (..., T, p), and each NaN in it is a missing value. Time and memory grow linearly in T.
// The start x₀ is the state of the first observation, before that is seen.
//
// Float32 operands are computed with in float64. A covariance stands for its symmetric part, which must be
// positive semidefinite. Any may be singular, so long as that of each observation given the earlier ones is not;
// otherwise the run fails with an error that names the step or the observed value.
// The run fails too after an InitialCov so large that rounding would leave fewer than six digits; use Diffuse for that.
// A long gap can do the same.
// On a GPU, a stationary start is solved on the CPU.
type StateSpace struct {
	Transition     *ops.Expr // F, of shape (..., n, n)
	TransitionCov  *ops.Expr // the covariance of w, (..., n, n)
	Observation    *ops.Expr // H, (..., p, n)
	ObservationCov *ops.Expr // the covariance of v, (..., p, p)
	InitialMean    *ops.Expr // of the states of x₀ that are not diffuse, (..., n − Diffuse)
	InitialCov     *ops.Expr // of the same, (..., n − Diffuse, n − Diffuse)

	// Diffuse is the number of states, counted from the first, of which nothing is known at the start.
	// Results are the exact limits as their variance κ grows, with Diffuse/2·log κ added to the log likelihood.
	// The run fails unless the series determines each of them.
	Diffuse int

	// Stationary takes the place of InitialMean and InitialCov. The states that are not diffuse then start from
	// the distribution that F₀ and w₀ leave unchanged. The run fails unless their block of F₀ has
	// every eigenvalue inside the unit circle, and they take nothing from a diffuse state.
	Stationary bool

	// Each of these takes the place of the field that its name ends in, and has a matrix for each time: (..., T, n, n)
	// and so on. A forecast needs its own times too. Transition t leads from time t to t + 1, so the last may be left out.
	// Later times are not read, and nor are the rows of H and of v's covariance where y is missing.
	VaryingTransition, VaryingTransitionCov, VaryingObservation, VaryingObservationCov *ops.Expr
}

// LogLikelihood returns the log density of the values in y that are not missing, of shape (...).
func (m StateSpace) LogLikelihood(y *ops.Expr) *ops.Expr {
	s := m.system(y, 0)
	f := s.filter()
	// Only the first few terms of the sum lose digits, so a long series can spare more of them.
	tolerance := min(digits*float64(y.Dim(-2)*y.Dim(-1)), 1000*digits)
	return ops.Cast(s.ifAccurate(s.logLikelihood(f), f, max(digits, tolerance), s.diffuse == 0 && !s.varying()), y.Type())
}

// Filter returns the mean and covariance of each state, given the observations up to and
// including its own. Their shapes are (..., T, n) and (..., T, n, n). After a diffuse start, a
// state that those do not yet determine has the mean 0, the variance +Inf and covariances of 0.
func (m StateSpace) Filter(y *ops.Expr) (mean, cov *ops.Expr) {
	s := m.system(y, 0)
	f := s.filter()
	return s.moments(s.givenThePast(f.updated(), f), f, y.Type())
}

// Smooth is [StateSpace.Filter] given the whole series.
func (m StateSpace) Smooth(y *ops.Expr) (mean, cov *ops.Expr) {
	s := m.system(y, 0)
	f := s.filter()
	return s.moments(s.smooth(f), f, y.Type())
}

// Forecast returns the mean and covariance of each of the observations that follow y,
// noise included. Their shapes are (..., steps, p) and (..., steps, p, p).
func (m StateSpace) Forecast(y *ops.Expr, steps int) (mean, cov *ops.Expr) {
	if steps < 0 {
		ops.Failf("the number of steps must not be negative; got %d", steps)
	}
	s := m.system(y, steps)
	f := s.filter()
	future := func(x *ops.Expr) *ops.Expr { return s.during(x, y.Dim(-2), y.Dim(-2)+steps) }
	states := belief{future(f.predicted.mean), future(f.predicted.cov)}
	return s.moments(s.givenTheSeries(states.through(future(s.h), future(s.r)), f), f, y.Type())
}

// moments returns a series of beliefs that came from f in the caller's form: in type t, with time after the batch axes.
func (s system) moments(b belief, f filtering, t ops.Type) (mean, cov *ops.Expr) {
	// The errors of a few steps add up.
	deliver := func(x *ops.Expr) *ops.Expr {
		return moveAxis(ops.Cast(s.ifAccurate(x, f, digits/4, false), t), 0, len(s.batch))
	}
	return deliver(flat(b.mean)), deliver(symmetric(b.cov))
}

func symmetric(a *ops.Expr) *ops.Expr {
	half := ops.Scale(a, 0.5)
	return ops.Add(half, ops.MatrixTranspose(half))
}
