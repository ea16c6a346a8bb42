package equation

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/solve"
)

// Riccati returns the Hermitian X with
//
//	Aᴴ·X + X·A − X·B·R⁻¹·Bᴴ·X + Q = 0
//
// for which A − B·K is stable, with the gain K = R⁻¹·Bᴴ·X. A and Q are n×n, B is n×k and R is k×k. Q and R
// stand for quadratic forms, so only their Hermitian parts count. They may be indefinite, but R must be regular.
//
// Options: NoCheck.
func Riccati(a, b, q, r *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("equation.Riccati")
	return riccati{false, system.Parse("Riccati", options, ops.NoCheck).Check}.solve(a, b, q, r)
}

// DiscreteRiccati returns the Hermitian X with
//
//	X = Aᴴ·X·A − Aᴴ·X·B·(R + Bᴴ·X·B)⁻¹·Bᴴ·X·A + Q
//
// for which A − B·K is stable, with the gain K = (R + Bᴴ·X·B)⁻¹·Bᴴ·X·A. The operands
// are as for [Riccati], except that R may be singular. So may A.
//
// Options: NoCheck.
func DiscreteRiccati(a, b, q, r *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("equation.DiscreteRiccati")
	return riccati{true, system.Parse("DiscreteRiccati", options, ops.NoCheck).Check}.solve(a, b, q, r)
}

// riccati is the primitive.
type riccati struct {
	discrete bool
	check    system.Check
}

// solve is the shape rule: X has A's matrices, in the batch that all operands broadcast to.
func (p riccati) solve(a, b, q, r *ops.Expr) *ops.Expr {
	_, n := formula.Square(a)
	joint := batch(a, b, q, r)
	k := b.Dim(-1)
	if b.Dim(-2) != n || q.Dim(-2) != n || q.Dim(-1) != n || r.Dim(-2) != k || r.Dim(-1) != k {
		ops.Failf("need A (..., n, n), B (..., n, k), Q (..., n, n) and R (..., k, k); got %v, %v, %v and %v", a, b, q, r)
	}
	if k == 0 { // No input is as good as one that has no effect, and A must still be stable.
		b = ops.SumTo(b, shape.Join(b.Shape()[:b.Rank()-1], 1))
		r = ops.Shift(ops.SumTo(r, shape.Join(r.Shape()[:r.Rank()-2], 1, 1)), 1)
	}
	return formula.New(p, formula.Like(a, shape.Join(joint, n, n)), a, b, q, r)
}

func (p riccati) Traits() formula.Traits {
	if p.discrete {
		return formula.Traits{Name: "DiscreteRiccati"}
	}
	return formula.Traits{Name: "Riccati"}
}

func (p riccati) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return p.check.Equation(backend.On(env, out, in, func(b backend.Equations, in []backend.Array) (backend.Array, error) {
		return b.Riccati(p.discrete, in, p.check.On)
	}), out[0])
}

// Rule takes one Lyapunov equation in the closed loop S = A − B·K, since the residual is stationary in K (Kao and
// Hennequin, 2020). With Λ for its solution when the Hermitian part of the cotangent stands for Q,
//
//	dQ = Λ    dR = K·Λ·Kᴴ    dA = 2·X·Λ, or in discrete time 2·X·S·Λ    dB = −dA·Kᴴ
func (p riccati) Rule(in, out, g []*ops.Expr) []*ops.Expr {
	const plain, h = backend.Plain, backend.Adjoint
	a, b, q, r, x := in[0], in[1], in[2], in[3], out[0]
	kind, cost, target := backend.Lyapunov, hermitianPart(r), matrix.Times(b, h, x, plain)
	if p.discrete {
		kind, cost, target = backend.DiscreteLyapunov, ops.Add(cost, ops.MatMul(target, b)), ops.MatMul(target, a)
	}
	gain := p.check.Through(func(options ...ops.Option) *ops.Expr {
		return solve.Solve(cost, target, append(options, ops.Matrix)...)
	})
	loop := ops.Sub(a, ops.MatMul(b, gain))
	dQ := linear{backend.Linear{Kind: kind, Cotangent: true}, p.check}.solve(hermitianPart(g[0]), factor(loop))
	response := dQ
	if p.discrete {
		response = ops.MatMul(loop, dQ)
	}
	dA := ops.Scale(ops.MatMul(x, response), 2)
	dB, dR := matrix.Times(dA, plain, gain, h), matrix.Times(ops.MatMul(gain, dQ), plain, gain, h)
	return []*ops.Expr{ops.SumTo(dA, a.Shape()), ops.Neg(ops.SumTo(dB, b.Shape())), ops.SumTo(dQ, q.Shape()), ops.SumTo(dR, r.Shape())}
}

func hermitianPart(a *ops.Expr) *ops.Expr { return ops.Scale(ops.Add(a, ops.ConjTranspose(a)), 0.5) }
