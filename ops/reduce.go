package ops

import (
	"github.com/backsolve/backsolve/internal/prim"
)

// Mean averages x along the given axes, or along all, and drops them. The mean of nothing is NaN.
func Mean(x *Expr, axes ...int) *Expr {
	sum := Sum(x, axes...)
	return Div(sum, Constant(x.Type(), float64(x.Size()/max(1, sum.Size()))))
}

// Max returns the greatest element of a real x along the given axes, or along all, and drops them.
// Ties share the gradient equally. The result is NaN if an element is, and −Inf if there is none.
func Max(x *Expr, axes ...int) *Expr {
	kept, left := prim.Reduced(x, axes)
	return prim.MaxTo(x, kept).As(left...)
}

// Min is [Max] for the least element.
func Min(x *Expr, axes ...int) *Expr { return Neg(Max(Neg(x), axes...)) }

// LogSumExp returns log Σ eˣ along the given axes of a real x, or along all, and drops them.
// It does not overflow. Where every element is −Inf, so is the result, and the gradient is 0.
func LogSumExp(x *Expr, axes ...int) *Expr {
	kept, left := prim.Reduced(x, axes)
	return prim.LogSumExp(x, kept).As(left...)
}

// Softmax returns eˣ/Σ eˣ along an axis of a real x. An element of −Inf gets the weight 0, and a single +Inf gets 1.
func Softmax(x *Expr, axis int) *Expr {
	kept, _ := prim.Reduced(x, []int{axis})
	return prim.Softmax(x, kept)
}

// LogSoftmax returns the logarithm of [Softmax], which it finds even where that underflows.
func LogSoftmax(x *Expr, axis int) *Expr {
	kept, _ := prim.Reduced(x, []int{axis})
	return prim.LogSoftmax(x, kept)
}

// Distances returns the square roots of [SquaredDistances]. Where one is 0, its derivatives are 0.
func Distances(x, y *Expr) *Expr {
	squares := SquaredDistances(x, y)
	return Sqrt(Where(squares, squares, Constant(squares.Type(), 0))) // The infinite slope at 0 goes to the constant.
}
