package tests

import (
	"math"
	"math/cmplx"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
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
		takeMatrixRow(),
		sortRow(),
		pairRow("CumSum", func(x expr) expr { return ops.CumSum(x, 0) }, sum),
		pairRow("SegmentSum", func(x expr) expr { return ops.SegmentSum(x, 0, ops.Literal(dims(1, 1)), 2) }, sum),
		pairRow("LogCumSumExp", func(x expr) expr { return ops.LogCumSumExp(x, 0) }, logSum).onReals(),
	)
	sweeps = append(sweeps,
		sweep{name: "CumSum/pair", want: number.Add},
		sweep{name: "SegmentSum/pair", want: number.Add},
		sweep{name: "LogCumSumExp/pair", want: logAddExp, slack: logAddExpSlack},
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

func takeMatrixRow() op {
	o := structural("Take/matrix", func(x *G.Node) (*G.Node, error) {
		at, _ := constantIndices(2, 3)
		return bs.Take(x, -2, at)
	}, func(a array) array {
		_, labels := constantIndices(2, 3)
		axis := len(a.Shape) - 2
		return picked(a, axis, labels).As(slices.Replace(slices.Clone(a.Shape), axis, axis+1, 2, 3)...)
	})
	o.draw = func(r source, z size, _ options) []array { return []array{r.Normal(shape.Join(z.a, 4+z.n, z.k)...)} }
	return o
}

// sortRow is TakeAlong by the ArgSort of the real parts.
func sortRow() op {
	return structural("TakeAlong", func(x *G.Node) (*G.Node, error) {
		return ops.Build("TakeAlong", func(in []expr) expr { return ops.TakeAlong(in[0], -2, ops.ArgSort(ops.Real(in[0]), -2)) }, x)
	}, func(a array) array {
		return alongLines(a, -2, func(line []complex128, i int) complex128 {
			slices.SortStableFunc(line, nanLast)
			return line[i]
		})
	}).apart()
}

// pairRow is the second element of f on a line of two, which is a function that the sweep can check.
func pairRow(name string, f func(x expr) expr, want func([]complex128, int) complex128) op {
	o := elementwise2(name+"/pair", func(x, y *G.Node) (*G.Node, error) {
		return ops.Build(name, func(in []expr) expr {
			over := ops.Add(ops.Neg(in[0]), ops.Neg(in[1])).Shape() // These refuse what the table expects.
			return ops.Index(f(ops.Stack(0, ops.BroadcastTo(in[0], over...), ops.BroadcastTo(in[1], over...))), 0, 1)
		}, x, y)
	}, func(x, y complex128) complex128 { return want([]complex128{x, y}, 1) })
	o.sparing, o.forks = true, name == "LogCumSumExp"
	return o
}

func logAddExp(x, y number) number {
	if real(x.Value()) < real(y.Value()) {
		x, y = y, x
	}
	if real(x.Value()-y.Value()) > 1e5 { // The reference's exponential ends not far beyond.
		return x
	}
	return x.Add(y.Sub(x).Exp().Shift(1).Log())
}

// logAddExpSlack allows for the rounding of x − y, and for a value that cancels to nearly 0.
// The second derivative at the greater element is accurate to ε, and not relative to its own size.
func logAddExpSlack(order int, x, y complex128, _ float64) float64 {
	peak, gap := max(real(x), real(y)), min(math.Abs(real(x-y)), 1e3)
	rest := math.Log1p(math.Exp(-gap))
	return [...]float64{1 + (1+gap)*rest/max(math.Abs(peak+rest), math.SmallestNonzeroFloat64), 1 + gap, math.Exp(gap)}[order]
}
