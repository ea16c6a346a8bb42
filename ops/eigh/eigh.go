// Package eigh holds the eigenvalues and the functions of Hermitian matrices, for formulas.
// See package ops.
package eigh

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/spectral"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Factor returns w and V with A = V·diag(w)·Vᴴ. The eigenvalues w are real and ascend, and the eigenvectors are V's columns.
// In each, the first element whose modulus is at least half the largest is real and positive. Factor reads one triangle
// of a, whose gradient is exactly Hermitian. A cost that uses a vector of a repeated eigenvalue has a NaN gradient.
//
// Options: Upper, NoCheck.
func Factor(a *ops.Expr, options ...ops.Option) (w, v *ops.Expr) {
	defer formula.In("eigh.Factor")
	d := parse("Eigh", options)
	d.guarded = true
	return d.of(a)
}

// Values returns the w of [Factor]. It finds no vectors, unless a gradient needs them.
//
// Options: Upper, NoCheck.
func Values(a *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("eigh.Values")
	w, _ := parse("Eigvalsh", options).of(a)
	return w
}

// A decomposition is the primitive. Its results are the values and the vectors.
type decomposition struct {
	upper bool
	check system.Check
	// If no cost can have the vectors, one with a corner at a tie gets a subgradient. Otherwise the rule is guarded.
	guarded bool
}

func parse(call string, options []ops.Option) decomposition {
	s := system.Parse(call, options, ops.Upper, ops.NoCheck)
	return decomposition{upper: s.Triangle.IsUpper(), check: s.Check}
}

func (d decomposition) of(a *ops.Expr) (w, v *ops.Expr) {
	batch, n := formula.Square(a)
	results := formula.NewAll(d, []formula.Spec{{Type: backend.Type(a.Type().Real()), Shape: shape.Join(batch, n)}, formula.SpecOf(a)}, a)
	return results[0], results[1]
}

func (decomposition) Traits() formula.Traits { return formula.Traits{Name: "Eigh"} }

func (d decomposition) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return d.check.Spectral(backend.OnAll(env, out, in, func(b backend.Spectral, in []backend.Array) ([]backend.Array, error) {
		return b.Eigh(in[0], d.upper, out[1] != nil, d.check.On)
	}), in[0])
}

func (d decomposition) Rule(_, out, g []*ops.Expr) []*ops.Expr {
	return []*ops.Expr{d.cotangent(out[0], out[1], g[0], g[1])}
}

// cotangent is [eighGrad], with a shorter way if only the values are used, and with the phases of complex vectors.
func (d decomposition) cotangent(w, v, dw, dv *ops.Expr) *ops.Expr {
	if dv == nil {
		if d.guarded {
			dw = spectral.Cotangents{Values: w, Diagonal: dw}.GuardedDiagonal()
		}
		return spectral.Hermitian(spectral.Compose(v, dw, v))
	}
	c := spectral.Cotangents{Values: w, U: v, DU: dv}
	if dw != nil {
		c.Diagonal = matrix.Convert(dw, v.Type())
	}
	if v.Type().IsComplex() {
		c.DU = ops.Add(dv, spectral.KeepPhase(v, spectral.Spin(v, dv)))
	}
	return spectral.WithShortcut("EighGrad", c, eighGrad, backend.SpectralGrads.EighGrad)
}

// eighGrad returns the Hermitian part of
//
//	V·(diag(dw) + F∘(Vᴴ·dV))·Vᴴ    Fᵢⱼ = 1/(wⱼ − wᵢ)
//
// (Giles, "An extended collection of matrix derivative results", 2008, §3.1).
func eighGrad(c spectral.Cotangents) *ops.Expr {
	f := spectral.Reciprocal(spectral.OffDiagonal(ops.Sub(spectral.Untied(c.Values), spectral.Column(c.Values))))
	inner := spectral.Weighted(matrix.Times(c.U, backend.Adjoint, c.DU, backend.Plain), f)
	if c.Diagonal != nil {
		inner = ops.AddDiagonal(inner, c.GuardedDiagonal())
	}
	return spectral.Hermitian(matrix.Times(ops.MatMul(c.U, inner), backend.Plain, c.U, backend.Adjoint))
}
