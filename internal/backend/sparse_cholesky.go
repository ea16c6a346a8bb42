package backend

// A SparseFactorer factors sparse positive definite matrices.
type SparseFactorer interface {
	// SparseCholesky factors the matrices whose lower triangles have the given values. Each row of the pattern ends with its
	// diagonal entry. The result's Handle is a [SparseFactors], and its shape is that of the values with a last axis of 1.
	SparseCholesky(lower *Pattern, values Array) (Array, error)
}

// SparseFactors holds, for each member A of a batch, the R with A = Rᴴ·R that is an upper triangle once its rows and columns
// are in the order of elimination. A member's bad pivot is the row of A at which elimination first met one that is not
// positive and finite. Its results are NaN, or under check an error.
//
// A direction is an array of the values' shape. A method that takes some differentiates its result once along each.
type SparseFactors interface {
	Handle
	// LogDet returns the logarithm of each determinant, of the real type and in the shape of the batch.
	LogDet(check bool) (Array, error)
	// LogDetGrad returns the gradient of that in the values: A⁻¹ at their places, doubled off the diagonal.
	LogDetGrad(directions []Array, check bool) (Array, error)
	// Substitute applies the sweeps to a stack of matrices B, whose batch axes broadcast with the factors'.
	Substitute(b Array, sweeps Sweeps, directions []Array, check bool) (Array, error)
	// BackwardGrad returns the gradient in the values of Re⟨G, R⁻¹·B⟩. B and G have the shape of R⁻¹·B.
	BackwardGrad(b, g Array, directions []Array, check bool) (Array, error)
}

// Sweeps says which substitutions to make with a Cholesky factor R. Both, in this order, apply A⁻¹.
type Sweeps uint8

// The sweeps.
const (
	Forward  Sweeps = 1 << iota // applies R⁻ᴴ
	Backward                    // applies R⁻¹
)
