package spectral

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// SVD returns s and, with vectors, U and Vᴴ. For values alone, the rule finds the vectors when it needs them.
func SVD(a *ops.Expr, vectors bool, check system.Check) []*ops.Expr {
	batch, m, n := prim.Matrices(a)
	t, k := a.Type(), min(m, n)
	aShape, specs := a.Shape(), []formula.Spec{{Type: t.Real(), Shape: shape.Join(batch, k)}}
	if vectors {
		specs = append(specs, formula.Spec{Type: t, Shape: shape.Join(batch, m, k)}, formula.Spec{Type: t, Shape: shape.Join(batch, k, n)})
	}
	return formula.NewTuple(&formula.TupleKernel{
		Name: "SVD", Params: check,
		Run: formula.On(func(b backend.Spectral, in []backend.Array) ([]backend.Array, error) {
			results, err := b.SVD(in[0], vectors, check.On)
			return results, public(err, check.Call, aShape)
		}),
		Rule: func(in, out, g []*ops.Expr) []*ops.Expr {
			if !vectors {
				out, g = SVD(in[0], true, check), []*ops.Expr{g[0], nil, nil}
			}
			v, dv := ops.ConjTranspose(out[2]), g[2]
			if dv != nil {
				dv = ops.ConjTranspose(dv)
			}
			return []*ops.Expr{svdRule(out[0], out[1], v, g[0], g[1], dv)}
		},
	}, specs, a)
}

// svdRule returns, for J = F∘(Uᴴ·dU), K = F∘(Vᴴ·dV) and Fᵢⱼ = 1/(sⱼ² − sᵢ²),
//
//	U·(diag(ds) + (J + Jᴴ)·S + S·(K + Kᴴ))·Vᴴ + (I − U·Uᴴ)·dU·S⁻¹·Vᴴ + U·S⁻¹·dVᴴ·(I − V·Vᴴ)
//
// (Townsend, "Differentiating the singular value decomposition", 2016). Complex numbers add −i·Im(vⱼᴴ·dvⱼ)/sⱼ
// to the diagonal (Wan and Zhang, "Automatic differentiation for complex valued SVD", 2019).
func svdRule(s, u, v, ds, du, dv *ops.Expr) *ops.Expr {
	if du == nil && dv == nil {
		return Compose(u, ds, v)
	}
	inverses := Reciprocal(unlessZero(Row(s), s))
	var diagonal *ops.Expr
	if ds != nil {
		diagonal = prim.Convert(ds, u.Type())
	}
	if u.Type().IsComplex() {
		var spins *ops.Expr
		if dv != nil {
			spins = spin(v, dv)
			diagonal = prim.Accumulate(diagonal, ops.Neg(Weighted(spins, inverses)).As(s.Shape()...))
		}
		if du != nil {
			spins = prim.Accumulate(spins, spin(u, du))
		}
		du = prim.Accumulate(du, keepPhase(u, spins))
	}

	// A square could overflow, so the greatest singular value divides S and multiplies F.
	unit, sj, si := Column(Reciprocal(ops.StopGradient(ops.Slice(s, -1, 0, min(1, s.Dim(-1)))))), untied(s), Column(s)
	f := Reciprocal(offDiagonal(ops.Mul(ops.Sub(sj, si), ops.Mul(ops.Add(sj, si), unit))))
	relative := ops.Mul(Row(s), unit)
	inner, left := side(u, du, f, relative, inverses)
	across, right := side(v, dv, f, relative, inverses)
	if across != nil {
		inner = prim.Accumulate(inner, ops.ConjTranspose(across))
	}
	if diagonal != nil {
		inner = ops.AddDiagonal(inner, diagonal)
	}
	if right != nil {
		return prim.Times(u, backend.Plain, ops.Add(prim.Times(v, backend.Plain, inner, backend.Adjoint), right), backend.Adjoint)
	}
	return prim.Times(prim.Accumulate(ops.MatMul(u, inner), left), backend.Plain, v, backend.Adjoint)
}

// side returns svdRule's terms in dU as U·inner + outer. Those in dV are their mirror. Nil is zero.
func side(u, du, f, s, inverses *ops.Expr) (inner, outer *ops.Expr) {
	if du == nil {
		return nil, nil
	}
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
	results := SVD(ops.StopGradient(a), true, check)
	return results[1], results[0], ops.ConjTranspose(results[2])
}
