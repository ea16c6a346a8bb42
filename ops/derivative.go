package ops

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// derivative is the table of derivatives: the cotangent of each argument of z = fn(args), given
// z's. For a holomorphic function that is g·conj(∂z/∂arg), as in PyTorch.
//
// Where g is 0 so is every cotangent, whatever the slope. That keeps the NaN of a branch that
// [Where] did not take out of the gradient.
func derivative(fn backend.Fn, args []*Expr, z, g *Expr) []*Expr {
	x, y := args[0], args[len(args)-1]
	zero, one := Constant(z.Type(), 0), Constant(z.Type(), 1)
	times := func(slope *Expr) *Expr { return Chain(g, Conj(slope)) }
	over := func(inverseSlope *Expr) *Expr { return chainDiv(g, Conj(inverseSlope)) }
	// This serves where a slope of 0 stands for a cotangent of 0, which must win in its turn.
	timesCotangent := func(slope *Expr) *Expr { return apply(backend.ChainBoth, g, Conj(slope)) }
	switch fn {
	case backend.Neg:
		return list(Neg(g))
	case backend.Conj:
		return list(Conj(g))
	case backend.Abs: // Re(g)·x/|x|, and 0 at 0
		return list(Chain(convert(Real(g), x.Type()), apply(backend.Sign, x)))
	case backend.Sign: // Only the part of g across z turns it: i·z·Im(g·conj(z))/|x|.
		if !x.Type().IsComplex() {
			return list(nil)
		}
		turned := times(z)
		across := Chain(Scale(Sub(turned, Conj(turned)), 0.5), z)
		return list(chainDiv(Where(x, across, zero), apply(backend.Abs, x)))
	case backend.Sqrt:
		return list(over(Scale(z, 2)))
	case backend.Exp:
		return list(times(z))
	case backend.Expm1: // z + 1 would cancel for x far below 0.
		return list(times(Exp(x)))
	case backend.Log:
		return list(over(x))
	case backend.Log1p:
		return list(over(Shift(x, 1)))
	case backend.Sin:
		return list(times(Cos(x)))
	case backend.Cos:
		return list(times(Neg(Sin(x))))
	case backend.Tanh:
		return list(times(apply(backend.Sech2, x)))
	case backend.Sech2:
		return list(times(Scale(Mul(z, Tanh(x)), -2)))
	case backend.Sigmoid: // z·(1 − z) would cancel for x far above 0.
		return list(times(Scale(apply(backend.Sech2, Scale(x, 0.5)), 0.25)))
	case backend.Softplus:
		return list(times(Sigmoid(x)))
	case backend.Lgamma:
		return list(times(Digamma(x)))
	case backend.Digamma:
		return list(times(apply(backend.Trigamma, x)))
	case backend.Trigamma: // It is ζ(2, x) (DLMF 25.11.12).
		return list(times(zetaSlope(x, like(x, 2))))
	case backend.Zeta:
		return list(times(zetaSlope(x, y)), nil)
	case backend.Erf:
		return list(times(Scale(apply(backend.Gaussian, x), 2/math.SqrtPi)))
	case backend.Erfc:
		return list(times(Scale(apply(backend.Gaussian, x), -2/math.SqrtPi)))
	case backend.Gaussian:
		return list(times(Scale(Chain(z, x), -2)))
	case backend.LogNormalCDF:
		return list(times(apply(backend.InverseMills, x)))
	case backend.InverseMills:
		return list(times(apply(backend.InverseMillsSlope, x)))
	case backend.InverseMillsSlope:
		return list(times(inverseMillsCurvature(x)))
	case backend.MomentRatio: // Y's law is an exponential family in x, so E[Yⁿ] has the slope E[Yⁿ⁺¹] − E[Yⁿ]·E[Y].
		return list(times(Mul(z, Sub(apply(fn, x, Shift(y, 1)), z))), nil)
	case backend.Atan2:
		return list(times(apply(backend.Atan2Slope, y, x)), times(Neg(apply(backend.Atan2Slope, x, y))))
	case backend.Atan2Slope: // (y − x)·(y + x) and −2xy, over (x² + y²)², each as two factors that stay in range
		product := func(a, b *Expr) *Expr { return apply(backend.ChainBoth, apply(fn, a, b), apply(fn, b, a)) }
		return list(times(Scale(product(Sub(y, x), Add(y, x)), 4)), times(Scale(product(x, y), -2)))
	case backend.Add:
		return list(g, g)
	case backend.Sub:
		return list(g, Neg(g))
	case backend.Mul:
		return list(times(y), times(x))
	case backend.Div:
		return list(over(y), times(Neg(Div(z, y))))
	case backend.Pow: // y·x^(y−1) and z·log x, with their limits where they would be 0·∞
		return list(times(powerSlope(x, y, z)), times(Chain(z, Log(Where(x, x, one)))))
	case backend.Maximum:
		return share(Less(y, x), Less(x, y), g)
	case backend.Minimum:
		return share(Less(x, y), Less(y, x), g)
	case backend.Less:
		return list(nil, nil)
	case backend.Where:
		return list(nil, Where(x, g, zero), Where(x, zero, g))
	case backend.Chain:
		return list(times(y), timesCotangent(x))
	case backend.ChainDiv:
		return list(over(y), timesCotangent(Neg(chainDiv(z, y))))
	case backend.ChainBoth:
		return list(timesCotangent(y), timesCotangent(x))
	}
	formula.Failf("%v has no derivative rule", fn)
	return nil
}

// powerSlope is y·x^(y−1), given z = xʸ. Where that power overflows at a tiny x, a small y
// may bring the slope back into range, so there it is y·z/x.
func powerSlope(x, y, z *Expr) *Expr {
	t, power := x.Type().Real(), Pow(x, Shift(y, -1))
	tiny := Mul(Less(Constant(t, 0), Abs(x)), Less(Abs(x), Constant(t, 1)))
	return Where(Mul(tiny, Less(greatest(t), Abs(power))), chainDiv(Chain(y, z), x), Chain(y, power))
}

// greatest is the greatest finite number of a real type.
func greatest(t Type) *Expr {
	return Constant(t, [...]float64{math.MaxFloat32, math.MaxFloat64}[t])
}

// share gives g to whichever of two operands wins, and half to each at a tie.
func share(first, second, g *Expr) []*Expr {
	zero, half := Constant(g.Type(), 0), Scale(g, 0.5)
	return list(Where(first, g, Where(second, zero, half)), Where(second, g, Where(first, zero, half)))
}

// chainDiv is [Chain] for g/inverseSlope.
func chainDiv(g, inverseSlope *Expr) *Expr { return apply(backend.ChainDiv, g, inverseSlope) }
