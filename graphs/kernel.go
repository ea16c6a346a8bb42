package graphs

import (
	"math"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// A Kernel is a stationary covariance function k(a, b). Those that this package's
// functions return have k(a, a) = 1, and their methods scale and combine them.
// Any fault in a Kernel's parameters is reported by the call that uses it.
//
// Below, r² = Σⱼ ((aⱼ − bⱼ)/ℓⱼ)², and the length ℓ is per feature.
type Kernel struct {
	params  []*G.Node
	formula covariance
}

// A covariance gives k for each row of a with each row of b, from a Kernel's parameters.
type covariance func(params []*ops.Expr, a, b *ops.Expr) *ops.Expr

// RBF returns the squared-exponential kernel, exp(−r²/2).
func RBF(length *G.Node) Kernel {
	return Kernel{[]*G.Node{length}, func(p []*ops.Expr, a, b *ops.Expr) *ops.Expr {
		return ops.Exp(distances(a, b, p[0], ops.Constant(a.Type(), -0.5)))
	}}
}

// Matern returns the Matérn kernel of smoothness nu. With s = √(2·nu)·r it is
//
//	exp(−s)                   for nu = 0.5
//	(1 + s)·exp(−s)           for nu = 1.5
//	(1 + s + s²/3)·exp(−s)    for nu = 2.5
//
// Where two points coincide, derivatives in them are exact as far as they exist, and
// finite beyond that: for nu = 0.5, the gradient at the cusp is 0.
func Matern(nu float64, length *G.Node) Kernel {
	return Kernel{[]*G.Node{length}, func(p []*ops.Expr, a, b *ops.Expr) *ops.Expr {
		one := ops.Constant(a.Type(), 1)
		s2 := distances(a, b, p[0], ops.Constant(a.Type(), 2*nu))
		// The root has no derivative at 0, so there k is the even part of its Taylor series.
		s := ops.Sqrt(ops.Where(s2, s2, one))
		var polynomial, series *ops.Expr
		switch nu {
		case 0.5:
			polynomial, series = one, one
		case 1.5:
			polynomial, series = ops.Shift(s, 1), ops.Shift(ops.Scale(s2, -0.5), 1)
		case 2.5:
			polynomial = ops.Add(ops.Shift(s, 1), ops.Scale(s2, 1.0/3))
			series = ops.Shift(ops.Mul(s2, ops.Shift(ops.Scale(s2, 1.0/24), -1.0/6)), 1)
		default:
			ops.Failf("a Matérn kernel's nu must be 0.5, 1.5 or 2.5; got %v", nu)
		}
		return ops.Where(s2, ops.Mul(polynomial, ops.Exp(ops.Neg(s))), series)
	}}
}

// RationalQuadratic returns (1 + r²/(2α))^−α, a mixture of RBF kernels of many lengths.
func RationalQuadratic(length, alpha *G.Node) Kernel {
	return Kernel{[]*G.Node{length, alpha}, func(p []*ops.Expr, a, b *ops.Expr) *ops.Expr {
		alpha := perMatrix(p[1])
		base := ops.Shift(distances(a, b, p[0], ops.Div(ops.Constant(a.Type(), 0.5), alpha)), 1)
		// The derivatives of Pow would take a second power and this logarithm too.
		return ops.Exp(ops.Mul(ops.Log(base), ops.Neg(alpha)))
	}}
}

// Periodic returns exp(−2·Σⱼ sin²(π·(aⱼ − bⱼ)/periodⱼ)/ℓⱼ²). The period is per feature too.
func Periodic(length, period *G.Node) Kernel {
	return Kernel{[]*G.Node{length, period}, func(p []*ops.Expr, a, b *ops.Expr) *ops.Expr {
		// That is an RBF kernel of points wound on a circle, which needs no sine for each pair.
		_, _, d := shape.Split(a.Shape())
		frequency := ops.Div(ops.Constant(a.Type(), 2*math.Pi), row(perFeature("the period", p[1], d)))
		a, b = ops.Mul(a, frequency), ops.Mul(b, frequency)
		half := ops.Constant(a.Type(), -0.5)
		return ops.Exp(ops.Add(distances(ops.Sin(a), ops.Sin(b), p[0], half), distances(ops.Cos(a), ops.Cos(b), p[0], half)))
	}}
}

// Scaled returns amplitude²·k, the kernel of a process with that standard deviation.
func (k Kernel) Scaled(amplitude *G.Node) Kernel {
	return k.Times(Kernel{[]*G.Node{amplitude}, func(p []*ops.Expr, _, _ *ops.Expr) *ops.Expr { return perMatrix(square(p[0])) }})
}

// Plus returns k + other, the kernel of a sum of independent processes.
func (k Kernel) Plus(other Kernel) Kernel { return k.combine(ops.Add, other) }

// Times returns k·other.
func (k Kernel) Times(other Kernel) Kernel { return k.combine(ops.Mul, other) }

func (k Kernel) combine(op func(x, y *ops.Expr) *ops.Expr, other Kernel) Kernel {
	return Kernel{slices.Concat(k.params, other.params), func(p []*ops.Expr, a, b *ops.Expr) *ops.Expr {
		return op(k.matrix(p[:len(k.params)], a, b), other.matrix(p[len(k.params):], a, b))
	}}
}

// Matrix returns k for each row of a with each row of b.
// Shapes (..., n, d) and (..., m, d) give (..., n, m).
func (k Kernel) Matrix(a, b *G.Node) (*G.Node, error) {
	return build("Kernel.Matrix", func(in []*ops.Expr) *ops.Expr {
		return k.matrix(in[2:], in[0], in[1])
	}, append([]*G.Node{a, b}, k.params...)...)
}

func (k Kernel) matrix(params []*ops.Expr, a, b *ops.Expr) *ops.Expr {
	if k.formula == nil {
		ops.Failf("the kernel is not set; make one with RBF, Matern, RationalQuadratic or Periodic")
	}
	samePoints(a, b)
	return k.formula(params, a, b)
}

// samePoints checks that a and b are sets of points in one space.
func samePoints(a, b *ops.Expr) {
	_, d := points("each set of points", a)
	if _, other := points("each set of points", b); other != d {
		ops.Failf("the points must have one number of features; got shapes %v and %v", a, b)
	}
}

// perMatrix lines up a parameter of shape (...) with a stack of matrices.
func perMatrix(p *ops.Expr) *ops.Expr { return column(column(p)) }

// distances returns c·r² for each row of a with each row of b.
func distances(a, b, length, c *ops.Expr) *ops.Expr {
	_, _, d := shape.Split(a.Shape())
	weights := ops.Div(c, square(row(perFeature("a length", length, d)))) // (..., 1, 1) or (..., 1, d)
	if weights.Dim(-1) == 1 {
		return ops.Mul(ops.SquaredDistances(a, b), weights) // kernels then share the distances
	}
	// Weighing the differences, and not the points, gives all the lengths' gradients in one pass.
	differences := ops.Sub(column(ops.MatrixTranspose(a)), row(ops.MatrixTranspose(b))) // (..., d, n, m)
	return ops.Sum(ops.Mul(square(differences), column(ops.MatrixTranspose(weights))), -3)
}
