package backend

// An Updater changes a lower Cholesky factor L by the k columns of V, in O(n²k).
type Updater interface {
	// CholeskyUpdate returns the factor of L·Lᴴ + V·Vᴴ, or if down of L·Lᴴ − V·Vᴴ, and then the rotations that
	// made it, of shape (..., k, 2n). L may be singular. A bad pivot is one that is not finite or, in a downdate,
	// not positive. Members are counted in the batch that L and V broadcast to.
	CholeskyUpdate(factor, v Array, down, check bool) ([]Array, error)
	// CholeskyUpdateGrad returns the cotangents of L and V, in that batch, given those two results.
	CholeskyUpdateGrad(updated, rotations, cotangent Array, down bool) ([]Array, error)
}
