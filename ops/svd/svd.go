// Package svd holds the singular value decomposition and the ops that rest on it, for formulas.
// See package ops.
package svd

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/spectral"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Factor returns U, s and Vᴴ with A = U·diag(s)·Vᴴ. For an m×n matrix, the k = min(m, n) singular values s are real
// and descend; U is m×k and Vᴴ is k×n. The columns of U have the phases of eigh.Factor's.
// A cost that uses a vector of a repeated singular value has a NaN gradient.
//
// Options: NoCheck.
func Factor(a *ops.Expr, options ...ops.Option) (u, s, vh *ops.Expr) {
	defer formula.In("svd.Factor")
	return decomposition{parse("SVD", options), true}.of(a)
}

// Values returns the s of [Factor]. It finds no vectors, unless a gradient needs them.
//
// Options: NoCheck.
func Values(a *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("svd.Values")
	_, s, _ := decomposition{check: parse("SVDVals", options)}.of(a)
	return s
}

func parse(call string, options []ops.Option) system.Check {
	return system.Parse(call, options, ops.NoCheck).Check
}

// A decomposition is the primitive. Its results are s, U and Vᴴ.
type decomposition struct {
	check system.Check
	// If no cost can have the vectors, one with a corner at a tie gets a subgradient. Otherwise the rule is guarded.
	guarded bool
}

func (d decomposition) of(a *ops.Expr) (u, s, vh *ops.Expr) {
	batch, m, n := formula.Matrices(a)
	k := min(m, n)
	results := formula.NewAll(d, []formula.Spec{
		{Type: backend.Type(a.Type().Real()), Shape: shape.Join(batch, k)},
		formula.Like(a, shape.Join(batch, m, k)), formula.Like(a, shape.Join(batch, k, n)),
	}, a)
	return results[1], results[0], results[2]
}

func (decomposition) Traits() formula.Traits { return formula.Traits{Name: "SVD"} }

func (d decomposition) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return d.check.Spectral(backend.OnAll(env, out, in, func(b backend.Spectral, in []backend.Array) ([]backend.Array, error) {
		return b.SVD(in[0], out[1] != nil || out[2] != nil, d.check.On)
	}), in[0])
}

func (d decomposition) Rule(_, out, g []*ops.Expr) []*ops.Expr {
	return []*ops.Expr{d.cotangent(out[0], out[1], out[2], g[0], g[1], g[2])}
}

// cotangent is [svdGrad] with the phases of complex vectors. Where uⱼ and vⱼ turn together, only the rule for phases
// decides. Where they turn apart, that adds −i·Im(vⱼᴴ·dvⱼ)/sⱼ to the diagonal (Wan and Zhang, "Automatic
// differentiation for complex valued SVD", 2019).
func (d decomposition) cotangent(s, u, vh, ds, du, dvh *ops.Expr) *ops.Expr {
	v := ops.ConjTranspose(vh)
	if du == nil && dvh == nil {
		if d.guarded {
			ds = spectral.Cotangents{Values: s, Diagonal: ds}.GuardedDiagonal()
		}
		return spectral.Compose(u, ds, v)
	}
	c := spectral.Cotangents{Values: s, U: u, VH: vh, DU: du, DVH: dvh}
	if ds != nil {
		c.Diagonal = matrix.Convert(ds, u.Type())
	}
	if u.Type().IsComplex() {
		var spins *ops.Expr
		if dvh != nil {
			spins = spectral.Spin(v, ops.ConjTranspose(dvh))
			c.Diagonal = formula.Accumulate(ops.Add, c.Diagonal, ops.Neg(spectral.Weighted(spins, inverses(s))).As(s.Shape()...))
		}
		if du != nil {
			spins = formula.Accumulate(ops.Add, spins, spectral.Spin(u, du))
		}
		c.DU = formula.Accumulate(ops.Add, du, spectral.KeepPhase(u, spins))
	}
	return spectral.WithShortcut("SVDGrad", c, svdGrad, backend.SpectralGrads.SVDGrad)
}

// inverses returns 1/s as a row. A value of 0 ties with the zeros that the reduced form leaves out, and gives NaN.
func inverses(s *ops.Expr) *ops.Expr {
	return spectral.Reciprocal(spectral.UnlessZero(spectral.Row(s), s))
}

// svdGrad returns, for J = F∘(Uᴴ·dU), K = F∘(Vᴴ·dV) and Fᵢⱼ = 1/(sⱼ² − sᵢ²),
//
//	U·(diag(ds) + (J + Jᴴ)·S + S·(K + Kᴴ))·Vᴴ + (I − U·Uᴴ)·dU·S⁻¹·Vᴴ + U·S⁻¹·dVᴴ·(I − V·Vᴴ)
//
// (Townsend, "Differentiating the singular value decomposition", 2016).
func svdGrad(c spectral.Cotangents) *ops.Expr {
	// A square could overflow, so the greatest singular value divides S and multiplies F.
	s := c.Values
	unit, sj, si := spectral.Column(spectral.Reciprocal(spectral.Roundoffs(ops.StopGradient(s), 1/s.Type().Epsilon()))), spectral.Untied(s), spectral.Column(s)
	f := spectral.Reciprocal(spectral.OffDiagonal(ops.Mul(ops.Sub(sj, si), ops.Mul(ops.Add(sj, si), unit))))
	relative, v := ops.Mul(spectral.Row(s), unit), ops.ConjTranspose(c.VH)

	var inner, left, right *ops.Expr
	if c.DU != nil {
		inner, left = side(c.U, c.DU, f, relative, inverses(s))
	}
	if c.DVH != nil {
		var across *ops.Expr
		across, right = side(v, ops.ConjTranspose(c.DVH), f, relative, inverses(s))
		inner = formula.Accumulate(ops.Add, inner, ops.ConjTranspose(across))
	}
	if c.Diagonal != nil {
		inner = ops.AddDiagonal(inner, c.GuardedDiagonal())
	}
	if right != nil {
		return matrix.Times(c.U, backend.Plain, ops.Add(matrix.Times(v, backend.Plain, inner, backend.Adjoint), right), backend.Adjoint)
	}
	return ops.MatMul(formula.Accumulate(ops.Add, ops.MatMul(c.U, inner), left), c.VH)
}

// side returns svdGrad's terms in dU as (U·inner + outer)·Vᴴ, with no outer if U is square. Those in dV are their mirror.
func side(u, du, f, s, inverses *ops.Expr) (inner, outer *ops.Expr) {
	m := matrix.Times(u, backend.Adjoint, du, backend.Plain)
	j := spectral.Weighted(m, f)
	inner = spectral.Weighted(ops.Add(j, ops.ConjTranspose(j)), s)
	if u.Dim(-2) == u.Dim(-1) {
		return inner, nil
	}
	return ops.Sub(inner, spectral.Weighted(m, inverses)), spectral.Weighted(du, inverses)
}

// constantFactors returns the SVD of a as constants, for a function that has a rule of its own.
func constantFactors(a *ops.Expr, check system.Check) (u, s, v *ops.Expr) {
	u, s, vh := decomposition{check: check}.of(ops.StopGradient(a))
	return u, s, ops.ConjTranspose(vh)
}
