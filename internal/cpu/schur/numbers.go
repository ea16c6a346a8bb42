package schur

import (
	"math"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// size returns |Re x| + |Im x|.
func size(x complex128) float64 { return math.Abs(real(x)) + math.Abs(imag(x)) }

// The next two functions test T as package scalar does, since going through it would make them too large to inline.

// square returns |x|².
func square[T backend.Number](x T) float64 {
	switch p := unsafe.Pointer(&x); unsafe.Sizeof(x) + unsafe.Alignof(x) {
	case 4 + 4:
		return float64(*(*float32)(p)) * float64(*(*float32)(p))
	case 8 + 8:
		return *(*float64)(p) * *(*float64)(p)
	case 8 + 4:
		re, im := float64((*[2]float32)(p)[0]), float64((*[2]float32)(p)[1])
		return re*re + im*im
	default:
		re, im := (*[2]float64)(p)[0], (*[2]float64)(p)[1]
		return re*re + im*im
	}
}

func wide[T backend.Number](x T) complex128 {
	switch p := unsafe.Pointer(&x); unsafe.Sizeof(x) + unsafe.Alignof(x) {
	case 4 + 4:
		return complex(float64(*(*float32)(p)), 0)
	case 8 + 8:
		return complex(*(*float64)(p), 0)
	case 8 + 4:
		return complex128(*(*complex64)(p))
	default:
		return *(*complex128)(p)
	}
}

func narrow[T backend.Number](x complex128) T { return scalar.New[T](real(x), imag(x)) }

// over returns x/d.
func over(x complex128, d float64) complex128 { return complex(real(x)/d, imag(x)/d) }

// safe reports whether a product or a sum of squares is so far inside the range that nothing was lost to underflow or overflow.
func safe(x float64) bool { return x > 0x1p-900 && x < 0x1p900 }

func geometricMean(x, y float64) float64 {
	if safe(x * y) {
		return math.Sqrt(x * y)
	}
	return math.Sqrt(x) * math.Sqrt(y)
}

func modulus(x complex128) float64 {
	if safe(square(x)) {
		return math.Sqrt(square(x))
	}
	return math.Hypot(real(x), imag(x))
}

// reciprocal returns 1/x, for an x whose square is safe.
func reciprocal(x complex128) complex128 {
	scale := 1 / (real(x)*real(x) + imag(x)*imag(x))
	return complex(real(x)*scale, -imag(x)*scale)
}

func count(yes bool) (n int) {
	if yes {
		n = 1
	}
	return n
}
