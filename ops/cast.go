package ops

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// Cast returns x in another precision, so that a delicate part of a float32 model can be
// computed in float64. A real x stays real, and a complex one complex.
func Cast(x *Expr, to Type) *Expr {
	defer formula.In("ops.Cast")
	formula.CheckNumbers(x)
	if to >= Int || to.IsComplex() != x.Type().IsComplex() {
		Failf("only the precision of %v can change (see Real and Complex)", x.Type())
	}
	return convert(x, to)
}

// Real returns the real part of x, in the real type of the same precision.
func Real(x *Expr) *Expr { return convert(x, x.Type().Real()) }

// Complex returns x in the complex type of the same precision.
func Complex(x *Expr) *Expr { return convert(x, x.Type()|Complex64) }

func convert(x *Expr, to Type) *Expr {
	if x.Type() == to {
		return x
	}
	return formula.New(conversion{x.Type().Real() != to.Real()}, formula.Spec{Type: backend.Type(to), Shape: x.Shape()}, x)
}

// A conversion changes the precision, or moves between the real and the complex type of one. Its adjoint is the way back.
type conversion struct{ ofPrecision bool }

func (conversion) Traits() formula.Traits { return formula.Traits{Name: "Convert"} }

func (c conversion) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	to := out[0].Type
	if c.ofPrecision {
		return backend.On(env, out, in, func(b backend.Caster, in []backend.Array) (backend.Array, error) { return b.Cast(in[0], to) })
	}
	return env.Compute(out[0], func(b backend.Backend) (backend.Array, error) { return b.Convert(*in[0], to) })
}

func (conversion) Rule(in, _, g []*Expr) []*Expr { return list(convert(g[0], in[0].Type())) }
