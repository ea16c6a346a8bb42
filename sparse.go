package backsolve

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/ops/sparse"
)

// SparseMatMul returns op(A)·X, where A has the given values, of shape (..., p.Len()), at the places of the pattern p.
// It reads x as [Solve] reads b. The gradient of A is in its values.
//
// Options: [Transpose], [Adjoint], [Right], [Vector], [Matrix].
func SparseMatMul(p *sparse.Pattern, values, x *G.Node, options ...Option) (*G.Node, error) {
	return binary("SparseMatMul", func(values, x expr) expr { return sparse.MatMul(sparse.New(p, values), x, options...) }, values, x)
}

// SparseSolve returns X with op(A)·X = B, where A is as in [SparseMatMul], and square. It reads b as [Solve] does. A matrix that is
// singular to working precision is a [SingularError], whose Pivot is a row that depends on the others.
//
// Options: [Transpose], [Adjoint], [Right], [Vector], [Matrix], [NoCheck].
func SparseSolve(p *sparse.Pattern, values, b *G.Node, options ...Option) (*G.Node, error) {
	return binary("SparseSolve", func(values, b expr) expr { return sparse.Solve(sparse.New(p, values), b, options...) }, values, b)
}
