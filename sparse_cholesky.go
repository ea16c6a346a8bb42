package backsolve

import (
	"slices"

	G "gorgonia.org/gorgonia"

	settings "github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops/sparse"
)

// SparseCholeskySolve returns X with A·X = B, for the positive definite A whose lower triangle has the given values, of shape
// (..., p.Len()), at the places of the pattern p. Unlike [CholeskySolve] it takes the matrix, and factors it as [sparse.Cholesky] does.
// All calls on one pattern and one node of values share that factorization, and so do their gradients.
//
// Options: [Upper], [Right], [Vector], [Matrix], [NoCheck].
func SparseCholeskySolve(p *sparse.Pattern, values, b *G.Node, options ...Option) (*G.Node, error) {
	return binary("SparseCholeskySolve", func(values, b expr) expr {
		var triangle []Option
		if settings.Parse("", options, Upper, Right, Vector, Matrix, NoCheck).Triangle.IsUpper() {
			triangle = []Option{Upper}
		}
		others := slices.DeleteFunc(slices.Clone(options), func(o Option) bool { return o == Upper })
		return sparse.Cholesky(sparse.New(p, values), triangle...).Solve(b, others...)
	}, values, b)
}

// SparseLogDet returns the real log det A of a positive definite A, which it reads and factors as [SparseCholeskySolve] does.
//
// Options: [Upper], [NoCheck].
func SparseLogDet(p *sparse.Pattern, values *G.Node, options ...Option) (*G.Node, error) {
	return unary("SparseLogDet", func(values expr) expr { return sparse.Cholesky(sparse.New(p, values), options...).LogDet() }, values)
}
