package tests

import (
	"math/cmplx"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

func init() {
	reversed := func(line []complex128, i int) complex128 { return line[len(line)-1-i] }
	sum := func(line []complex128, i int) complex128 { return addUp(line[:i+1]) }
	logSum := func(line []complex128, i int) complex128 {
		return cmplx.Log(sum(vector(line...).Apply(cmplx.Exp).Data, i))
	}
	logSums := lineRow("LogCumSumExp", bs.LogCumSumExp, -2, logSum).onReals().thrice()
	logSums.forks = true
	table = append(table,
		lineRow("Flip", bs.Flip, -2, reversed),
		lineRow("CumSum", bs.CumSum, -1, sum),
		lineRow("CumSum/first", bs.CumSum, 0, sum),
		logSums,
		segmentSumRow("SegmentSum", -2, 5),
		segmentSumRow("SegmentSum/matrix", -1, 2, 3),
	)
}

// alongLines returns the array whose element i of each line along an axis is f of a's line and i.
func alongLines(a array, axis int, f func(line []complex128, i int) complex128) array {
	axis = (axis + len(a.Shape)) % len(a.Shape)
	return ref.Tabulate(a.Shape, func(i []int) complex128 {
		return f(ref.Tabulate(dims(a.Shape[axis]), func(k []int) complex128 { return a.At(shape.With(i, axis, k[0])...) }).Data, i[axis])
	})
}

func lineRow(name string, f func(*G.Node, int) (*G.Node, error), axis int, want func([]complex128, int) complex128) op {
	return structural(name, func(x *G.Node) (*G.Node, error) { return f(x, axis) }, func(a array) array { return alongLines(a, axis, want) })
}

// constantIndices returns the first of some fixed indices below 4, in the shape s. They repeat, and none is 1.
func constantIndices(s ...int) (*G.Node, []int) {
	values := dims(3, 0, 3, 2, 3, 0)[:shape.Size(s)]
	return G.NewConstant(tensor.New(tensor.WithShape(s...), tensor.WithBacking(values))), values
}

// segmentSumRow is for indices of the shape s, and an axis that counts from the end.
func segmentSumRow(name string, axis int, s ...int) op {
	o := structural(name, func(x *G.Node) (*G.Node, error) {
		at, _ := constantIndices(s...)
		return bs.SegmentSum(x, axis, at, 4)
	}, func(a array) array {
		_, labels := constantIndices(s...)
		first := len(a.Shape) - len(s) + 1 + axis
		a = a.As(slices.Replace(slices.Clone(a.Shape), first, first+len(s), len(labels))...)
		return ref.Tabulate(shape.With(a.Shape, first, 4), func(i []int) (sum complex128) {
			for k, label := range labels {
				sum += when(label == i[first], a.At(shape.With(i, first, k)...), 0)
			}
			return sum
		})
	})
	o.draw = func(r source, z size, _ options) []array {
		others := shape.Join(z.a, z.n)
		return []array{r.Positive(slices.Insert(others, len(others)+1+axis, s...)...)}
	}
	return o
}
