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

// Expm1 returns eˣ − 1, with all its digits for a small x.
func Expm1(x *Expr) *Expr { return prim.Expm1(x) }

// Log1p returns log(1 + x), with all its digits for a small x.
func Log1p(x *Expr) *Expr { return prim.Log1p(x) }

// Tanh returns tanh x.
func Tanh(x *Expr) *Expr { return prim.Tanh(x) }

// Sigmoid returns 1/(1 + e⁻ˣ).
func Sigmoid(x *Expr) *Expr { return prim.Sigmoid(x) }

// Softplus returns log(1 + eˣ) for a real x. It does not overflow.
func Softplus(x *Expr) *Expr { return prim.Softplus(x) }

// Abs returns |x|, in the real type of the same precision. Its gradient at 0 is 0.
func Abs(x *Expr) *Expr { return prim.Abs(x) }

// Maximum returns the greater of the real x and y, or NaN if either is. At a tie, each gets half the gradient.
func Maximum(x, y *Expr) *Expr { return prim.Maximum(x, y) }

// Minimum is [Maximum] for the lesser.
func Minimum(x, y *Expr) *Expr { return prim.Minimum(x, y) }

// Less returns 1 where x < y and 0 elsewhere, in the real type of its operands. It passes no gradient on.
func Less(x, y *Expr) *Expr { return prim.Less(x, y) }

// Where returns x where c is not 0, and y elsewhere. The type of c is theirs, or the real one of their precision.
// The branch not taken adds nothing to a gradient through element-wise ops, even where it is NaN.
func Where(c, x, y *Expr) *Expr { return prim.Where(c, x, y) }

// StopGradient returns x as a constant, through which no derivative passes.
func StopGradient(x *Expr) *Expr { return prim.StopGradient(x) }
