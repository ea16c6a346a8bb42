package spectral

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// SVD returns U, s and Vᴴ.
func SVD(a *ops.Expr, check system.Check) (u, s, vh *ops.Expr) { return svd(a, check, true) }

// SingularValues is to SVD as Eigenvalues is to Eigh.
func SingularValues(a *ops.Expr, check system.Check) *ops.Expr {
	_, s, _ := svd(a, check, false)
	return s
}

func svd(a *ops.Expr, check system.Check, guarded bool) (u, s, vh *ops.Expr) {
	batch, m, n := prim.Matrices(a)
	k := min(m, n)
	results := decompose(&formula.TuplePrimitive{
		Name: "SVD", Params: []any{check, guarded},
		Rule: func(_, out, g []*ops.Expr) []*ops.Expr {
			return []*ops.Expr{svdRule(out[0], out[1], out[2], g[0], g[1], g[2], guarded)}
		},
	}, func(b backend.Spectral, a backend.Array, vectors bool) ([]backend.Array, error) {
		return b.SVD(a, vectors, check.On)
	}, a, check, shape.Join(batch, k), shape.Join(batch, m, k), shape.Join(batch, k, n))
	return results[1], results[0], results[2]
}

// svdRule deals with the phases of complex vectors. Where uⱼ and vⱼ turn together, only the rule for phases
// decides. Where they turn apart, that adds −i·Im(vⱼᴴ·dvⱼ)/sⱼ to the diagonal (Wan and Zhang, "Automatic
// differentiation for complex valued SVD", 2019).
func svdRule(s, u, vh, ds, du, dvh *ops.Expr, guarded bool) *ops.Expr {
	v := ops.ConjTranspose(vh)
	if du == nil && dvh == nil {
		if guarded {
			ds = cotangents{values: s, diagonal: ds}.guardedDiagonal()
		}
		return Compose(u, ds, v)
	}
	c := cotangents{values: s, u: u, vh: vh, du: du, dvh: dvh}
	if ds != nil {
		c.diagonal = prim.Convert(ds, u.Type())
	}
	if u.Type().IsComplex() {
		var spins *ops.Expr
		if dvh != nil {
			spins = spin(v, ops.ConjTranspose(dvh))
			c.diagonal = prim.Accumulate(c.diagonal, ops.Neg(Weighted(spins, inverses(s))).As(s.Shape()...))
		}
		if du != nil {
			spins = prim.Accumulate(spins, spin(u, du))
		}
		c.du = prim.Accumulate(du, keepPhase(u, spins))
	}
	return withShortcut("SVDGrad", c, svdGrad, backend.SpectralGrads.SVDGrad)
}

// inverses returns 1/s as a row. A value of 0 ties with the zeros that the reduced form leaves out, and gives NaN.
func inverses(s *ops.Expr) *ops.Expr { return Reciprocal(unlessZero(Row(s), s)) }

// svdGrad returns, for J = F∘(Uᴴ·dU), K = F∘(Vᴴ·dV) and Fᵢⱼ = 1/(sⱼ² − sᵢ²),
//
//	U·(diag(ds) + (J + Jᴴ)·S + S·(K + Kᴴ))·Vᴴ + (I − U·Uᴴ)·dU·S⁻¹·Vᴴ + U·S⁻¹·dVᴴ·(I − V·Vᴴ)
//
// (Townsend, "Differentiating the singular value decomposition", 2016).
func svdGrad(c cotangents) *ops.Expr {
	// A square could overflow, so the greatest singular value divides S and multiplies F.
	s := c.values
	unit, sj, si := Column(Reciprocal(Roundoffs(ops.StopGradient(s), 1/s.Type().Epsilon()))), untied(s), Column(s)
	f := Reciprocal(offDiagonal(ops.Mul(ops.Sub(sj, si), ops.Mul(ops.Add(sj, si), unit))))
	relative, v := ops.Mul(Row(s), unit), ops.ConjTranspose(c.vh)

	var inner, left, right *ops.Expr
	if c.du != nil {
		inner, left = side(c.u, c.du, f, relative, inverses(s))
	}
	if c.dvh != nil {
		var across *ops.Expr
		across, right = side(v, ops.ConjTranspose(c.dvh), f, relative, inverses(s))
		inner = prim.Accumulate(inner, ops.ConjTranspose(across))
	}
	if c.diagonal != nil {
		inner = ops.AddDiagonal(inner, c.guardedDiagonal())
	}
	if right != nil {
		return prim.Times(c.u, backend.Plain, ops.Add(prim.Times(v, backend.Plain, inner, backend.Adjoint), right), backend.Adjoint)
	}
	return ops.MatMul(prim.Accumulate(ops.MatMul(c.u, inner), left), c.vh)
}

// side returns svdGrad's terms in dU as (U·inner + outer)·Vᴴ, with no outer if U is square. Those in dV are their mirror.
func side(u, du, f, s, inverses *ops.Expr) (inner, outer *ops.Expr) {
	m := prim.Times(u, backend.Adjoint, du, backend.Plain)
	j := Weighted(m, f)
	inner = Weighted(ops.Add(j, ops.ConjTranspose(j)), s)
	if u.Dim(-2) == u.Dim(-1) {
		return inner, nil
	}
	return ops.Sub(inner, Weighted(m, inverses)), Weighted(du, inverses)
}

// Singular returns the SVD of a as constants, for a function that has a rule of its own.
func Singular(a *ops.Expr, check system.Check) (u, s, v *ops.Expr) {
	u, s, vh := SVD(ops.StopGradient(a), check)
	return u, s, ops.ConjTranspose(vh)
}
