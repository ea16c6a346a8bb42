package backsolve

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/qr"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/ops/trsm"
)

// Solve returns X with op(A)·X = B, by LU with partial pivoting, or with scaling and rook pivoting where that would
// lose digits. A matrix that is singular to working precision is a [SingularError], however its rows and columns are
// scaled. Every Solve, [Inv], [Det] and [SlogDet] of one node shares one factorization, and so do their gradients.
//
// Options: [Transpose], [Adjoint], [Right], [Vector], [Matrix], [NoCheck].
func Solve(a, b *G.Node, options ...Option) (*G.Node, error) {
	return system("Solve", solve.Solve, a, b, options)
}

// TriangularSolve returns X with op(A)·X = B, where A is a triangle of a.
// The gradient of a is zero wherever a is not read.
//
// Options: those of [Solve], [Upper], [UnitDiagonal].
func TriangularSolve(a, b *G.Node, options ...Option) (*G.Node, error) {
	return system("TriangularSolve", trsm.Solve, a, b, options)
}

// Cholesky returns L with A = L·Lᴴ, or under [Upper] U with A = Uᴴ·U. It reads that one
// triangle of a and returns zeros in the other. The gradient of a is exactly Hermitian.
//
// Options: [Upper], [NoCheck].
func Cholesky(a *G.Node, options ...Option) (*G.Node, error) {
	return variadic("Cholesky", cholesky.Factor, a, options)
}

// CholeskySolve returns X with A·X = B, given A's Cholesky factor.
//
// Options: [Upper], [Right], [Vector], [Matrix], [NoCheck].
func CholeskySolve(factor, b *G.Node, options ...Option) (*G.Node, error) {
	return system("CholeskySolve", cholesky.Solve, factor, b, options)
}

// CholeskyInv returns A⁻¹, given A's Cholesky factor.
//
// Options: [Upper], [NoCheck].
func CholeskyInv(factor *G.Node, options ...Option) (*G.Node, error) {
	return variadic("CholeskyInv", cholesky.Inv, factor, options)
}

// CholeskyLogDet returns the real log det A = 2·Σ log|Lᵢᵢ|, given either Cholesky factor of A.
func CholeskyLogDet(factor *G.Node) (*G.Node, error) {
	return unary("CholeskyLogDet", cholesky.LogDet, factor)
}

// Inv returns A⁻¹. To multiply by it, [Solve] is faster and more accurate.
//
// Options: [NoCheck].
func Inv(a *G.Node, options ...Option) (*G.Node, error) {
	return variadic("Inv", solve.Inv, a, options)
}

// Det returns the determinant of each matrix. A singular matrix has determinant 0,
// and its cofactor matrix as the gradient. Higher derivatives are right there too.
func Det(a *G.Node) (*G.Node, error) { return unary("Det", solve.Det, a) }

// SlogDet returns each determinant as sign·exp(logAbs), where logAbs is real.
// A singular matrix gives 0 and −Inf, and a NaN gradient.
func SlogDet(a *G.Node) (sign, logAbs *G.Node, err error) { return pair("SlogDet", solve.SlogDet, a) }

// QR returns the reduced Householder factorization A = Q·R of an m×n matrix: for k = min(m, n),
// Q is m×k and R is k×n. The diagonal of R is real and of either sign. Gradients need
// the first k columns of A to be independent.
func QR(a *G.Node) (q, r *G.Node, err error) { return pair("QR", qr.Factor, a) }

// Lstsq returns the X that minimizes ‖A·X − B‖, by Householder QR. If A is wide, it returns
// the solution of least norm. A column (of a wide A, a row) that depends on the earlier
// ones to working precision is a [SingularError] whose Pivot is its index.
//
// Under [MinNorm], A may have any rank, and the result is A⁺·B, as for [Pinv] with an rtol of 0.
//
// Options: [Vector], [Matrix], [NoCheck], [MinNorm].
func Lstsq(a, b *G.Node, options ...Option) (*G.Node, error) {
	return system("Lstsq", qr.Lstsq, a, b, options)
}
