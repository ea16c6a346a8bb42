package ops

import "github.com/backsolve/backsolve/internal/backend"

// Lgamma returns log |Γ(x)| for a real x. It is +Inf at 0 and at the negative integers.
func Lgamma(x *Expr) *Expr { return apply(backend.Lgamma, x) }

// Digamma returns Γ′(x)/Γ(x) for a real x. It is ∓Inf at ±0, and NaN at the negative integers.
func Digamma(x *Expr) *Expr { return apply(backend.Digamma, x) }

// Erf returns the error function of a real x.
func Erf(x *Expr) *Expr { return apply(backend.Erf, x) }

// Erfc returns 1 − erf x for a real x, with all its digits for a large x.
func Erfc(x *Expr) *Expr { return apply(backend.Erfc, x) }

// LogNormalCDF returns the logarithm of the standard normal distribution function at a real x.
// It and its derivatives keep their digits in both tails.
func LogNormalCDF(x *Expr) *Expr { return apply(backend.LogNormalCDF, x) }

// Atan2 returns the angle of the real point (x, y), from −π to π. At the origin its gradient is 0.
func Atan2(y, x *Expr) *Expr { return apply(backend.Atan2, y, x) }

// zetaSlope is ∂ζ(s, x)/∂x = −s·ζ(s + 1, x) (DLMF 25.11.17).
func zetaSlope(x, s *Expr) *Expr { return Mul(Neg(s), apply(backend.Zeta, x, Shift(s, 1))) }

// inverseMillsCurvature is λ″, for λ = φ/Φ. Let Y ~ N(x, 1) given Y > 0, whose mean is m = x + λ.
// Then λ′ = −λ·m gives λ″ = λ·(m·(m + λ) − 1), which cancels for x far below 0. There it is
// taken as m″, Y's third cumulant, which cancels for x far above.
func inverseMillsCurvature(x *Expr) *Expr {
	ratio := func(n float64) *Expr { return apply(backend.MomentRatio, x, like(x, n)) }
	m, lambda := ratio(1), apply(backend.InverseMills, x)
	cumulant := Mul(m, Add(Mul(ratio(2), Sub(ratio(3), Scale(m, 3))), Scale(Mul(m, m), 2)))
	return Where(Less(x, like(x, -1)), cumulant, Chain(lambda, Shift(Mul(m, Add(m, lambda)), -1)))
}
