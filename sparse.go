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
