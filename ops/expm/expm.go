// Package expm holds the matrix exponential, for formulas. See package ops.
package expm

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Expm returns the matrix exponential, I + A + A²/2 + … A matrix that is not finite is an [ops.SpectralError].
//
// Options: NoCheck.
func Expm(a *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("expm.Expm")
	check := system.Parse("Expm", options, ops.NoCheck).Check
	formula.Square(a)
	return formula.New(exponential{check}, formula.SpecOf(a), a)
}

type exponential struct{ check system.Check }

func (exponential) Traits() formula.Traits { return formula.Traits{Name: "Expm"} }

func (e exponential) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return e.check.Spectral(backend.On(env, out, in, func(b backend.Exponentials, in []backend.Array) (backend.Array, error) {
		return b.Expm(in, e.check.On)
	}), in[0])
}

// Rule is dA = L(Aᴴ, G), with L(A, E) for the Fréchet derivative (Higham, Functions of Matrices, 2008, §10.6).
func (exponential) Rule(in, _, g []*ops.Expr) []*ops.Expr {
	return []*ops.Expr{frechet{}.of(ops.ConjTranspose(in[0]), g[0])}
}

// frechet is the primitive for L(A, E).
type frechet struct{}

func (l frechet) of(a, e *ops.Expr) *ops.Expr { return formula.New(l, formula.SpecOf(a), a, e) }

func (frechet) Traits() formula.Traits { return formula.Traits{Name: "ExpmChange"} }

func (frechet) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Exponentials, in []backend.Array) (backend.Array, error) {
		return b.Expm(in, false)
	})
}

// Rule is dE = L(Aᴴ, G), and for dA the second derivative at Aᴴ along Eᴴ and G. That is the upper right block of
// L([Aᴴ, Eᴴ; 0, Aᴴ], [G, 0; 0, G]) (Higham and Relton, "Higher order Fréchet derivatives of matrix functions", 2014).
func (l frechet) Rule(in, _, gs []*ops.Expr) []*ops.Expr {
	a, e, g, zero := ops.ConjTranspose(in[0]), ops.ConjTranspose(in[1]), gs[0], formula.Zeros(gs[0])
	// A large E would cost squarings, and with them accuracy.
	size := matrix.MaxTo(ops.Abs(ops.StopGradient(e)), shape.Join(e.Shape()[:e.Rank()-2], 1, 1))
	size = matrix.Convert(ops.Maximum(size, ops.Constant(size.Type(), 1)), e.Type())
	n, change := a.Dim(-1), l.of(blocks(a, ops.Div(e, size), zero, a), blocks(g, zero, zero, g))
	return []*ops.Expr{ops.Mul(ops.Slice(ops.Slice(change, -2, 0, n), -1, n, 2*n), size), l.of(a, g)}
}

func blocks(a, b, c, d *ops.Expr) *ops.Expr {
	return ops.Concat(-2, ops.Concat(-1, a, b), ops.Concat(-1, c, d))
}
