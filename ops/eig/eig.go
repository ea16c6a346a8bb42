// Package eig holds the eigenvalues of general square matrices, and of Hermitian definite pairs, for formulas.
// See package ops.
package eig

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/spectral"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Factor returns w and V with A·V = V·diag(w). Both are complex, even for a real A. The eigenvalues w ascend by real part, and
// then by imaginary part. The eigenvectors are V's columns. Each has length 1, and its first element whose modulus is at least
// half the largest is real and positive. A cost that uses a defective eigenvalue, or a vector of a repeated one, has a NaN gradient.
//
// Options: NoCheck.
func Factor(a *ops.Expr, options ...ops.Option) (w, v *ops.Expr) {
	defer formula.In("eig.Factor")
	return decomposition{system.Parse("Eig", options, ops.NoCheck).Check, true}.of(a)
}

// Values returns the w of [Factor]. It finds no vectors, unless a gradient needs them.
//
// Options: NoCheck.
func Values(a *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("eig.Values")
	w, _ := decomposition{system.Parse("Eigvals", options, ops.NoCheck).Check, false}.of(a)
	return w
}

// A decomposition is the primitive. Its results are those of backend.Eigensolver: w, V, V⁻¹, and labels that are equal at ties.
type decomposition struct {
	check system.Check
	// If a cost can have the vectors, one that treats tied values differently gets NaN, as it does from eigh.
	guarded bool
}

func (d decomposition) of(a *ops.Expr) (w, v *ops.Expr) {
	batch, n := formula.Square(a)
	each, t := shape.Join(batch, n), backend.Type(a.Type())|backend.Complex64
	vectors := formula.Spec{Type: t, Shape: a.Shape()}
	results := formula.NewAll(d, []formula.Spec{{Type: t, Shape: each}, vectors, vectors, {Type: t.Real(), Shape: each}}, a)
	return results[0], results[1]
}

func (decomposition) Traits() formula.Traits { return formula.Traits{Name: "Eig"} }

func (d decomposition) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	count := len(out)
	for out[count-1] == nil {
		count--
	}
	return d.check.Spectral(backend.OnAll(env, out, in, func(b backend.Eigensolver, in []backend.Array) ([]backend.Array, error) {
		return b.Eig(in[0], count, d.check.On)
	}), in[0])
}

// Rule is, with U = V⁻¹,
//
//	dA = Uᴴ·(diag(dw) + conj(F)∘(Vᴴ·dV))·Vᴴ    Fᵢⱼ = 1/(wⱼ − wᵢ)
//
// (Giles, "An extended collection of matrix derivative results", 2008, §3.1), once dV has lost the
// part that would change a vector's length or phase. The cotangent of U adds −Uᴴ·dU·Uᴴ to dV.
func (d decomposition) Rule(in, out, g []*ops.Expr) []*ops.Expr {
	w, v, u, labels := out[0], out[1], out[2], ops.StopGradient(out[3])
	dw, dv, du := g[0], g[1], g[2]
	if du != nil {
		dv = formula.Accumulate(ops.Add, dv, ops.Neg(matrix.Times(matrix.Times(u, backend.Adjoint, du, backend.Plain), backend.Plain, u, backend.Adjoint)))
	}
	var left *ops.Expr // dAᴴ is V times this
	if dw != nil {
		if d.guarded {
			dw = spectral.Cotangents{Values: labels, Diagonal: dw, DU: dv}.GuardedBy(dw)
		}
		left = ops.Chain(ops.Conj(spectral.Column(dw)), u) // A defective value that is not used does no harm.
	}
	if dv != nil {
		left = formula.Accumulate(ops.Add, left, matrix.Times(turns(w, v, labels, dv), backend.Adjoint, u, backend.Plain))
	}
	return []*ops.Expr{matrix.Convert(matrix.Times(left, backend.Adjoint, v, backend.Adjoint), in[0].Type())}
}

// turns returns conj(F)∘(Vᴴ·dV), with NaN for any use of a tied vector.
func turns(w, v, labels, dv *ops.Expr) *ops.Expr {
	dv = ops.Add(dv, spectral.KeepPhase(v, spectral.Spin(v, dv)))
	stretch := ops.Complex(ops.Real(ops.Sum(ops.Mul(ops.Conj(v), dv), -2)))
	alone := ops.Less(spectral.Untied(labels), spectral.Number(labels, math.Inf(1)))
	dv = spectral.Weighted(dv, ops.Where(alone, alone, spectral.Number(alone, math.NaN())))
	inner := matrix.Times(v, backend.Adjoint, ops.Sub(dv, ops.Mul(v, spectral.Row(stretch))), backend.Plain)
	identity := ops.Identity(w.Type(), w.Dim(-1))
	gaps := ops.Add(ops.Conj(ops.Sub(spectral.Row(w), spectral.Column(w))), identity)
	return ops.Chain(inner, ops.Sub(spectral.Reciprocal(gaps), identity))
}
