// Package svd holds the singular value decomposition and the ops that rest on it, for formulas.
// See package ops.
package svd

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/spectral"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/vjp"
)

func parse(call string, options []ops.Option) system.Check {
	return system.Parse(call, options, ops.NoCheck).Check
}

// Factor is backsolve.SVD.
func Factor(a *ops.Expr, options ...ops.Option) (u, s, vh *ops.Expr) {
	return spectral.SVD(a, parse("SVD", options))
}

// Values is backsolve.SVDVals.
func Values(a *ops.Expr, options ...ops.Option) *ops.Expr {
	return spectral.SingularValues(a, parse("SVDVals", options))
}

// Pinv is backsolve.Pinv.
func Pinv(a *ops.Expr, rtol float64, options ...ops.Option) *ops.Expr {
	_, m, n := prim.Matrices(a)
	if !(rtol >= 0) || math.IsInf(rtol, 1) {
		ops.Failf("rtol must be finite and not negative; got %v", rtol)
	}
	inverse, identity := spectral.Pseudoinverse{A: a, Tolerance: rtol}, ops.Identity(a.Type(), min(m, n))
	if m > n {
		return ops.ConjTranspose(inverse.Solve(identity, backend.Adjoint, parse("Pinv", options)))
	}
	return inverse.Solve(identity, backend.Plain, parse("Pinv", options))
}

// Polar is backsolve.Polar.
func Polar(a *ops.Expr, options ...ops.Option) (w, p *ops.Expr) {
	u, s, v := spectral.Singular(a, parse("Polar", options))
	if a.Dim(-2) < a.Dim(-1) {
		w = ops.ConjTranspose(isometry(ops.ConjTranspose(a), v, s, u))
	} else {
		w = isometry(a, u, s, v)
	}
	return w, stretch(a, w)
}

// NearestRotation is backsolve.NearestRotation. Where the polar factor is a reflection, it
// turns the last singular vector round, and the least singular value with it (Kabsch, 1978).
func NearestRotation(a *ops.Expr, options ...ops.Option) *ops.Expr {
	_, n := prim.Square(a)
	if a.Type().IsComplex() {
		ops.Failf("need float32 or float64; got %v", a.Type())
	}
	u, s, v := spectral.Singular(a, parse("NearestRotation", options))
	if n > 0 {
		reflects := ops.Less(solve.Det(prim.Times(u, backend.Plain, v, backend.Adjoint)), spectral.Number(a, 0))
		last := ops.Index(ops.Identity(a.Type(), n), 0, n-1)
		signs := ops.Shift(ops.Scale(ops.Mul(spectral.Column(reflects), last), -2), 1)
		u, s = ops.Mul(u, spectral.Row(signs)), ops.Mul(s, signs)
	}
	return isometry(a, u, s, v)
}

// stretch returns P = Wᴴ·A.
func stretch(a, w *ops.Expr) *ops.Expr {
	return spectral.Hermitian(prim.Times(w, backend.Adjoint, a, backend.Plain))
}

// isometry returns W = U·Vᴴ for an A = U·diag(s)·Vᴴ that is not wide. With M = Wᴴ·G, its rule is
//
//	dA = W·X + (G − W·M)·P⁻¹    P·X + X·P = M − Mᴴ
//
// (Gawlik and Leok, "Iterative computation of the Fréchet derivative of the polar decomposition", 2017).
func isometry(a, u, s, v *ops.Expr) *ops.Expr {
	square := a.Dim(-2) == a.Dim(-1)
	weights := spectral.LyapunovWeights(s, square && !a.Type().IsComplex())
	return vjp.WithRule("Polar", prim.Times(u, backend.Plain, v, backend.Adjoint), func(in []*ops.Expr, w, g *ops.Expr) []*ops.Expr {
		p, m := stretch(in[0], w), prim.Times(w, backend.Adjoint, g, backend.Plain)
		da := ops.MatMul(w, spectral.Lyapunov.Solve(p, ops.Sub(m, ops.ConjTranspose(m)), in[1], in[2]))
		if !square {
			inverse := spectral.Lyapunov.Solve(p, ops.Scale(ops.Identity(p.Type(), p.Dim(-1)), 2), in[1], in[2])
			da = ops.Add(da, ops.MatMul(ops.Sub(g, ops.MatMul(w, m)), inverse))
		}
		return []*ops.Expr{da, nil, nil}
	}, a, v, weights)
}
