// Package solve holds the ops that rest on the LU factorization, for formulas. See package ops.
package solve

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// factored is a matrix with its factorization. Equal nodes merge, so every op on one
// matrix, forward or backward, shares one. The factorization never fails, since Det
// and NoCheck share it too; it records bad pivots for a solve to raise.
type factored struct{ a, lu *ops.Expr }

// roles are those of a factored's two operands: ops read lu and are differentiable in a.
var roles = []formula.Role{formula.Unread, formula.Saved}

func factor(a *ops.Expr) factored {
	prim.Square(a)
	return factored{a, formula.New(&formula.Primitive{
		Name: "LU", Opaque: true,
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return b.LU(out, in[0])
		},
		Run: formula.On(func(b backend.Solvers, in []backend.Array) (backend.Array, error) { return b.LU(in[0]) }),
	}, a.Type(), a.Shape(), a)}
}

// Solve is backsolve.Solve.
func Solve(a, b *ops.Expr, options ...ops.Option) *ops.Expr {
	s := system.Parse("Solve", options, ops.Transpose, ops.Adjoint, ops.Right, ops.Vector, ops.Matrix, ops.NoCheck)
	return system.Solve(a, b, s, factor(a))
}

// Inv is backsolve.Inv.
func Inv(a *ops.Expr, options ...ops.Option) *ops.Expr {
	return factor(a).inverse(backend.Plain, system.Parse("Inv", options, ops.NoCheck).Check)
}

// inverse returns op(A)⁻¹.
func (f factored) inverse(op backend.Op, check system.Check) *ops.Expr {
	return f.Solve(ops.Identity(f.a.Type(), f.a.Dim(-1)), op, check)
}

// Solve returns X with op(A)·X = B.
func (f factored) Solve(b *ops.Expr, op backend.Op, check system.Check) *ops.Expr {
	aShape := f.a.Shape()
	op = op.On(b.Type())
	return formula.New(&formula.Primitive{
		Name: "Solve", Params: []any{op, check}, Roles: roles,
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return formula.Reporting(b.Solve(*out, in[1], in[2], op, check.On), formula.Singular, check.Call, aShape)
		},
		Run: formula.On(func(be backend.Solvers, in []backend.Array) (backend.Array, error) {
			x, err := be.Solve(in[1], in[2], op, check.On)
			return x, formula.Singular(err, check.Call, aShape)
		}),
		Rule: func(in []*ops.Expr, x, g *ops.Expr) []*ops.Expr {
			da, db := system.Rule(in[0], in[2], x, g, op, backend.Full, factored{in[0], in[1]})
			return []*ops.Expr{da, nil, db}
		},
	}, b.Type(), system.SolutionShape(f.a, b, f.a.Dim(-1)), f.a, f.lu, b)
}
