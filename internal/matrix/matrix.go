// Package matrix holds the small formulas that the derivative rules of several families are written with.
package matrix

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// Under returns op(X).
func Under(op backend.Op, x *ops.Expr) *ops.Expr {
	if op.Conjugates() {
		x = ops.Conj(x)
	}
	if op.Transposes() {
		x = ops.MatrixTranspose(x)
	}
	return x
}

// Times returns opA(A)·opB(B). The product reads both in place.
func Times(a *ops.Expr, opA backend.Op, b *ops.Expr, opB backend.Op) *ops.Expr {
	return ops.MatMul(Under(opA, a), Under(opB, b))
}

// Outer returns op(U·Vᴴ), without transposing the product: (U·Vᴴ)ᵀ = conj(V)·Uᵀ.
func Outer(op backend.Op, u, v *ops.Expr) *ops.Expr {
	if op.Transposes() {
		return Times(v, op^backend.Adjoint, u, op)
	}
	return Times(u, op, v, op^backend.Adjoint)
}

// HalfTril keeps the lower triangle and halves the diagonal. It is its own adjoint.
func HalfTril(x *ops.Expr) *ops.Expr { return ops.Scale(ops.Add(ops.Tril(x, 0), ops.Tril(x, -1)), 0.5) }

// Convert moves x between the real and the complex type of one precision.
func Convert(x *ops.Expr, to ops.Type) *ops.Expr {
	if to.IsComplex() {
		return ops.Complex(x)
	}
	return ops.Real(x)
}

// MaxTo is ops.SumTo for the greatest of real elements.
func MaxTo(x *ops.Expr, s []int) *ops.Expr {
	var axes []int
	for axis, n := range shape.Pad(s, x.Rank()) {
		if n != x.Dim(axis) {
			axes = append(axes, axis)
		}
	}
	if axes != nil {
		x = ops.Max(x, axes...)
	}
	return x.As(s...)
}
