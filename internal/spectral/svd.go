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

// svdRule returns, for J = Uᴴ·dU and K = Vᴴ·dV,
//
//	U·(diag(ds) + P∘J + Q∘K + (Q∘J + P∘K)ᴴ)·Vᴴ + (dU − U·J)·S⁻¹·Vᴴ + U·S⁻¹·(dV − V·K)ᴴ
//
// where Pᵢⱼ = sⱼ/(sⱼ² − sᵢ²) and Qᵢⱼ = sᵢ/(sⱼ² − sᵢ²) (Townsend, "Differentiating the singular value
// decomposition", 2016). They are formed as partial fractions, since the squares could overflow.
// Complex numbers add −i·Im(Kⱼⱼ)/sⱼ to the diagonal (Wan and Zhang, "Automatic differentiation for
// complex valued SVD", 2019).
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

	apart, together := inverseGaps(s), Reciprocal(offDiagonal(ops.Add(Row(s), Column(s))))
	p, q := ops.Scale(ops.Add(apart, together), 0.5), ops.Scale(ops.Sub(apart, together), 0.5)
	left, right := newSide(u, du, p, q, inverses), newSide(v, dv, p, q, inverses)
	inner := ops.Add(prim.Accumulate(left.near, right.far), ops.ConjTranspose(prim.Accumulate(left.far, right.near)))
	if diagonal != nil {
		inner = ops.AddDiagonal(inner, diagonal)
	}
	if right.outside != nil {
		return prim.Times(u, backend.Plain, ops.Add(prim.Times(v, backend.Plain, inner, backend.Adjoint), right.outside), backend.Adjoint)
	}
	return prim.Times(prim.Accumulate(ops.MatMul(u, inner), left.outside), backend.Plain, v, backend.Adjoint)
}

// A side holds the terms of svdRule for U, or the like terms for V. Nil is zero.
type side struct {
	near, far *ops.Expr // P∘J and Q∘J, and the part of the next that lies in U's range
	outside   *ops.Expr // dU·S⁻¹, unless U is square
}

func newSide(u, du, p, q, inverses *ops.Expr) side {
	if du == nil {
		return side{}
	}
	j := prim.Times(u, backend.Adjoint, du, backend.Plain)
	if u.Dim(-2) == u.Dim(-1) {
		return side{near: Weighted(j, p), far: Weighted(j, q)}
	}
	return side{Weighted(j, ops.Sub(p, inverses)), Weighted(j, q), Weighted(du, inverses)}
}

// Singular returns the SVD of a as constants, for a function that has a rule of its own.
func Singular(a *ops.Expr, check system.Check) (u, s, v *ops.Expr) {
	results := SVD(ops.StopGradient(a), true, check)
	return results[1], results[0], ops.ConjTranspose(results[2])
}
