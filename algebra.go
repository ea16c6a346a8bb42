package backsolve

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/ops"
)

// Einsum returns a sum of products in NumPy's notation, such as "...ij,...jk->...ik". A label that the result lacks is summed over,
// one that an operand repeats takes its diagonal, and an axis of length 1 broadcasts. Without "->", the result has the
// axes of "..." and then the labels that appear once, in the order of ASCII. Nothing is conjugated.
//
// It multiplies two arrays at a time, in the order that takes the fewest operations. Past eight operands that order is a greedy one.
func Einsum(spec string, xs ...*G.Node) (*G.Node, error) {
	return build.Node("Einsum", func(in []expr) expr { return ops.Einsum(spec, in...) }, xs...)
}

// Kron returns the Kronecker product A ⊗ B, whose block (i, j) is Aᵢⱼ·B. The batch axes broadcast.
// A vector is a row, and two vectors give a vector.
func Kron(a, b *G.Node) (*G.Node, error) { return binary("Kron", ops.Kron, a, b) }

// Cross returns a × b for vectors of length 3 along the last axis, without conjugation. The other axes broadcast.
func Cross(a, b *G.Node) (*G.Node, error) { return binary("Cross", ops.Cross, a, b) }

// FillTril returns the lower triangular matrices, (..., n, n), that v, (..., n(n+1)/2), lists row by row.
func FillTril(v *G.Node) (*G.Node, error) {
	return unary("FillTril", ops.FillTril, v)
}

// CorrelationCholesky maps any reals, (..., n(n−1)/2), to the Cholesky factor of a correlation matrix, (..., n, n), one to one.
// They go row by row below a diagonal of ones, and each row is then divided by its norm. So zeros give the identity.
func CorrelationCholesky(v *G.Node) (*G.Node, error) {
	return unary("CorrelationCholesky", ops.CorrelationCholesky, v)
}
