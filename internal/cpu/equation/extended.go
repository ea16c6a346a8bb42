package equation

import (
	"math"

	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// An extended matrix is the unevaluated sum of two, which has twice their precision.
type extended[T double] struct{ high, low matrix[T] }

func extend[T double](a matrix[T]) extended[T] { return extended[T]{a, zeros[T](a.rows, a.cols)} }

func (a extended[T]) adjoint() extended[T] { return extended[T]{a.high.adjoint(), a.low.adjoint()} }

func (a extended[T]) rounded() matrix[T] { return a.high.plus(1, a.low) }

// addExactly returns the sum plus A·B, with the errors of the high parts' products and sums kept (Ogita, Rump and Oishi, 2005).
func (c careful[T]) addExactly(sum, a, b extended[T]) extended[T] {
	sum = extended[T]{sum.high.clone(), sum.low.plus(1, c.times(a.low, b.rounded())).plus(1, c.times(a.high, b.low))}
	var turned matrix[T] // is i·B
	if scalar.IsComplex[T]() {
		turned = zeros[T](b.high.rows, b.high.cols)
		scalar.SubtractMultiple(turned.data, scalar.New[T](0, -1), b.high.data)
	}
	for i := range a.high.rows {
		high, low := scalar.Reinterpret[float64](sum.high.row(i)), scalar.Reinterpret[float64](sum.low.row(i))
		for k, x := range a.high.row(i) {
			if re := scalar.Real(x); re != 0 {
				accumulate(high, low, re, scalar.Reinterpret[float64](b.high.row(k)))
			}
			if im := scalar.Imag(x); im != 0 {
				accumulate(high, low, im, scalar.Reinterpret[float64](turned.row(k)))
			}
		}
	}
	return sum
}

// accumulate adds factor·x to high, and what that rounds away to low.
func accumulate(high, low []float64, factor float64, x []float64) {
	for j, value := range x {
		product := float64(factor * value) // The conversion keeps the product from being fused into the sum.
		sum := high[j] + product
		part := sum - high[j]
		low[j] += (high[j] - (sum - part)) + (product - part) + math.FMA(factor, value, -product)
		high[j] = sum
	}
}
