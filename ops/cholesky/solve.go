package cholesky

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/trsm"
)

// Solve returns X with A·X = B, given A's Cholesky factor.
//
// Options: Upper, Right, Vector, Matrix, NoCheck.
func Solve(factor, b *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("cholesky.Solve")
	s := system.Parse("CholeskySolve", options, ops.Upper, ops.Right, ops.Vector, ops.Matrix, ops.NoCheck)
	formula.Square(factor)
	return system.Solve(factor, b, s, func(b *ops.Expr, op backend.Op) *ops.Expr {
		if op.Transposes() { // Aᵀ is A's conjugate.
			return ops.Conj(solve(factor, ops.Conj(b), s))
		}
		return solve(factor, b, s)
	})
}

// Inv returns A⁻¹, given A's Cholesky factor.
//
// Options: Upper, NoCheck.
func Inv(factor *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("cholesky.Inv")
	s := system.Parse("CholeskyInv", options, ops.Upper, ops.NoCheck)
	_, n := formula.Square(factor)
	return solve(factor, ops.Identity(factor.Type(), n), s)
}

// solve returns X = L⁻ᴴ·Y for Y = L⁻¹·B, where L is Uᴴ under Upper.
func solve(factor, b *ops.Expr, s system.Settings) *ops.Expr {
	back := backSubstitution{s.Triangle.IsUpper(), s.Check}
	y := back.forward(factor, b)
	return formula.New(back, formula.SpecOf(y), factor, b, y)
}

// A backSubstitution is the second of those solves, with the rule of both. Two triangular solves would
// differentiate to the same, but in two arrays of L's size and their sum. Its operands are the factor, B and Y.
type backSubstitution struct {
	upper bool
	check system.Check
}

// forward returns L⁻¹·B, and checks L.
func (s backSubstitution) forward(factor, b *ops.Expr) *ops.Expr {
	return s.check.Through(func(check ...ops.Option) *ops.Expr { return s.overL(factor, b, false, check...) })
}

// overL returns L⁻¹·B, or L⁻ᴴ·B if adjoint.
func (s backSubstitution) overL(factor, b *ops.Expr, adjoint bool, options ...ops.Option) *ops.Expr {
	if options = append(options, ops.Matrix); s.upper {
		options = append(options, ops.Upper)
	}
	if adjoint != s.upper {
		options = append(options, ops.Adjoint)
	}
	return trsm.Solve(factor, b, options...)
}

func (backSubstitution) Traits() formula.Traits {
	return formula.Traits{Name: "CholeskySolve", Roles: []formula.Role{formula.Ordinary, formula.Unread, formula.Saved}}
}

func (s backSubstitution) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	how := s.substituting(out[0].Type)
	return env.TriangularSolve(out[0], in[0], in[2], how.Triangle, how.Op, false)
}

func (s backSubstitution) Routine(x formula.Spec) backend.Routine { return s.substituting(x.Type) }

func (s backSubstitution) substituting(t backend.Type) backend.Substituting {
	if s.upper {
		return backend.Substituting{Triangle: backend.Upper}
	}
	return backend.Substituting{Triangle: backend.Lower, Op: backend.Adjoint.On(t)}
}

// Rule is that of package trsm, applied twice. For Z = L⁻¹·G:
//
//	dB = L⁻ᴴ·Z    dL = −tril(dB·Yᴴ + X·Zᴴ)
func (s backSubstitution) Rule(in, out, g []*ops.Expr) []*ops.Expr {
	factor, b, y, x := in[0], in[1], in[2], out[0]
	z := s.forward(factor, g[0])
	dB := s.overL(factor, z, true, ops.NoCheck)
	op, mask := backend.Plain, ops.Tril
	if s.upper {
		op, mask = backend.Adjoint, ops.Triu
	}
	dL := ops.Neg(ops.SumTo(ops.Add(matrix.Outer(op, dB, y), matrix.Outer(op, x, z)), factor.Shape()))
	return []*ops.Expr{mask(dL, 0), ops.SumTo(dB, b.Shape()), nil}
}

// LogDet returns the real log det A = 2·Σ log|Lᵢᵢ|, given either Cholesky factor of A.
func LogDet(factor *ops.Expr) *ops.Expr {
	defer formula.In("cholesky.LogDet")
	formula.Square(factor)
	return ops.Sum(ops.Scale(ops.Log(ops.Abs(ops.Diagonal(factor))), 2), -1)
}
