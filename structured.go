package backsolve

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/ops/banded"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/solve"
)

// TridiagonalSolve returns X with op(A)·X = B, by elimination with partial pivoting. A has diag, of shape (..., n),
// on its diagonal, and sub and super, of shape (..., n − 1), under and over it. Their batch axes broadcast.
//
// Options: [Transpose], [Adjoint], [Vector], [Matrix], [NoCheck].
func TridiagonalSolve(sub, diag, super, b *G.Node, options ...Option) (*G.Node, error) {
	return build.Node("TridiagonalSolve", func(in []expr) expr {
		return banded.TridiagonalSolve(numbers(in[0]), numbers(in[1]), numbers(in[2]), numbers(in[3]), options...)
	}, sub, diag, super, b)
}

// BandedSolve returns X with op(A)·X = B, by elimination with partial pivoting. A is zero outside a band, of which
// below diagonals lie under the main one: band[..., i, j] = A[i, i + j − below]. Places in band that
// fall outside A are never read, and their gradient is 0.
//
// Options: those of [TridiagonalSolve].
func BandedSolve(band *G.Node, below int, b *G.Node, options ...Option) (*G.Node, error) {
	return binary("BandedSolve", func(band, b expr) expr { return banded.Solve(band, below, b, options...) }, band, b)
}

// BandedLogDet returns the real log det A of a positive definite banded A, given its lower band: that of
// [BandedSolve] up to the diagonal, which so is the last column. An element off the diagonal stands for its
// mirror image too, and its gradient counts both. A matrix that is not positive definite is a [NotPositiveDefiniteError].
//
// Options: [NoCheck].
func BandedLogDet(band *G.Node, options ...Option) (*G.Node, error) {
	return variadic("BandedLogDet", banded.LogDet, band, options)
}

// CholeskyUpdate returns the Cholesky factor of A + V·Vᴴ, given that of A, which may be singular.
// It reads v as [Solve] reads b. For k columns, it and its gradient take O(n²k) time.
//
// Options: [Upper], [Vector], [Matrix], [NoCheck].
func CholeskyUpdate(factor, v *G.Node, options ...Option) (*G.Node, error) {
	return system("CholeskyUpdate", cholesky.Update, factor, v, options)
}

// CholeskyDowndate is [CholeskyUpdate] for A − V·Vᴴ. If that is not positive definite, the run fails with a
// [NotPositiveDefiniteError], whose Batch indexes the result.
func CholeskyDowndate(factor, v *G.Node, options ...Option) (*G.Node, error) {
	return system("CholeskyDowndate", cholesky.Downdate, factor, v, options)
}

// Rcond returns the reciprocal condition number 1/(‖A‖₁·‖A⁻¹‖₁) of each matrix, from [Solve]'s factorization. Past order 32
// it is an estimate, in O(n²), that is never under the true value but for rounding, and seldom over 3 times it.
// The result is real. It is 0 for a singular matrix, and NaN for one that is not finite. Its gradient is 0.
func Rcond(a *G.Node) (*G.Node, error) { return unary("Rcond", solve.Rcond, a) }
