package ops_test

import (
	"errors"
	"math"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/ops"
)

func likeFirst(results int) func(in exprs) [][]int {
	return func(in exprs) (shapes [][]int) {
		for range results {
			shapes = append(shapes, in[0].Shape())
		}
		return shapes
	}
}

// sinCos has two results, and a rule that uses both.
func sinCos() *ops.Custom[float64] {
	return &ops.Custom[float64]{
		Name: "SinCos", Shapes: likeFirst(2),
		Forward: func(in, out []ops.Array[float64]) error {
			for i, x := range in[0].Data {
				out[0].Data[i], out[1].Data[i] = math.Sincos(x)
			}
			return nil
		},
		VJP: func(_, out, g exprs) exprs { return exprs{ops.Sub(ops.Mul(g[0], out[1]), ops.Mul(g[1], out[0]))} },
	}
}

func applied(c *ops.Custom[float64], x *G.Node) (G.Nodes, error) {
	return ops.BuildAll("Model", func(in exprs) exprs { return c.Apply(in...) }, x)
}

func TestCustomOpHasEveryDerivative(t *testing.T) {
	g := G.NewGraph()
	x := must(backsolve.Input(g, "x", []float64{0.3, -1, 2}))
	both := must(applied(sinCos(), x))
	for _, y := range []*G.Node{both[0], both[1], must(backsolve.Mul(both[0], both[1]))} {
		for range 3 {
			if err := backsolve.CheckGrad(y, x); err != nil {
				t.Fatal(err)
			}
			y = must(backsolve.Grad(must(backsolve.Sum(must(backsolve.Abs2(y)))), x))[0]
		}
	}
}

func TestCustomOpUnderGorgoniasOwnDifferentiation(t *testing.T) {
	for name, run := range map[string]func(g *G.ExprGraph, cost, x *G.Node) error{
		"LispMachine": func(g *G.ExprGraph, _, _ *G.Node) error { return G.NewLispMachine(g).RunAll() },
		"G.Grad": func(g *G.ExprGraph, cost, x *G.Node) error {
			must(G.Grad(cost, x))
			return G.NewTapeMachine(g).RunAll()
		},
	} {
		g := G.NewGraph()
		x := must(backsolve.Input(g, "x", []float64{0.3, 1}))
		both := must(applied(sinCos(), x))
		must(0, run(g, must(backsolve.Sum(must(backsolve.Mul(both[0], both[1])))), x))
		if got := must(x.Grad()).Data().([]float64); math.Abs(got[0]-math.Cos(0.6))+math.Abs(got[1]-math.Cos(2)) > 1e-15 {
			t.Errorf("%s: the gradient of sin·cos is %v", name, got)
		}
	}
}

func TestCustomOpsAreKeyedByIdentity(t *testing.T) {
	times := func(c float64) *ops.Custom[float64] {
		return &ops.Custom[float64]{Name: "Times", Shapes: likeFirst(1), Forward: func(in, out []ops.Array[float64]) error {
			out[0].Data[0] += c * in[0].Data[0] // It starts as zero, even in memory that was used before.
			return nil
		}}
	}
	x, twice := must(backsolve.Scalar(G.NewGraph(), "x", 5.0)), times(2)
	first, again, other := must(applied(twice, x))[0], must(applied(twice, x))[0], must(applied(times(3), x))[0]
	if got := printed(t, first, other); got != "10 15" || first != again {
		t.Errorf("got %s; equal uses merged: %v", got, first == again)
	}
}

func TestCustomOpFaults(t *testing.T) {
	errDomain := errors.New("out of the domain")
	for want, spoil := range map[string]func(c *ops.Custom[float64]){
		"needs Shapes and Forward":                   func(c *ops.Custom[float64]) { c.Forward = nil },
		"Shapes gave no result":                      func(c *ops.Custom[float64]) { c.Shapes = likeFirst(0) },
		"has a negative length":                      func(c *ops.Custom[float64]) { c.Shapes = func(exprs) [][]int { return [][]int{{-1}} } },
		"cannot differentiate SinCos: it has no VJP": func(c *ops.Custom[float64]) { c.VJP = nil },
		"gave 2 cotangents for 1 operands":           func(c *ops.Custom[float64]) { c.VJP = func(_, _, g exprs) exprs { return g } },
		"gave float64 () for operand 1, which is float64 (2)": func(c *ops.Custom[float64]) {
			c.VJP = func(_, _, g exprs) exprs { return exprs{ops.Sum(g[0])} }
		},
		"SinCos: out of the domain": func(c *ops.Custom[float64]) { c.Forward = func(_, _ []ops.Array[float64]) error { return errDomain } },
		"SinCos: runtime error: index out of range": func(c *ops.Custom[float64]) {
			c.Forward = func(in, out []ops.Array[float64]) error { out[0].Data[0] = in[1].Data[0]; return nil }
		},
		"Forward replaced the Data of result 1": func(c *ops.Custom[float64]) {
			c.Forward = func(in, out []ops.Array[float64]) error { out[0].Data = in[0].Data; return nil }
		},
	} {
		c, g := sinCos(), G.NewGraph()
		spoil(c)
		x := must(backsolve.Input(g, "x", []float64{1, 2}))
		y, err := applied(c, x)
		if err == nil {
			_, err = backsolve.Grad(must(backsolve.Sum(y[0])), x)
		}
		if err == nil {
			err = must(backsolve.NewMachine(g, backsolve.MachineConfig{})).RunAll()
		}
		if wantError(t, err, want); want == "SinCos: out of the domain" && !errors.Is(err, errDomain) {
			t.Errorf("%v does not wrap the op's error", err)
		}
	}
	_, err := applied(sinCos(), must(backsolve.Input(G.NewGraph(), "x", []float32{1})))
	wantError(t, err, "operand 1 has type float32, but the op is defined on float64")
}

// picker is Take of a vector, as a custom op.
func picker() *ops.Custom[float64] {
	return &ops.Custom[float64]{
		Name: "Pick", IndexOperands: []int{0}, Shapes: likeFirst(1),
		Forward: func(in, out []ops.Array[float64]) error {
			for k, i := range in[0].Indices {
				out[0].Data[k] = in[1].Data[i]
			}
			return nil
		},
		VJP: func(in, _, g exprs) exprs { return exprs{nil, ops.SegmentSum(g[0], 0, in[0], in[1].Size())} },
	}
}

func TestCustomOpTakesIndices(t *testing.T) {
	g := G.NewGraph()
	at, x := must(backsolve.Input(g, "at", []int32{2, 0, 2})), must(backsolve.Input(g, "x", []float64{1, 2, 3}))
	pick := func(in exprs) exprs { return picker().Apply(in...) }
	y := must(ops.BuildAll("Model", pick, at, x))[0]
	if got := printed(t, y, must(backsolve.Grad(must(backsolve.Sum(y)), x))[0]); got != "[3 1 3] [1 0 2]" {
		t.Errorf("got %s", got)
	}
	_, err := ops.BuildAll("Model", pick, x, x)
	wantError(t, err, "operand 1 has type float64, but the op takes indices there")
	_, err = applied(sinCos(), at)
	wantError(t, err, "operand 1 has type int, but the op is defined on float64")
}
