package backsolve

import "github.com/backsolve/backsolve/ops"

// An Option changes what a solver computes. One that does not apply to a call is an error.
type Option = ops.Option

const (
	// Upper selects the upper triangle, as stored, before any transpose.
	// The default is the lower one. The other triangle is never read.
	Upper Option = ops.Upper
	// UnitDiagonal takes the diagonal to be 1 without reading it.
	UnitDiagonal Option = ops.UnitDiagonal
	// Transpose solves with Aᵀ. It does not conjugate.
	Transpose Option = ops.Transpose
	// Adjoint solves with Aᴴ.
	Adjoint Option = ops.Adjoint
	// Right solves X·op(A) = B.
	Right Option = ops.Right
	// Vector reads B as a stack of vectors, (..., n).
	Vector Option = ops.Vector
	// Matrix reads B as a stack of matrices.
	Matrix Option = ops.Matrix
	// NoCheck gives NaN for a batch member that would otherwise fail the run.
	// The other members' results are unaffected. A solve goes on with a matrix that is singular only to working precision.
	NoCheck Option = ops.NoCheck
	// MinNorm has [Lstsq] take a matrix of any rank, and return the solution of least norm.
	MinNorm Option = ops.MinNorm
)
