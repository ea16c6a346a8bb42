// Package qr holds the ops that rest on a Householder QR factorization, for formulas.
// See package ops.
package qr

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// factored is a matrix with its reflectors, which every op on it shares.
type factored struct{ a, qr *ops.Expr }

func factor(a *ops.Expr) factored {
	return factored{a, formula.New(&formula.Primitive{
		Name: "Householder", Opaque: true,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.QR(in[0]) },
	}, a.Type(), a.Shape(), a)}
}

// Factor is backsolve.QR. The leading square of a wide matrix decides its Q.
func Factor(a *ops.Expr) (q, r *ops.Expr) {
	if _, rows, cols := prim.Matrices(a); rows < cols {
		q, r = Factor(ops.Slice(a, -1, 0, rows))
		return q, ops.Concat(-1, r, prim.Times(q, backend.Adjoint, ops.Slice(a, -1, rows, cols), backend.Plain))
	}
	f := factor(a)
	return f.q(), f.r(false)
}

// q's rule is dA = (G + Q·herm(−Gᴴ·Q))·R⁻ᴴ (Seeger and others, "Auto-differentiating linear algebra", 2017).
func (f factored) q() *ops.Expr {
	_, _, n := shape.Split(f.a.Shape())
	return formula.New(&formula.Primitive{
		Name: "Q", Roles: []formula.Role{formula.Unread, formula.Saved, formula.Saved},
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			return b.ApplyQ(in[1], in[2], false)
		},
		Rule: func(in []*ops.Expr, q, g *ops.Expr) []*ops.Expr {
			inside := ops.Sub(g, ops.MatMul(q, herm(prim.Times(g, backend.Adjoint, q, backend.Plain))))
			return []*ops.Expr{upper(factored{in[0], in[1]}.r(false)).RightAdjoint(inside), nil, nil}
		},
	}, f.a.Type(), f.a.Shape(), f.a, f.qr, ops.Identity(f.a.Type(), n))
}

// r's rule is dA = Q·herm(R·Gᴴ)·R⁻ᴴ, from the same source.
func (f factored) r(revealRank bool) *ops.Expr {
	batch, _, n := shape.Split(f.a.Shape())
	return formula.New(&formula.Primitive{
		Name: "R", Params: revealRank, Roles: []formula.Role{formula.Unread, formula.Saved},
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.R(in[1], revealRank) },
		Rule: func(in []*ops.Expr, r, g *ops.Expr) []*ops.Expr {
			inside := upper(r).RightAdjoint(herm(prim.Times(r, backend.Plain, ops.Triu(g, 0), backend.Adjoint)))
			return []*ops.Expr{ops.MatMul(factored{in[0], in[1]}.q(), inside), nil}
		},
	}, f.a.Type(), shape.Join(batch, n, n), f.a, f.qr)
}

func upper(r *ops.Expr) system.Triangular { return system.Triangular{A: r, Part: backend.Upper} }

// herm returns the Hermitian matrix with m's lower triangle and the real part of its diagonal.
func herm(m *ops.Expr) *ops.Expr {
	half := prim.HalfTril(m)
	return ops.Add(half, ops.ConjTranspose(half))
}
