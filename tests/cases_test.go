package tests

import (
	"errors"
	"math"
	"math/cmplx"
	"reflect"
	"runtime"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

// Each case here is a fault that users of other libraries have met. Gradients are of the sum of the output.

func matrix(data ...complex128) array { return ref.Of(dims(2, 2), data...) }

func vector(data ...complex128) array { return ref.Of(dims(len(data)), data...) }

var (
	caseP, caseL, caseB = matrix(4, 2, 2, 5), matrix(2, 0, 1, 2), vector(1, 2)
	ones                = matrix(1, 1, 1, 1)
)

func stacked(arrays ...array) array {
	all := array{Shape: append(dims(len(arrays)), arrays[0].Shape...)}
	for _, a := range arrays {
		all.Data = append(all.Data, a.Data...)
	}
	return all
}

func traceOf(inverse func(a *G.Node) *G.Node) builder {
	return unary(func(a *G.Node) (*G.Node, error) { return bs.Trace(inverse(a)) })
}

var cases = []struct {
	name    string
	build   builder
	options options
	in      []array
	out     array
	grads   []array // of the first operands
}{
	{"Cholesky gradient convention", factorer(bs.Cholesky), nil, []array{caseP}, caseL, []array{matrix(.1875, .125, .125, .25)}},
	{"the same, upper", factorer(bs.Cholesky), options{bs.Upper}, []array{caseP}, caseL.Transposed(), []array{matrix(.1875, .125, .125, .25)}},
	{
		"trace of the inverse by LU", traceOf(func(a *G.Node) *G.Node { return must(bs.Inv(a)) }), nil,
		[]array{caseP}, ref.Of(nil, .5625), []array{matrix(-.11328125, .0703125, .0703125, -.078125)},
	},
	{
		"trace of the inverse by Cholesky", traceOf(func(a *G.Node) *G.Node { return must(bs.CholeskyInv(must(bs.Cholesky(a)))) }), nil,
		[]array{caseP}, ref.Of(nil, .5625), []array{matrix(-.11328125, .0703125, .0703125, -.078125)},
	},
	{"factor gradient masked", solver(bs.CholeskySolve), nil, []array{caseL, caseB}, vector(.0625, .375), []array{matrix(-.125, 0, -.25, -.1875)}},
	{
		"gradient heeds UnitDiagonal", solver(bs.TriangularSolve), options{bs.UnitDiagonal},
		[]array{matrix(9, 7, 3, 9), caseB}, vector(1, -1), []array{matrix(0, 0, -1, 0)},
	},
	{
		"gradient heeds Transpose", solver(bs.TriangularSolve), options{bs.Transpose},
		[]array{caseL, caseB}, vector(0, 1), []array{matrix(0, 0, -.5, -.25), vector(.5, .25)},
	},
	{"determinant gradient at a singular matrix", unary(bs.Det), nil, []array{matrix(1, 2, 2, 4)}, ref.Of(nil, 0), []array{matrix(4, -2, -2, 1)}},
	{
		"the same, with the first pivot zero", unary(bs.Det), nil, []array{ref.Of(dims(3, 3), 0, 1, 2, 0, 3, 4, 0, 5, 7)},
		ref.Of(nil, 0), []array{ref.Of(dims(3, 3), 1, 0, 0, 3, 0, 0, -2, 0, 0)},
	},
	{"determinant of nothing", unary(bs.Det), nil, []array{ref.Zeros(2, 0, 0)}, vector(1, 1), nil},
	{"B as vectors by default", solver(bs.Solve), nil, []array{stacked(ref.Identity(2), ref.Identity(2).Scaled(2)), matrix(1, 2, 3, 4)}, matrix(1, 2, 1.5, 2), nil},
	{"B as vectors", solver(bs.Solve), options{bs.Vector}, []array{stacked(ref.Identity(2), ref.Identity(2).Scaled(2)), matrix(1, 2, 3, 4)}, matrix(1, 2, 1.5, 2), nil},
	{
		"B as a matrix", solver(bs.Solve), options{bs.Matrix}, []array{stacked(ref.Identity(2), ref.Identity(2).Scaled(2)), matrix(1, 2, 3, 4)},
		stacked(matrix(1, 2, 3, 4), matrix(.5, 1, 1.5, 2)), nil,
	},
	{
		"batch of 1 broadcasts", solver(bs.Solve), nil, []array{stacked(caseP), stacked(caseB, caseB, caseB).As(3, 2, 1)},
		ref.Of(dims(3, 2, 1), .0625, .375, .0625, .375, .0625, .375), []array{stacked(matrix(-.03515625, -.2109375, -.0234375, -.140625))},
	},
}

func TestCases(t *testing.T) { onEachCPU(t, runCases) }

// runCases runs the cases that are small enough for any back end.
func runCases(t *testing.T, tg target) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			for _, dt := range []tensor.Dtype{f32, f64} {
				for _, r := range routes {
					if r.name == "LispMachine" && len(c.in[0].Data) == 0 {
						continue // it clones every value, and the tensor package cannot clone an empty one
					}
					g := newGraph(dt)
					in := g.inputs(c.in...)
					out := must(c.build(in, c.options))[0]
					grads := r.run(t, g, must(bs.Sum(out)), in, tg.option(), out)
					near(t, r.name+": the result", read(t, out.Value()), c.out, 30*epsilon(dt))
					for i, want := range c.grads {
						near(t, r.name+": the gradient", grads[i], want, 30*epsilon(dt))
					}
				}
			}
		})
	}
	for name, test := range map[string]func(*testing.T, target){
		"saved factor is no constant": testSecondDerivatives, "failure is loud": testLoudFailure,
		"one bad member": testOneBadMember, "memory order": testLazyTranspose, "no TF32": testFullPrecision,
		"singular determinants": testSingularDeterminants,
	} {
		t.Run(name, func(t *testing.T) { test(t, tg) })
	}
}

func testSecondDerivatives(t *testing.T, tg target) {
	g := newGraph(f64)
	a, b := g.input(ref.Of(dims(1, 1), 2)), g.input(vector(1))
	_, logDet, err := bs.SlogDet(a)
	second := func(cost *G.Node) *G.Node {
		return must(bs.Grad(must(bs.Sum(must(bs.Grad(cost, a))[0])), a))[0]
	}
	ofSolve, ofLogDet := second(must(bs.Sum(must(bs.Solve(a, b))))), second(must(logDet, err))
	g.run(t, tg.option())
	near(t, "Solve's", read(t, ofSolve.Value()), ref.Of(dims(1, 1), .25), 0)
	near(t, "the log-determinant's", read(t, ofLogDet.Value()), ref.Of(dims(1, 1), -.25), 0)
}

func row(name string) *op {
	return &table[slices.IndexFunc(table, func(o op) bool { return o.name == name })]
}

func testLoudFailure(t *testing.T, tg target) {
	for pivot, a := range []array{matrix(ref.NaN, ref.NaN, ref.NaN, ref.NaN), ones} {
		_, err := sample{op: row("Cholesky"), dt: f64}.forward(t, tg, false, []array{stacked(a)})
		want := &bs.NotPositiveDefiniteError{Op: "Cholesky", Batch: dims(0), Pivot: pivot}
		if got, _ := errors.AsType[*bs.NotPositiveDefiniteError](err); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func testOneBadMember(t *testing.T, tg target) {
	got := must(sample{op: row("Cholesky"), dt: f64, options: options{bs.NoCheck}}.forward(t, tg, false, []array{stacked(caseP, ones, caseP)}))
	if !got[0].Identical(stacked(caseL, matrix(ref.NaN, ref.NaN, ref.NaN, ref.NaN), caseL)) {
		t.Errorf("got %v", got)
	}
}

func testLazyTranspose(t *testing.T, tg target) {
	g, a := newGraph(f64), denseOf(matrix(1, 2, 3, 4), f64)
	x := must(bs.Solve(g.bind(must(a, a.T())), g.input(caseB)))
	g.run(t, tg.option())
	near(t, "x", read(t, x.Value()), vector(1, 0), 1e-15)
	if !slices.Equal(a.Float64s(), []float64{1, 2, 3, 4}) {
		t.Errorf("the input's memory is now %v", a.Float64s())
	}
}

func filled(x complex128, s ...int) array {
	return ref.Zeros(s...).Apply(func(complex128) complex128 { return x })
}

func testFullPrecision(t *testing.T, tg target) {
	g, b := newGraph(f32), filled(1+0x1p-12, 256, 256)
	in := g.inputs(ref.Identity(256), b)
	x := must(bs.Solve(in[0], in[1]))
	grads := routes[0].run(t, g, must(bs.Sum(x)), in[:1], tg.option())
	near(t, "X", read(t, x.Value()), b, 0)
	near(t, "dA", grads[0], filled(-256.0625, 256, 256), 0)
}

func testSingularDeterminants(t *testing.T, tg target) {
	for _, dt := range dtypes {
		g := newGraph(dt)
		a := g.input(stacked(matrix(1, 2, 2, 4), caseP))
		sign, logAbs, err := bs.SlogDet(a)
		grad := must(bs.Grad(must(bs.Sum(must(logAbs, err))), a))
		g.run(t, tg.option())
		got := values(t, G.Nodes{sign, logAbs, grad[0]})
		if !got[0].Identical(vector(0, 1)) || !math.IsInf(real(got[1].Data[0]), -1) || !cmplx.IsNaN(got[2].Data[0]) {
			t.Errorf("%v: got %v", dt, got)
		}
		near(t, "the regular member's gradient", got[2].Member(dims(1)), matrix(5, -2, -2, 4).Scaled(1./16), 30*epsilon(dt))
	}
}

// TestSharedMatrixIsNotExpanded would need 40 GB if A or dA were stored for each right-hand side.
func TestSharedMatrixIsNotExpanded(t *testing.T) {
	if testing.Short() || len(cpuTargets()) == 1 {
		t.Skip("6·10¹⁰ operations are too many without vector kernels")
	}
	const n, count = 1000, 10000
	g := newGraph(f32)
	a := g.input(ref.Identity(n).Scaled(2))
	b := g.bind(tensor.New(tensor.WithShape(count, n, 1), tensor.WithBacking(slices.Repeat([]float32{1}, count*n))))
	x := must(bs.Solve(a, b))
	da := must(bs.Grad(must(bs.Sum(x)), a))[0]
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	g.run(t)
	runtime.ReadMemStats(&after)
	if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 400e6 {
		t.Errorf("the run allocated %d bytes", bytes)
	}
	if data := x.Value().Data().([]float32); slices.Min(data) != .5 || slices.Max(data) != .5 {
		t.Errorf("X ranges from %v to %v", slices.Min(data), slices.Max(data))
	}
	near(t, "dA", read(t, da.Value()), filled(-count/4, n, n), 0)
}
