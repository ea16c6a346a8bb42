package scalar

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
)

// GreaterPart returns the greater of |Re x| and |Im x|.
func GreaterPart[T backend.Number](x T) float64 {
	size := math.Abs(Real(x))
	if im := math.Abs(Imag(x)); IsComplex[T]() && im > size {
		return im
	}
	return size
}

// Quotient returns x/d, whatever d's scale.
func Quotient[T backend.Number](x, d T) T {
	if IsComplex[T]() {
		return complexQuotient(x, d)
	}
	return x / d
}

func complexQuotient[T backend.Number](x, d T) T {
	Divide(&x, 1, 1, d)
	return x
}

// IsBadPivot reports whether d is zero or not finite.
func IsBadPivot[T backend.Number](d T) bool { return d == 0 || d*0 != 0 }
