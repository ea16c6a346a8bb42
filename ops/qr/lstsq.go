package qr

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// Lstsq is backsolve.Lstsq. The pseudoinverse of a wide matrix is the adjoint of its adjoint's.
func Lstsq(a, b *node.Expr, options ...ops.Option) *node.Expr {
	s := ops.Parse(options, ops.Vector, ops.Matrix, ops.NoCheck)
	_, rows, cols := ops.Matrices(a)
	tall, wide := a, rows < cols
	if wide {
		tall = ops.ConjTransposed(a)
	}
	f := factor(tall)
	return ops.System(a, b, s, func(b *node.Expr, _ backend.Op) *node.Expr {
		return pseudoinverse{f, f.r(true)}.times(b, wide, s.Blame("Lstsq"))
	})
}

// pseudoinverse is A⁺ = R⁻¹·Qᴴ for a tall A.
type pseudoinverse struct {
	factored
	triangle *node.Expr
}

// times returns A⁺·B, or A⁺ᴴ·B if adjoint. Call the operand or cotangent with A's number
// of rows U, the other V, and let X = A⁺·U and Y = A⁺ᴴ·V. Then, either way,
//
//	dA = (U − A·X)·(A⁺·Y)ᴴ − Y·Xᴴ
//
// and dB is whichever of X and Y is not the result.
func (p pseudoinverse) times(b *node.Expr, adjoint bool, blame string) *node.Expr {
	aShape := p.a.Shape
	_, m, n := shape.Split(aShape)
	rows := n
	if adjoint {
		rows = m
	}
	return node.New(&node.Kernel{
		Name: "Lstsq", Params: []any{adjoint, blame}, Roles: []node.Role{node.Unread, node.Saved, node.Saved},
		Run: func(be backend.Backend, in []backend.Array) (backend.Array, error) {
			x, err := applyPseudoinverse(be, in[1], in[2], in[3], adjoint, blame != "")
			return x, node.Singular(err, blame, aShape)
		},
		Rule: func(in []*node.Expr, out, g *node.Expr) []*node.Expr {
			a, b := in[0], in[3]
			p := pseudoinverse{factored{a, in[1]}, in[2]}
			db := p.times(g, !adjoint, "")
			u, x, y := b, out, db
			if adjoint {
				u, x, y = g, db, out
			}
			da := ops.Outer(backend.Plain, -1, backend.Full, a.Shape, ops.Sub(ops.MatMul(a, x), u), p.times(y, false, ""), y, x)
			return []*node.Expr{da, nil, nil, ops.SumTo(db, b.Shape)}
		},
	}, b.Type, ops.SolutionShape(p.a, b, rows), p.a, p.qr, p.triangle, b)
}

func applyPseudoinverse(be backend.Backend, qr, r, b backend.Array, adjoint, check bool) (backend.Array, error) {
	if adjoint {
		half, err := be.TriangularSolve(r, b, backend.Upper, backend.Adjoint, check)
		if err != nil {
			return half, err
		}
		defer be.Free(half)
		return be.ApplyQ(qr, half, false)
	}
	half, err := be.ApplyQ(qr, b, true)
	if err != nil {
		return half, err
	}
	defer be.Free(half)
	return be.TriangularSolve(r, half, backend.Upper, backend.Plain, check)
}
