package backend

// A SparseSolver solves with any regular sparse matrix.
type SparseSolver interface {
	// SparseLU factors the square matrices that have the given values in p. The result is opaque, and has the shape (..., n, 1).
	// A member that is singular to working precision, as [Screen] defines that, is left for a solve to report.
	SparseLU(p *Pattern, values Array) (Array, error)
	// SparseLUSolve returns X with op(A)·X = B. The pivot of its [PivotError] is a row of A.
	SparseLUSolve(lu, b Array, op Op, check bool) (Array, error)
}
