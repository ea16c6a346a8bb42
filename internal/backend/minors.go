package backend

// Minors computes what the higher derivatives of a determinant need.
type Minors interface {
	// Diagonalize finds R and C of determinant 1 for which R·A·C is diagonal, by elimination with
	// complete pivoting, so that both are well conditioned in practice even if A is singular.
	// Shape (..., n, n) gives (..., 3, n, n): R, Cᵀ, and a matrix whose diagonal is that of R·A·C.
	Diagonalize(a Array) (Array, error)
	// ProductsWithout returns the product of all but count of a vector's n ≥ count ≥ 2 elements, for each
	// choice of those. Shape (..., n) gives (..., n, …, n), with count axes of that length and
	// zeros wherever two of their indices are equal. No partial product overflows.
	ProductsWithout(d Array, count int) (Array, error)
}
