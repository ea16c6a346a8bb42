// Package equation solves Sylvester, Lyapunov and Riccati equations in formulas. See package ops.
//
// The batch axes of all operands broadcast. A member that has no solution of the kind asked for, or whose operands
// are not finite, is an [ops.EquationError]. No derivative goes through eigenvectors, so all are right at repeated
// and defective eigenvalues.
package equation

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Sylvester returns X with A·X + X·B = C, for A of order m, B of order n, and an m×n C.
// It is unique unless an eigenvalue of A is minus one of B.
//
// Options: NoCheck.
func Sylvester(a, b, c *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("equation.Sylvester")
	return newLinear(backend.Sylvester, options).solve(c, factor(a), factor(b))
}

// Lyapunov returns X with A·X + X·Aᴴ + Q = 0. A need not be stable, but no two of its eigenvalues
// may have λ + conj(μ) = 0. Q need not be Hermitian; if it is, so is X.
//
// Options: NoCheck.
func Lyapunov(a, q *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("equation.Lyapunov")
	return newLinear(backend.Lyapunov, options).solve(q, factor(a))
}

// DiscreteLyapunov returns X with X = A·X·Aᴴ + Q. A need not be stable, but no two of its eigenvalues
// may have λ·conj(μ) = 1. Q need not be Hermitian; if it is, so is X.
//
// Options: NoCheck.
func DiscreteLyapunov(a, q *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("equation.DiscreteLyapunov")
	return newLinear(backend.DiscreteLyapunov, options).solve(q, factor(a))
}

// factored is a matrix with its Schur form. Equal terms merge, so all equations in one matrix share that, and so do their gradients.
type factored struct{ a, schur *ops.Expr }

func factor(a *ops.Expr) factored {
	formula.Square(a)
	return factored{a, formula.New(schur{}, formula.SpecOf(a), a)}
}

// schur never fails. The back end finds a member's form when an equation first needs it, which for a stable A may be never.
type schur struct{}

func (schur) Traits() formula.Traits {
	return formula.Traits{Name: "Schur", Opaque: true, NoGradient: true}
}

func (schur) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Equations, in []backend.Array) (backend.Array, error) { return b.Schur(in[0]) })
}

// linear is the primitive. Its operands are each coefficient with its Schur form, and then the right-hand side.
type linear struct {
	backend.Linear
	check system.Check
}

func newLinear(kind backend.LinearKind, options []ops.Option) linear {
	return linear{backend.Linear{Kind: kind}, system.Parse(kind.String(), options, ops.NoCheck).Check}
}

// solve is the shape rule: X has C's matrices, in the batch that all operands broadcast to.
func (l linear) solve(c *ops.Expr, coefficients ...factored) *ops.Expr {
	a, b := coefficients[0].a, coefficients[len(coefficients)-1].a
	_, rows, cols := formula.Matrices(c)
	switch {
	case rows == a.Dim(-1) && cols == b.Dim(-1):
	case l.Kind == backend.Sylvester:
		ops.Failf("C must have A's rows and B's columns; got A %v, B %v and C %v", a, b, c)
	default:
		ops.Failf("Q must have A's order; got A %v and Q %v", a, c)
	}
	var operands []*ops.Expr
	for _, f := range coefficients {
		operands = append(operands, f.a, f.schur)
	}
	return formula.New(l, formula.Like(c, shape.Join(batch(a, b, c), rows, cols)), append(operands, c)...)
}

// batch returns the batch shape that stacks of matrices of one type broadcast to.
func batch(xs ...*ops.Expr) (joint []int) {
	for i, x := range xs {
		for _, other := range xs[:i] {
			joint, _ = shape.Broadcast(joint, formula.Batch(other, x))
		}
	}
	return joint
}

func (l linear) Traits() formula.Traits {
	roles := []formula.Role{formula.Ordinary, formula.Saved}
	if l.Kind == backend.Sylvester {
		roles = append(roles, roles...)
	}
	return formula.Traits{Name: l.Kind.String(), Roles: roles}
}

func (l linear) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return l.check.Equation(backend.On(env, out, in, func(b backend.Equations, in []backend.Array) (backend.Array, error) {
		return b.LinearEquation(l.Linear, in, l.check.On)
	}), out[0])
}

// Rule solves the adjoint equation, which has Aᴴ and Bᴴ for A and B, with the cotangent G on its right
// (Kao and Hennequin, "Automatic differentiation of Sylvester, Lyapunov, and algebraic Riccati equations", 2020).
// Its solution Λ is the cotangent of C or Q, and the others are
//
//	Sylvester           dA = −Λ·Xᴴ    dB = −Xᴴ·Λ
//	Lyapunov            dA = Λ·Xᴴ + Λᴴ·X
//	DiscreteLyapunov    dA = Λ·A·Xᴴ + Λᴴ·A·X
//
// If this is itself an adjoint equation, those are the cotangents of Aᴴ and Bᴴ.
func (l linear) Rule(in, out, g []*ops.Expr) []*ops.Expr {
	const plain, h = backend.Plain, backend.Adjoint
	a, c, x, op := in[0], in[len(in)-1], out[0], plain
	if l.Adjoint {
		op = h
	}
	back := linear{backend.Linear{Kind: l.Kind, Adjoint: !l.Adjoint, Cotangent: true}, l.check}
	to := func(a, dA *ops.Expr) *ops.Expr { return matrix.Under(op, ops.SumTo(dA, a.Shape())) }
	if l.Kind == backend.Sylvester {
		b := in[2]
		dC := back.solve(g[0], factored{a, in[1]}, factored{b, in[3]})
		dA, dB := to(a, matrix.Times(dC, plain, x, h)), to(b, matrix.Times(x, h, dC, plain))
		return []*ops.Expr{ops.Neg(dA), nil, ops.Neg(dB), nil, ops.SumTo(dC, c.Shape())}
	}
	dQ := back.solve(g[0], factored{a, in[1]})
	first := matrix.Times(dQ, plain, x, h)
	if l.Kind == backend.DiscreteLyapunov {
		first, x = ops.MatMul(dQ, matrix.Times(a, op, x, h)), matrix.Times(a, op, x, plain)
	}
	return []*ops.Expr{to(a, ops.Add(first, matrix.Times(dQ, h, x, plain))), nil, ops.SumTo(dQ, c.Shape())}
}
