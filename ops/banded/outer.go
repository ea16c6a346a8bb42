package banded

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// A stripOuter is a strip of −U·Vᵀ, summed over the batch axes that its result lacks.
type stripOuter struct{ backend.Strip }

func (stripOuter) Traits() formula.Traits { return formula.Traits{Name: "StripOuter"} }

func (s stripOuter) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	batch, _, _ := shape.Split(out[0].Shape)
	return backend.On(env, out, in, func(b backend.BandSolver, in []backend.Array) (backend.Array, error) {
		return b.StripOuter(s.Strip, batch, in[0], in[1])
	})
}

// Rule is that of a product. With G the matrix that the cotangent is a strip of:
//
//	dU = −G·conj(V)    dV = −Gᵀ·conj(U)
//
// Only higher derivatives need those products, so they are written one diagonal at a time.
func (s stripOuter) Rule(in, _, g []*ops.Expr) []*ops.Expr {
	u, v := in[0], in[1]
	du, dv := formula.Zeros(u), formula.Zeros(v)
	for j := range s.Width {
		if lo, hi := s.Diagonal(j); lo < hi {
			diagonal := ops.Slice(ops.Slice(g[0], -2, lo, hi), -1, j, j+1)
			row, column := s.Top+lo, s.Column(lo, j)
			du = ops.Sub(du, rowsAt(row, u, ops.Mul(diagonal, ops.Conj(ops.Slice(v, -2, column, column+hi-lo)))))
			dv = ops.Sub(dv, rowsAt(column, v, ops.Mul(diagonal, ops.Conj(ops.Slice(u, -2, row, row+hi-lo)))))
		}
	}
	return []*ops.Expr{du, dv}
}

// rowsAt returns an array like whole that has x from the given row on, and zeros elsewhere.
func rowsAt(row int, whole, x *ops.Expr) *ops.Expr {
	x = x.As(shape.With(whole.Shape(), whole.Rank()-2, x.Dim(-2))...)
	above, below := ops.Slice(whole, -2, 0, row), ops.Slice(whole, -2, row+x.Dim(-2), whole.Dim(-2))
	return ops.Concat(-2, formula.Zeros(above), x, formula.Zeros(below))
}
