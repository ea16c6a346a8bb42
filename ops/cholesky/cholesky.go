// Package cholesky factors positive definite matrices and applies the factors, in formulas.
// See package ops.
package cholesky

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/trsm"
)

// Factor returns L with A = L·Lᴴ, or under Upper U with A = Uᴴ·U. It reads that one triangle of a, whose gradient is
// exactly Hermitian, and returns zeros in the other. A matrix that has no factor is an [ops.NotPositiveDefiniteError].
//
// Options: Upper, NoCheck.
func Factor(a *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("cholesky.Factor")
	s := system.Parse("Cholesky", options, ops.Upper, ops.NoCheck)
	formula.Square(a)
	return formula.New(factorization{s.Triangle.IsUpper(), s.Check}, formula.SpecOf(a), a)
}

type factorization struct {
	upper bool
	check system.Check
}

func (factorization) Traits() formula.Traits { return formula.Traits{Name: "Cholesky"} }

func (f factorization) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return f.check.Definite(env.Cholesky(out[0], in[0], f.upper, f.check.On), in[0])
}

func (f factorization) Routine(formula.Spec) backend.Routine {
	return backend.Rooting{Upper: f.upper, Check: f.check.On}
}

// Rule returns the Hermitian part of L⁻ᴴ·Φ(Lᴴ·tril(G))·L⁻¹, where Φ keeps the lower
// triangle and halves the diagonal (Murray, "Differentiation of the Cholesky decomposition", 2016).
func (f factorization) Rule(_, out, g []*ops.Expr) []*ops.Expr {
	return []*ops.Expr{gradient{f.upper}.of(out[0], g[0])}
}

// A gradient is that rule as a primitive, which back ends compute in about twice the factorization's work.
type gradient struct{ upper bool }

func (d gradient) of(factor, g *ops.Expr) *ops.Expr {
	return formula.New(d, formula.SpecOf(factor), factor, g)
}

func (gradient) Traits() formula.Traits { return formula.Traits{Name: "CholeskyGrad"} }

func (d gradient) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.CholeskyGrad(out[0], in[0], in[1], d.upper)
}

func (d gradient) Routine(formula.Spec) backend.Routine { return backend.RootGrad{Upper: d.upper} }

// Rule is the product rule on that formula. For its result S, the Hermitian part H of its cotangent, W = H·L⁻ᴴ and P = Φ(L⁻¹·W):
//
//	dL = tril(tril(G)·Pᴴ − 2·S·W)    dG = L·P
func (d gradient) Rule(in, out, h []*ops.Expr) []*ops.Expr {
	lower := func(x *ops.Expr) *ops.Expr {
		if d.upper {
			return ops.ConjTranspose(x)
		}
		return x
	}
	l, g := lower(in[0]), ops.Tril(lower(in[1]), 0)
	w := trsm.Solve(l, ops.Scale(ops.Add(h[0], ops.ConjTranspose(h[0])), 0.5), ops.Right, ops.Adjoint, ops.Matrix, ops.NoCheck)
	p := matrix.HalfTril(trsm.Solve(l, w, ops.Matrix, ops.NoCheck))
	dl := ops.Sub(ops.MatMul(g, ops.ConjTranspose(p)), ops.Scale(ops.MatMul(out[0], w), 2))
	return []*ops.Expr{lower(ops.Tril(dl, 0)), lower(ops.MatMul(l, p))}
}
