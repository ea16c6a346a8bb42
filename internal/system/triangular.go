package system

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/ops"
)

// Triangular is the Solver for a part of A, which needs no factorization.
type Triangular struct {
	A    *ops.Expr
	Part backend.Triangle
}

// Solve returns X with op(A)·X = B.
func (t Triangular) Solve(b *ops.Expr, op backend.Op, check Check) *ops.Expr {
	part, aShape := t.Part, t.A.Shape()
	op = op.On(b.Type())
	return formula.New(&formula.Primitive{
		Name: "TriangularSolve", Params: []any{part, op, check},
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return formula.Reporting(b.TriangularSolve(*out, in[0], in[1], part, op, check.On), formula.Singular, check.Call, aShape)
		},
		Run: func(be backend.Backend, in []backend.Array) (backend.Array, error) {
			x, err := be.TriangularSolve(in[0], in[1], part, op, check.On)
			return x, formula.Singular(err, check.Call, aShape)
		},
		Rule: func(in []*ops.Expr, x, g *ops.Expr) []*ops.Expr {
			da, db := Rule(in[0], in[1], x, g, op, part, Triangular{in[0], part})
			return []*ops.Expr{da, db}
		},
	}, b.Type(), SolutionShape(t.A, b, t.A.Dim(-1)), t.A, b)
}

// RightAdjoint returns B·A⁻ᴴ, unchecked.
func (t Triangular) RightAdjoint(b *ops.Expr) *ops.Expr {
	return ops.MatrixTranspose(t.Solve(ops.MatrixTranspose(b), backend.Conjugate, Unchecked))
}
