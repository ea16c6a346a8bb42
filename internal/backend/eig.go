package backend

// Eigensolver is the optional part of a back end that finds the eigenvalues of general square matrices.
// It keeps the promises of Spectral, about phases and failures too.
type Eigensolver interface {
	// Eig factors A = V·diag(w)·V⁻¹, and returns the first count of these four arrays:
	//
	//   - w, of the complex type, ascending by real part and then by imaginary part. It does not depend on count.
	//   - V, whose columns have length 1. For a real A, vectors are real or conjugate just as their values are.
	//   - V⁻¹, with NaN in the row of each value that is defective to working precision. In a member that has
	//     such a value, the other rows are left eigenvectors, and are NaN for every repeated value.
	//   - A label for each value, of the real type: an integer that is the same for those that are equal to working precision.
	Eig(a Array, count int, check bool) ([]Array, error)
}
