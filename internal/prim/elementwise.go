package prim

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// rule is the table of derivatives: the cotangent of each argument of z = fn(args), given
// z's. For a holomorphic function that is g·conj(∂z/∂arg), as in PyTorch.
func rule(fn backend.Fn, args []*Expr, z, g *Expr) []*Expr {
	x, y := args[0], args[len(args)-1]
	zero, one := Constant(x.Type(), 0), Constant(x.Type(), 1)
	times := func(slope *Expr) *Expr { return Mul(g, Conj(slope)) }
	over := func(inverseSlope *Expr) *Expr { return Div(g, Conj(inverseSlope)) }
	switch fn {
	case backend.Neg:
		return list(Neg(g))
	case backend.Conj:
		return list(Conj(g))
	case backend.Abs: // Re(g)·x/|x|, and 0 at 0
		return list(Mul(Convert(Real(g), x.Type()), Div(x, IfZero(x, one, z))))
	case backend.Exp:
		return list(times(z))
	case backend.Log:
		return list(over(x))
	case backend.Sqrt:
		return list(over(Scale(z, 2)))
	case backend.Sin:
		return list(times(Cos(x)))
	case backend.Cos:
		return list(times(Neg(Sin(x))))
	case backend.Add:
		return list(g, g)
	case backend.Sub:
		return list(g, Neg(g))
	case backend.Mul:
		return list(times(y), times(x))
	case backend.Div:
		return list(over(y), times(Neg(Div(z, y))))
	case backend.Pow: // y·x^(y−1) and z·log x, with their limits where they would be 0·∞
		nonzero := IfZero(x, one, x)
		return list(times(Mul(y, Pow(IfZero(y, nonzero, x), Sub(y, one)))), times(Mul(z, Log(nonzero))))
	default: // IfZero
		return list(nil, IfZero(x, g, zero), IfZero(x, zero, g))
	}
}

func list(xs ...*Expr) []*Expr { return xs }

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

// Abs returns |x| in x's type.
func Abs(x *Expr) *Expr { return apply(backend.Abs, x) }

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

// IfZero returns x where c is zero and y elsewhere.
func IfZero(c, x, y *Expr) *Expr { return apply(backend.IfZero, c, x, y) }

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
	return formula.New(&formula.Kernel{
		Name: "Convert",
		Run:  func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.Convert(in[0], to) },
		Rule: func(_ []*Expr, _, g *Expr) []*Expr { return list(Convert(g, from)) },
	}, to, x.Shape(), x)
}
