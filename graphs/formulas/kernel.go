package formulas

import (
	"math"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/vjp"
)

// A Kernel is a stationary covariance function k(a, b). Those that this package's
// functions return have k(a, a) = 1, and their methods scale and combine them.
// A fault in a Kernel's parameters is reported by the call that uses it.
//
// Below, r² = Σⱼ ((aⱼ − bⱼ)/ℓⱼ)², and the length ℓ is positive and per feature.
type Kernel struct{ formula covariance }

// A covariance gives k for each row of a with each row of b.
type covariance func(measure metric, a, b *ops.Expr) *ops.Expr

// RBF returns the squared-exponential kernel, exp(−r²/2).
func RBF(length *ops.Expr) Kernel {
	return Kernel{func(measure metric, a, b *ops.Expr) *ops.Expr {
		checkReal(a, length)
		return ops.Exp(measure(a, b, lengthScale("RBF", "the length", length), constant(a, -0.5)))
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
func Matern(nu float64, length *ops.Expr) Kernel {
	return Kernel{func(measure metric, a, b *ops.Expr) *ops.Expr {
		checkReal(a, length)
		length := lengthScale("Matern", "the length", length)
		if nu != 0.5 && nu != 1.5 && nu != 2.5 {
			ops.Failf("a Matérn kernel's nu must be 0.5, 1.5 or 2.5; got %v", nu)
		}
		if nu == 0.5 && a.Dim(-1) == 1 { // The curvature of a square's root would cancel near the cusp.
			length := column(perFeature("a length", length, 1))
			return ops.Exp(ops.Neg(ops.Abs(ops.Div(ops.Sub(a, ops.MatrixTranspose(b)), length))))
		}
		if nu == 0.5 { // Its slope in r² has no bound, so only exact differences will do.
			measure = distances
		}
		return matern(nu, measure(a, b, length, constant(a, 2*nu)))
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

// RationalQuadratic returns (1 + r²/(2α))^−α for a positive α. It is a mixture of RBF kernels of many lengths.
func RationalQuadratic(length, alpha *ops.Expr) Kernel {
	return Kernel{func(measure metric, a, b *ops.Expr) *ops.Expr {
		checkReal(a, length, alpha)
		length, alpha := lengthScale("RationalQuadratic", "the length", length), perMatrix(positive("RationalQuadratic", "alpha", alpha))
		c := ops.Div(constant(a, 0.5), alpha)
		return ops.Exp(ops.Mul(ops.Log1p(measure(a, b, length, c)), ops.Neg(ifTailFits(alpha, distances(extent(a, b), origin(a), length, c)))))
	}}
}

// ifTailFits returns α, given a bound on r²/(2α). Where that overflows the kernel is computed as 0,
// which is right to rounding only if α is large enough for the tail to have died away.
func ifTailFits(alpha, bound *ops.Expr) *ops.Expr {
	greatest := 1 / leastNormal(alpha.Type())
	heavy := ops.Less(alpha, constant(alpha, -math.Log(alpha.Type().Epsilon())/math.Log(greatest)))
	lost := ops.Mul(heavy, ops.Less(constant(alpha, greatest), bound))
	return ifNone("RationalQuadratic", alpha, lost, func([]int, int) string {
		return "the points are so many lengths apart that r² overflows, and alpha is too small for the kernel to vanish there; raise the length"
	})
}

// extent returns one point that holds, for each feature, the greatest distance from a row of a to a row of b.
func extent(a, b *ops.Expr) *ops.Expr {
	if a.Size() == 0 || b.Size() == 0 {
		return origin(a)
	}
	return row(ops.Maximum(ops.Sub(ops.Max(a, -2), ops.Min(b, -2)), ops.Sub(ops.Max(b, -2), ops.Min(a, -2))))
}

// origin returns a set of one point, at 0 in the space of x.
func origin(x *ops.Expr) *ops.Expr { return ops.BroadcastTo(constant(x, 0), 1, x.Dim(-1)) }

// Scaled returns amplitude²·k, the kernel of a process with that standard deviation. The amplitude may be 0.
func (k Kernel) Scaled(amplitude *ops.Expr) Kernel {
	return Kernel{func(measure metric, a, b *ops.Expr) *ops.Expr {
		checkReal(a, amplitude)
		return ops.Mul(k.matrixBy(measure, a, b), perMatrix(square(nonNegative("Kernel.Scaled", "the amplitude", amplitude))))
	}}
}

// Plus returns k + other, the kernel of a sum of independent processes.
func (k Kernel) Plus(other Kernel) Kernel { return k.combine(ops.Add, other) }

// Times returns k·other.
func (k Kernel) Times(other Kernel) Kernel { return k.combine(ops.Mul, other) }

func (k Kernel) combine(op func(x, y *ops.Expr) *ops.Expr, other Kernel) Kernel {
	return Kernel{func(measure metric, a, b *ops.Expr) *ops.Expr {
		return op(k.matrixBy(measure, a, b), other.matrixBy(measure, a, b))
	}}
}

// Matrix returns k for each row of a with each row of b.
// Shapes (..., n, d) and (..., m, d) give (..., n, m).
func (k Kernel) Matrix(a, b *ops.Expr) *ops.Expr { return k.matrixBy(distances, a, b) }

// Variance returns k(a, a), which is the same for every point a. Its shape is that of the
// parameters' batch axes, and x gives only the type and the number of features.
func (k Kernel) Variance(x *ops.Expr) *ops.Expr {
	checkReal(x)
	points("x", x)
	return flat(flat(k.Matrix(origin(x), origin(x))))
}

func (k Kernel) matrixBy(measure metric, a, b *ops.Expr) *ops.Expr {
	if k.formula == nil {
		ops.Failf("the kernel is not set; make one with RBF, Matern, RationalQuadratic or Periodic")
	}
	checkReal(a, b)
	samePoints(a, b)
	return k.formula(measure, a, b)
}

// samePoints checks that a and b are sets of points in one space.
func samePoints(a, b *ops.Expr) {
	_, d := points("each set of points", a)
	if _, other := points("each set of points", b); other != d {
		ops.Failf("the points must have one number of features; got shapes %v and %v", a, b)
	}
}
