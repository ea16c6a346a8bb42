// Package qr holds the ops that rest on a Householder QR factorization, for formulas.
// See package ops.
package qr

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/trsm"
)

// Factor returns the reduced factorization A = Q·R of an m×n matrix: for k = min(m, n), Q is m×k and R is k×n.
// The diagonal of R is real and of either sign. Gradients need the first k columns of A to be independent.
func Factor(a *ops.Expr) (q, r *ops.Expr) {
	defer formula.In("qr.Factor")
	if _, rows, cols := formula.Matrices(a); rows < cols { // The leading square of a wide matrix decides its Q.
		q, r = Factor(ops.Slice(a, -1, 0, rows))
		return q, ops.Concat(-1, r, ops.MatMul(ops.ConjTranspose(q), ops.Slice(a, -1, rows, cols)))
	}
	f := factor(a)
	return f.q(), f.r(false)
}

// factored is a tall matrix with its reflectors, which every op on it shares.
type factored struct{ a, qr *ops.Expr }

// onFactored holds the roles of a factored's two operands, and of a constant after them.
var onFactored = []formula.Role{formula.Unread, formula.Saved, formula.Saved}

func factor(a *ops.Expr) factored {
	return factored{a, formula.New(householder{}, formula.SpecOf(a), a)}
}

type householder struct{}

func (householder) Traits() formula.Traits {
	return formula.Traits{Name: "Householder", Opaque: true, NoGradient: true}
}

func (householder) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.Compute(out[0], func(b backend.Backend) (backend.Array, error) { return b.QR(*in[0]) })
}

func (f factored) q() *ops.Expr {
	return formula.New(qFactor{}, formula.SpecOf(f.a), f.a, f.qr, ops.Identity(f.a.Type(), f.a.Dim(-1)))
}

type qFactor struct{}

func (qFactor) Traits() formula.Traits { return formula.Traits{Name: "Q", Roles: onFactored} }

func (qFactor) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.Compute(out[0], func(b backend.Backend) (backend.Array, error) { return b.ApplyQ(*in[1], *in[2], false) })
}

// Rule is dA = (G + Q·herm(−Gᴴ·Q))·R⁻ᴴ (Seeger and others, "Auto-differentiating linear algebra", 2017).
func (qFactor) Rule(in, out, gs []*ops.Expr) []*ops.Expr {
	q, g := out[0], gs[0]
	inside := ops.Sub(g, ops.MatMul(q, herm(ops.MatMul(ops.ConjTranspose(g), q))))
	return []*ops.Expr{overAdjoint(inside, factored{in[0], in[1]}.r(false)), nil, nil}
}

func (f factored) r(revealRank bool) *ops.Expr {
	batch, _, n := shape.Split(f.a.Shape())
	return formula.New(rFactor{revealRank}, formula.Like(f.a, shape.Join(batch, n, n)), f.a, f.qr)
}

type rFactor struct{ revealRank bool }

func (rFactor) Traits() formula.Traits { return formula.Traits{Name: "R", Roles: onFactored} }

func (r rFactor) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.Compute(out[0], func(b backend.Backend) (backend.Array, error) { return b.R(*in[1], r.revealRank) })
}

// Rule is dA = Q·herm(R·Gᴴ)·R⁻ᴴ, from the same source.
func (rFactor) Rule(in, out, g []*ops.Expr) []*ops.Expr {
	inside := overAdjoint(herm(ops.MatMul(out[0], ops.ConjTranspose(ops.Triu(g[0], 0)))), out[0])
	return []*ops.Expr{ops.MatMul(factored{in[0], in[1]}.q(), inside), nil}
}

// overAdjoint returns B·R⁻ᴴ.
func overAdjoint(b, r *ops.Expr) *ops.Expr {
	return trsm.Solve(r, b, ops.Upper, ops.Right, ops.Adjoint, ops.Matrix, ops.NoCheck)
}

// herm returns the Hermitian matrix with m's lower triangle and the real part of its diagonal.
func herm(m *ops.Expr) *ops.Expr {
	half := matrix.HalfTril(m)
	return ops.Add(half, ops.ConjTranspose(half))
}
