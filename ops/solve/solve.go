// Package solve holds the ops that rest on an LU factorization. Programs use it
// through the root package.
package solve

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// factored is a matrix with its factorization. Equal nodes merge, so every op on one
// matrix, forward or backward, shares one. The factorization never fails, since Det
// and NoCheck share it too; it records bad pivots for a solve to raise.
type factored struct{ a, lu *node.Expr }

// roles are those of a factored's two operands: ops read lu and are differentiable in a.
var roles = []node.Role{node.Unread, node.Saved}

func factor(a *node.Expr) factored {
	ops.Square(a)
	return factored{a, node.New(&node.Kernel{
		Name: "LU", Opaque: true,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.LU(in[0]) },
	}, a.Type, a.Shape, a)}
}

// Solve is backsolve.Solve.
func Solve(a, b *node.Expr, options ...ops.Option) *node.Expr {
	s := ops.Parse(options, ops.Transpose, ops.Adjoint, ops.Right, ops.Vector, ops.Matrix, ops.NoCheck)
	return ops.System(a, b, s, factor(a).solver(s.Blame("Solve")))
}

// Inv is backsolve.Inv.
func Inv(a *node.Expr, options ...ops.Option) *node.Expr {
	return factor(a).inverse(backend.Plain, ops.Parse(options, ops.NoCheck).Blame("Inv"))
}

// inverse returns op(A)⁻¹.
func (f factored) inverse(op backend.Op, blame string) *node.Expr {
	_, n := ops.Square(f.a)
	return f.solver(blame)(ops.Identity(f.a.Type, n), op)
}

// solver returns the function that solves op(A)·X = B. A bad pivot is an error of the
// call named by blame; if that is empty, it gives NaN.
func (f factored) solver(blame string) func(b *node.Expr, op backend.Op) *node.Expr {
	aShape := f.a.Shape
	return func(b *node.Expr, op backend.Op) *node.Expr {
		op = op.On(b.Type)
		return node.New(&node.Kernel{
			Name: "Solve", Params: []any{op, blame}, Roles: roles,
			Run: func(be backend.Backend, in []backend.Array) (backend.Array, error) {
				x, err := be.Solve(in[1], in[2], op, blame != "")
				return x, node.Singular(err, blame, aShape)
			},
			Rule: func(in []*node.Expr, x, g *node.Expr) []*node.Expr {
				da, db := vjp.Solve(in[0], in[2], x, g, op, backend.Full, factored{in[0], in[1]}.solver(""))
				return []*node.Expr{da, nil, db}
			},
		}, b.Type, ops.SolutionShape(f.a, b, aShape[len(aShape)-1]), f.a, f.lu, b)
	}
}
