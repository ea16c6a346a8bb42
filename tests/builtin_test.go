package tests

import (
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

type builtinCase struct {
	build  builder
	shapes [][]int
}

func on1(f func(*G.Node) (*G.Node, error), s ...int) builtinCase {
	return builtinCase{unary(f), [][]int{s}}
}

func on2(f func(x, y *G.Node) (*G.Node, error), x, y []int) builtinCase {
	return builtinCase{binary(f), [][]int{x, y}}
}

func reducing(f func(*G.Node, ...int) (*G.Node, error), axes []int, s ...int) builtinCase {
	return on1(func(x *G.Node) (*G.Node, error) { return f(x, axes...) }, s...)
}

func slicing(slices ...tensor.Slice) builtinCase {
	return on1(func(x *G.Node) (*G.Node, error) { return G.Slice(x, slices...) }, 5, 4)
}

// builtins have rules of our own, which hold at every order.
var builtins = map[string]builtinCase{
	"Neg": on1(G.Neg, 3), "Sin": on1(G.Sin, 3), "Cos": on1(G.Cos, 3), "Exp": on1(G.Exp, 3), "Log": on1(G.Log, 3),
	"Log2": on1(G.Log2, 3), "Log1p": on1(G.Log1p, 3), "Expm1": on1(G.Expm1, 3), "Square": on1(G.Square, 3),
	"Cube": on1(G.Cube, 3), "Sqrt": on1(G.Sqrt, 3), "Inverse": on1(G.Inverse, 3), "InverseSqrt": on1(G.InverseSqrt, 3),
	"Tanh": on1(G.Tanh, 3), "Sigmoid": on1(G.Sigmoid, 3), "Softplus": on1(G.Softplus, 3), "Floor": on1(G.Floor, 3),
	"scalar Exp": on1(G.Exp),
	"Ceil":       on1(G.Ceil, 3), "Sign": on1(G.Sign, 3),
	"comparisons": on2(func(x, y *G.Node) (*G.Node, error) {
		for _, compare := range []func(x, y *G.Node, retSame bool) (*G.Node, error){G.Lt, G.Gt, G.Lte, G.Gte, G.Eq, G.Ne} {
			x = must(bs.Add(x, must(compare(x, y, true))))
		}
		return x, nil
	}, dims(3), dims(3)),
	"through integers": on1(func(x *G.Node) (*G.Node, error) {
		return bs.Mul(x, must(G.ConvType(must(G.ConvType(x, f64, tensor.Int)), tensor.Int, f64)))
	}, 6),
	"Abs":     on2(func(x, y *G.Node) (*G.Node, error) { return G.Abs(must(G.Sub(x, y))) }, dims(6), dims(6)),
	"Rectify": on2(func(x, y *G.Node) (*G.Node, error) { return G.Rectify(must(G.Sub(x, y))) }, dims(6), dims(6)),

	"Add": on2(G.Add, dims(2, 3), dims(2, 3)), "Add a scalar": on2(G.Add, dims(3), nil), "Sub from a scalar": on2(G.Sub, nil, dims(3)),
	"HadamardProd": on2(G.HadamardProd, dims(3), dims(3)), "HadamardDiv": on2(G.HadamardDiv, dims(3), dims(3)),
	"Pow": on2(G.Pow, dims(3), dims(3)), "Mul by a scalar": on2(G.Mul, nil, dims(2, 3)),
	"MinBetween": on2(G.MinBetween, dims(6), dims(6)), "MaxBetween": on2(G.MaxBetween, dims(6), dims(6)),

	"dot": on2(G.Mul, dims(3), dims(3)), "matrix by vector": on2(G.Mul, dims(2, 3), dims(3)),
	"vector by matrix": on2(G.Mul, dims(2), dims(2, 3)), "matrix by matrix": on2(G.Mul, dims(2, 3), dims(3, 4)),
	"OuterProd":     on2(G.OuterProd, dims(2), dims(3)),
	"BatchedMatMul": on2(func(x, y *G.Node) (*G.Node, error) { return G.BatchedMatMul(x, y) }, dims(2, 2, 3), dims(2, 3, 4)),

	"Sum": reducing(G.Sum, nil, 2, 3, 2, 2), "Sum first": reducing(G.Sum, dims(0), 2, 3), "Sum second": reducing(G.Sum, dims(1), 2, 3, 4),
	"Sum last": reducing(G.Sum, dims(3), 2, 3, 2, 2), "Sum two": reducing(G.Sum, dims(0, 2), 2, 3, 2, 2),
	"Mean": reducing(G.Mean, nil, 2, 3), "Mean rows": reducing(G.Mean, dims(1), 2, 3),
	"Max": reducing(G.Max, nil, 2, 3), "Max rows": reducing(G.Max, dims(1), 2, 3), "Max middle": reducing(G.Max, dims(1), 2, 3, 2),
	"SoftMax": reducing(G.SoftMax, nil, 2, 3), "SoftMax first": reducing(G.SoftMax, dims(0), 2, 3),
	"SoftMax of a column": reducing(G.SoftMax, nil, 3, 1), "LogSoftMax": reducing(G.LogSoftMax, nil, 2, 3),
	"Transpose": reducing(G.Transpose, nil, 2, 3), "Transpose axes": reducing(G.Transpose, dims(1, 2, 0), 2, 3, 4),

	"Reshape": on1(func(x *G.Node) (*G.Node, error) { return G.Reshape(x, tensor.Shape{3, 2}) }, 2, 3),
	"Reshape then overwrite": on2(func(x, y *G.Node) (*G.Node, error) {
		return G.Add(must(G.Ravel(must(bs.Sin(x)))), must(G.Exp(must(G.Add(must(G.Ravel(x)), y)))))
	}, dims(2, 3), dims(6)),
	"DiagFlat": on1(G.DiagFlat, 3),
	"Slice":    slicing(G.S(1, 3)), "Slice a row": slicing(G.S(2)), "Slice an element": slicing(G.S(2), G.S(1)),
	"Slice columns": slicing(nil, G.S(0, 4, 2)), "Slice in steps": slicing(G.S(0, 4, 2)),
	"Concat": on2(func(x, y *G.Node) (*G.Node, error) { return G.Concat(1, x, y) }, dims(2, 3), dims(2, 1)),
	"BroadcastAdd": on2(func(x, y *G.Node) (*G.Node, error) {
		return G.BroadcastAdd(x, y, nil, []byte{0})
	}, dims(2, 3), dims(3)),
	"BroadcastHadamardProd at rank 4": on2(func(x, y *G.Node) (*G.Node, error) {
		return G.BroadcastHadamardProd(x, y, nil, []byte{2})
	}, dims(2, 2, 3, 2), dims(2, 2, 1, 2)),
}

func (c builtinCase) on(g graph) (in, out G.Nodes) {
	r := newSource(g.dt, 5)
	for _, s := range c.shapes {
		in = append(in, g.input(r.Positive(s...)))
	}
	return in, must(c.build(in, nil))
}

func (c builtinCase) check(t *testing.T, dt tensor.Dtype, orders int) {
	t.Helper()
	g := newGraph(dt)
	in, results := c.on(g)
	for order := 1; order <= orders; order++ {
		cost := g.curvedCost(results)
		results = must(bs.Grad(cost, in...))
		if err := (bs.GradChecker{Grads: results}).Check(cost, in...); err != nil {
			t.Fatalf("%v, order %d: %v", dt, order, err)
		}
	}
}

func TestThroughBuiltins(t *testing.T) {
	for name, c := range builtins {
		t.Run(name, func(t *testing.T) { c.check(t, f64, 3) })
	}
	for _, name := range []string{"Add", "HadamardProd", "HadamardDiv", "matrix by matrix", "Reshape", "Slice"} {
		t.Run("complex "+name, func(t *testing.T) { builtins[name].check(t, c128, 2) })
	}
}

func TestRefusedBuiltins(t *testing.T) {
	for words, c := range map[string]builtinCase{
		"use backsolve.Sum":     reducing(G.Sum, dims(2), 2, 2, 3, 2),
		"use backsolve.Max":     reducing(G.Max, dims(2), 2, 2, 3, 2),
		"use backsolve.Permute": reducing(G.Sparsemax, dims(0), 2, 2),
		"use backsolve.Index":   reducing(G.At, dims(0, 1), 2, 2),
		"use backsolve.Take":    byIndices(1, 2, 3, 2),
		"at most 263 elements":  groupNorm(2, 1, 528),
		"the groups are equal":  groupNorm(2, 1, 5),
		"AvgPool":               on1(func(x *G.Node) (*G.Node, error) { return G.AveragePool2D(x, dims(2, 2), dims(0, 0), dims(2, 2)) }, 1, 1, 2, 2),
		"cannot convert":        on1(func(x *G.Node) (*G.Node, error) { return G.ConvType(x, f64, f32) }, 2),
		"CTCLoss": on1(func(x *G.Node) (*G.Node, error) {
			return G.CTCLoss(x, integers(x, 1, 2), integers(x, 4, 3), integers(x, 1, 1), G.ReductionMean)
		}, 4, 2, 3),
		"has no rule for this op": on1(func(x *G.Node) (*G.Node, error) {
			return must(G.Grad(must(G.Sum(must(G.Square(must(G.SoftMax(x)))))), x))[0], nil
		}, 2, 3),
	} {
		g := newGraph(f64)
		in, out := c.on(g)
		refuses(t, g, gradOf(g.linearCost(out), in[0]), "backsolve: Grad: cannot differentiate", words)
	}
}

// TestMovedSlice follows G.UnsafeLet, with which Gorgonia's users step through an embedding.
func TestMovedSlice(t *testing.T) {
	g := newGraph(f64)
	x := g.input(ref.Zeros(3, 2))
	picked := must(G.Slice(x, G.S(0)))
	grad := must(bs.Grad(must(G.Sum(picked)), x))[0]
	must(0, G.UnsafeLet(picked, G.S(2)))
	g.run(t)
	near(t, "the gradient", read(t, grad.Value()), ref.Of(dims(3, 2), 0, 0, 0, 0, 1, 1), 0)
}
