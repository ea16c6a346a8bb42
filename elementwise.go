package backsolve

import (
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
)

// Constant returns a scalar in g. Unlike Gorgonia's constants, it is made on the
// device that runs the graph and never merges with a constant of another type.
func Constant(g *G.ExprGraph, dt tensor.Dtype, value float64) (*G.Node, error) {
	return source("Constant", func(t ops.Type) expr { return ops.Constant(t, value) }, g, dt)
}

// Add returns x + y. Like the other element-wise ops, it broadcasts as NumPy does.
func Add(x, y *G.Node) (*G.Node, error) { return binary("Add", ops.Add, x, y) }

// Sub returns x − y.
func Sub(x, y *G.Node) (*G.Node, error) { return binary("Sub", ops.Sub, x, y) }

// Mul returns the element-wise product of x and y. For the matrix product see [MatMul].
func Mul(x, y *G.Node) (*G.Node, error) { return binary("Mul", ops.Mul, x, y) }

// Div returns x/y.
func Div(x, y *G.Node) (*G.Node, error) { return binary("Div", ops.Div, x, y) }

// Pow returns xʸ.
func Pow(x, y *G.Node) (*G.Node, error) { return binary("Pow", ops.Pow, x, y) }

// Neg returns −x.
func Neg(x *G.Node) (*G.Node, error) { return unary("Neg", ops.Neg, x) }

// Exp returns eˣ.
func Exp(x *G.Node) (*G.Node, error) { return unary("Exp", ops.Exp, x) }

// Log returns the natural logarithm of x.
func Log(x *G.Node) (*G.Node, error) { return unary("Log", ops.Log, x) }

// Sqrt returns √x.
func Sqrt(x *G.Node) (*G.Node, error) { return unary("Sqrt", ops.Sqrt, x) }

// Sin returns sin x.
func Sin(x *G.Node) (*G.Node, error) { return unary("Sin", ops.Sin, x) }

// Cos returns cos x.
func Cos(x *G.Node) (*G.Node, error) { return unary("Cos", ops.Cos, x) }

// Conj returns the complex conjugate of x.
func Conj(x *G.Node) (*G.Node, error) { return unary("Conj", ops.Conj, x) }

// Real returns the real part of x, in the real type of the same precision.
func Real(x *G.Node) (*G.Node, error) { return unary("Real", ops.Real, x) }

// Abs2 returns the squared modulus of x, in the real type of the same precision.
func Abs2(x *G.Node) (*G.Node, error) { return unary("Abs2", ops.Abs2, x) }

// Expm1 returns eˣ − 1, with all its digits for a small x.
func Expm1(x *G.Node) (*G.Node, error) { return unary("Expm1", ops.Expm1, x) }

// Log1p returns log(1 + x), with all its digits for a small x.
func Log1p(x *G.Node) (*G.Node, error) { return unary("Log1p", ops.Log1p, x) }

// Tanh returns tanh x.
func Tanh(x *G.Node) (*G.Node, error) { return unary("Tanh", ops.Tanh, x) }

// Sigmoid returns 1/(1 + e⁻ˣ).
func Sigmoid(x *G.Node) (*G.Node, error) { return unary("Sigmoid", ops.Sigmoid, x) }

// Softplus returns log(1 + eˣ) for a real x. It does not overflow.
func Softplus(x *G.Node) (*G.Node, error) { return unary("Softplus", ops.Softplus, x) }

// Abs returns |x|, in the real type of the same precision. Its gradient at 0 is 0.
func Abs(x *G.Node) (*G.Node, error) { return unary("Abs", ops.Abs, x) }

// Maximum returns the greater of the real x and y, or NaN if either is. At a tie, each gets half the gradient.
func Maximum(x, y *G.Node) (*G.Node, error) { return binary("Maximum", ops.Maximum, x, y) }

// Minimum is [Maximum] for the lesser.
func Minimum(x, y *G.Node) (*G.Node, error) { return binary("Minimum", ops.Minimum, x, y) }

// Less returns 1 where x < y and 0 elsewhere, in the real type of its operands. It passes no gradient on.
func Less(x, y *G.Node) (*G.Node, error) { return binary("Less", ops.Less, x, y) }

// Where returns x where c is not 0, and y elsewhere. The type of c is theirs, or the real one of their precision.
// The branch not taken adds nothing to a gradient through element-wise ops, even where it is NaN.
func Where(c, x, y *G.Node) (*G.Node, error) {
	return ops.Build("Where", func(in []expr) expr { return ops.Where(numbers(in[0]), numbers(in[1]), numbers(in[2])) }, c, x, y)
}

// StopGradient returns x as a constant, through which no derivative passes.
func StopGradient(x *G.Node) (*G.Node, error) { return unary("StopGradient", ops.StopGradient, x) }

// Scale returns c·x, with c rounded to x's precision.
func Scale(x *G.Node, c float64) (*G.Node, error) {
	return unary("Scale", func(x expr) expr { return ops.Scale(x, c) }, x)
}
