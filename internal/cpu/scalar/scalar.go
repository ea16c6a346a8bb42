// Package scalar supplies the arithmetic that Go's generics lack across real and
// complex types. Its type tests are constants, so each instance keeps only its own branch.
package scalar

import (
	"math"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
)

// The type tests tell float64 from complex64 by alignment. This fails to compile on a 32-bit platform, where the two agree.
const _ = unsafe.Alignof(float64(0)) - 8

// IsComplex reports whether T has an imaginary part.
func IsComplex[T backend.Number]() bool {
	var x T
	return unsafe.Sizeof(x) != unsafe.Alignof(x)
}

// Real returns the real part of x.
func Real[T backend.Number](x T) float64 {
	if unsafe.Alignof(x) == 4 {
		return float64(*(*float32)(unsafe.Pointer(&x)))
	}
	return *(*float64)(unsafe.Pointer(&x))
}

// Imag returns the imaginary part of x.
func Imag[T backend.Number](x T) float64 {
	switch {
	case unsafe.Sizeof(x) == unsafe.Alignof(x):
		return 0
	case unsafe.Alignof(x) == 4:
		return float64(imag(*(*complex64)(unsafe.Pointer(&x))))
	}
	return imag(*(*complex128)(unsafe.Pointer(&x)))
}

// New rounds re + i·im to T. A real T ignores im.
func New[T backend.Number](re, im float64) (x T) {
	switch p := unsafe.Pointer(&x); unsafe.Sizeof(x) + unsafe.Alignof(x) {
	case 4 + 4:
		*(*float32)(p) = float32(re)
	case 8 + 8:
		*(*float64)(p) = re
	case 8 + 4:
		*(*complex64)(p) = complex64(complex(re, im))
	default:
		*(*complex128)(p) = complex(re, im)
	}
	return x
}

// Conj returns the complex conjugate of x.
func Conj[T backend.Number](x T) T {
	if p := unsafe.Pointer(&x); unsafe.Sizeof(x) == 16 {
		(*[2]float64)(p)[1] *= -1
	} else if unsafe.Sizeof(x) != unsafe.Alignof(x) {
		(*[2]float32)(p)[1] *= -1
	}
	return x
}

// Abs returns |x|.
func Abs[T backend.Number](x T) float64 {
	if IsComplex[T]() {
		return math.Hypot(Real(x), Imag(x))
	}
	return math.Abs(Real(x))
}

// NaN returns a value whose every part is NaN.
func NaN[T backend.Number]() T { return New[T](math.NaN(), math.NaN()) }

// IsFinite reports whether no part of x is infinite or NaN.
func IsFinite[T backend.Number](x T) bool { return x*0 == 0 }

// Ldexp returns x·2ᵉ.
func Ldexp[T backend.Number](x T, e int) T {
	return New[T](math.Ldexp(Real(x), e), math.Ldexp(Imag(x), e))
}

// Exponent returns the e that puts the larger part of x·2⁻ᵉ in [½, 1).
func Exponent[T backend.Number](x T) int {
	_, e := math.Frexp(max(math.Abs(Real(x)), math.Abs(Imag(x))))
	return e
}

// Divide divides n elements, stride apart, by d. It forms neither 1/d nor |d|², so it
// overflows and underflows only where the quotient does.
func Divide[T backend.Number](x *T, n, stride int, d T) {
	step := stride * int(unsafe.Sizeof(d))
	if !IsComplex[T]() {
		for i := range n {
			*(*T)(unsafe.Add(unsafe.Pointer(x), i*step)) /= d
		}
		return
	}
	// Smith's method: 1/d = numerator/denominator, with a real denominator and no part of the numerator above 1.
	re, im := Real(d), Imag(d)
	larger := max(math.Abs(re), math.Abs(im))
	numerator := complex(re/larger, -im/larger)
	if larger > 1 {
		numerator *= 0.5 // so that the denominator cannot overflow
	}
	denominator := re*real(numerator) - im*imag(numerator)
	for i := range n {
		p := (*T)(unsafe.Add(unsafe.Pointer(x), i*step))
		q := complex(Real(*p), Imag(*p)) * numerator
		*p = New[T](real(q)/denominator, imag(q)/denominator)
	}
}

// Shrink returns x divided by the real part of d.
func Shrink[T backend.Number](x, d T) T {
	p, q := unsafe.Pointer(&x), unsafe.Pointer(&d)
	switch {
	case unsafe.Sizeof(x) == unsafe.Alignof(x):
		return x / d
	case unsafe.Sizeof(x) == 8:
		(*[2]float32)(p)[0] /= *(*float32)(q)
		(*[2]float32)(p)[1] /= *(*float32)(q)
	default:
		(*[2]float64)(p)[0] /= *(*float64)(q)
		(*[2]float64)(p)[1] /= *(*float64)(q)
	}
	return x
}

// Log is math.Log, corrected for a subnormal x, which amd64's assembly gets wrong.
func Log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p52) - 52*math.Ln2
	}
	return math.Log(x)
}
