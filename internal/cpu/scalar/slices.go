package scalar

import (
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
)

// FillNaN sets every element of x to NaN.
func FillNaN[T backend.Number](x []T) {
	nan := NaN[T]()
	for i := range x {
		x[i] = nan
	}
}

// Exchange swaps the elements of x with the first ones of y.
func Exchange[T backend.Number](x, y []T) {
	for i := range y[:len(x)] {
		x[i], y[i] = y[i], x[i]
	}
}

// SubtractMultiple does y −= c·x.
func SubtractMultiple[T backend.Number](y []T, c T, x []T) {
	y = y[:len(x)]
	for i, v := range x {
		y[i] -= c * v
	}
}

// Reinterpret returns the same memory as elements of another type.
func Reinterpret[S any, T backend.Number](x []T) []S {
	return unsafe.Slice((*S)(unsafe.Pointer(&x[0])), len(x)*int(unsafe.Sizeof(x[0]))/int(unsafe.Sizeof(*new(S))))
}
