package backsolve

import (
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
)

// MatMul returns A·B as NumPy's matmul does: batches broadcast, and an operand of
// rank 1 is a row on the left or a column on the right.
func MatMul(a, b *G.Node) (*G.Node, error) { return binary("MatMul", ops.MatMul, a, b) }

// MatrixTranspose swaps the last two axes of x.
func MatrixTranspose(x *G.Node) (*G.Node, error) {
	return unaryOnAny("MatrixTranspose", ops.MatrixTranspose, x)
}

// ConjTranspose returns the adjoint of each matrix in x.
func ConjTranspose(x *G.Node) (*G.Node, error) { return unary("ConjTranspose", ops.ConjTranspose, x) }

// Tril returns x with zeros above the k-th diagonal. The main diagonal is 0; those above it are positive.
func Tril(x *G.Node, k int) (*G.Node, error) {
	return unary("Tril", func(x expr) expr { return ops.Tril(x, k) }, x)
}

// Triu returns x with zeros below the k-th diagonal.
func Triu(x *G.Node, k int) (*G.Node, error) {
	return unary("Triu", func(x expr) expr { return ops.Triu(x, k) }, x)
}

// Diagonal returns the main diagonal of each matrix: (..., m, n) to (..., min(m, n)).
func Diagonal(x *G.Node) (*G.Node, error) { return unary("Diagonal", ops.Diagonal, x) }

// DiagEmbed returns the diagonal matrix of each vector: (..., n) to (..., n, n).
func DiagEmbed(v *G.Node) (*G.Node, error) { return unary("DiagEmbed", ops.DiagEmbed, v) }

// AddDiagonal returns A + diag(d), where d broadcasts with A's [Diagonal]: it may be a
// scalar, a vector, or of shape (..., 1) for one number to a matrix.
func AddDiagonal(a, d *G.Node) (*G.Node, error) { return binary("AddDiagonal", ops.AddDiagonal, a, d) }

// Trace returns the sum of each matrix's main diagonal.
func Trace(x *G.Node) (*G.Node, error) { return unary("Trace", ops.Trace, x) }

// Identity returns the identity matrix of order n in g.
func Identity(g *G.ExprGraph, dt tensor.Dtype, n int) (*G.Node, error) {
	return source("Identity", func(t ops.Type) expr { return ops.Identity(t, n) }, g, dt)
}

// Sum adds x up along the given axes and drops them. Negative axes count from the end.
// Without axes it gives a scalar.
func Sum(x *G.Node, axes ...int) (*G.Node, error) { return variadic("Sum", ops.Sum, x, axes) }

// Reshape returns a copy of x's elements, in row-major order, in another shape.
// One length may be −1, for whatever is left.
func Reshape(x *G.Node, shape ...int) (*G.Node, error) {
	return unaryOnAny("Reshape", func(x expr) expr { return ops.Reshape(x, shape...) }, x)
}

// BroadcastTo returns x repeated up to the given shape, by NumPy's rule.
func BroadcastTo(x *G.Node, shape ...int) (*G.Node, error) {
	return unaryOnAny("BroadcastTo", func(x expr) expr { return ops.BroadcastTo(x, shape...) }, x)
}

// SquaredDistances returns the real ‖xᵢ − yⱼ‖² for each row of x and each of y:
// (..., n, d) and (..., m, d) to (..., n, m). Equal rows give exactly 0.
func SquaredDistances(x, y *G.Node) (*G.Node, error) {
	return binary("SquaredDistances", ops.SquaredDistances, x, y)
}
