package tests

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
)

// A target is a back end to run the table on.
type target struct {
	name   string
	engine tensor.Engine
	// For slow targets: the greatest order to run, and every how many samples to run one. 0 means all.
	maxOrder, thinning int
}

func (tg target) option() G.VMOpt { return G.WithEngine(tg.engine) }

// cpuTargets are the kernel sets that this CPU has, the portable one last.
func cpuTargets() (targets []target) {
	for _, set := range kernel.Sets() {
		targets = append(targets, target{name: set.String(), engine: value.NewEngine(cpu.New(set), false)})
	}
	return targets
}

func onEachCPU(t *testing.T, test func(*testing.T, target)) {
	t.Helper()
	for _, tg := range cpuTargets() {
		t.Run(tg.name, func(t *testing.T) { test(t, tg) })
	}
}

// A graph makes inputs with distinct names, which Gorgonia needs to keep them apart.
type graph struct {
	*G.ExprGraph
	dt tensor.Dtype
}

func newGraph(dt tensor.Dtype) graph { return graph{G.NewGraph(), dt} }

func (g graph) input(a array) *G.Node { return g.bind(valueOf(a, g.dt)) }

func (g graph) inputs(arrays ...array) (in G.Nodes) {
	for _, a := range arrays {
		in = append(in, g.input(a))
	}
	return in
}

func (g graph) bind(v G.Value) *G.Node {
	n := g.declare(v.Dtype(), v.Shape()...)
	if err := G.Let(n, v); err != nil {
		panic(err)
	}
	return n
}

func (g graph) declare(dt tensor.Dtype, s ...int) *G.Node {
	return G.NewTensor(g.ExprGraph, dt, len(s), G.WithShape(s...), G.WithName(fmt.Sprint("x", len(g.AllNodes()))))
}

// like returns an input of n's type and shape with fixed random values.
func (g graph) like(n *G.Node, seed int) *G.Node {
	return g.bind(valueOf(weights(n.Dtype(), n.Shape(), seed), n.Dtype()))
}

// weights are the same numbers in either precision.
func weights(dt tensor.Dtype, s []int, seed int) array {
	return ref.Normals(backend.Complex64, uint64(seed), s...).Rounded(typeOf(dt))
}

func (g graph) run(t tester, options ...G.VMOpt) {
	t.Helper()
	if err := G.NewTapeMachine(g.ExprGraph, options...).RunAll(); err != nil {
		t.Fatal(err)
	}
}

// total adds up f(x, a random input like x) over all elements of all xs.
func (g graph) total(xs G.Nodes, f func(x, w *ops.Expr) *ops.Expr) *G.Node {
	var operands G.Nodes
	for i, x := range xs {
		operands = append(operands, x, g.like(x, i))
	}
	return must(ops.Build("cost", func(in []*ops.Expr) *ops.Expr {
		sum := ops.Sum(f(in[0], in[1]))
		for pair := range slices.Chunk(in[2:], 2) {
			sum = ops.Add(sum, ops.Sum(f(pair[0], pair[1])))
		}
		return sum
	}, operands...))
}

// linearCost is Σ Re(conj(w)·x), whose cotangent is w.
func (g graph) linearCost(xs G.Nodes) *G.Node {
	return g.total(xs, func(x, w *ops.Expr) *ops.Expr { return ops.Real(ops.Mul(ops.Conj(w), x)) })
}

// curvedCost is Σ |x + w|².
func (g graph) curvedCost(xs G.Nodes) *G.Node {
	return g.total(xs, func(x, w *ops.Expr) *ops.Expr { return ops.Abs2(ops.Add(x, w)) })
}

func values(t tester, nodes G.Nodes) (arrays []array) {
	t.Helper()
	for _, n := range nodes {
		arrays = append(arrays, read(t, n.Value()))
	}
	return arrays
}

func gradsOf(t tester, nodes G.Nodes) (arrays []array) {
	t.Helper()
	for _, n := range nodes {
		arrays = append(arrays, read(t, must(n.Grad())))
	}
	return arrays
}

// A route is a way to run a graph and get the gradients of a cost. The cost and the results get their values.
type route struct {
	name string
	run  func(t tester, g graph, cost *G.Node, in G.Nodes, engine G.VMOpt, results ...*G.Node) []array
}

var routes = []route{
	{"Grad", func(t tester, g graph, cost *G.Node, in G.Nodes, engine G.VMOpt, _ ...*G.Node) []array {
		grads := must(bs.Grad(cost, in...))
		g.run(t, engine)
		return values(t, grads)
	}},
	{"G.Grad", func(t tester, g graph, cost *G.Node, in G.Nodes, engine G.VMOpt, _ ...*G.Node) []array {
		must(G.Grad(cost, in...))
		g.run(t, engine)
		return gradsOf(t, in)
	}},
	{"LispMachine", func(t tester, g graph, _ *G.Node, in G.Nodes, engine G.VMOpt, _ ...*G.Node) []array {
		if err := G.NewLispMachine(g.ExprGraph, engine).RunAll(); err != nil {
			t.Fatal(err)
		}
		return gradsOf(t, in)
	}},
	{"G.Backpropagate", func(t tester, g graph, cost *G.Node, in G.Nodes, engine G.VMOpt, _ ...*G.Node) []array {
		grads := must(G.Backpropagate(G.Nodes{cost}, G.Nodes{g.bind(valueOf(ref.Of(nil, 1), cost.Dtype()))}, in))
		g.run(t, engine)
		return values(t, grads)
	}},
	{"NewMachine", func(t tester, g graph, cost *G.Node, in G.Nodes, engine G.VMOpt, results ...*G.Node) []array {
		grads := must(bs.Grad(cost, in...))
		config := bs.MachineConfig{Outputs: slices.Concat(results, grads, G.Nodes{cost}), Engine: G.NewLispMachine(G.NewGraph(), engine).Engine}
		vm := must(bs.NewMachine(g.ExprGraph, config))
		for range 1 + min(1, len(results)) { // Results are checked in memory that an earlier run has used.
			if err := vm.RunAll(); err != nil {
				t.Fatal(err)
			}
		}
		must(0, vm.Close())
		return values(t, grads)
	}},
}

// A sample is one call of an op.
type sample struct {
	op      *op
	dt      tensor.Dtype
	size    size
	options options
}

func (s sample) String() string {
	return strings.ReplaceAll(fmt.Sprintf("%v,%v,n=%d,k=%d,%v%v", s.dt, s.options, s.size.n, s.size.k, s.size.a, s.size.b), " ", "+")
}

func (s sample) draw() []array {
	return s.op.draw(newSource(s.dt, uint64(s.size.n)), s.size, s.options)
}

// differentiate returns the results of s on the given values, and the gradients of their linearCost.
func (s sample) differentiate(t tester, tg target, r route, operands ...G.Value) (out, grads []array) {
	t.Helper()
	g := newGraph(s.dt)
	var in G.Nodes
	for _, v := range operands {
		in = append(in, g.bind(v))
	}
	results := must(s.op.build(in, s.options))
	grads = r.run(t, g, g.linearCost(results), in, tg.option(), results...)
	return values(t, results), grads
}

func valuesOf(dt tensor.Dtype, arrays []array) (vs []G.Value) {
	for _, a := range arrays {
		vs = append(vs, valueOf(a, dt))
	}
	return vs
}

// takes returns those of the types that o accepts.
func (o *op) takes(types ...tensor.Dtype) []tensor.Dtype {
	return slices.DeleteFunc(slices.Clone(types), func(dt tensor.Dtype) bool { return o.realOnly && typeOf(dt).IsComplex() })
}

// combinations lists every way to give o its options.
func (o *op) combinations() []options {
	all := []options{nil}
	for _, group := range o.options {
		for _, chosen := range all {
			for _, option := range group {
				all = append(all, append(slices.Clone(chosen), option))
			}
		}
	}
	return all
}

// eachOp runs test on the rows of the table in parallel.
func eachOp(t *testing.T, test func(t *testing.T, o *op)) {
	t.Helper()
	hashSharedConstants()
	for i := range table {
		t.Run(strings.ReplaceAll(table[i].name, "/", "_"), func(t *testing.T) {
			t.Parallel()
			test(t, &table[i])
		})
	}
}

// hashSharedConstants uses the constants that Gorgonia shares among graphs: 0, 1, 2, 3 and ln 2
// in each precision. It hashes each at its first use, which races with any other.
var hashSharedConstants = sync.OnceFunc(func() {
	for _, dt := range []tensor.Dtype{f32, f64} {
		x := newGraph(dt).input(ref.Zeros(2))
		must(G.Grad(must(G.Sum(must(G.Log2(must(G.Cube(must(G.Square(must(G.Rectify(x)))))))))), x))
	}
})
