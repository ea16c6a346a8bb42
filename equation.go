package backsolve

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/ops/equation"
)

// Sylvester returns X with A·X + X·B = C, for A of order m, B of order n, and an m×n C. The batch axes of all three
// broadcast. If an eigenvalue of A is minus one of B, to working precision, the run fails with an [EquationError].
//
// Options: [NoCheck].
func Sylvester(a, b, c *G.Node, options ...Option) (*G.Node, error) {
	return build.Node("Sylvester", func(in []expr) expr {
		return equation.Sylvester(numbers(in[0]), numbers(in[1]), numbers(in[2]), options...)
	}, a, b, c)
}

// Lyapunov returns X with A·X + X·Aᴴ + Q = 0. For a stable A, that is the steady covariance of dx = A·x·dt + dw, if dw has
// the covariance Q·dt. Any A will do unless two of its eigenvalues have λ + conj(μ) = 0, which is an [EquationError].
// Q need not be Hermitian; if it is, so is X.
//
// Options: [NoCheck].
func Lyapunov(a, q *G.Node, options ...Option) (*G.Node, error) {
	return system("Lyapunov", equation.Lyapunov, a, q, options)
}

// DiscreteLyapunov returns X with X = A·X·Aᴴ + Q. For a stable A, that is the steady covariance of x ← A·x + w, if w has
// the covariance Q. Any A will do unless two of its eigenvalues have λ·conj(μ) = 1, which is an [EquationError].
// Q need not be Hermitian; if it is, so is X.
//
// Options: [NoCheck].
func DiscreteLyapunov(a, q *G.Node, options ...Option) (*G.Node, error) {
	return system("DiscreteLyapunov", equation.DiscreteLyapunov, a, q, options)
}

// Riccati returns the Hermitian X with
//
//	Aᴴ·X + X·A − X·B·R⁻¹·Bᴴ·X + Q = 0
//
// for which A − B·K is stable, with K = R⁻¹·Bᴴ·X. The feedback u = −K·x then minimizes ∫ xᴴ·Q·x + uᴴ·R·u for dx/dt = A·x + B·u.
// A and Q are n×n, B is n×k and R is k×k, and their batch axes broadcast. Only the Hermitian parts of Q and R count.
// They may be indefinite. If there is no such X, or R is singular, the run fails with an [EquationError].
//
// Options: [NoCheck].
func Riccati(a, b, q, r *G.Node, options ...Option) (*G.Node, error) {
	return regulator("Riccati", equation.Riccati, a, b, q, r, options)
}

// DiscreteRiccati returns the Hermitian X with
//
//	X = Aᴴ·X·A − Aᴴ·X·B·(R + Bᴴ·X·B)⁻¹·Bᴴ·X·A + Q
//
// for which A − B·K is stable, with K = (R + Bᴴ·X·B)⁻¹·Bᴴ·X·A. The feedback u = −K·x then minimizes Σ xᴴ·Q·x + uᴴ·R·u
// for x ← A·x + B·u. The operands are as for [Riccati], except that R may be singular. So may A.
//
// Options: [NoCheck].
func DiscreteRiccati(a, b, q, r *G.Node, options ...Option) (*G.Node, error) {
	return regulator("DiscreteRiccati", equation.DiscreteRiccati, a, b, q, r, options)
}

func regulator(name string, op func(a, b, q, r expr, options ...Option) expr, a, b, q, r *G.Node, options []Option) (*G.Node, error) {
	return build.Node(name, func(in []expr) expr {
		return op(numbers(in[0]), numbers(in[1]), numbers(in[2]), numbers(in[3]), options...)
	}, a, b, q, r)
}
