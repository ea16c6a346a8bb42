package builtin

import (
	"fmt"
	"math"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/node"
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

func im2colRule(b builtin) Step {
	down := sweep{b.out.Dim(1), b.int("strideH"), b.int("padH"), b.int("h"), b.int("dilationH")}
	across := sweep{b.out.Dim(2), b.int("strideW"), b.int("padW"), b.int("w"), b.int("dilationW")}
	return equals(ops.Permute(windows(b.in[0], down, across, 0), 0, 2, 1, 3))
}

func maxPoolRule(b builtin) Step {
	// Given four paddings, Gorgonia puts those for the south and east before the image.
	down := sweep{b.out.Dim(2), b.int("strideH"), b.int("padSouth"), b.int("h"), 1}
	across := sweep{b.out.Dim(3), b.int("strideW"), b.int("padEast"), b.int("w"), 1}
	return equals(ops.Max(windows(b.in[0], down, across, math.Inf(-1)), -1))
}

func upsampleRule(b builtin) Step {
	x, scale := b.in[0], b.int("stride")+1
	rows, width := shape.Size(x.Shape()[:3]), x.Dim(3)
	return equals(ops.BroadcastTo(x.As(rows, 1, width, 1), rows, scale, width, scale))
}

// sparsemaxRule is dx = g − mean g over the elements whose result is not 0, and 0 elsewhere
// (Martins and Astudillo, 2016, section 2.5).
func sparsemaxRule(b builtin) Step {
	y, last := b.out, b.out.Rank()-1
	if axis := b.int("axis"); axis != -1 && axis != last {
		return b.refuse("Gorgonia's values of it are wrong along this axis; use backsolve.Permute to make that the last")
	}
	return b.pulls(func(g expr) expr {
		zero, rows := ops.Constant(y.Type(), 0), shape.With(y.Shape(), last, 1)
		mean := ops.Div(ops.SumTo(ops.Where(y, g, zero), rows), ops.SumTo(ops.Less(zero, y), rows))
		return ops.Where(y, ops.Sub(g, mean), zero)
	})
}

// dropoutRule reads the slope off the result, since the op keeps no mask: y is 0, or x/(1 − p),
// or x itself when evaluating. Where x is 0 the draw has no effect, and the slope is its mean, 1.
func dropoutRule(b builtin) Step {
	x, y := b.in[0], b.out
	number := func(c float64) expr { return ops.Constant(x.Type(), c) }
	kept := ops.Where(ops.Less(ops.Abs(x), ops.Abs(y)), number(1/(1-b.float("probability"))), number(1))
	return b.pulls(func(g expr) expr { return ops.Mul(g, ops.Where(x, ops.Where(y, kept, number(0)), number(1))) })
}

// standardized is (x − mean)/√(variance + epsilon), the moments being taken down to shape s.
func standardized(x expr, epsilon float64, s ...int) expr {
	mean := func(x expr) expr { return ops.Scale(ops.SumTo(x, s), float64(shape.Size(s))/float64(x.Size())) }
	centred := ops.Sub(x, mean(x))
	return ops.Div(centred, ops.Sqrt(ops.Shift(mean(ops.Mul(centred, centred)), epsilon)))
}

// state is a part of the op that changes after the graph is built, and so is read at each run.
func (b builtin) state(name string, read func() G.Value, s ...int) expr {
	var params any = fmt.Sprintf("%p", b.op)
	if name == "Training" {
		params = node.TrainingFlag(fmt.Sprintf("%p", b.op))
	}
	return formula.New(&formula.Primitive{
		Name: name, Params: params,
		Run: func(engine backend.Backend, _ []backend.Array) (backend.Array, error) {
			a := formula.Must(node.ArrayOf(read()))
			if engine.OnDevice() {
				return engine.Upload(a)
			}
			return formula.Duplicate(engine, a)
		},
	}, b.out.Type(), s, b.in[0]) // The operand keeps it from being taken for a constant.
}

// batchNormRule serves both of the op's modes, because it is the VM that sets the mode.
// When evaluating, the op is x over the running deviation, plus a constant.
func batchNormRule(b builtin) Step {
	batch, channels, epsilon := b.out.Dim(0), b.out.Dim(1), b.float("epsilon")
	x := b.in[0].As(batch, channels, shape.Size(b.out.Shape()[2:]))
	_, running := b.op.(*G.BatchNormOp).Stats()
	variance := b.state("RunningVariance", func() G.Value { return running }, channels, 1)
	training := b.state("Training", func() G.Value {
		if b.bool("training") {
			return tensor.Ones(running.Dtype(), 1)
		}
		return tensor.New(tensor.Of(running.Dtype()), tensor.WithShape(1))
	})
	return equals(ops.Where(training, standardized(x, epsilon, 1, channels, 1), ops.Div(x, ops.Sqrt(ops.Shift(variance, epsilon)))))
}

// largestGroup is the most elements of which Gorgonia finds the variance correctly.
const largestGroup = 263

func groupNormRule(b builtin) Step {
	x, groups := b.in[0], b.int("numGroups")
	rows := x.Dim(0) * groups
	if x.Dim(1)%groups != 0 || x.Size() > rows*largestGroup {
		return b.refuse(fmt.Sprint("Gorgonia's values of it are wrong unless the groups are equal and have at most ",
			largestGroup, " elements; use backsolve.Reshape and backsolve.Mean"))
	}
	return equals(standardized(x.As(rows, x.Size()/rows), b.float("epsilon"), rows, 1))
}
