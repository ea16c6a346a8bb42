package svd

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/spectral"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/vjp"
)

// Polar factors an m×n matrix as A = W·P. W is the nearest matrix to A that has orthonormal columns, or rows if it is wide, and P is
// n×n and positive semidefinite. Derivatives of any order hold at repeated singular values, and need A to have full rank.
//
// Options: NoCheck.
func Polar(a *ops.Expr, options ...ops.Option) (w, p *ops.Expr) {
	defer formula.In("svd.Polar")
	u, s, v := constantFactors(a, parse("Polar", options))
	if a.Dim(-2) < a.Dim(-1) {
		w = ops.ConjTranspose(isometry(ops.ConjTranspose(a), v, s, u))
	} else {
		w = isometry(a, u, s, v)
	}
	return w, stretch(a, w)
}

// NearestRotation returns the orthogonal matrix of determinant +1 that is nearest to a real, square A. Where the polar factor is a reflection, it
// turns the last singular vector round, and the least singular value with it (Kabsch, 1978).
//
// Options: NoCheck.
func NearestRotation(a *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("svd.NearestRotation")
	_, n := formula.Square(a)
	if a.Type().IsComplex() {
		ops.Failf("need float32 or float64; got %v", a.Type())
	}
	u, s, v := constantFactors(a, parse("NearestRotation", options))
	if n > 0 {
		reflects := ops.Less(solve.Det(matrix.Times(u, backend.Plain, v, backend.Adjoint)), spectral.Number(a, 0))
		last := ops.Index(ops.Identity(a.Type(), n), 0, n-1)
		signs := ops.Shift(ops.Scale(ops.Mul(spectral.Column(reflects), last), -2), 1)
		u, s = ops.Mul(u, spectral.Row(signs)), ops.Mul(s, signs)
	}
	return isometry(a, u, s, v)
}

// stretch returns P = Wᴴ·A.
func stretch(a, w *ops.Expr) *ops.Expr {
	return spectral.Hermitian(matrix.Times(w, backend.Adjoint, a, backend.Plain))
}

// isometry returns W = U·Vᴴ for an A = U·diag(s)·Vᴴ that is not wide. With M = Wᴴ·G, its rule is
//
//	dA = W·X + (G − W·M)·P⁻¹    P·X + X·P = M − Mᴴ
//
// (Gawlik and Leok, "Iterative computation of the Fréchet derivative of the polar decomposition", 2017).
func isometry(a, u, s, v *ops.Expr) *ops.Expr {
	square := a.Dim(-2) == a.Dim(-1)
	weights := spectral.LyapunovWeights(s, square && !a.Type().IsComplex())
	return vjp.WithRule("Polar", matrix.Times(u, backend.Plain, v, backend.Adjoint), func(in []*ops.Expr, w, g *ops.Expr) []*ops.Expr {
		p, m := stretch(in[0], w), matrix.Times(w, backend.Adjoint, g, backend.Plain)
		da := ops.MatMul(w, spectral.Lyapunov.Solve(p, ops.Sub(m, ops.ConjTranspose(m)), in[1], in[2]))
		if !square {
			inverse := spectral.Lyapunov.Solve(p, ops.Scale(ops.Identity(p.Type(), p.Dim(-1)), 2), in[1], in[2])
			da = ops.Add(da, ops.MatMul(ops.Sub(g, ops.MatMul(w, m)), inverse))
		}
		return []*ops.Expr{da, nil, nil}
	}, a, v, weights)
}
