package eigh

import (
	"math"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/spectral"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/expm"
	"github.com/backsolve/backsolve/vjp"
)

// Sqrt returns the positive semidefinite S with S·S = A. It reads a as [Factor] does. Eigenvalues within rounding of 0 count as 0,
// and a negative one is an [ops.NotPositiveDefiniteError]. Derivatives of any order hold at repeated eigenvalues, and need A to be definite.
//
// Options: Upper, NoCheck.
func Sqrt(a *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("eigh.Sqrt")
	return factor("HermitianSqrt", a, options, true).sqrt()
}

// InvSqrt returns the inverse R of [Sqrt], S. An eigenvalue that counts as 0 is an error too. Its rule is that of Sqrt, for dS = −R·dR·R.
//
// Options: Upper, NoCheck.
func InvSqrt(a *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("eigh.InvSqrt")
	f := factor("HermitianInvSqrt", a, options, false)
	return f.function("HermitianInvSqrt", spectral.Reciprocal(ops.Sqrt(f.w)), func(f factored, r, g *ops.Expr) *ops.Expr {
		return f.sqrtRule(f.sqrt(), ops.Neg(ops.MatMul(ops.MatMul(r, g), r)))
	})
}

// Log returns the Hermitian matrix whose exponential is A, and in all else is like [InvSqrt].
//
// Its rule undoes the exponential's, by the divided differences
// (log wᵢ − log wⱼ)/(wᵢ − wⱼ) of Daleckii and Krein (Higham, Functions of Matrices, 2008, §3.2).
func Log(a *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("eigh.Log")
	f := factor("HermitianLog", a, options, false)
	return f.function("HermitianLog", ops.Log(f.w), func(f factored, log, g *ops.Expr) *ops.Expr {
		row, column := spectral.Row(f.w), spectral.Column(f.w)
		least := ops.Minimum(row, column)
		excess := ops.Div(ops.Abs(ops.Sub(row, column)), least)
		differences := ops.Div(ops.Where(excess, ops.Div(ops.Log1p(excess), excess), spectral.Number(f.w, 1)), least)
		return expmChange.Solve(log, g, f.v, differences)
	})
}

// expmChange says that a change X in P makes the change C in exp(P).
var expmChange spectral.Equation = func(p, x *ops.Expr) *ops.Expr {
	p = formula.Alias(p)
	return vjp.JVP(expm.Expm(p, ops.NoCheck), p, x)
}

// factored is a positive semidefinite matrix, with its eigenvalues and eigenvectors as constants.
type factored struct{ a, w, v *ops.Expr }

// factor takes eigenvalues within rounding of 0 for 0, and refuses a matrix that has a lesser one.
func factor(call string, a *ops.Expr, options []ops.Option, allowZero bool) factored {
	d := parse(call, options)
	constant := ops.StopGradient(a)
	w, v := d.of(constant)
	zero, one := spectral.Number(w, 0), spectral.Number(w, 1)
	roundoffs := 4 + 4*math.Sqrt(float64(w.Dim(-1)))
	noise := spectral.Roundoffs(w, roundoffs)
	w = ops.Where(ops.Add(ops.Less(noise, ops.Abs(w)), ops.Less(uncertainty(constant, d.upper, w, v, roundoffs), w)), w, zero)
	refused := ops.Less(w, zero)
	if !allowZero {
		refused = ops.Sub(one, ops.Less(zero, w))
	}
	allowed := ops.Less(ops.SumTo(refused, noise.Shape()), one)
	return factored{a, ops.Mul(w, demand(spectral.Column(allowed), d.check).As(noise.Shape()...)), v}
}

// uncertainty returns a bound under which each eigenvalue may be 0. For rows in different units it can be far less than ε·‖A‖.
// A true eigenvalue lies within ‖A·v − w·v‖ of w, and since |aᵢⱼ|² ≤ aᵢᵢ·aⱼⱼ, rounding A's elements moves it by up to ε·(Σ |vᵢ|·√aᵢᵢ)².
func uncertainty(a *ops.Expr, upper bool, w, v *ops.Expr, roundoffs float64) *ops.Expr {
	diagonal, strict := ops.Real(ops.Diagonal(a)), ops.Tril(a, -1)
	if upper {
		strict = ops.Triu(a, 1)
	}
	shifts := matrix.Convert(ops.Sub(spectral.Column(diagonal), spectral.Row(w)), v.Type())
	residual := ops.Add(ops.MatMul(ops.Add(strict, ops.ConjTranspose(strict)), v), ops.Mul(shifts, v))
	reach := ops.Sum(ops.Mul(ops.Abs(v), spectral.Column(ops.Sqrt(ops.Abs(diagonal)))), -2)
	return ops.Add(ops.Scale(ops.Sum(ops.Abs(residual), -2), 4), ops.Mul(ops.Scale(reach, roundoffs*w.Type().Epsilon()), reach))
}

// demand returns 1 where a stack of 1×1 matrices is 1. Where it is 0, it fails as a matrix that is not positive
// definite does, or gives NaN. That is just what Cholesky's factorization does with them, on every back end.
func demand(condition *ops.Expr, check system.Check) *ops.Expr {
	return check.Through(func(options ...ops.Option) *ops.Expr { return cholesky.Factor(condition, options...) })
}

// function returns V·diag(values)·Vᴴ. Its gradient is the Hermitian part of what rule returns.
func (f factored) function(name string, values *ops.Expr, rule func(f factored, out, g *ops.Expr) *ops.Expr) *ops.Expr {
	value := spectral.Hermitian(spectral.Compose(f.v, values, f.v))
	return vjp.WithRule(name, value, func(in []*ops.Expr, out, g *ops.Expr) []*ops.Expr {
		return []*ops.Expr{spectral.Hermitian(rule(factored{in[0], in[1], in[2]}, out, g)), nil, nil}
	}, f.a, f.w, f.v)
}

func (f factored) sqrt() *ops.Expr {
	return f.function("HermitianSqrt", ops.Sqrt(f.w), factored.sqrtRule)
}

// sqrtRule follows from S² = A: the cotangent solves S·dA + dA·S = G.
func (f factored) sqrtRule(s, g *ops.Expr) *ops.Expr {
	roots := ops.Sqrt(f.w)
	sums := ops.Add(spectral.Row(roots), spectral.Column(roots))
	return spectral.Lyapunov.Solve(s, g, f.v, spectral.Reciprocal(ops.Where(sums, sums, spectral.Number(sums, math.NaN()))))
}
