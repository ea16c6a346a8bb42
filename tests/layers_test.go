package tests

import (
	"errors"
	"fmt"
	"math"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

func integers(x *G.Node, values ...int) *G.Node {
	return G.NodeFromAny(x.Graph(), tensor.New(tensor.WithBacking(values)), G.WithName(fmt.Sprint("integers", values)))
}

func byIndices(axis int, s ...int) builtinCase {
	return on1(func(x *G.Node) (*G.Node, error) { return G.ByIndices(x, integers(x, 2, 0, 2, 1), axis) }, s...)
}

func contracting(xAxes, yAxes, x, y []int) builtinCase {
	return on2(func(x, y *G.Node) (*G.Node, error) { return G.Tensordot(xAxes, yAxes, x, y) }, x, y)
}

func convolving(pad, stride, dilation []int, s ...int) builtinCase {
	return on2(func(x, y *G.Node) (*G.Node, error) {
		return G.Conv2d(x, y, tensor.Shape{2, 3}, pad, stride, dilation)
	}, s, dims(2, s[1], 2, 3))
}

func pooling(window, pad, stride []int, s ...int) builtinCase {
	return on1(func(x *G.Node) (*G.Node, error) { return G.MaxPool2D(x, window, pad, stride) }, s...)
}

func batchNorm(x, scale *G.Node) (*G.Node, error) {
	y, _, _, _, err := G.BatchNorm(x, scale, scale, 0.9, 1e-2)
	return y, err
}

func groupNorm(groups int, s ...int) builtinCase {
	return on2(func(x, y *G.Node) (*G.Node, error) { return G.GroupNorm(x, y, y, groups, s[1], 1e-2) }, s, s)
}

// layers are the built-ins that neural networks use.
var layers = map[string]builtinCase{
	"ByIndices of a vector": byIndices(0, 3), "ByIndices of rows": byIndices(0, 3, 2), "ByIndices of columns": byIndices(1, 2, 3),
	"ByIndices of one batch": byIndices(1, 1, 3, 2), "ByIndices first": byIndices(0, 3, 2, 2), "ByIndices last": byIndices(2, 2, 2, 3),

	"Tensordot":                  contracting(dims(1), dims(0), dims(2, 3, 4), dims(3, 2)),
	"Tensordot of crossed axes":  contracting(dims(2, 0), dims(0, 2), dims(2, 3, 2), dims(2, 3, 2)),
	"Tensordot of all axes":      contracting(dims(0, 1), dims(1, 0), dims(2, 2), dims(2, 2)),
	"Tensordot of vectors":       contracting(dims(0), dims(0), dims(3), dims(3)),
	"Tensordot of matrix,vector": contracting(dims(0), dims(0), dims(3, 2), dims(3)),

	"Conv2d":           convolving(dims(0, 0), dims(1, 1), dims(1, 1), 1, 2, 3, 3),
	"Conv2d, general":  convolving(dims(1, 2), dims(2, 1), dims(1, 2), 2, 1, 3, 4),
	"MaxPool2D":        pooling(dims(2, 2), dims(0, 0), dims(2, 2), 1, 2, 4, 4),
	"MaxPool2D, wide":  pooling(dims(2, 3), dims(1, 1), dims(1, 2), 2, 1, 3, 4),
	"MaxPool2D, askew": pooling(dims(2, 2), dims(1, 0, 0, 1), dims(1, 1), 1, 2, 3, 3),
	"MaxPool2D, whole": pooling(dims(2, 2), dims(0, 0), dims(1, 1), 2, 2, 2, 2),

	"GlobalAveragePool2D": on1(G.GlobalAveragePool2D, 2, 2, 2, 3),
	"Upsample2D":          on1(func(x *G.Node) (*G.Node, error) { return G.Upsample2D(x, 2) }, 2, 2, 2, 3),

	"Sparsemax": reducing(G.Sparsemax, nil, 2, 4), "Sparsemax of a vector": reducing(G.Sparsemax, nil, 4),
	"Sparsemax at rank 3": reducing(G.Sparsemax, nil, 2, 3, 3), "Sparsemax along 1": reducing(G.Sparsemax, dims(1), 3, 3),

	"BatchNorm": on2(batchNorm, dims(4, 2), dims(4, 2)), "BatchNorm of images": on2(batchNorm, dims(2, 2, 1, 3), dims(2, 2, 1, 3)),
	"GroupNorm": groupNorm(3, 2, 9), "GroupNorm of images": groupNorm(2, 1, 4, 2, 3),
	"Dropout of none": on1(func(x *G.Node) (*G.Node, error) { return G.Dropout(x, 0) }, 3),

	"LeakyRelu":  on2(func(x, y *G.Node) (*G.Node, error) { return G.LeakyRelu(must(G.Sub(x, y)), .1) }, dims(6), dims(6)),
	"Mish":       on1(G.Mish, 3),
	"Norm":       on1(func(x *G.Node) (*G.Node, error) { return G.Norm(x, 1, 3) }, 2, 3),
	"BinaryXent": on2(func(x, y *G.Node) (*G.Node, error) { return G.BinaryXent(must(bs.Sin(x)), y) }, dims(3), dims(3)),
}

func TestThroughLayers(t *testing.T) {
	for name, c := range layers {
		t.Run(name, func(t *testing.T) { c.check(t, f64, 2) })
	}
}

// gradientOfSum differentiates the sum of f(x).
func gradientOfSum(t *testing.T, f func(x *G.Node) (*G.Node, error), x array, options ...G.VMOpt) (y, dx array) {
	t.Helper()
	g := newGraph(f64)
	in := g.input(x)
	out := must(bs.Sum(must(f(in))))
	grad := must(bs.Grad(out, in))[0]
	g.run(t, options...)
	return read(t, out.Value()), read(t, grad.Value())
}

func TestByIndicesOfAVector(t *testing.T) {
	_, dx := gradientOfSum(t, func(x *G.Node) (*G.Node, error) {
		return G.Square(must(G.ByIndices(x, integers(x, 2, 0), 0)))
	}, vector(1, 2, 3))
	near(t, "the gradient", dx, vector(2, 0, 6), 0)
}

// TestDropout uses that the sum of dropped-out ones is the sum of their slopes.
func TestDropout(t *testing.T) {
	dropout := func(x *G.Node) (*G.Node, error) { return G.Dropout(x, .2) }
	sum, dx := gradientOfSum(t, dropout, filled(1, 200))
	var slopes complex128
	for _, slope := range dx.Data {
		if slopes += slope; slope != 0 && slope != 1.25 {
			t.Fatalf("a slope is %v, not 0 or 1/(1 − 0.2)", slope)
		}
	}
	near(t, "the sum of the slopes", ref.Of(nil, slopes), sum, 1e-15)

	_, dx = gradientOfSum(t, dropout, vector(3, 0, -2), G.EvalMode())
	near(t, "the gradient when evaluating", dx, vector(1, 1, 1), 0)
}

func TestBatchNormWhenEvaluating(t *testing.T) {
	for _, s := range [][]int{{4, 2}, {2, 2, 1, 3}} {
		g := newGraph(f64)
		in, out := on2(batchNorm, s, s).on(g)
		g.run(t) // moves the running statistics
		must(0, bs.GradChecker{Options: []G.VMOpt{G.EvalMode()}}.Check(out[0], in...))
	}
}

func TestBuiltinsAtInfinity(t *testing.T) {
	inf := complex(math.Inf(1), 0)
	withOnes := func(f func(x, y *G.Node) (*G.Node, error)) func(*G.Node) (*G.Node, error) {
		return func(x *G.Node) (*G.Node, error) { return f(x, graph{x.Graph(), f64}.input(vector(1, 1, 1))) }
	}
	for name, c := range map[string]struct {
		f     func(*G.Node) (*G.Node, error)
		x, dx array
	}{
		"MaxBetween": {withOnes(G.MaxBetween), vector(inf, -inf, 1), vector(1, 0, 1)},
		"MinBetween": {withOnes(G.MinBetween), vector(inf, -inf, 1), vector(0, 1, 1)},
		"Max":        {func(x *G.Node) (*G.Node, error) { return G.Max(x) }, vector(inf, 1, inf), vector(.5, 0, .5)},
		"Max of −∞":  {func(x *G.Node) (*G.Node, error) { return G.Max(x) }, vector(-inf, -inf), vector(.5, .5)},
		"Abs":        {G.Abs, vector(inf, -inf, 0), vector(1, -1, 0)},
		"Softplus":   {G.Softplus, vector(inf, -inf), vector(1, 0)},
		"Tanh":       {G.Tanh, vector(inf, 20), vector(0, complex(4*math.Exp(-40), 0))},
		"Sigmoid":    {G.Sigmoid, vector(inf, -inf, 40), vector(0, 0, complex(math.Exp(-40), 0))},
		"MaxPool2D": {func(x *G.Node) (*G.Node, error) { return G.MaxPool2D(x, dims(1, 2), dims(0, 0), dims(1, 2)) },
			vector(inf, 1, -inf, -inf).As(1, 1, 1, 4), vector(1, 0, .5, .5).As(1, 1, 1, 4)},
	} {
		t.Run(name, func(t *testing.T) {
			_, dx := gradientOfSum(t, c.f, c.x)
			for i, want := range c.dx.Data {
				if got := real(dx.Data[i]); !(math.Abs(got-real(want)) <= 1e-14*math.Abs(real(want))) {
					t.Errorf("the slope at %v is %v, not %v", real(c.x.Data[i]), got, real(want))
				}
			}
		})
	}
}

func TestBuiltinsOnNewMachine(t *testing.T) {
	for _, cases := range []map[string]builtinCase{builtins, layers} {
		for name, c := range cases {
			g := newGraph(f64)
			in, out := c.on(g)
			grads := must(bs.Grad(g.curvedCost(out), in...))
			must(0, must(bs.NewMachine(g.ExprGraph, bs.MachineConfig{Outputs: grads})).RunAll())
			got := values(t, grads)
			g.run(t)
			for i, want := range values(t, grads) {
				near(t, name, got[i], want, 1e-13)
			}
		}
	}
}

func TestBatchNormChangesMode(t *testing.T) {
	g := newGraph(f64)
	x, one := g.input(matrix(1, 0, 3, 4)), g.input(filled(1, 2, 2))
	y, _, _, op, err := G.BatchNorm(x, one, one, 1, 0)
	cost := must(bs.Sum(must(y, err)))
	grads := must(bs.Grad(cost, x))
	vm := must(bs.NewMachine(g.ExprGraph, bs.MachineConfig{Outputs: append(G.Nodes{cost}, grads...)}))
	must(0, vm.RunAll())
	near(t, "the gradient when training", read(t, grads[0].Value()), ref.Zeros(2, 2), 0)

	must(0, errors.Join(op.SetTraining(false), vm.RunAll())) // The running variances are 2 and 8.
	near(t, "the gradient when evaluating", read(t, grads[0].Value()), matrix(1, .5, 1, .5).Scaled(1/math.Sqrt2), 1e-15)
}
