// Package trsm solves triangular systems in formulas. See package ops.
package trsm

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Solve returns X with op(A)·X = B, where A is the lower triangle of a, or under Upper the upper one.
// The batch axes of a and b broadcast. A zero on the diagonal is an [ops.SingularError].
//
// Options: Upper, UnitDiagonal, Transpose, Adjoint, Right, Vector, Matrix, NoCheck.
func Solve(a, b *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("trsm.Solve")
	s := system.Parse("TriangularSolve", options, ops.Upper, ops.UnitDiagonal, ops.Transpose, ops.Adjoint, ops.Right, ops.Vector, ops.Matrix, ops.NoCheck)
	formula.Square(a)
	return system.Solve(a, b, s, func(b *ops.Expr, op backend.Op) *ops.Expr {
		return substitution{s.Triangle, op, s.Check}.solve(a, b)
	})
}

// A substitution, forward or back, is the primitive. It solves op(A)·X = B for a stack of matrices B.
type substitution struct {
	triangle backend.Triangle
	op       backend.Op
	check    system.Check
}

// solve is the shape rule: X has B's matrices, in the batch that A and B broadcast to.
func (s substitution) solve(a, b *ops.Expr) *ops.Expr {
	s.op = system.Simplest(s.op, a)
	return formula.New(s, system.Solution(a, b, a.Dim(-1)), a, b)
}

func (substitution) Traits() formula.Traits { return formula.Traits{Name: "TriangularSolve"} }

func (s substitution) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	x, a, b := out[0], in[0], in[1]
	return s.check.Singular(env.TriangularSolve(x, a, b, s.triangle, s.op, s.check.On), a)
}

func (s substitution) Routine(formula.Spec) backend.Routine {
	return backend.Substituting{Triangle: s.triangle, Op: s.op, Check: s.check.On}
}

// Rule returns the cotangents of X = op(A)⁻¹·B, given X's, G (Giles, "An extended collection of matrix
// derivative results", 2008, §2.3.1):
//
//	dB = op(A)⁻ᴴ·G    dA = mask(op(−dB·Xᴴ))
//
// Each is summed over the batch axes along which its operand was broadcast. The product takes in the
// sum, the sign and the mask, so a matrix that a batch shares never has a gradient for each member.
func (s substitution) Rule(in, out, g []*ops.Expr) []*ops.Expr {
	a, b, x := in[0], in[1], out[0]
	dB := substitution{s.triangle, s.op ^ backend.Adjoint, s.check}.solve(a, g[0])
	dA := ops.Neg(ops.SumTo(matrix.Outer(s.op, dB, x), a.Shape()))
	return []*ops.Expr{s.mask(dA), ops.SumTo(dB, b.Shape())}
}

// mask zeroes the gradient wherever the substitution does not read A: in the other triangle, and on a unit diagonal.
func (s substitution) mask(dA *ops.Expr) *ops.Expr {
	offset := 0
	if s.triangle.IsStrict() {
		offset = 1
	}
	if s.triangle.IsUpper() {
		return ops.Triu(dA, offset)
	}
	return ops.Tril(dA, -offset)
}
