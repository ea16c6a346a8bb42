package tests

import (
	"fmt"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
)

// TestMachineMendsWrongBuiltins compares Gorgonia's ops that have wrong values with ours.
func TestMachineMendsWrongBuiltins(t *testing.T) {
	type unaryOp = func(*G.Node) (*G.Node, error)
	along := func(f func(*G.Node, ...int) (*G.Node, error), axes ...int) unaryOp {
		return func(x *G.Node) (*G.Node, error) { return f(x, axes...) }
	}
	cube := newSource(f64, 1).Normal(2, 3, 4, 5)
	columnMajor := tensor.New(tensor.WithShape(2, 3), tensor.AsFortran([]float64{1, 2, 3, 4, 5, 6}))
	transposed := denseOf(newSource(f64, 2).Normal(3, 2), f64)
	must(0, transposed.T())
	for name, c := range map[string]struct {
		x            G.Value
		theirs, ours unaryOp
	}{
		"Sum":  {denseOf(cube, f64), along(G.Sum, 2), along(bs.Sum, 2)},
		"Mean": {denseOf(cube, f64), along(G.Mean, 2), along(bs.Mean, 2)},
		"Max":  {denseOf(cube, f64), along(G.Max, 2), along(bs.Max, 2)},
		"Sum of one element": {denseOf(vector(1, 2), f64),
			func(x *G.Node) (*G.Node, error) { return G.Sum(must(G.Slice(must(G.Reshape(x, dims(2, 1))), G.S(1)))) },
			func(x *G.Node) (*G.Node, error) { return bs.Index(x, 0, 1) }},
		"ByIndices": {denseOf(cube, f64),
			func(x *G.Node) (*G.Node, error) { return G.ByIndices(x, integers(x, 2, 0), 1) },
			func(x *G.Node) (*G.Node, error) { return bs.Take(x, 1, integers(x, 2, 0)) }},
		"SoftMax":    {denseOf(matrix(1, 2, 2001, 2003), f64), along(G.SoftMax), func(x *G.Node) (*G.Node, error) { return bs.Softmax(x, 1) }},
		"LogSoftMax": {denseOf(matrix(2001, 2003, 1, 2), f64), along(G.LogSoftMax), func(x *G.Node) (*G.Node, error) { return bs.LogSoftmax(x, 1) }},
		"Transpose":  {columnMajor, along(G.Transpose), bs.MatrixTranspose},
		"Reshape":    {transposed, G.Ravel, func(x *G.Node) (*G.Node, error) { return bs.Reshape(x, 6) }},
		"At":         {denseOf(vector(1, 2), f64), along(G.At, 1), func(x *G.Node) (*G.Node, error) { return bs.Index(x, 0, 1) }},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGraph(f64)
			x := g.bind(c.x)
			before, outputs := read(t, c.x), G.Nodes{must(c.theirs(x)), must(c.ours(x))}
			if err := g.machine(target{}, outputs).RunAll(); err != nil {
				t.Fatal(err)
			}
			got := values(t, outputs)
			near(t, "the result", got[0].As(got[1].Shape...), got[1], 1e-15)
			near(t, "the input", read(t, c.x), before, 0)
		})
	}
}

// Formulas have no sums of integers, so those stay Gorgonia's.
func TestMachineLeavesIntegerSumsToGorgonia(t *testing.T) {
	for _, backing := range []any{[]int{7}, []int32{7}, []int64{7}, []uint8{7}} {
		g := newGraph(f64)
		sum := must(G.Sum(g.bind(tensor.New(tensor.WithShape(1), tensor.WithBacking(backing)))))
		vm, err := bs.NewMachine(g.ExprGraph, bs.MachineConfig{})
		if err == nil {
			err = vm.RunAll()
		}
		if err != nil || fmt.Sprint(sum.Value().Data()) != "7" {
			t.Errorf("the sum of a %T is %v, with the error %v", backing, sum.Value(), err)
		}
	}
}

func TestMachineRefusesWrongBuiltins(t *testing.T) {
	for words, c := range map[string]builtinCase{
		"use backsolve.Permute":   reducing(G.Sparsemax, dims(0), 2, 2),
		"at most 263 elements":    groupNorm(2, 1, 528),
		"use backsolve.Reshape":   on1(func(x *G.Node) (*G.Node, error) { return G.AveragePool2D(x, dims(2, 2), dims(0, 0), dims(2, 2)) }, 1, 1, 4, 4),
		"use ops.Cast":            on1(func(x *G.Node) (*G.Node, error) { return G.ConvType(x, f64, f32) }, 2),
		"use backsolve.LogSumExp": on1(func(x *G.Node) (*G.Node, error) { return G.LogSumExp(x, 0) }, 3),
		"use backsolve.Take":      slicing(G.S(0, 5, 2)),
		"use backsolve.Concat":    on2(func(x, y *G.Node) (*G.Node, error) { return G.Concat(-1, x, y) }, dims(2, 3), dims(2, 3)),
	} {
		g := newGraph(f64)
		_, out := c.on(g)
		_, err := bs.NewMachine(g.ExprGraph, bs.MachineConfig{Outputs: out})
		wantError(t, err, "backsolve: NewMachine: cannot run", words)
	}
}
