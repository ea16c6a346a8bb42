package formulas

import (
	"math"

	"github.com/backsolve/backsolve/ops"
)

// A StateSpace is a linear Gaussian model of a series, with n hidden states and p observed values:
//
//	xₜ₊₁ = F·xₜ + wₜ,  yₜ = H·xₜ + vₜ,  where wₜ, vₜ and x₀ are independent and normal
//
// A series y has shape (..., T, p), and each NaN in it is a missing value. Time and memory grow linearly in T.
//
// Float32 operands are computed with in float64. A covariance stands for its symmetric part, which must be
// positive semidefinite. Any may be singular, so long as that of each observation given the earlier ones is not;
// otherwise the run fails with an error that names the step or the observed value.
// The run fails too after a start so vague that rounding would leave fewer than six digits.
type StateSpace struct {
	Transition     *ops.Expr // F, of shape (..., n, n)
	TransitionCov  *ops.Expr // the covariance of w, (..., n, n)
	Observation    *ops.Expr // H, (..., p, n)
	ObservationCov *ops.Expr // the covariance of v, (..., p, p)
	InitialMean    *ops.Expr // of x₀, the state of the first observation before that is seen, (..., n)
	InitialCov     *ops.Expr // of x₀, (..., n, n)
}

// LogLikelihood returns the log density of the values in y that are not missing, of shape (...).
func (m StateSpace) LogLikelihood(y *ops.Expr) *ops.Expr {
	s := m.system(y)
	f := s.filter(widened(y))
	// Only the first few terms of the sum lose digits, so a long series can spare more of them.
	tolerance := min(digits*float64(y.Dim(-2)*y.Dim(-1)), 1000*digits)
	return ops.Cast(s.ifAccurate(f.logLikelihood(), f, max(digits, tolerance)), y.Type())
}

// Filter returns the mean and covariance of each state, given the observations up to and
// including its own. Their shapes are (..., T, n) and (..., T, n, n).
func (m StateSpace) Filter(y *ops.Expr) (mean, cov *ops.Expr) {
	s := m.system(y)
	f := s.filter(widened(y))
	return s.moments(f.updated(), f, y.Type())
}

// Smooth is [StateSpace.Filter] given the whole series.
func (m StateSpace) Smooth(y *ops.Expr) (mean, cov *ops.Expr) {
	s := m.system(y)
	f := s.filter(widened(y))
	return s.moments(s.smooth(f), f, y.Type())
}

// Forecast returns the mean and covariance of each of the observations that follow y,
// noise included. Their shapes are (..., steps, p) and (..., steps, p, p).
func (m StateSpace) Forecast(y *ops.Expr, steps int) (mean, cov *ops.Expr) {
	s := m.system(y)
	if steps < 0 {
		ops.Failf("the number of steps must not be negative; got %d", steps)
	}
	known, future := y.Dim(-2), y.Shape()
	future[y.Rank()-2] = steps
	f := s.filter(widened(ops.Concat(-2, y, ops.BroadcastTo(constant(y, math.NaN()), future...))))
	return s.moments(f.predicted.slice(known, known+steps).through(s.h, s.r), f, y.Type())
}

// moments returns a series of beliefs that came from f in the caller's form: in type t, with time after the batch axes.
func (s system) moments(b belief, f filtering, t ops.Type) (mean, cov *ops.Expr) {
	// The errors of a few steps add up.
	deliver := func(x *ops.Expr) *ops.Expr {
		return moveAxis(ops.Cast(s.ifAccurate(x, f, digits/4), t), 0, len(s.batch))
	}
	return deliver(flat(b.mean)), deliver(symmetric(b.cov))
}

// A system is a StateSpace that has been checked. Its series have time as their first axis, and then every batch axis.
type system struct {
	f, q, h, r *ops.Expr
	initial    belief
	batch      []int
}

// system returns the model in float64. A state is often known far better in one direction
// than in another, and a float32 covariance that holds the one has lost the other.
func (m StateSpace) system(y *ops.Expr) system {
	checkReal(y, m.Transition, m.TransitionCov, m.Observation, m.ObservationCov, m.InitialMean, m.InitialCov)
	f, q, h, r := widened(m.Transition), widened(m.TransitionCov), widened(m.Observation), widened(m.ObservationCov)
	mean, cov := widened(m.InitialMean), widened(m.InitialCov)
	if h.Rank() < 2 {
		ops.Failf("Observation must have shape (..., p, n), for p observed values and n states; got %v", h)
	}
	p, n := h.Dim(-2), h.Dim(-1)
	if y.Rank() < 2 || y.Dim(-1) != p {
		ops.Failf("y must have a row for each time, (..., T, %d); got shape %v", p, y)
	}
	vectors("InitialMean", mean, n)
	for _, m := range []struct {
		name  string
		x     *ops.Expr
		order int
	}{{"Transition", f, n}, {"TransitionCov", q, n}, {"ObservationCov", r, p}, {"InitialCov", cov, n}} {
		if m.x.Rank() < 2 || m.x.Dim(-2) != m.order || m.x.Dim(-1) != m.order {
			ops.Failf("%s must have shape (..., %d, %[2]d), since Observation has %v; got %v", m.name, m.order, h, m.x)
		}
	}
	covariance := func(name string, a *ops.Expr) *ops.Expr {
		return semidefinite("StateSpace", name, symmetric(a), y.Type())
	}
	batch := commonBatch(widened(y), f, q, h, r, column(mean), cov)
	initial := belief{broadcastBatch(column(mean), batch), broadcastBatch(covariance("InitialCov", cov), batch)}
	return system{f, covariance("TransitionCov", q), h, covariance("ObservationCov", r), initial, batch}
}

func symmetric(a *ops.Expr) *ops.Expr {
	half := ops.Scale(a, 0.5)
	return ops.Add(half, ops.MatrixTranspose(half))
}
