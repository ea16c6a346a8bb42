package graphs

import (
	"math"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// A Kernel is a stationary covariance function k(a, b). Those that this package's
// functions return have k(a, a) = 1, and their methods scale and combine them.
// Any fault in a Kernel's parameters is reported by the call that uses it.
//
// Below, r² = Σⱼ ((aⱼ − bⱼ)/ℓⱼ)², and the length ℓ is per feature.
type Kernel struct {
	form    kernelForm
	params  []*G.Node
	formula covariance
}

// A covariance gives k for each row of a with each row of b, from a Kernel's parameters.
type covariance func(measure metric, params []*ops.Expr, a, b *ops.Expr) *ops.Expr

// A metric gives c·r² for each row of a with each row of b.
type metric func(a, b, length, c *ops.Expr) *ops.Expr

// RBF returns the squared-exponential kernel, exp(−r²/2).
func RBF(length *G.Node) Kernel {
	return Kernel{kernelForm{Kind: "rbf"}, []*G.Node{length}, func(measure metric, p []*ops.Expr, a, b *ops.Expr) *ops.Expr {
		return ops.Exp(measure(a, b, p[0], constant(a, -0.5)))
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
	return Kernel{kernelForm{Kind: "matern", Nu: nu}, []*G.Node{length}, func(measure metric, p []*ops.Expr, a, b *ops.Expr) *ops.Expr {
		if nu != 0.5 && nu != 1.5 && nu != 2.5 {
			ops.Failf("a Matérn kernel's nu must be 0.5, 1.5 or 2.5; got %v", nu)
		}
		if nu == 0.5 && a.Dim(-1) == 1 { // The curvature of a square's root would cancel near the cusp.
			length := column(perFeature("a length", p[0], 1))
			return ops.Exp(ops.Neg(ops.Abs(ops.Div(ops.Sub(a, ops.MatrixTranspose(b)), length))))
		}
		if nu == 0.5 { // Its slope in r² has no bound, so only exact differences will do.
			measure = distances
		}
		return matern(nu, measure(a, b, p[0], constant(a, 2*nu)))
	}}
}

// matern returns the Matérn function kν of s². Step by step its slope would cancel near 0, so it
// has a rule: dkν/ds² = −kν₋₁/(4ν − 4), from the Bessel functions' recurrence (DLMF 10.29.4).
func matern(nu float64, s2 *ops.Expr) *ops.Expr {
	s := ops.Sqrt(s2)
	decay := ops.Exp(ops.Neg(s))
	if nu == 0.5 {
		return ops.Where(s2, decay, constant(s2, 1))
	}
	polynomial := ops.Shift(s, 1)
	if nu == 2.5 {
		polynomial = ops.Add(polynomial, ops.Scale(s2, 1.0/3))
	}
	polynomial = ops.Minimum(polynomial, constant(s2, 1e9)) // Far off, it must not be ∞ when the decay is 0.
	return vjp.WithRule("Matern", ops.Mul(polynomial, decay), func(in []*ops.Expr, _, g *ops.Expr) []*ops.Expr {
		return []*ops.Expr{ops.Mul(g, ops.Scale(matern(nu-1, in[0]), -1/(4*nu-4)))}
	}, s2)
}

// RationalQuadratic returns (1 + r²/(2α))^−α, a mixture of RBF kernels of many lengths.
func RationalQuadratic(length, alpha *G.Node) Kernel {
	return Kernel{kernelForm{Kind: "rational-quadratic"}, []*G.Node{length, alpha}, func(measure metric, p []*ops.Expr, a, b *ops.Expr) *ops.Expr {
		alpha := perMatrix(p[1])
		return ops.Exp(ops.Mul(ops.Log1p(measure(a, b, p[0], ops.Div(constant(a, 0.5), alpha))), ops.Neg(alpha)))
	}}
}

// Periodic returns exp(−2·Σⱼ sin²(π·(aⱼ − bⱼ)/periodⱼ)/ℓⱼ²). The period is per feature too.
func Periodic(length, period *G.Node) Kernel {
	return Kernel{kernelForm{Kind: "periodic"}, []*G.Node{length, period}, func(measure metric, p []*ops.Expr, a, b *ops.Expr) *ops.Expr {
		// That is an RBF kernel of points wound on a circle, which needs no sine for each pair.
		period, half := row(perFeature("the period", p[1], a.Dim(-1))), constant(a, -0.5)
		a, b = ops.Scale(ops.Div(a, period), 2*math.Pi), ops.Scale(ops.Div(b, period), 2*math.Pi)
		return ops.Exp(ops.Add(measure(ops.Sin(a), ops.Sin(b), p[0], half), measure(ops.Cos(a), ops.Cos(b), p[0], half)))
	}}
}

// Scaled returns amplitude²·k, the kernel of a process with that standard deviation.
func (k Kernel) Scaled(amplitude *G.Node) Kernel {
	form := kernelForm{Kind: "scaled", Terms: []kernelForm{k.form}}
	return Kernel{form, append(slices.Clip(k.params), amplitude), func(measure metric, p []*ops.Expr, a, b *ops.Expr) *ops.Expr {
		return ops.Mul(k.matrixBy(measure, p[:len(k.params)], a, b), perMatrix(square(p[len(k.params)])))
	}}
}

// Plus returns k + other, the kernel of a sum of independent processes.
func (k Kernel) Plus(other Kernel) Kernel { return k.combine("sum", ops.Add, other) }

// Times returns k·other.
func (k Kernel) Times(other Kernel) Kernel { return k.combine("product", ops.Mul, other) }

func (k Kernel) combine(kind string, op func(x, y *ops.Expr) *ops.Expr, other Kernel) Kernel {
	form := kernelForm{Kind: kind, Terms: []kernelForm{k.form, other.form}}
	return Kernel{form, slices.Concat(k.params, other.params), func(measure metric, p []*ops.Expr, a, b *ops.Expr) *ops.Expr {
		return op(k.matrixBy(measure, p[:len(k.params)], a, b), other.matrixBy(measure, p[len(k.params):], a, b))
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
	return k.matrixBy(distances, params, a, b)
}

func (k Kernel) matrixBy(measure metric, params []*ops.Expr, a, b *ops.Expr) *ops.Expr {
	if k.formula == nil {
		ops.Failf("the kernel is not set; make one with RBF, Matern, RationalQuadratic or Periodic")
	}
	samePoints(a, b)
	return k.formula(measure, params, a, b)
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

// distances returns c·r² for each row of a with each row of b. It subtracts first, which is
// exact for near points, and its sum is fused, so it stores no array of shape (..., d, n, m).
func distances(a, b, length, c *ops.Expr) *ops.Expr {
	length = perMatrix(perFeature("a length", length, a.Dim(-1))) // (..., d, 1, 1), or with 1 for d
	// Measuring in a constant unit near the length keeps every square in range, whatever the data's scale.
	least := leastNormal(a.Type())
	size := ops.Minimum(ops.Maximum(ops.Abs(length), constant(a, least)), constant(a, 1/least))
	unit := ops.StopGradient(ops.Div(constant(a, 1), size))
	squares := square(ops.Mul(ops.Sub(column(ops.MatrixTranspose(a)), row(ops.MatrixTranspose(b))), unit))
	weights := ops.Div(c.As(slices.Insert(c.Shape(), max(0, c.Rank()-2), 1)...), square(ops.Mul(length, unit)))
	if length.Dim(-3) == 1 {
		return ops.Mul(ops.Sum(squares, -3), flat(weights))
	}
	return ops.Sum(ops.Mul(squares, weights), -3)
}
