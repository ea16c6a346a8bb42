package tests

import (
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// picked returns the given slices of a along an axis.
func picked(a array, axis int, positions []int) array {
	return ref.Tabulate(shape.With(a.Shape, axis, len(positions)), func(i []int) complex128 {
		return a.At(shape.With(i, axis, positions[i[axis]])...)
	})
}

// joined concatenates a and b along an axis.
func joined(axis int, a, b array) array {
	return ref.Tabulate(shape.With(a.Shape, axis, a.Shape[axis]+b.Shape[axis]), func(i []int) complex128 {
		if i[axis] < a.Shape[axis] {
			return a.At(i...)
		}
		return b.At(shape.With(i, axis, i[axis]-a.Shape[axis])...)
	})
}

func positions(count int, f func(k int) int) []int {
	all := make([]int, count)
	for k := range all {
		all[k] = f(k)
	}
	return all
}

func indices(g *G.ExprGraph, values ...int) *G.Node {
	return G.NodeFromAny(g, tensor.New(tensor.WithShape(len(values)), tensor.WithBacking(values)), G.WithName("indices"))
}

// indexingRows are the rows of the ops that work along one axis, for the first axis and the last two.
func indexingRows() (rows []op) {
	for name, axis := range map[string]int{"first": 0, "rows": -2, "columns": -1} {
		of := func(s []int) int { return (axis + len(s)) % len(s) }
		// row is for an op on an array whose axis is longer than a sample's by extra.
		row := func(op string, extra int, f func(x *G.Node, length int) (*G.Node, error), want func(a array, axis, length int) array) {
			r := structural(op+"/"+name,
				func(x *G.Node) (*G.Node, error) {
					if s := shapeOf(x); len(s) >= 2 {
						return f(x, s[of(s)])
					}
					return f(x, 1)
				},
				func(a array) array { return want(a, of(a.Shape), a.Shape[of(a.Shape)]) })
			r.draw = func(r source, z size, _ options) []array {
				s := shape.Join(z.a, z.n, z.k)
				s[of(s)] += extra
				return []array{r.Normal(s...)}
			}
			rows = append(rows, r)
		}
		row("Slice", 2, func(x *G.Node, n int) (*G.Node, error) { return bs.Slice(x, axis, 1, n-1) },
			func(a array, axis, n int) array {
				return picked(a, axis, positions(n-2, func(k int) int { return k + 1 }))
			})
		row("Index", 1, func(x *G.Node, n int) (*G.Node, error) { return bs.Index(x, axis, n/2) },
			func(a array, axis, n int) array {
				return picked(a, axis, dims(n/2)).As(slices.Delete(slices.Clone(a.Shape), axis, axis+1)...)
			})
		repeats := dims(3, 0, 3, 2, 3)
		row("Take", 4, func(x *G.Node, _ int) (*G.Node, error) {
			return bs.Take(x, axis, G.NewConstant(tensor.New(tensor.WithBacking(repeats))))
		}, func(a array, axis, _ int) array { return picked(a, axis, repeats) })

		rows = append(rows, op{
			name:  "Concat/" + name,
			build: binary(func(x, y *G.Node) (*G.Node, error) { return bs.Concat(axis, x, y) }),
			draw: func(r source, z size, _ options) []array {
				s := shape.Join(z.a, z.n, z.k)
				return []array{r.Normal(s...), r.Normal(shape.With(s, of(s), z.k)...)}
			},
			miss: func(in, out []array, _ options) float64 {
				return exactly(out[0], joined(of(in[0].Shape), in[0], in[1]))
			},
		}, op{
			name:  "Stack/" + name,
			build: binary(func(x, y *G.Node) (*G.Node, error) { return bs.Stack(axis, x, y) }),
			draw: func(r source, z size, _ options) []array {
				return []array{r.Normal(shape.Join(z.a, z.n, z.k)...), r.Normal(shape.Join(z.a, z.n, z.k)...)}
			},
			miss: func(in, out []array, _ options) float64 {
				added := of(shape.Join(in[0].Shape, 1))
				s := slices.Insert(slices.Clone(in[0].Shape), added, 1)
				return exactly(out[0], joined(added, in[0].As(s...), in[1].As(s...)))
			},
		})
	}
	slices.SortFunc(rows, func(a, b op) int { return strings.Compare(a.name, b.name) })

	// The last axis goes first.
	return append(rows, structural("Permute", func(x *G.Node) (*G.Node, error) {
		return bs.Permute(x, positions(len(shapeOf(x)), func(k int) int { return k - 1 })...)
	}, func(a array) array {
		last := len(a.Shape) - 1
		return ref.Tabulate(shape.Join(a.Shape[last:], a.Shape[:last]...), func(i []int) complex128 { return a.At(shape.Join(i[1:], i[0])...) })
	}))
}

func init() { table = append(table, indexingRows()...) }

func TestTakeFollowsItsIndices(t *testing.T) {
	g := newGraph(f64)
	x, at := g.input(vector(10, 20, 30)), indices(g.ExprGraph, 2, 0, 2, 2)
	taken := must(bs.Take(x, 0, at))
	grad := must(bs.VJP(taken, g.input(vector(1, 2, 3, 4)), x))[0]
	vm := G.NewTapeMachine(g.ExprGraph)
	run := func(values ...int) error {
		defer vm.Reset()
		must(0, G.Let(at, tensor.New(tensor.WithBacking(values))))
		return bs.Cause(vm.RunAll())
	}
	must(0, run(2, 0, 2, 2))
	near(t, "the value", read(t, taken.Value()), vector(30, 10, 30, 30), 0)
	near(t, "the gradient", read(t, grad.Value()), vector(2, 0, 8), 0)
	for index, want := range map[int]string{3: "index 3", -1: "index -1"} {
		want = "Take: " + want + ", at position 2 of the indices, is out of range for axis 0 of length 3"
		if err := run(0, 0, index, 7); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	rows := newGraph(f64)
	must(bs.Take(rows.input(ref.Zeros(3, 2)), 0, indices(rows.ExprGraph, 0, 3)))
	wantError(t, G.NewTapeMachine(rows.ExprGraph).RunAll(), "index 3, at position 1")
	must(0, run(1, 1, 0, 1))
	near(t, "the value for new indices", read(t, taken.Value()), vector(20, 20, 10, 20), 0)
	near(t, "their gradient", read(t, grad.Value()), vector(3, 7, 0), 0)
}

// Gorgonia's Slice hashes one byte of a position, so its slices 256 apart are one node.
func TestFarSlicesStayApart(t *testing.T) {
	g := newGraph(f64)
	x := g.input(ref.Tabulate(dims(600), func(i []int) complex128 { return complex(float64(i[0]), 0) }))
	both := must(bs.Stack(0, must(bs.Index(x, 0, 1)), must(bs.Index(x, 0, 257)), must(bs.Index(x, 0, 513))))
	g.run(t)
	near(t, "three elements", read(t, both.Value()), vector(1, 257, 513), 0)
}

func TestIndexingErrorsNameThePlace(t *testing.T) {
	g := newGraph(f64)
	x, y, single := g.declare(f64, 2, 3), g.declare(f64, 4, 5), g.declare(f32, 2, 3)
	at, square, empty := indices(g.ExprGraph, 0), g.declare(tensor.Int, 2, 2), g.declare(f64, 0, 2)
	nodes := len(g.AllNodes())
	refused := func(_ *G.Node, err error) error { return err }
	for want, err := range map[string]error{
		"Slice: the range [1, 4) is not within axis 1 of length 3":    refused(bs.Slice(x, -1, 1, 4)),
		"Slice: the range [-1, 2) is not within axis 0 of length 2":   refused(bs.Slice(x, 0, -1, 2)),
		"Slice: the range [2, 1) is not within axis 0 of length 2":    refused(bs.Slice(x, 0, 2, 1)),
		"Slice: shape (2, 3) has no axis 2":                           refused(bs.Slice(x, 2, 0, 1)),
		"Index: index 2 is out of range for axis 0 of length 2":       refused(bs.Index(x, 0, 2)),
		"Index: index -1 is out of range for axis 1 of length 3":      refused(bs.Index(x, 1, -1)),
		"Take: the indices must be integers; got float64":             refused(bs.Take(x, 0, x)),
		"indices of shape (2, 2) must match shape (2, 3) from axis 0": refused(bs.SegmentSum(x, 0, square, 4)),
		"Take: every index is out of range for axis 0 of length 0":    refused(bs.Take(empty, 0, at)),
		"Concat: need at least one operand":                           refused(bs.Concat(0)),
		"only along axis 0; operand 0 has (2, 3) and operand 2 has ":  refused(bs.Concat(0, x, x, y)),
		"Concat: the operands must have one type":                     refused(bs.Concat(0, x, single)),
		"Stack: need at least one operand":                            refused(bs.Stack(0)),
		"one shape; operand 0 has (2, 3) and operand 1 has (4, 5)":    refused(bs.Stack(0, x, y)),
		"Stack: the result has 3 axes, and so no axis -4":             refused(bs.Stack(-4, x, x)),
		"each axis of shape (2, 3) once; got [0]":                     refused(bs.Permute(x, 0)),
		"each axis of shape (2, 3) once; got [1 -1]":                  refused(bs.Permute(x, 1, -1)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if len(g.AllNodes()) != nodes {
		t.Error("a refused call changed the graph")
	}
}

func TestCast(t *testing.T) {
	for dt, to := range map[tensor.Dtype]ops.Type{f32: ops.Float64, f64: ops.Float32, c64: ops.Complex128, c128: ops.Complex64} {
		g, a := newGraph(dt), newSource(dt, 1).Normal(3, 5)
		x := g.input(a)
		y := must(ops.Build("Cast", func(in []*ops.Expr) *ops.Expr { return ops.Cast(in[0], to) }, x))
		grad := must(bs.VJP(y, y, x))[0]
		g.run(t)
		if ops.Type(typeOf(y.Dtype())) != to || grad.Dtype() != dt {
			t.Errorf("from %v, the result has type %v and the gradient %v", dt, y.Dtype(), grad.Dtype())
		}
		for _, got := range values(t, G.Nodes{y, grad}) {
			near(t, dt.String(), got, a.Rounded(typeOf(y.Dtype())), 0)
		}
		_, err := ops.Build("Cast", func(in []*ops.Expr) *ops.Expr { return ops.Cast(in[0], to^ops.Complex64) }, x)
		wantError(t, err, "only the precision of "+dt.String())
	}
}
