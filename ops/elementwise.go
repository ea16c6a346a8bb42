package ops

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// Add returns x + y. Like the other element-wise ops, it broadcasts as NumPy does.
func Add(x, y *Expr) *Expr { return apply(backend.Add, x, y) }

// Sub returns x − y.
func Sub(x, y *Expr) *Expr { return apply(backend.Sub, x, y) }

// Mul returns the element-wise product.
func Mul(x, y *Expr) *Expr { return apply(backend.Mul, x, y) }

// Div returns x/y.
func Div(x, y *Expr) *Expr { return apply(backend.Div, x, y) }

// Pow returns xʸ.
func Pow(x, y *Expr) *Expr { return apply(backend.Pow, x, y) }

// Scale returns c·x.
func Scale(x *Expr, c float64) *Expr { return Mul(x, like(x, c)) }

// Shift returns x + c.
func Shift(x *Expr, c float64) *Expr { return Add(x, like(x, c)) }

// Neg returns −x.
func Neg(x *Expr) *Expr { return apply(backend.Neg, x) }

// Exp returns eˣ.
func Exp(x *Expr) *Expr { return apply(backend.Exp, x) }

// Log returns the natural logarithm of x.
func Log(x *Expr) *Expr { return apply(backend.Log, x) }

// Sqrt returns √x.
func Sqrt(x *Expr) *Expr { return apply(backend.Sqrt, x) }

// Sin returns sin x.
func Sin(x *Expr) *Expr { return apply(backend.Sin, x) }

// Cos returns cos x.
func Cos(x *Expr) *Expr { return apply(backend.Cos, x) }

// Conj returns the complex conjugate of x.
func Conj(x *Expr) *Expr {
	if !x.Type().IsComplex() {
		return x
	}
	return apply(backend.Conj, x)
}

// Abs2 returns the squared modulus of x, in the real type of the same precision.
func Abs2(x *Expr) *Expr { return Real(Mul(x, Conj(x))) }

// Expm1 returns eˣ − 1, with all its digits for a small x.
func Expm1(x *Expr) *Expr { return apply(backend.Expm1, x) }

// Log1p returns log(1 + x), with all its digits for a small x.
func Log1p(x *Expr) *Expr { return apply(backend.Log1p, x) }

// Tanh returns tanh x.
func Tanh(x *Expr) *Expr { return apply(backend.Tanh, x) }

// Sigmoid returns 1/(1 + e⁻ˣ).
func Sigmoid(x *Expr) *Expr { return apply(backend.Sigmoid, x) }

// Softplus returns log(1 + eˣ) for a real x. It does not overflow.
func Softplus(x *Expr) *Expr { return apply(backend.Softplus, x) }

// Abs returns |x|, in the real type of the same precision. Its gradient at 0 is 0.
func Abs(x *Expr) *Expr { return Real(apply(backend.Abs, x)) }

// Maximum returns the greater of the real x and y, or NaN if either is. At a tie, each gets half the gradient.
func Maximum(x, y *Expr) *Expr { return apply(backend.Maximum, x, y) }

// Minimum is [Maximum] for the lesser.
func Minimum(x, y *Expr) *Expr { return apply(backend.Minimum, x, y) }

// Less returns 1 where x < y and 0 elsewhere, in the real type of its operands. It passes no gradient on.
func Less(x, y *Expr) *Expr { return apply(backend.Less, x, y) }

// Where returns x where c is not 0, and y elsewhere. The type of c is theirs, or the real one of their precision.
// The branch not taken adds nothing to a gradient through element-wise ops, even where it is NaN.
func Where(c, x, y *Expr) *Expr {
	if x.Type().IsComplex() && c.Type() == x.Type().Real() {
		c = Complex(c)
	}
	return apply(backend.Where, c, x, y)
}

// Chain returns g·slope for a derivative rule. It is 0 wherever the cotangent g is, even if the slope is not finite.
// Unlike a [Where] on g, it is linear in g at 0 too, which is where a JVP differentiates a rule.
func Chain(g, slope *Expr) *Expr { return apply(backend.Chain, g, slope) }

// StopGradient returns x as a constant, through which no derivative passes.
func StopGradient(x *Expr) *Expr { return formula.StopGradient(x) }

// like returns a scalar of x's type.
func like(x *Expr, value float64) *Expr {
	formula.CheckNumbers(x)
	return Constant(x.Type(), value)
}
