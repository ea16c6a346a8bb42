package backsolve

import (
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/ops"
)

// Constant returns a scalar in g. Unlike Gorgonia's constants, it is made on the
// device that runs the graph and never merges with a constant of another type.
func Constant(g *G.ExprGraph, dt tensor.Dtype, value float64) (*G.Node, error) {
	return source("Constant", func(t backend.Type) expr { return ops.Constant(t, value) }, g, dt)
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
