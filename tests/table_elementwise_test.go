package tests

import (
	"math"
	"math/cmplx"
	"slices"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

func init() {
	table = append(table,
		elementwise("Expm1", bs.Expm1, func(x complex128) complex128 { return cmplx.Exp(x) - 1 }),
		elementwise("Log1p", bs.Log1p, func(x complex128) complex128 { return cmplx.Log(1 + x) }),
		elementwise("Tanh", bs.Tanh, cmplx.Tanh).thrice(),
		elementwise("Sigmoid", bs.Sigmoid, func(x complex128) complex128 { return 1 / (1 + cmplx.Exp(-x)) }).thrice(),
		elementwise("Softplus", bs.Softplus, func(x complex128) complex128 { return cmplx.Log(1 + cmplx.Exp(x)) }).onReals(),
		elementwise("Abs", bs.Abs, func(x complex128) complex128 { return complex(cmplx.Abs(x), 0) }).apart().thrice(),
		elementwise("Scale", func(x *G.Node) (*G.Node, error) { return bs.Scale(x, -1.5) }, func(x complex128) complex128 { return -1.5 * x }),
		elementwise("StopGradient", stoppedExp, cmplx.Exp),
		elementwise2("Maximum", bs.Maximum, greater).onReals().apart(),
		elementwise2("Minimum", bs.Minimum, lesser).onReals().apart(),
		elementwise2("Less", bs.Less, func(x, y complex128) complex128 { return when(real(x) < real(y), 1, 0) }).onReals().apart(),
		where(),

		reduction("Mean", bs.Mean, func(x []complex128) complex128 { return addUp(x) / complex(float64(len(x)), 0) }, -1, 0),
		reduction("Max", bs.Max, foldWith(greater, math.Inf(-1)), -1).onReals().apart(),
		reduction("Max/first", bs.Max, foldWith(greater, math.Inf(-1)), 0).onReals().apart(),
		reduction("Min", bs.Min, foldWith(lesser, math.Inf(1)), -1, 0).onReals().apart(),
		reduction("LogSumExp", bs.LogSumExp, logSumExp, -2).onReals().thrice(),
		normalized("Softmax", bs.Softmax, -1, cmplx.Exp).onReals().thrice(),
		normalized("Softmax/first", bs.Softmax, 0, cmplx.Exp).onReals(),
		normalized("LogSoftmax", bs.LogSoftmax, -1, func(x complex128) complex128 { return x }).onReals(),
		distances(),
	)
}

func (o op) onReals() op {
	o.realOnly = true
	return o
}

func (o op) thrice() op {
	o.order = 3
	return o
}

// apart draws operands whose real parts are well away from each other's and from 0, where the op has kinks.
func (o op) apart() op {
	draw := o.draw
	o.draw = func(r source, z size, chosen options) []array {
		in := draw(r, z, chosen)
		for i, a := range in {
			step := math.Ldexp(1, -min(10, int(math.Log2(float64(1+len(a.Data))))))
			for j, rank := range r.Perm(len(a.Data)) {
				a.Data[j] = complex(float64(rank-len(a.Data)/2)*step+float64(1+i)/4096, imag(a.Data[j]))
			}
		}
		return in
	}
	return o
}

// stoppedExp is exp(x − c)·exp(c) for c = StopGradient(x), so that differences can check it.
func stoppedExp(x *G.Node) (*G.Node, error) {
	c, err := bs.StopGradient(x)
	if err != nil {
		return nil, err
	}
	return bs.Mul(must(bs.Exp(must(bs.Sub(x, c)))), must(bs.Exp(c)))
}

// where takes the first operand on and below the second's diagonal, by a real condition.
func where() op {
	o := elementwise2("Where", func(x, y *G.Node) (*G.Node, error) {
		return ops.Build("Where", func(in []expr) expr {
			x, y := ops.Neg(in[0]), ops.Neg(in[1])
			return ops.Where(ops.Tril(ops.BroadcastTo(ops.Constant(y.Type().Real(), -2), y.Shape()...), 0), x, y)
		}, x, y)
	}, nil)
	o.miss = func(in, out []array, _ options) float64 {
		lower := in[1].Entries(func(i, j int, _ complex128) complex128 { return when(j <= i, 1, 0) })
		return exactly(out[0].Scaled(-1), ref.Zip(in[0], lower, mul).Plus(in[1].Minus(ref.Zip(in[1], lower, mul))))
	}
	return o
}

func greater(x, y complex128) complex128 { return when(real(x) > real(y), x, y) }
func lesser(x, y complex128) complex128  { return when(real(x) < real(y), x, y) }

func foldWith(f func(x, y complex128) complex128, identity float64) func([]complex128) complex128 {
	return func(terms []complex128) complex128 {
		result := complex(identity, 0)
		for _, x := range terms {
			result = f(result, x)
		}
		return result
	}
}

func addUp(x []complex128) complex128 { return vector(x...).Sum(0).Data[0] }

func logSumExp(x []complex128) complex128 {
	return cmplx.Log(addUp(vector(x...).Apply(cmplx.Exp).Data))
}

// along applies fold to the elements along some axes, which it returns with length 1 and left out.
func along(a array, fold func([]complex128) complex128, axes ...int) (kept, left array) {
	kept.Shape, left.Shape = slices.Clone(a.Shape), []int{}
	for axis, n := range a.Shape {
		if slices.Contains(axes, axis) || slices.Contains(axes, axis-len(a.Shape)) {
			kept.Shape[axis] = 1
		} else {
			left.Shape = append(left.Shape, n)
		}
	}
	groups, loop := make([][]complex128, shape.Size(kept.Shape)), shape.NewLoop(a.Shape, kept.Shape)
	for i, x := range a.Data {
		group := &groups[loop.Offset(0, i)]
		*group = append(*group, x)
	}
	for _, group := range groups {
		kept.Data = append(kept.Data, fold(group))
	}
	return kept, kept.As(left.Shape...)
}

func reduction(name string, f func(*G.Node, ...int) (*G.Node, error), fold func([]complex128) complex128, axes ...int) op {
	o := structural(name, func(x *G.Node) (*G.Node, error) { return f(x, axes...) }, nil)
	o.miss = func(in, out []array, _ options) float64 {
		_, want := along(in[0], fold, axes...)
		if len(in[0].Data) == 0 { // The results are then not finite.
			return exactly(out[0], want)
		}
		return gap(out[0], want)
	}
	return o
}

// normalized is the row of a function of x − LogSumExp(x).
func normalized(name string, f func(*G.Node, int) (*G.Node, error), axis int, then func(complex128) complex128) op {
	o := structural(name, func(x *G.Node) (*G.Node, error) { return f(x, axis) }, nil)
	o.miss = func(in, out []array, _ options) float64 {
		level, _ := along(in[0], logSumExp, axis)
		return missLog(out[0], in[0].Minus(level).Apply(then))
	}
	return o
}

func distances() op {
	squared := *row("SquaredDistances")
	return op{
		name: "Distances", build: binary(bs.Distances), draw: squared.draw,
		miss: func(in, out []array, o options) float64 {
			return squared.miss(in, []array{ref.Zip(out[0], out[0], mul)}, o)
		},
	}
}
