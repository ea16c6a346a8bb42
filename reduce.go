package backsolve

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/ops"
)

// Mean averages x along the given axes, or along all, and drops them. The sum may be out of range. The mean of nothing is NaN.
func Mean(x *G.Node, axes ...int) (*G.Node, error) { return variadic("Mean", ops.Mean, x, axes) }

// Max returns the greatest element of a real x along the given axes, or along all, and drops them.
// Ties share the gradient equally. The result is NaN if an element is, and −Inf if there is none.
func Max(x *G.Node, axes ...int) (*G.Node, error) { return variadic("Max", ops.Max, x, axes) }

// Min is [Max] for the least element.
func Min(x *G.Node, axes ...int) (*G.Node, error) { return variadic("Min", ops.Min, x, axes) }

// LogSumExp returns log Σ eˣ along the given axes of a real x, or along all, and drops them.
// It does not overflow. Where every element is −Inf, so is the result, and the gradient is 0.
func LogSumExp(x *G.Node, axes ...int) (*G.Node, error) {
	return variadic("LogSumExp", ops.LogSumExp, x, axes)
}

// Softmax returns eˣ/Σ eˣ along an axis of a real x. An element of −Inf gets the weight 0, and a single +Inf gets 1.
func Softmax(x *G.Node, axis int) (*G.Node, error) {
	return unary("Softmax", func(x expr) expr { return ops.Softmax(x, axis) }, x)
}

// LogSoftmax returns the logarithm of [Softmax], which it finds even where that underflows.
func LogSoftmax(x *G.Node, axis int) (*G.Node, error) {
	return unary("LogSoftmax", func(x expr) expr { return ops.LogSoftmax(x, axis) }, x)
}

// CumSum returns the running sums of x along an axis. They are kept in double precision, whatever the type.
func CumSum(x *G.Node, axis int) (*G.Node, error) {
	return unary("CumSum", func(x expr) expr { return ops.CumSum(x, axis) }, x)
}

// LogCumSumExp returns the logarithms of the running sums of eˣ along an axis of a real x.
// It neither overflows nor underflows. An infinite element gets the gradient 0.
func LogCumSumExp(x *G.Node, axis int) (*G.Node, error) {
	return unary("LogCumSumExp", func(x expr) expr { return ops.LogCumSumExp(x, axis) }, x)
}

// Norm returns √Σ|x|² along the given axes, or along all, and drops them. The result has the real type of x's precision.
// No square overflows or underflows on the way. Where it is 0, so are its derivatives.
func Norm(x *G.Node, axes ...int) (*G.Node, error) { return variadic("Norm", ops.Norm, x, axes) }

// Distances returns ‖xᵢ − yⱼ‖ for each row of x and each of y. As under [Norm], no square
// leaves the range on the way, and where a distance is 0, so are its derivatives.
func Distances(x, y *G.Node) (*G.Node, error) { return binary("Distances", ops.Distances, x, y) }
