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

// Each test here guards against one of Gorgonia's traps; docs/gorgonia.md lists them.

func TestReshapeOfOurResultDoesNotAlias(t *testing.T) {
	g := newGraph(f64)
	in := g.inputs(caseP, caseB.As(2, 1))
	x := must(bs.Solve(in[0], in[1]))
	cost := must(G.Sum(must(G.Add(must(G.Reshape(x, tensor.Shape{2})), g.input(vector(100, 100))))))
	grads := routes[1].run(t, g, cost, in, G.WithEngine(G.StandardEngine{}))
	near(t, "dA", grads[0], matrix(-.01171875, -.0703125, -.0078125, -.046875), 1e-15)
}

func TestConstantsThatPrintAlike(t *testing.T) {
	g := newGraph(f64)
	a, b := ref.Identity(21), ref.Identity(21)
	b.Data[10*21+10] = 3
	zero := g.input(ref.Zeros(21, 21))
	trace := func(c array) *G.Node {
		return must(bs.Trace(must(bs.Add(zero, G.NewConstant(denseOf(c, f64), G.In(g.ExprGraph))))))
	}
	single := must(bs.Mul(g.bind(G.NewF32(3)), G.NewConstant(float32(2))))
	results := G.Nodes{trace(a), trace(b), must(bs.Mul(g.input(ref.Of(nil, 4)), G.NewConstant(2.0))), single}
	g.run(t)
	near(t, "the results", stacked(values(t, results)...), vector(21, 23, 8, 6), 0)
}

// TestHashCollision uses two constants whose nodes would have one 32-bit hash.
// The search begins at a pair that is known to, and goes on if the hashes have changed.
func TestHashCollision(t *testing.T) {
	hashOf := func(c float64) uint32 { return must(bs.Constant(G.NewGraph(), f64, math.Sqrt(c))).Hashcode() }
	seen := map[uint32]float64{hashOf(147198): 147198}
	for c := 164379.0; ; c++ {
		hash := hashOf(c)
		if other, ok := seen[hash]; ok {
			g := newGraph(f64)
			g.input(caseB)
			nodes := G.Nodes{must(bs.Constant(g.ExprGraph, f64, math.Sqrt(other))), must(bs.Constant(g.ExprGraph, f64, math.Sqrt(c)))}
			g.run(t)
			near(t, "the constants", stacked(values(t, nodes)...), vector(complex(math.Sqrt(other), 0), complex(math.Sqrt(c), 0)), 0)
			return
		}
		seen[hash] = c
	}
}

func TestOptionsKeepNodesApart(t *testing.T) {
	g := newGraph(c128)
	in := g.inputs(caseP, matrix(1, 2, 3, 4))
	seen := map[*G.Node]options{}
	for _, o := range row("TriangularSolve").combinations() {
		if o.has(bs.Matrix) || o.has(bs.Right) {
			continue // the default here; and a transposed solve between two transposes
		}
		x := must(bs.TriangularSolve(in[0], in[1], o...))
		if other, ok := seen[x]; ok || x != must(bs.TriangularSolve(in[0], in[1], o...)) {
			t.Fatalf("%v merges with %v, or not with itself", o, other)
		}
		seen[x] = o
	}
}

func TestValueShapesThatDifferFromTheNodes(t *testing.T) {
	column := tensor.New(tensor.WithShape(2, 1), tensor.AsFortran([]float64{1, 2}))
	strided := must(denseOf(matrix(1, 9, 2, 9), f64).Slice(nil, G.S(0)))
	for _, v := range []G.Value{denseOf(caseB.As(2, 1), f64), denseOf(caseB.As(1, 2), f64), column, strided} {
		g := newGraph(f64)
		b, scale := g.declare(f64, 2), g.declare(f64)
		must(0, errors.Join(G.Let(b, v), G.Let(scale, tensor.New(tensor.FromScalar(16.0)))))
		x := must(bs.Mul(scale, must(bs.Solve(g.input(caseP), b))))
		g.run(t)
		near(t, fmt.Sprint("x for a value of shape ", v.Shape()), read(t, x.Value()), vector(1, 6), 1e-15)
	}
}

func TestResultsAreFresh(t *testing.T) {
	g := newGraph(f64)
	in := g.inputs(caseP, caseB)
	x := must(bs.Solve(in[0], in[1]))
	vm := G.NewTapeMachine(g.ExprGraph)
	must(0, vm.RunAll())
	first := x.Value().(*tensor.Dense)
	vm.Reset()
	must(0, errors.Join(G.Let(in[1], denseOf(vector(16, 0), f64)), vm.RunAll()))
	near(t, "the first result", read(t, first), vector(.0625, .375), 0)
	near(t, "the second", read(t, x.Value()), vector(5, -2), 0)
}

func TestGradIsRepeatable(t *testing.T) {
	g := newGraph(f64)
	x, unused := g.input(caseB), g.input(caseB)
	square := must(G.HadamardProd(x, x))
	first := must(bs.Grad(must(G.Sum(square)), x, unused, square))
	second := must(bs.Grad(must(G.Sum(must(G.HadamardProd(square, x)))), x))
	curvature := must(bs.JVP(second[0], x, g.input(vector(1, 10))))
	g.run(t)
	for i, want := range []array{vector(2, 4), vector(0, 0), vector(1, 1), vector(3, 12), vector(6, 120)} {
		near(t, fmt.Sprint("result ", i), values(t, append(first, second[0], curvature))[i], want, 0)
	}
	if x.Deriv() != nil {
		t.Error("Grad bound a gradient")
	}
}

func TestSolversTrain(t *testing.T) {
	for name, differentiate := range map[string]func(cost, x *G.Node) error{
		"G.Grad": func(cost, x *G.Node) error { _, err := G.Grad(cost, x); return err },
		"BindGrads": func(cost, x *G.Node) error {
			grads := must(bs.Grad(cost, x))
			must(bs.Grad(must(bs.Sum(grads[0])), x)) // must not be added in
			return bs.BindGrads(G.Nodes{x}, grads)
		},
	} {
		for _, dual := range []func(*G.Node) G.VMOpt{func(x *G.Node) G.VMOpt { return G.BindDualValues(x) }, func(*G.Node) G.VMOpt { return G.BindDualValues() }} {
			g := newGraph(f64)
			x := g.input(ref.Zeros(2))
			miss := must(bs.Sub(must(bs.CholeskySolve(g.input(caseL), x)), g.input(caseB)))
			must(0, differentiate(must(bs.Sum(must(bs.Abs2(miss)))), x))
			vm, solver := G.NewTapeMachine(g.ExprGraph, dual(x)), G.NewVanillaSolver(G.WithLearnRate(4))
			for range 200 {
				must(0, errors.Join(vm.RunAll(), solver.Step(G.NodesToValueGrads(G.Nodes{x}))))
				vm.Reset()
			}
			near(t, name, read(t, x.Value()), vector(8, 12), 1e-9)
		}
	}
}

func TestLispMachineIgnoresUnusedResults(t *testing.T) {
	g := newGraph(f64)
	in := g.inputs(stacked(caseL), stacked(ones))
	_, r, err := bs.QR(in[0])
	sign, _, err2 := bs.SlogDet(in[1]) // the logarithm's gradient would be NaN
	cost := must(bs.Add(must(bs.Sum(must(bs.Abs2(must(r, err))))), must(bs.Sum(must(sign, err2)))))
	grads := routes[2].run(t, g, cost, in, G.WithEngine(G.StandardEngine{}))
	near(t, "the gradient of ‖R‖²", grads[0], stacked(caseL.Scaled(2)), 1e-15)
	near(t, "the gradient of the sign", grads[1], ref.Zeros(1, 2, 2), 0)
}

// TestComplexGradient is worked by hand: |b/a|² has gradients −2a|b|²/|a|⁴ and 2b/|a|².
func TestComplexGradient(t *testing.T) {
	for _, r := range routes {
		g := newGraph(c128)
		in := g.inputs(ref.Of(dims(1, 1), 1+1i), vector(3+4i))
		grads := r.run(t, g, must(bs.Sum(must(bs.Abs2(must(bs.Solve(in[0], in[1])))))), in, G.WithEngine(G.StandardEngine{}))
		near(t, r.name+": da", grads[0], ref.Of(dims(1, 1), -12.5-12.5i), 1e-15)
		near(t, r.name+": db", grads[1], vector(3+4i), 1e-15)
	}
}

func TestPowAtZero(t *testing.T) {
	g := newGraph(f64)
	in := g.inputs(vector(0, 0, 0, 2), vector(0, 1, 2, 0))
	grads := routes[0].run(t, g, must(bs.Sum(must(bs.Pow(in[0], in[1])))), in, G.WithEngine(G.StandardEngine{}))
	near(t, "dx", grads[0], vector(0, 1, 0, 0), 1e-15)
	near(t, "dy", grads[1], vector(0, 0, 0, math.Ln2), 1e-15)
}

func TestAliasesStayProtectedInASubgraph(t *testing.T) {
	g := newGraph(f64)
	in := g.inputs(matrix(1, 2, 3, 4), filled(10, 4))
	cost := must(bs.Sum(must(bs.Abs2(must(G.Add(must(G.Ravel(in[0])), in[1]))))))
	grad := must(bs.Grad(cost, in[0]))[0]
	for range 2 {
		graph{g.SubgraphRoots(cost, grad), f64}.run(t)
		near(t, "the gradient", read(t, grad.Value()), matrix(22, 24, 26, 28), 0)
	}
}
