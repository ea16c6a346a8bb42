package qr

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/spectral"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Lstsq is backsolve.Lstsq. The pseudoinverse of a wide matrix is the adjoint of its adjoint's.
func Lstsq(a, b *ops.Expr, options ...ops.Option) *ops.Expr {
	s := system.Parse("Lstsq", options, ops.Vector, ops.Matrix, ops.NoCheck, ops.MinNorm)
	if slices.Contains(options, ops.MinNorm) {
		return system.Solve(a, b, s, spectral.Pseudoinverse{A: a})
	}
	_, rows, cols := prim.Matrices(a)
	tall, wide := a, rows < cols
	if wide {
		tall = ops.ConjTranspose(a)
	}
	f := factor(tall)
	return system.Solve(a, b, s, pseudoinverse{f, f.r(true), wide})
}

// pseudoinverse is A⁺ = R⁻¹·Qᴴ for a tall A.
type pseudoinverse struct {
	factored
	triangle *ops.Expr
	wide     bool // The system's matrix is Aᴴ.
}

// Solve returns the least-squares solution. Lstsq takes no option that gives an op.
func (p pseudoinverse) Solve(b *ops.Expr, _ backend.Op, check system.Check) *ops.Expr {
	return p.times(b, p.wide, check)
}

// times returns A⁺·B, or A⁺ᴴ·B if adjoint. Call the operand or cotangent with A's number
// of rows U, the other V, and let X = A⁺·U and Y = A⁺ᴴ·V. Then, either way
// (Golub and Pereyra, 1973),
//
//	dA = (U − A·X)·(A⁺·Y)ᴴ − Y·Xᴴ
//
// and dB is whichever of X and Y is not the result.
func (p pseudoinverse) times(b *ops.Expr, adjoint bool, check system.Check) *ops.Expr {
	aShape := p.a.Shape()
	_, m, n := shape.Split(aShape)
	rows := n
	if adjoint {
		rows = m
	}
	return formula.New(&formula.Primitive{
		Name: "Lstsq", Params: []any{adjoint, check}, Roles: []formula.Role{formula.Unread, formula.Saved, formula.Saved},
		Run: func(be backend.Backend, in []backend.Array) (backend.Array, error) {
			x, err := applyPseudoinverse(be, in[1], in[2], in[3], adjoint, check.On)
			return x, formula.Singular(err, check.Call, aShape)
		},
		Rule: func(in []*ops.Expr, out, g *ops.Expr) []*ops.Expr {
			a, b := in[0], in[3]
			p := pseudoinverse{factored: factored{a, in[1]}, triangle: in[2]}
			db := p.times(g, !adjoint, system.Unchecked)
			u, x, y := b, out, db
			if adjoint {
				u, x, y = g, db, out
			}
			da := prim.OuterSum(backend.Plain, -1, backend.Full, a.Shape(), ops.Sub(ops.MatMul(a, x), u), p.times(y, false, system.Unchecked), y, x)
			return []*ops.Expr{da, nil, nil, prim.SumTo(db, b.Shape())}
		},
	}, b.Type(), system.SolutionShape(p.a, b, rows), p.a, p.qr, p.triangle, b)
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
