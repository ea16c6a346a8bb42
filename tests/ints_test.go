package tests

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

// integersOf returns a's elements as a tensor of an integer type.
func integersOf(a array, dt tensor.Dtype) *tensor.Dense {
	data := reflect.MakeSlice(reflect.SliceOf(dt.Type), len(a.Data), len(a.Data))
	for i, x := range a.Data {
		data.Index(i).SetInt(int64(real(x)))
	}
	return tensor.New(tensor.WithShape(a.Shape...), tensor.WithBacking(data.Interface()))
}

// signedRamp holds distinct integers of both signs. Read as floats, their bits would be NaN or subnormal.
func signedRamp(offset int, s ...int) array {
	return ref.Tabulate(dims(shape.Size(s)), func(i []int) complex128 { return complex(float64((i[0]+offset)*(1-i[0]%2*2)), 0) }).As(s...)
}

// moved applies each op that only moves elements to a matrix.
func moved(in []expr) []expr {
	x := in[0]
	n := x.Dim(0)
	final, ys := loop.Scan(func(c, row []expr) (next, y []expr) {
		return []expr{ops.Flip(c[1], 0), ops.Concat(0, ops.Slice(c[0], 0, 1, x.Dim(1)), ops.Slice(row[0], 0, 0, 1))}, []expr{c[0], ops.Index(row[0], 0, 1)}
	}, []expr{ops.Index(x, 0, 0), ops.Index(x, 0, 1)}, []expr{x})
	return slices.Concat(final, ys, []expr{
		x, ops.Reshape(x, -1), ops.StopGradient(x), ops.Permute(x, 1, 0), ops.Flip(x, 0),
		ops.BroadcastTo(x, 17, n, x.Dim(1)), ops.BroadcastTo(ops.Slice(x, 1, 1, 2), n, 5),
		ops.Index(ops.Index(x, 0, 1), 0, 2), ops.Slice(x, 0, 1, 1),
		ops.Concat(1, x, ops.Slice(x, 1, 0, 0), x), ops.Stack(0, x, x),
		ops.Take(x, 1, ops.Literal([]int32{2, 0, 0, 1}, 2, 2)), ops.Take(x, 0, ops.Literal([]int64{1}).As()),
		ops.TakeAlong(x, 1, ops.ArgSort(x, 1)), ops.Take(x, 0, ops.ArgMax(ops.Index(x, 1, 0), 0)),
	})
}

// executors compile a formula for arguments like first, and return a function that runs it.
func executors(tg target, f func([]expr) []expr, first G.Value) map[string]func(G.Value) []G.Value {
	onGraph := func(newVM func(graph, G.Nodes) G.VM) func(G.Value) []G.Value {
		g := newGraph(f64)
		x := g.bind(first)
		out := must(ops.BuildAll("F", f, x))
		vm := newVM(g, out)
		return func(v G.Value) (results []G.Value) {
			must(0, G.Let(x, v))
			vm.Reset()
			must(0, vm.RunAll())
			for _, n := range out {
				results = append(results, n.Value())
			}
			return results
		}
	}
	compiled := ops.CompileOn(tg.engine, "F", f)
	return map[string]func(G.Value) []G.Value{
		"TapeMachine": onGraph(func(g graph, _ G.Nodes) G.VM { return G.NewTapeMachine(g.ExprGraph, tg.option()) }),
		"NewMachine":  onGraph(func(g graph, out G.Nodes) G.VM { return g.machine(tg, out) }),
		"Compile": func(v G.Value) (results []G.Value) {
			for _, r := range must(compiled.Call(v)) {
				results = append(results, r)
			}
			return results
		},
	}
}

func TestIntsMoveAsNumbersDo(t *testing.T) {
	d := newFakeDevice()
	for _, tg := range []target{cpuTargets()[0], d.target(false), d.target(true)} {
		runIntsMove(t, tg)
	}
	if len(d.calls) > 0 {
		t.Errorf("integers reached the device: %v", d.calls)
	}
}

// runIntsMove has sizes at which the arrays, and then the rows too, cease to have places.
func runIntsMove(t *testing.T, tg target) {
	reference := ops.Compile("F", moved)
	for i, s := range [][]int{{2, 3}, {40, 19}, {3, 700}} {
		dt := []tensor.Dtype{tensor.Int32, tensor.Int64, tensor.Int}[i]
		for name, run := range executors(tg, moved, integersOf(signedRamp(0, s...), dt)) {
			for _, x := range []array{signedRamp(1, s...), signedRamp(5, s...).Scaled(-1)} {
				arg := integersOf(x, dt)
				got := run(arg)
				for k, want := range must(reference.Call(denseOf(x, f64))) {
					if got[k].Dtype() != tensor.Int {
						t.Fatalf("%s: result %d has type %v", name, k, got[k].Dtype())
					}
					near(t, fmt.Sprint(name, s, " result ", k), read(t, got[k]), read(t, want), 0)
				}
				near(t, "the argument", read(t, arg), x, 0)
			}
		}
	}
}

func TestIntResultsAreTheCallersOwn(t *testing.T) {
	labels := positions(600, func(k int) int { return k })
	f := ops.Compile("F", func(in []expr) []expr { return []expr{in[0], ops.Literal(labels)} })
	arg := tensor.New(tensor.WithBacking(slices.Clone(labels)))
	for range 2 {
		for _, result := range must(f.Call(arg)) {
			if !slices.Equal(result.Ints(), labels) {
				t.Fatal("writing to a result changed the argument or the literal")
			}
			clear(result.Ints())
		}
	}
}

func TestIndicesInEveryTypeAndLayout(t *testing.T) {
	f := ops.Compile("F", func(in []expr) []expr { return []expr{ops.Take(ops.Literal([]float64{10, 20, 30, 40}), 0, in[0])} })
	for _, dt := range []tensor.Dtype{tensor.Int, tensor.Int32, tensor.Int64} {
		transposed := integersOf(matrix(0, 1, 2, 3), dt)
		must(0, transposed.T())
		near(t, dt.String(), read(t, must(f.Call(transposed))[0]), matrix(10, 30, 20, 40), 0)
	}
	for _, scalar := range []G.Value{G.NewI(2), G.NewI32(2), G.NewI64(2)} {
		near(t, "one index", read(t, must(f.Call(scalar))[0]), ref.Of(nil, 30), 0)
	}
	_, err := f.Call(tensor.New(tensor.WithBacking([]uint8{0, 1})))
	wantError(t, err, "has type uint8; indices must be of type int, int32 or int64")
}

// The labels are int32, and the rows of a minibatch int64. Both inputs share their slices.
func TestMinibatchOfGroupLabels(t *testing.T) {
	for _, r := range routes {
		g, labels, rows := newGraph(f64), []int32{2, 0, 1, 2, 0}, []int64{0, 0, 0}
		effects, y := g.input(vector(10, 20, 30)), g.input(vector(1, 2, 3, 4, 5))
		batch := must(bs.Input(g.ExprGraph, "rows", rows))
		groups := must(bs.Take(must(bs.Input(g.ExprGraph, "labels", labels)), 0, batch))
		totals := must(bs.SegmentSum(must(bs.Take(y, 0, batch)), 0, groups, 3))
		cost := must(bs.Add(must(bs.Sum(must(bs.Mul(totals, effects)))), must(bs.Take(effects, 0, must(bs.ArgMin(totals, 0))))))
		labels[4], rows[1], rows[2] = 1, 3, 4
		grads := r.run(t, g, cost, G.Nodes{effects, y}, cpuTargets()[0].option())
		near(t, r.name+": the effects' gradient", grads[0], vector(1, 5, 5), 0)
		near(t, r.name+": the data's gradient", grads[1], vector(30, 0, 0, 30, 20), 0)
	}
}

func TestGorgoniasOpsReadOurInts(t *testing.T) {
	for _, newVM := range []func(graph) G.VM{
		func(g graph) G.VM { return G.NewTapeMachine(g.ExprGraph) },
		func(g graph) G.VM { return must(bs.NewMachine(g.ExprGraph, bs.MachineConfig{})) },
	} {
		g := newGraph(f64)
		x, wide := g.input(vector(5, 9, 7)), g.bind(integersOf(vector(1, 0), tensor.Int64))
		sum := must(G.Add(must(bs.ArgSort(x, 0)), must(bs.BroadcastTo(must(bs.ArgMax(x, 0)), 3))))
		taken := must(bs.Take(x, 0, must(G.Add(wide, wide))))
		must(0, newVM(g).RunAll())
		near(t, "the sum", read(t, sum.Value()), vector(1, 3, 2), 0)
		near(t, "what their sum picks", read(t, taken.Value()), vector(7, 5), 0)
	}
}

// A loop walks a chain of links, which is its carry, and multiplies the weights on its way.
func TestGradientThroughALoopWithAnIntCarry(t *testing.T) {
	got := must(ops.Compile("F", func(in []expr) []expr {
		w := in[0]
		final, path := loop.Scan(func(c, _ []expr) (next, y []expr) {
			return []expr{ops.Take(ops.Literal([]int{2, 0, 0}), 0, c[0]), ops.Mul(c[1], ops.Take(w, 0, c[0]))}, c[:1]
		}, []expr{ops.ArgMax(w, 0), ops.Constant(ops.Float64, 1)}, []expr{ops.Literal(make([]int, 4))})
		return []expr{path[0], final[0], vjp.Grad(final[1], w)[0], vjp.Hessian(final[1], w)}
	}).Call(denseOf(vector(2, 5, 3), f64)))
	for i, want := range []array{vector(1, 0, 2, 0), ref.Of(nil, 2), vector(60, 12, 20), ref.Of(dims(3, 3), 30, 12, 20, 12, 0, 4, 20, 4, 0)} {
		near(t, fmt.Sprint("result ", i), read(t, got[i]), want, 0)
	}
}

func TestIntsHaveNoArithmeticAndNoGradient(t *testing.T) {
	g := newGraph(f64)
	x, at := g.declare(f64, 2), g.declare(tensor.Int, 2)
	for name, f := range map[string]func(x expr) expr{
		"Add": func(x expr) expr { return ops.Add(x, x) }, "Sum": func(x expr) expr { return ops.Sum(x) },
		"CumSum": func(x expr) expr { return ops.CumSum(x, 0) }, "LogCumSumExp": func(x expr) expr { return ops.LogCumSumExp(x, 0) },
		"SegmentSum": func(x expr) expr { return ops.SegmentSum(x, 0, x, 2) }, "DiagEmbed": ops.DiagEmbed,
	} {
		_, err := ops.Build(name, func(in []expr) expr { return f(in[0]) }, at)
		wantError(t, err, "type int")
	}
	_, err := bs.Grad(must(bs.Sum(must(bs.Take(x, 0, at)))), at)
	wantError(t, err, "with respect to indices")
	_, err = bs.Grad(must(bs.ArgMax(x, 0)), x)
	wantError(t, err, "int")
	wantError(t, errorOf(bs.Concat(0, x, at)), "one type")
}

// The loop follows links until it comes to a place that is not marked.
func TestWhileCarriesInts(t *testing.T) {
	for _, tg := range []target{cpuTargets()[0], newFakeDevice().target(false)} {
		walk := ops.CompileOn(tg.engine, "F", func(in []expr) []expr {
			return loop.While(func(c []expr) expr { return ops.Take(ops.Literal([]float64{1, 0, 1, 1}), 0, c[0]) },
				func(c []expr) []expr { return []expr{ops.Take(ops.Literal([]int{3, 0, 1, 2}), 0, c[0])} }, in, 5)
		})
		for start := range 4 {
			near(t, "the end", read(t, must(walk.Call(G.NewI(start)))[0]), ref.Of(nil, 1), 0)
		}
	}
}
