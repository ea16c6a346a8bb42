package graphs

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
)

// A StateSpace is a linear Gaussian model of a series, with n hidden states and p observed values:
//
//	xₜ₊₁ = F·xₜ + wₜ,  yₜ = H·xₜ + vₜ,  where wₜ, vₜ and x₀ are independent and normal
//
// A series y has shape (..., T, p), and each NaN in it is a missing value. Time and memory grow linearly in T.
// [formulas.StateSpace] says which covariances it refuses.
type StateSpace struct {
	Transition     *G.Node // F, of shape (..., n, n)
	TransitionCov  *G.Node // the covariance of w, (..., n, n)
	Observation    *G.Node // H, (..., p, n)
	ObservationCov *G.Node // the covariance of v, (..., p, p)
	InitialMean    *G.Node // of x₀, the state of the first observation before that is seen, (..., n)
	InitialCov     *G.Node // of x₀, (..., n, n)
}

// LogLikelihood returns the log density of the values in y that are not missing, of shape (...).
func (m StateSpace) LogLikelihood(y *G.Node) (*G.Node, error) {
	return ops.Build("StateSpace.LogLikelihood", func(in []*ops.Expr) *ops.Expr {
		return m.twin(in[1:]).LogLikelihood(in[0])
	}, m.operands(y)...)
}

// Filter returns the mean and covariance of each state, given the observations up to and
// including its own. Their shapes are (..., T, n) and (..., T, n, n).
func (m StateSpace) Filter(y *G.Node) (mean, cov *G.Node, err error) {
	return m.moments("StateSpace.Filter", formulas.StateSpace.Filter, y)
}

// Smooth is [StateSpace.Filter] given the whole series.
func (m StateSpace) Smooth(y *G.Node) (mean, cov *G.Node, err error) {
	return m.moments("StateSpace.Smooth", formulas.StateSpace.Smooth, y)
}

// Forecast returns the mean and covariance of each of the observations that follow y,
// noise included. Their shapes are (..., steps, p) and (..., steps, p, p).
func (m StateSpace) Forecast(y *G.Node, steps int) (mean, cov *G.Node, err error) {
	return m.moments("StateSpace.Forecast", func(twin formulas.StateSpace, y *ops.Expr) (mean, cov *ops.Expr) {
		return twin.Forecast(y, steps)
	}, y)
}

func (m StateSpace) operands(y *G.Node) []*G.Node {
	return []*G.Node{y, m.Transition, m.TransitionCov, m.Observation, m.ObservationCov, m.InitialMean, m.InitialCov}
}

// twin takes the fields in their order.
func (StateSpace) twin(in []*ops.Expr) formulas.StateSpace {
	return formulas.StateSpace{Transition: in[0], TransitionCov: in[1], Observation: in[2], ObservationCov: in[3], InitialMean: in[4], InitialCov: in[5]}
}

func (m StateSpace) moments(name string, f func(formulas.StateSpace, *ops.Expr) (mean, cov *ops.Expr), y *G.Node) (mean, cov *G.Node, err error) {
	return buildPair(name, func(in []*ops.Expr) (mean, cov *ops.Expr) { return f(m.twin(in[1:]), in[0]) }, m.operands(y)...)
}
