package svd

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/spectral"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// Pinv returns the pseudoinverse A⁺ of an m×n matrix. Singular values up to rtol times the greatest
// count as 0, and an rtol of 0 stands for max(m, n)·ε. Derivatives are those at constant rank.
//
// Options: NoCheck.
func Pinv(a *ops.Expr, rtol float64, options ...ops.Option) *ops.Expr {
	defer formula.In("svd.Pinv")
	_, m, n := formula.Matrices(a)
	if !(rtol >= 0) || math.IsInf(rtol, 1) {
		ops.Failf("rtol must be finite and not negative; got %v", rtol)
	}
	f, identity := truncate(a, rtol, parse("Pinv", options)), ops.Identity(a.Type(), min(m, n))
	if m > n {
		return ops.ConjTranspose(f.times(backend.Adjoint, identity))
	}
	return f.times(backend.Plain, identity)
}

// Lstsq returns A⁺·B, as for [Pinv] with an rtol of 0: of all the X that minimize ‖A·X − B‖, the one of least norm.
// It is faster and more accurate than that product, and is what qr.Lstsq does under MinNorm.
//
// Options: Vector, Matrix, NoCheck, and MinNorm, which changes nothing.
func Lstsq(a, b *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("svd.Lstsq")
	s := system.Parse("Lstsq", options, ops.Vector, ops.Matrix, ops.NoCheck, ops.MinNorm)
	return system.Solve(a, b, s, func(b *ops.Expr, op backend.Op) *ops.Expr { return truncate(a, 0, s.Check).times(op, b) })
}

func truncate(a *ops.Expr, rtol float64, check system.Check) truncated {
	u, s, v := constantFactors(a, check)
	roundoffs := rtol / s.Type().Epsilon()
	if rtol == 0 {
		roundoffs = float64(max(a.Dim(-2), a.Dim(-1)))
	}
	inverses := ops.Where(ops.Less(spectral.Roundoffs(s, roundoffs), s), spectral.Reciprocal(s), spectral.Number(s, 0))
	return truncated{a, u, v, matrix.Convert(spectral.Column(inverses), u.Type())}
}

// truncated is A with constant factors, for which A⁺ = V·diag(inverses)·Uᴴ.
type truncated struct{ a, u, v, inverses *ops.Expr }

// times returns X = M⁺·B for M = op(A). Its rule holds at constant rank (Golub and Pereyra, "The
// differentiation of pseudo-inverses and nonlinear least squares problems", 1973):
//
//	dB = M⁺ᴴ·G    dM = (B − M·X)·(M⁺·dB)ᴴ − dB·Xᴴ + M⁺ᴴ·X·(G − Mᴴ·dB)ᴴ
func (f truncated) times(op backend.Op, b *ops.Expr) *ops.Expr {
	from, to := f.u, f.v
	if op.Transposes() {
		from, to = f.v, f.u
	}
	x := ops.MatMul(to, ops.Mul(f.inverses, matrix.Times(from, backend.Adjoint, b, backend.Plain)))
	return vjp.WithRule("Pinv", x, func(in []*ops.Expr, x, g *ops.Expr) []*ops.Expr {
		f, b, adjoint := truncated{in[0], in[1], in[2], in[3]}, in[4], op^backend.Adjoint
		db := f.times(adjoint, g)
		residual, null := ops.Sub(matrix.Times(f.a, op, x, backend.Plain), b), ops.Sub(g, matrix.Times(f.a, adjoint, db, backend.Plain))
		da := ops.Sub(
			ops.SumTo(matrix.Outer(op, f.times(adjoint, x), null), f.a.Shape()),
			ops.SumTo(ops.Add(matrix.Outer(op, residual, f.times(op, db)), matrix.Outer(op, db, x)), f.a.Shape()))
		return []*ops.Expr{da, nil, nil, nil, ops.SumTo(db, b.Shape())}
	}, f.a, f.u, f.v, f.inverses, b)
}
