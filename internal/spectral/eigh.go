package spectral

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Eigh returns w and, with vectors, V. For values alone, the rule finds the vectors when it needs them.
func Eigh(a *ops.Expr, upper, vectors bool, check system.Check) []*ops.Expr {
	batch, n := prim.Square(a)
	aShape, specs := a.Shape(), []formula.Spec{{Type: a.Type().Real(), Shape: shape.Join(batch, n)}}
	if vectors {
		specs = append(specs, formula.SpecOf(a))
	}
	return formula.NewTuple(&formula.TupleKernel{
		Name: "Eigh", Params: []any{upper, check},
		Run: formula.On(func(b backend.Spectral, in []backend.Array) ([]backend.Array, error) {
			results, err := b.Eigh(in[0], upper, vectors, check.On)
			return results, public(err, check.Call, aShape)
		}),
		Rule: func(in, out, g []*ops.Expr) []*ops.Expr {
			if !vectors {
				out, g = Eigh(in[0], upper, true, check), []*ops.Expr{g[0], nil}
			}
			return []*ops.Expr{eighRule(out[0], out[1], g[0], g[1])}
		},
	}, specs, a)
}

func eighRule(w, v, dw, dv *ops.Expr) *ops.Expr {
	if dv == nil {
		return Hermitian(Compose(v, dw, v))
	}
	c := cotangents{values: w, u: v, du: dv}
	if dw != nil {
		c.diagonal = prim.Convert(dw, v.Type())
	}
	if v.Type().IsComplex() {
		c.du = ops.Add(dv, keepPhase(v, spin(v, dv)))
	}
	return withShortcut("EighGrad", c, eighGrad, backend.SpectralGrads.EighGrad)
}

// eighGrad returns the Hermitian part of
//
//	V·(diag(dw) + F∘(Vᴴ·dV))·Vᴴ    Fᵢⱼ = 1/(wⱼ − wᵢ)
//
// (Giles, "An extended collection of matrix derivative results", 2008, §3.1).
func eighGrad(c cotangents) *ops.Expr {
	f := Reciprocal(offDiagonal(ops.Sub(untied(c.values), Column(c.values))))
	inner := Weighted(prim.Times(c.u, backend.Adjoint, c.du, backend.Plain), f)
	if c.diagonal != nil {
		inner = ops.AddDiagonal(inner, c.diagonal)
	}
	return Hermitian(prim.Times(ops.MatMul(c.u, inner), backend.Plain, c.u, backend.Adjoint))
}
