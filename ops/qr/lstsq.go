package qr

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/svd"
)

// Lstsq returns the X that minimizes ‖A·X − B‖. If A is wide, it returns the solution of least norm. A column (of a wide A,
// a row) that depends on the earlier ones to working precision is an [ops.SingularError] whose Pivot is its index.
// Under MinNorm, A may have any rank, and the result is that of [svd.Lstsq].
//
// Options: Vector, Matrix, NoCheck, MinNorm.
func Lstsq(a, b *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("qr.Lstsq")
	s := system.Parse("Lstsq", options, ops.Vector, ops.Matrix, ops.NoCheck, ops.MinNorm)
	if slices.Contains(options, ops.MinNorm) {
		return svd.Lstsq(a, b, options...)
	}
	_, rows, cols := formula.Matrices(a)
	tall, wide := a, rows < cols
	if wide { // Its pseudoinverse is the adjoint of its adjoint's.
		tall = ops.ConjTranspose(a)
	}
	f := factor(tall)
	return system.Solve(a, b, s, func(b *ops.Expr, _ backend.Op) *ops.Expr {
		return pseudoinverse{wide, s.Check}.times(f, f.r(true), b)
	})
}

// A pseudoinverse multiplies by A⁺ = R⁻¹·Qᴴ for a tall A, or by its adjoint.
type pseudoinverse struct {
	adjoint bool
	check   system.Check
}

func (p pseudoinverse) times(f factored, r, b *ops.Expr) *ops.Expr {
	rows := f.a.Dim(-1)
	if p.adjoint {
		rows = f.a.Dim(-2)
	}
	return formula.New(p, system.Solution(f.a, b, rows), f.a, f.qr, r, b)
}

func (pseudoinverse) Traits() formula.Traits { return formula.Traits{Name: "Lstsq", Roles: onFactored} }

func (p pseudoinverse) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return p.check.Singular(env.Compute(out[0], func(be backend.Backend) (backend.Array, error) {
		return applyPseudoinverse(be, *in[1], *in[2], *in[3], p.adjoint, p.check.On)
	}), in[1])
}

// Rule calls the operand or cotangent with A's number of rows U, and the other V. For X = A⁺·U and Y = A⁺ᴴ·V,
// dB is whichever of those is not the result, and either way (Golub and Pereyra, 1973),
//
//	dA = −((A·X − U)·(A⁺·Y)ᴴ + Y·Xᴴ)
func (p pseudoinverse) Rule(in, out, g []*ops.Expr) []*ops.Expr {
	f, r, b := factored{in[0], in[1]}, in[2], in[3]
	dB := pseudoinverse{!p.adjoint, p.check}.times(f, r, g[0])
	u, x, y := b, out[0], dB
	if p.adjoint {
		u, x, y = g[0], dB, out[0]
	}
	residual := ops.Sub(ops.MatMul(f.a, x), u)
	dA := ops.Add(matrix.Outer(backend.Plain, residual, pseudoinverse{}.times(f, r, y)), matrix.Outer(backend.Plain, y, x))
	return []*ops.Expr{ops.Neg(ops.SumTo(dA, f.a.Shape())), nil, nil, ops.SumTo(dB, b.Shape())}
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
