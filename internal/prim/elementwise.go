package prim

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// Constant returns a scalar.
func Constant(t backend.Type, value float64) *Expr {
	f := fusion{Program: backend.Program{Type: t, Steps: []backend.Step{{Fn: backend.Const, Value: value}}}}
	return f.expr()
}

// Add returns x + y.
func Add(x, y *Expr) *Expr { return apply(backend.Add, x, y) }

// Sub returns x − y.
func Sub(x, y *Expr) *Expr { return apply(backend.Sub, x, y) }

// Mul returns x·y.
func Mul(x, y *Expr) *Expr { return apply(backend.Mul, x, y) }

// Div returns x/y.
func Div(x, y *Expr) *Expr { return apply(backend.Div, x, y) }

// Pow returns xʸ.
func Pow(x, y *Expr) *Expr { return apply(backend.Pow, x, y) }

// Neg returns −x.
func Neg(x *Expr) *Expr { return apply(backend.Neg, x) }

// Abs returns |x|, in the real type.
func Abs(x *Expr) *Expr { return Real(apply(backend.Abs, x)) }

// Exp returns eˣ.
func Exp(x *Expr) *Expr { return apply(backend.Exp, x) }

// Log returns log x.
func Log(x *Expr) *Expr { return apply(backend.Log, x) }

// Sqrt returns √x.
func Sqrt(x *Expr) *Expr { return apply(backend.Sqrt, x) }

// Sin returns sin x.
func Sin(x *Expr) *Expr { return apply(backend.Sin, x) }

// Cos returns cos x.
func Cos(x *Expr) *Expr { return apply(backend.Cos, x) }

// Expm1 returns eˣ − 1.
func Expm1(x *Expr) *Expr { return apply(backend.Expm1, x) }

// Log1p returns log(1 + x).
func Log1p(x *Expr) *Expr { return apply(backend.Log1p, x) }

// Tanh returns tanh x.
func Tanh(x *Expr) *Expr { return apply(backend.Tanh, x) }

// Sigmoid returns 1/(1 + e⁻ˣ).
func Sigmoid(x *Expr) *Expr { return apply(backend.Sigmoid, x) }

// Softplus returns log(1 + eˣ).
func Softplus(x *Expr) *Expr { return apply(backend.Softplus, x) }

// Maximum returns the greater of x and y.
func Maximum(x, y *Expr) *Expr { return apply(backend.Maximum, x, y) }

// Minimum returns the lesser of x and y.
func Minimum(x, y *Expr) *Expr { return apply(backend.Minimum, x, y) }

// Less returns 1 where x < y and 0 elsewhere.
func Less(x, y *Expr) *Expr { return apply(backend.Less, x, y) }

// Where returns x where c is not 0, and y elsewhere. A real c may choose between complex numbers.
func Where(c, x, y *Expr) *Expr {
	if x.Type().IsComplex() && c.Type() == x.Type().Real() {
		c = Convert(c, x.Type())
	}
	return apply(backend.Where, c, x, y)
}

// StopGradient returns x as a constant.
func StopGradient(x *Expr) *Expr {
	return formula.New(&formula.Primitive{
		Name: "StopGradient", Identity: true,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return formula.Duplicate(b, in[0]) },
	}, x.Type(), x.Shape(), x)
}

// Scale returns c·x.
func Scale(x *Expr, c float64) *Expr { return Mul(x, Constant(x.Type(), c)) }

// Shift returns x + c.
func Shift(x *Expr, c float64) *Expr { return Add(x, Constant(x.Type(), c)) }

// Conj returns x's complex conjugate.
func Conj(x *Expr) *Expr {
	if !x.Type().IsComplex() {
		return x
	}
	return apply(backend.Conj, x)
}

// Real returns x's real part, in the real type.
func Real(x *Expr) *Expr { return Convert(x, x.Type().Real()) }

// Abs2 returns |x|², in the real type.
func Abs2(x *Expr) *Expr { return Real(Mul(x, Conj(x))) }

// Convert moves x between the real and the complex type of one precision.
// Each direction is the other's adjoint.
func Convert(x *Expr, to backend.Type) *Expr {
	from := x.Type()
	if from == to {
		return x
	}
	return formula.New(&formula.Primitive{
		Name: "Convert",
		Run:  func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.Convert(in[0], to) },
		Rule: func(_ []*Expr, _, g *Expr) []*Expr { return list(Convert(g, from)) },
	}, to, x.Shape(), x)
}
