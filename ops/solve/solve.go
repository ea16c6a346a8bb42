// Package solve holds the ops that rest on the LU factorization, for formulas. See package ops.
// All of them on one matrix share one factorization, and so do their gradients.
package solve

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Solve returns X with op(A)·X = B, by LU with partial pivoting. The batch axes of a and b broadcast.
// A matrix that is singular to working precision is an [ops.SingularError].
//
// Options: Transpose, Adjoint, Right, Vector, Matrix, NoCheck.
func Solve(a, b *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("solve.Solve")
	s := system.Parse("Solve", options, ops.Transpose, ops.Adjoint, ops.Right, ops.Vector, ops.Matrix, ops.NoCheck)
	f := factor(a)
	return system.Solve(a, b, s, func(b *ops.Expr, op backend.Op) *ops.Expr { return f.solve(b, op, s.Check) })
}

// Inv returns A⁻¹. To multiply by it, [Solve] is faster and more accurate.
//
// Options: NoCheck.
func Inv(a *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("solve.Inv")
	return factor(a).inverse(backend.Plain, system.Parse("Inv", options, ops.NoCheck).Check)
}

// factored is a matrix with its factorization. Equal terms merge, so no cache is needed to share one.
type factored struct{ a, lu *ops.Expr }

// onFactored holds the roles of a factored's two operands: a primitive reads lu, and is differentiable in a.
var onFactored = []formula.Role{formula.Unread, formula.Saved}

func factor(a *ops.Expr) factored {
	formula.Square(a)
	return factored{a, formula.New(lu{}, formula.SpecOf(a), a)}
}

// lu never fails, since Det and NoCheck share it too. It records bad pivots for a solve to raise.
type lu struct{}

func (lu) Traits() formula.Traits { return formula.Traits{Name: "LU", Opaque: true, NoGradient: true} }

func (lu) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.LU(out[0], in[0])
}

func (lu) Routine(formula.Spec) backend.Routine { return backend.Factoring{} }

// solve returns X with op(A)·X = B.
func (f factored) solve(b *ops.Expr, op backend.Op, check system.Check) *ops.Expr {
	return formula.New(solution{system.Simplest(op, b), check}, system.Solution(f.a, b, f.a.Dim(-1)), f.a, f.lu, b)
}

// inverse returns op(A)⁻¹.
func (f factored) inverse(op backend.Op, check system.Check) *ops.Expr {
	return f.solve(ops.Identity(f.a.Type(), f.a.Dim(-1)), op, check)
}

type solution struct {
	op    backend.Op
	check system.Check
}

func (solution) Traits() formula.Traits { return formula.Traits{Name: "Solve", Roles: onFactored} }

func (s solution) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	x, lu, b := out[0], in[1], in[2]
	return s.check.Singular(env.Solve(x, lu, b, s.op, s.check.On), lu)
}

func (s solution) Routine(formula.Spec) backend.Routine { return backend.Solving{Op: s.op} }

// Rule is that of package trsm without the mask, on the same factorization:
//
//	dB = op(A)⁻ᴴ·G    dA = op(−dB·Xᴴ)
func (s solution) Rule(in, out, g []*ops.Expr) []*ops.Expr {
	f, b, x := factored{in[0], in[1]}, in[2], out[0]
	dB := f.solve(g[0], s.op^backend.Adjoint, s.check)
	return []*ops.Expr{ops.Neg(ops.SumTo(matrix.Outer(s.op, dB, x), f.a.Shape())), nil, ops.SumTo(dB, b.Shape())}
}
