package elementwise

import (
	"math"
	"math/cmplx"

	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// largerPart returns max(|Re z|, |Im z|), which is within a factor √2 of |z|, and NaN if either part is.
func largerPart(z complex128) float64 { return max(math.Abs(real(z)), math.Abs(imag(z))) }

// extreme reports whether z is finite and nonzero, but so large or small that its square may overflow or underflow.
func extreme(z complex128) bool {
	size := largerPart(z)
	return size > 0 && size < 0x1p-500 || size > 0x1p500 && size <= math.MaxFloat64
}

// rescale returns w and e with z = w·2ᵉ, where w is not extreme.
func rescale(z complex128) (w complex128, e int) {
	if !extreme(z) {
		return z, 0
	}
	e = scalar.Exponent(z)
	return scalar.Ldexp(z, -e), e
}

// quotient is x/y. Go's division adds the parts of each operand, which may overflow.
func quotient(x, y complex128) complex128 {
	x, up := rescale(x)
	y, down := rescale(y)
	if up == down {
		return x / y
	}
	return scalar.Ldexp(x/y, up-down)
}

func complexAbs(z complex128) complex128 { return complex(cmplx.Abs(z), 0) }

func complexSign(z complex128) complex128 {
	if z == 0 {
		return 0
	}
	z, _ = rescale(z)
	size := cmplx.Abs(z)
	return complex(real(z)/size, imag(z)/size)
}

// complexSqrt is cmplx.Sqrt with the sign of z's imaginary part. If that part is subnormal,
// cmplx.Sqrt can lose it to underflow, and land on the wrong side of the branch cut.
func complexSqrt(z complex128) complex128 {
	w := cmplx.Sqrt(z)
	return complex(real(w), math.Copysign(imag(w), imag(z)))
}

// timesExp returns c·eˣ, where eˣ alone may overflow. A zero c stays zero.
func timesExp(c, x float64) float64 {
	switch {
	case c == 0:
		return c
	case x > 709:
		root := exp(x / 4)
		return c * root * root * root * root
	}
	return c * math.Exp(x)
}

func complexExp(z complex128) complex128 {
	if x := real(z); x > 709 && scalar.IsFinite(z) {
		sin, cos := math.Sincos(imag(z))
		return complex(timesExp(cos, x), timesExp(sin, x))
	}
	return cmplx.Exp(z)
}

// complexExpm1 uses eˣ·cos y − 1 = (eˣ − 1)·cos y − 2·sin²(y/2).
func complexExpm1(z complex128) complex128 {
	x, y := real(z), imag(z)
	if !(math.Abs(x) < 1) {
		return complexExp(z) - 1
	}
	sin, cos := math.Sincos(y)
	half := math.Sin(y / 2)
	return complex(math.Expm1(x)*cos-2*half*half, math.Exp(x)*sin)
}

// angle is math.Atan2 with the sign of y, which math.Atan2 loses where y/x underflows.
func angle(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }

// complexLog never forms |z|, which may be out of range, or so near 1 that its rounding matters.
func complexLog(z complex128) complex128 {
	if z == 0 || !scalar.IsFinite(z) {
		return cmplx.Log(z)
	}
	a, b := largerPart(z), min(math.Abs(real(z)), math.Abs(imag(z)))
	if a > 0.5 && a < 2 {
		return complex(math.Log1p((a-1)*(a+1)+b*b)/2, angle(imag(z), real(z)))
	}
	return complex(scalar.Log(a)+math.Log1p((b/a)*(b/a))/2, angle(imag(z), real(z)))
}

// complexLog1p uses |1 + z|² = 1 + 2·(x + |z|²/2).
func complexLog1p(z complex128) complex128 {
	x, y := real(z), imag(z)
	if !(largerPart(z) < 0.5) {
		return complexLog(complex(1+x, y))
	}
	return complex(math.Log1p(x*(2+x)+y*y)/2, angle(y, 1+x))
}

// complexSin is sin x·cosh y + i·cos x·sinh y. Far from the real axis, cosh y and |sinh y| are e^|y|/2.
func complexSin(z complex128) complex128 {
	if y := imag(z); math.Abs(y) > 709 && scalar.IsFinite(z) {
		sin, cos := math.Sincos(real(z))
		return complex(timesExp(sin*(math.E/2), math.Abs(y)-1), timesExp(cos*math.Copysign(math.E/2, y), math.Abs(y)-1))
	}
	return cmplx.Sin(z)
}

// complexCos is cos x·cosh y − i·sin x·sinh y, which far from the real axis is ±i·sin z.
func complexCos(z complex128) complex128 {
	if y := imag(z); math.Abs(y) > 709 && scalar.IsFinite(z) {
		w := complexSin(z)
		return complex(sign(y)*imag(w), -sign(y)*real(w))
	}
	return cmplx.Cos(z)
}

// complexTanh is (sinh x·cosh x + i·sin y·cos y)/(sinh² x + cos² y), in which nothing cancels.
func complexTanh(z complex128) complex128 {
	x, y := real(z), imag(z)
	if y == 0 {
		return complex(math.Tanh(x), y)
	}
	sin, cos := math.Sincos(y)
	if math.Abs(x) > 20 {
		return complex(sign(x), 4*sin*cos*math.Exp(-2*math.Abs(x)))
	}
	sinh := math.Sinh(x)
	d := sinh*sinh + cos*cos
	return complex(sinh*math.Cosh(x)/d, sin*cos/d)
}

// complexSech2 takes cosh z as cos iz.
func complexSech2(z complex128) complex128 {
	sech := quotient(1, complexCos(complex(-imag(z), real(z))))
	return sech * sech
}

// complexSigmoid writes 1 + w, for w = e^±z inside the unit circle, as 1 − e^x + 2·e^x·cos²(y/2) + i·e^x·sin y,
// which does not cancel near the poles.
func complexSigmoid(z complex128) complex128 {
	left := real(z) < 0
	z = choose(left, z, -z)
	w, half := complexExp(z), math.Cos(imag(z)/2)
	return choose(left, w, 1) / complex(2*math.Exp(real(z))*half*half-math.Expm1(real(z)), imag(w))
}

// complexPow is exp(y·log x). For a real exponent it prefers cmplx.Pow, which is exact
// in simple cases, unless |x| or |xʸ| is out of range.
func complexPow(x, y complex128) complex128 {
	if x == 0 && math.IsNaN(real(y)) {
		return cmplx.NaN() // cmplx.Pow panics if the imaginary part is infinite
	}
	z := cmplx.Pow(x, y)
	if x == 0 || !scalar.IsFinite(x) || !scalar.IsFinite(y) || imag(y) == 0 && !extreme(x) && scalar.IsFinite(z) {
		return z
	}
	return complexExp(y * complexLog(x))
}
