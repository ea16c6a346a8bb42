package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// Sum adds x up along the given axes, or along all, and drops them. Negative axes count from the end.
func Sum(x *Expr, axes ...int) *Expr {
	defer formula.In("ops.Sum")
	kept, left := reduced(x, axes)
	return sumTo(x, kept).As(left...)
}

// Max returns the greatest element of a real x along the given axes, or along all, and drops them.
// Ties share the gradient equally. The result is NaN if an element is, and −Inf if there is none.
func Max(x *Expr, axes ...int) *Expr {
	defer formula.In("ops.Max")
	kept, left := reduced(x, axes)
	return maxTo(x, kept).As(left...)
}

// Min is [Max] for the least element.
func Min(x *Expr, axes ...int) *Expr {
	defer formula.In("ops.Min")
	return Neg(Max(Neg(x), axes...))
}

// BroadcastTo repeats x up to the shape s.
func BroadcastTo(x *Expr, s ...int) *Expr {
	defer formula.In("ops.BroadcastTo")
	formula.CheckShape(s)
	if common, ok := shape.Broadcast(x.Shape(), s); !ok || !slices.Equal(common, s) {
		Failf("cannot broadcast shape %v to %s", x, shape.String(s))
	}
	if x.Type() == Int { // A mapping, which fuses, is for numbers alone.
		return gathered(x, backend.View{Shape: slices.Clone(s), Strides: shape.Strides(x.Shape(), s)})
	}
	return mapping{}.reduce(x, s, s)
}

// SumTo sums x down to a shape that broadcasts to its own. It is the adjoint of [BroadcastTo], which a derivative
// rule needs for an operand that was broadcast. If x is a batch of products, they are added up without being stored.
func SumTo(x *Expr, to []int) *Expr {
	defer formula.In("ops.SumTo")
	formula.CheckShape(to)
	if common, ok := shape.Broadcast(x.Shape(), to); !ok || !slices.Equal(common, x.Shape()) {
		Failf("cannot sum shape %v down to %s", x, shape.String(to))
	}
	return mapping{ofCotangents: true}.reduce(x, x.Shape(), to)
}

// sumTo always adds pairwise, which a product's long sum does not.
func sumTo(x *Expr, to []int) *Expr { return mapping{}.reduce(x, x.Shape(), to) }

func maxTo(x *Expr, to []int) *Expr {
	checkTakes(backend.Maximum, x)
	return mapping{Program: backend.Program{Greatest: true}}.reduce(x, x.Shape(), to)
}

// reduced returns x's shape with the given axes, or all if none is given, of length 1 and left out.
func reduced(x *Expr, axes []int) (kept, left []int) {
	summed := slices.Repeat([]bool{len(axes) == 0}, x.Rank())
	for _, axis := range axes {
		if axis < 0 {
			axis += x.Rank()
		}
		if axis < 0 || axis >= x.Rank() || summed[axis] {
			Failf("the axes must be distinct axes of the operand; got %v for shape %v", axes, x)
		}
		summed[axis] = true
	}
	kept, left = x.Shape(), []int{}
	for axis, n := range x.Shape() {
		if summed[axis] {
			kept[axis] = 1
		} else {
			left = append(left, n)
		}
	}
	return kept, left
}
