package ops

import "github.com/backsolve/backsolve/internal/prim"

// Add returns x + y. Like the other element-wise ops, it broadcasts as NumPy does.
func Add(x, y *Expr) *Expr { return prim.Add(x, y) }

// Sub returns x − y.
func Sub(x, y *Expr) *Expr { return prim.Sub(x, y) }

// Mul returns the element-wise product.
func Mul(x, y *Expr) *Expr { return prim.Mul(x, y) }

// Div returns x/y.
func Div(x, y *Expr) *Expr { return prim.Div(x, y) }

// Pow returns xʸ.
func Pow(x, y *Expr) *Expr { return prim.Pow(x, y) }

// Scale returns c·x.
func Scale(x *Expr, c float64) *Expr { return prim.Scale(x, c) }

// Shift returns x + c.
func Shift(x *Expr, c float64) *Expr { return prim.Shift(x, c) }

// Neg returns −x.
func Neg(x *Expr) *Expr { return prim.Neg(x) }

// Exp returns eˣ.
func Exp(x *Expr) *Expr { return prim.Exp(x) }

// Log returns the natural logarithm of x.
func Log(x *Expr) *Expr { return prim.Log(x) }

// Sqrt returns √x.
func Sqrt(x *Expr) *Expr { return prim.Sqrt(x) }

// Sin returns sin x.
func Sin(x *Expr) *Expr { return prim.Sin(x) }

// Cos returns cos x.
func Cos(x *Expr) *Expr { return prim.Cos(x) }

// Conj returns the complex conjugate of x.
func Conj(x *Expr) *Expr { return prim.Conj(x) }

// Real returns the real part of x, in the real type of the same precision.
func Real(x *Expr) *Expr { return prim.Real(x) }

// Complex returns x in the complex type of the same precision.
func Complex(x *Expr) *Expr { return prim.Convert(x, x.Type()|Complex64) }

// Abs2 returns the squared modulus of x, in the real type of the same precision.
func Abs2(x *Expr) *Expr { return prim.Abs2(x) }
