package eig

import (
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/spectral"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/eigh"
	"github.com/backsolve/backsolve/ops/trsm"
	"github.com/backsolve/backsolve/vjp"
)

// Generalized returns w and V with A·V = B·V·diag(w) and Vᴴ·B·V = I, for a Hermitian A and a positive definite B, whose batch axes
// broadcast. It reads one triangle of each. The order, the phases and the gradients at ties are those of [eigh.Factor].
// A B that has no Cholesky factor is an [ops.NotPositiveDefiniteError].
//
// Options: Upper, NoCheck.
func Generalized(a, b *ops.Expr, options ...ops.Option) (w, v *ops.Expr) {
	defer formula.In("eig.Generalized")
	s := system.Parse("GeneralizedEigh", options, ops.Upper, ops.NoCheck)
	formula.SameType(a, b)
	_, m := formula.Square(a)
	if _, n := formula.Square(b); m != n {
		formula.Failf("need matrices of one order; got shapes %s and %s", shape.String(a.Shape()), shape.String(b.Shape()))
	}
	formula.Batch(a, b)
	if s.Triangle.IsUpper() {
		a, b = ops.ConjTranspose(a), ops.ConjTranspose(b)
	}
	// With B = L·Lᴴ, the values are those of L⁻¹·A·L⁻ᴴ, whose vectors are Lᴴ·V.
	l := s.Check.Through(func(check ...ops.Option) *ops.Expr { return cholesky.Factor(b, check...) })
	c := trsm.Solve(l, trsm.Solve(l, mirrored(a), ops.Matrix, ops.NoCheck), ops.Right, ops.Adjoint, ops.Matrix, ops.NoCheck)
	result := func(i int) *ops.Expr {
		return s.Check.Through(func(check ...ops.Option) *ops.Expr {
			w, v := eigh.Factor(spectral.Hermitian(c), check...)
			return [...]*ops.Expr{w, v}[i]
		})
	}
	return result(0), spectral.FixPhase(trsm.Solve(l, result(1), ops.Adjoint, ops.Matrix, ops.NoCheck))
}

// mirrored returns the Hermitian matrix whose lower triangle a holds. The gradient is exactly Hermitian, as Eigh's is.
func mirrored(a *ops.Expr) *ops.Expr {
	strict := ops.Tril(a, -1)
	whole := ops.AddDiagonal(ops.Add(strict, ops.ConjTranspose(strict)), matrix.Convert(ops.Real(ops.Diagonal(a)), a.Type()))
	return vjp.WithRule("Mirrored", whole, func(_ []*ops.Expr, _, g *ops.Expr) []*ops.Expr { return []*ops.Expr{spectral.Hermitian(g)} }, a)
}
