package spectral

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Eigh returns w and V.
func Eigh(a *ops.Expr, upper bool, check system.Check) (w, v *ops.Expr) {
	return eigh(a, upper, check, true)
}

// Eigenvalues returns w. Since no cost has the vectors, one with a corner at a tie gets a subgradient.
func Eigenvalues(a *ops.Expr, upper bool, check system.Check) *ops.Expr {
	w, _ := eigh(a, upper, check, false)
	return w
}

func eigh(a *ops.Expr, upper bool, check system.Check, guarded bool) (w, v *ops.Expr) {
	batch, n := prim.Square(a)
	results := decompose(&formula.TuplePrimitive{
		Name: "Eigh", Params: []any{upper, check, guarded},
		Rule: func(_, out, g []*ops.Expr) []*ops.Expr {
			return []*ops.Expr{eighRule(out[0], out[1], g[0], g[1], guarded)}
		},
	}, func(b backend.Spectral, a backend.Array, vectors bool) ([]backend.Array, error) {
		return b.Eigh(a, upper, vectors, check.On)
	}, a, check, shape.Join(batch, n), a.Shape())
	return results[0], results[1]
}

func eighRule(w, v, dw, dv *ops.Expr, guarded bool) *ops.Expr {
	if dv == nil {
		if guarded {
			dw = cotangents{values: w, diagonal: dw}.guardedDiagonal()
		}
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
		inner = ops.AddDiagonal(inner, c.guardedDiagonal())
	}
	return Hermitian(prim.Times(ops.MatMul(c.u, inner), backend.Plain, c.u, backend.Adjoint))
}
