// Package backend is the contract between primitives and the batched routines that compute
// them, on the CPU or on a device. A primitive meets it as an [Env], on which it prepares a [Kernel].
package backend

// A Backend computes on arrays in its own memory. Its methods may be called from
// many goroutines, never write to an operand, and return arrays that share nothing.
//
// Callers have checked shapes and types, and handle empty arrays themselves: no
// operand or result has an axis of length 0. The last two axes are the matrix. The
// axes before them broadcast as in NumPy, and a back end never expands them in memory.
//
// Results repeat bit for bit. Equal batch members give equal results, and NaN
// or Inf in one member reaches no other.
//
// A method with a check argument meets bad pivots. With check it returns a
// *PivotError for the first member that has one; without, it fills the whole result
// of each such member with NaN.
type Backend interface {
	Memory
	Solvers
	Structure
}

// Memory moves arrays in and out of a back end.
type Memory interface {
	// OnDevice reports whether the back end's memory is other than Go's.
	// If not, Upload and Download return their argument.
	OnDevice() bool
	// Upload copies a host array to the back end. It is done with x when it returns.
	Upload(x Array) (Array, error)
	// Download copies an array to new Go memory.
	Download(x Array) (Array, error)
	// Free lets the back end reuse the memory of an array that it made. On a device,
	// freeing twice is harmless and any later use of the array fails with ErrReleased.
	Free(x Array)
}

// Solvers factors matrices and applies the factors.
type Solvers interface {
	// LU factors P·A = L·U with partial pivoting. A bad pivot is a diagonal element of
	// U that is zero or not finite; LU records each member's first and carries on.
	// A member that fails its [Screen] is factored again, and all ops use those factors. A device
	// may answer errors.ErrUnsupported instead, and so leave the batch to the CPU.
	// The result has a's Type and Shape and an opaque Handle.
	LU(a Array) (Array, error)
	// Solve returns X with op(A)·X = B. With check, a member that is singular to working
	// precision counts as having a bad pivot. Without, it is solved like any other.
	Solve(lu, b Array, op Op, check bool) (Array, error)
	// Det returns a part of each member's determinant, in the shape of the batch.
	// No partial product overflows. If the first bad pivot is zero, the parts are 0, 0
	// and −Inf; if it is not finite, they are NaN.
	Det(lu Array, part DetPart) (Array, error)
	// Adjugate returns adj(A), which is det(A)·A⁻¹ extended to singular matrices.
	Adjugate(lu Array) (Array, error)

	// TriangularSolve returns X with op(A)·X = B, where A is the part t of a. Under a
	// strict t the diagonal is 1. No element outside t affects the result. A member's
	// bad pivot is its first diagonal element that is zero or not finite.
	TriangularSolve(a, b Array, t Triangle, op Op, check bool) (Array, error)

	// Cholesky returns L with A = L·Lᴴ from a's lower triangle, or U with A = Uᴴ·U from
	// its upper one, and exact zeros in the other. It ignores the imaginary part of the
	// diagonal. A bad pivot is one that is not positive and finite.
	Cholesky(a Array, upper, check bool) (Array, error)
	// CholeskyGrad returns the exactly Hermitian (S + Sᴴ)/2, for S = L⁻ᴴ·Φ(Lᴴ·tril(G))·L⁻¹,
	// where Φ keeps the lower triangle and halves the diagonal. With upper, L and G are the
	// adjoints of the operands, which have one shape. A NaN factor gives NaN.
	CholeskyGrad(factor, cotangent Array, upper bool) (Array, error)

	// QR factors each m×n member, m ≥ n, by Householder reflections with LAPACK's signs
	// and a real diagonal in R. The result has a's Type and Shape and an opaque Handle.
	QR(a Array) (Array, error)
	// R returns the n×n triangular factor, with exact zeros below the diagonal. With
	// revealRank, the first diagonal element that RankTolerance calls noise is set to 0.
	R(qr Array, revealRank bool) (Array, error)
	// ApplyQ returns Q·B, or Qᴴ·B if adjoint, for the m×n factor Q.
	ApplyQ(qr, b Array, adjoint bool) (Array, error)
}

// Structure multiplies, maps and rearranges arrays.
type Structure interface {
	// Product evaluates p on one or two pairs of factors: A₁, B₁ and perhaps A₂, B₂.
	// The second pair has the shapes of the first.
	Product(p Product, factors ...Array) (Array, error)
	// Map evaluates p on operands of type p.Type that broadcast to p.Over.
	Map(p *Program, operands ...Array) (Array, error)
	// Gather returns the elements of x that v picks, in v's shape.
	Gather(x Array, v View) (Array, error)
	// Scatter returns base with x, of v's shape, added to the elements that v picks.
	// A base with neither Host nor Handle stands for zeros.
	Scatter(base, x Array, v View) (Array, error)
	// Band returns x with zeros wherever column − row is outside [lo, hi].
	Band(x Array, lo, hi int) (Array, error)
	// Convert takes the real part of a complex x, or makes a real x complex.
	Convert(x Array, to Type) (Array, error)
}
