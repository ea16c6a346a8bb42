package builtin

import (
	"math"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// A sweep is how a window moves along one axis of an image.
type sweep struct{ places, stride, pad, taps, dilation int }

// pixels lists the positions under the window at each of its places. Some may be off the image.
func (s sweep) pixels() [][]int {
	all := make([][]int, s.places)
	for place := range all {
		for tap := range s.taps {
			all[place] = append(all[place], place*s.stride-s.pad+tap*s.dilation)
		}
	}
	return all
}

// windows turns images (batch, channels, height, width) into (batch, channels, places, taps).
// Whatever is off an image reads as padding.
func windows(x expr, down, across sweep, padding float64) expr {
	batch, channels, height, width := x.Dim(0), x.Dim(1), x.Dim(2), x.Dim(3)
	var indices []int
	columnsAt := across.pixels()
	for _, rows := range down.pixels() {
		for _, columns := range columnsAt {
			for _, i := range rows {
				for _, j := range columns {
					if i < 0 || i >= height || j < 0 || j >= width {
						indices = append(indices, height*width)
					} else {
						indices = append(indices, i*width+j)
					}
				}
			}
		}
	}
	border := ops.BroadcastTo(ops.Constant(x.Type(), padding), batch, channels, 1)
	padded := ops.Concat(2, x.As(batch, channels, height*width), border)
	return ops.Take(padded, 2, ops.Literal(indices)).As(batch, channels, down.places*across.places, down.taps*across.taps)
}

func im2colFormula(b builtin) expr {
	down := sweep{b.out.Dim(1), b.int("strideH"), b.int("padH"), b.int("h"), b.int("dilationH")}
	across := sweep{b.out.Dim(2), b.int("strideW"), b.int("padW"), b.int("w"), b.int("dilationW")}
	return ops.Permute(windows(b.in[0], down, across, 0), 0, 2, 1, 3)
}

func maxPoolFormula(b builtin) expr {
	// Given four paddings, Gorgonia puts those for the south and east before the image.
	down := sweep{b.out.Dim(2), b.int("strideH"), b.int("padSouth"), b.int("h"), 1}
	across := sweep{b.out.Dim(3), b.int("strideW"), b.int("padEast"), b.int("w"), 1}
	return ops.Max(windows(b.in[0], down, across, math.Inf(-1)), -1)
}

func upsampleFormula(b builtin) expr {
	x, scale := b.in[0], b.int("stride")+1
	rows, width := shape.Size(x.Shape()[:3]), x.Dim(3)
	return ops.BroadcastTo(x.As(rows, 1, width, 1), rows, scale, width, scale)
}

// sparsemaxFormula is dx = g − mean g over the elements whose result is not 0, and 0 elsewhere
// (Martins and Astudillo, 2016, section 2.5).
func sparsemaxFormula(b builtin) expr {
	y, last := b.out, b.out.Rank()-1
	return b.pulling(0, func(g expr) expr {
		zero, rows := ops.Constant(y.Type(), 0), shape.With(y.Shape(), last, 1)
		mean := ops.Div(ops.SumTo(ops.Where(y, g, zero), rows), ops.SumTo(ops.Less(zero, y), rows))
		return ops.Where(y, ops.Sub(g, mean), zero)
	})
}

// dropoutFormula reads the slope off the result, since the op keeps no mask: y is 0, or x/(1 − p),
// or x itself when evaluating. Where x is 0 the draw has no effect, and the slope is its mean, 1.
func dropoutFormula(b builtin) expr {
	x, y := b.in[0], b.out
	number := func(c float64) expr { return ops.Constant(x.Type(), c) }
	kept := ops.Where(ops.Less(ops.Abs(x), ops.Abs(y)), number(1/(1-b.float("probability"))), number(1))
	return b.pulling(0, func(g expr) expr { return ops.Mul(g, ops.Where(x, ops.Where(y, kept, number(0)), number(1))) })
}

// standardized is (x − mean)/√(variance + epsilon), the moments being taken down to shape s.
func standardized(x expr, epsilon float64, s ...int) expr {
	mean := func(x expr) expr { return ops.Scale(ops.SumTo(x, s), float64(shape.Size(s))/float64(x.Size())) }
	centred := ops.Sub(x, mean(x))
	return ops.Div(centred, ops.Sqrt(ops.Shift(mean(ops.Mul(centred, centred)), epsilon)))
}

// batchNormFormula serves both of the op's modes, because it is the VM that sets the mode.
// When evaluating, the op is x over the running deviation, plus a constant.
func batchNormFormula(b builtin) expr {
	batch, channels, epsilon := b.out.Dim(0), b.out.Dim(1), b.float("epsilon")
	x := b.in[0].As(batch, channels, shape.Size(b.out.Shape()[2:]))
	_, running := b.op.(*G.BatchNormOp).Stats()
	address := b.fields.UnsafeAddr()
	variance := formula.New[ops.Expr](state{"RunningVariance", address, func() backend.Array {
		return formula.Must(value.ArrayOf(running))
	}}, formula.Like(x, []int{channels, 1}))
	training := ops.Cast(formula.New[ops.Expr](state{trainingFlag, address, func() backend.Array {
		if b.bool("training") {
			return backend.FromSlice([]float64{1}, nil)
		}
		return backend.FromSlice([]float64{0}, nil)
	}}, formula.Spec{Type: backend.Float64}), x.Type())
	return ops.Where(training, standardized(x, epsilon, 1, channels, 1), ops.Div(x, ops.Sqrt(ops.Shift(variance, epsilon))))
}

func groupNormFormula(b builtin) expr {
	x, groups := b.in[0], b.int("numGroups")
	rows := x.Dim(0) * groups
	return standardized(x.As(rows, x.Size()/rows), b.float("epsilon"), rows, 1)
}
