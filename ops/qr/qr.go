// Package qr holds the ops that rest on a Householder QR factorization. Programs use
// it through the root package.
package qr

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/trsm"
)

// factored is a matrix with its reflectors, which every op on it shares.
type factored struct{ a, qr *node.Expr }

func factor(a *node.Expr) factored {
	return factored{a, node.New(&node.Kernel{
		Name: "Householder", Opaque: true,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.QR(in[0]) },
	}, a.Type, a.Shape, a)}
}

// Factor is backsolve.QR.
func Factor(a *node.Expr) (q, r *node.Expr) {
	if _, rows, cols := ops.Matrices(a); rows < cols {
		node.Failf("need at least as many rows as columns; got shape %v", a)
	}
	f := factor(a)
	return f.q(), f.r(false)
}

// q's rule is dA = (G + Q·herm(−Gᴴ·Q))·R⁻ᴴ.
func (f factored) q() *node.Expr {
	_, _, n := shape.Split(f.a.Shape)
	return node.New(&node.Kernel{
		Name: "Q", Roles: []node.Role{node.Unread, node.Saved, node.Saved},
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			return b.ApplyQ(in[1], in[2], false)
		},
		Rule: func(in []*node.Expr, q, g *node.Expr) []*node.Expr {
			inside := ops.Sub(g, ops.MatMul(q, herm(ops.Times(g, backend.Adjoint, q, backend.Plain))))
			return []*node.Expr{trsm.RightAdjoint(inside, factored{in[0], in[1]}.r(false), backend.Upper), nil, nil}
		},
	}, f.a.Type, f.a.Shape, f.a, f.qr, ops.Identity(f.a.Type, n))
}

// r's rule is dA = Q·herm(R·Gᴴ)·R⁻ᴴ.
func (f factored) r(revealRank bool) *node.Expr {
	batch, _, n := shape.Split(f.a.Shape)
	return node.New(&node.Kernel{
		Name: "R", Params: revealRank, Roles: []node.Role{node.Unread, node.Saved},
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.R(in[1], revealRank) },
		Rule: func(in []*node.Expr, r, g *node.Expr) []*node.Expr {
			inside := trsm.RightAdjoint(herm(ops.Times(r, backend.Plain, ops.Triu(g, 0), backend.Adjoint)), r, backend.Upper)
			return []*node.Expr{ops.MatMul(factored{in[0], in[1]}.q(), inside), nil}
		},
	}, f.a.Type, shape.Join(batch, n, n), f.a, f.qr)
}

// herm returns the Hermitian matrix with m's lower triangle and the real part of its diagonal.
func herm(m *node.Expr) *node.Expr {
	half := ops.HalfTril(m)
	return ops.Add(half, ops.ConjTransposed(half))
}
