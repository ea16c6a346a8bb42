package sparse

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Solve returns X with op(A)·X = B, by a scaled LU factorization with threshold pivoting, and iterative refinement. The batch
// axes of a and b broadcast. All solves with one matrix share one factorization, and so do their gradients.
// A matrix that is singular to working precision is an [ops.SingularError], whose Pivot is a row that depends on the others.
//
// Options: Transpose, Adjoint, Right, Vector, Matrix, NoCheck.
func Solve(a Matrix, b *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("sparse.Solve")
	s := system.Parse("SparseSolve", options, ops.Transpose, ops.Adjoint, ops.Right, ops.Vector, ops.Matrix, ops.NoCheck)
	m := a.square()
	f := luFactored{a, formula.New(lu{a.pattern}, formula.Like(a.values, shape.Join(a.batch(), m.Length, 1)), a.values)}
	return m.Solve(b, s, func(b *ops.Expr, op backend.Op) *ops.Expr { return f.solve(b, op, s.Check) })
}

// luFactored is a matrix with its factorization, which has the shape of a stack of columns.
type luFactored struct {
	a  Matrix
	lu *ops.Expr
}

// lu records a singular member for a solve to raise, since solves under NoCheck share it too.
type lu struct{ pattern *backend.Pattern }

func (lu) Traits() formula.Traits {
	return formula.Traits{Name: "SparseLU", Opaque: true, NoGradient: true, TakesEmpty: true}
}

func (l lu) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return backend.On(env, out, in, func(b backend.SparseSolver, in []backend.Array) (backend.Array, error) {
		return b.SparseLU(l.pattern, in[0])
	})
}

func (f luFactored) solve(b *ops.Expr, op backend.Op, check system.Check) *ops.Expr {
	p := f.a.pattern
	return formula.New(luSolution{p, system.Simplest(op, b), check}, system.Solution(f.lu, b, p.Rows), f.a.values, f.lu, b)
}

// A luSolution reads the factorization, and is differentiable in the matrix's values.
type luSolution struct {
	pattern *backend.Pattern
	op      backend.Op
	check   system.Check
}

func (luSolution) Traits() formula.Traits {
	return formula.Traits{Name: "SparseSolve", Roles: []formula.Role{formula.Unread, formula.Saved}}
}

func (s luSolution) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return s.check.Singular(backend.On(env, out, in[1:], func(b backend.SparseSolver, in []backend.Array) (backend.Array, error) {
		return b.SparseLUSolve(in[0], in[1], s.op, s.check.On)
	}), in[1])
}

// Rule is that of package solve, with the pattern for a mask:
//
//	dB = op(A)⁻ᴴ·G    dA = op(−dB·Xᴴ)
func (s luSolution) Rule(in, out, g []*ops.Expr) []*ops.Expr {
	f, b, x := luFactored{Matrix{s.pattern, in[0]}, in[1]}, in[2], out[0]
	dB := f.solve(g[0], s.op^backend.Adjoint, s.check) // A program may need dB and not X.
	u, v := dB, ops.Conj(x)
	if s.op.Conjugates() {
		u, v = ops.Conj(dB), x
	}
	if s.op.Transposes() {
		u, v = v, u
	}
	return []*ops.Expr{ops.Neg(f.a.sample(u, v)), nil, ops.SumTo(dB, b.Shape())}
}
