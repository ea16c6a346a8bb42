package loop_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

func call(f func(x *ops.Expr) exprs, x ...float64) (results [][]float64, err error) {
	out, err := ops.Compile("F", func(in exprs) (out exprs) {
		for _, y := range f(in[0]) {
			out = append(out, ops.Concat(0, y.As(y.Size()), ops.Literal([]float64{0}))) // Data is a slice at any size.
		}
		return out
	}).Call(tensor.New(tensor.WithShape(len(x)), tensor.WithBacking(x)))
	for _, y := range out {
		data := y.Data().([]float64)
		results = append(results, data[:len(data)-1])
	}
	return results, err
}

func number(x float64) *ops.Expr { return ops.Constant(ops.Float64, x) }

// halving halves x until no element is over 1. It also returns the count, and a carry that the body does not read.
func halving(limit int) func(x *ops.Expr) exprs {
	return func(x *ops.Expr) exprs {
		return loop.While(func(c exprs) *ops.Expr { return ops.Less(number(1), ops.Max(c[0])) }, func(c exprs) exprs {
			return exprs{ops.Scale(c[0], 0.5), ops.Shift(c[1], 1), ops.Sum(x)}
		}, exprs{x, number(0), number(-1)}, limit)
	}
}

func TestWhile(t *testing.T) {
	for _, n := range []int{2, 1000} { // Only the smaller carry has a place.
		for _, c := range []struct {
			limit               int
			x, last, count, sum float64
		}{{0, 1, 1, 0, -1}, {9, 1, 1, 0, -1}, {3, 6, 0.75, 3, 6 * float64(n)}, {1 << 30, 2, 1, 1, 2 * float64(n)}} {
			got := must(call(halving(c.limit), slices.Repeat([]float64{c.x}, n)...))
			if got[0][n-1] != c.last || got[1][0] != c.count || got[2][0] != c.sum {
				t.Errorf("%+v: got %v, %v and %v", c, got[0][n-1], got[1], got[2])
			}
		}
	}
	// The condition reads a carry that no result needs.
	if got := must(call(func(x *ops.Expr) exprs { return halving(9)(x)[1:2] }, 6, 1)); got[0][0] != 3 {
		t.Errorf("the count alone is %v", got)
	}
	for _, limit := range []int{0, 2} {
		_, err := call(halving(limit), 6, 1)
		if e, ok := errors.AsType[*loop.LimitError](err); !ok || e.Limit != limit {
			t.Errorf("limit %d: got %v", limit, err)
		}
	}
}

// TestWhileCarriesIndices follows a list's links to its end.
func TestWhileCarriesIndices(t *testing.T) {
	got := must(call(func(x *ops.Expr) exprs {
		links := ops.Literal([]int{2, 1, 3, 1})
		at := loop.While(func(c exprs) *ops.Expr { return ops.Less(ops.Take(x, 0, c[0]), number(9)) },
			func(c exprs) exprs { return exprs{ops.Take(links, 0, c[0])} }, exprs{ops.Literal([]int{0})}, 3)
		return exprs{ops.Take(x, 0, at[0])}
	}, 1, 10, 2, 3))
	if got[0][0] != 10 {
		t.Errorf("got %v", got)
	}
}

func TestWhileRefuses(t *testing.T) {
	same, sum := func(c exprs) exprs { return c }, func(c exprs) *ops.Expr { return ops.Sum(c[0]) }
	for words, f := range map[string]func(x *ops.Expr) exprs{
		"iterative.Root or iterative.Implicit": func(x *ops.Expr) exprs { return vjp.Grad(ops.Sum(halving(9)(x)[0]), x) },
		"loop.While: the condition must be a real scalar; got float64 of shape (2)": func(x *ops.Expr) exprs {
			return loop.While(func(c exprs) *ops.Expr { return c[0] }, same, exprs{x}, 1)
		},
		"got complex128":                 func(x *ops.Expr) exprs { return loop.While(sum, same, exprs{ops.Complex(x)}, 1) },
		"the condition is nil":           func(x *ops.Expr) exprs { return loop.While(func(exprs) *ops.Expr { return nil }, same, exprs{x}, 1) },
		"need a condition, a body":       func(x *ops.Expr) exprs { return loop.While(sum, nil, exprs{x}, 1) },
		"got the limit -1":               func(x *ops.Expr) exprs { return loop.While(sum, same, exprs{x}, -1) },
		"value 1 of init is nil":         func(*ops.Expr) exprs { return loop.While(sum, same, exprs{nil}, 1) },
		"given 1 carries and returned 0": func(x *ops.Expr) exprs { return loop.While(sum, func(exprs) exprs { return nil }, exprs{x}, 1) },
		"loop.Repeat: need a body, and 0 or more steps": func(x *ops.Expr) exprs {
			final, _ := loop.Repeat(-1, func(c exprs) (_, _ exprs) { return c, nil }, exprs{x})
			return final
		},
	} {
		if _, err := call(f, 6, 1); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestWhileInAGraph(t *testing.T) {
	g := G.NewGraph()
	x := G.NewVector(g, tensor.Float64, G.WithName("x"), G.WithValue(tensor.New(tensor.WithBacking([]float64{6, 1}))))
	count := must(ops.Build("Count", func(in exprs) *ops.Expr { return halving(9)(in[0])[1] }, x))
	if err := G.NewTapeMachine(g).RunAll(); err != nil || count.Value().Data() != 3.0 {
		t.Errorf("got %v and %v", count.Value(), err)
	}
}

func TestScanBackwardsAndRepeat(t *testing.T) {
	got := must(call(func(x *ops.Expr) exprs {
		// These are Horner's rule at 10, and the powers of x.
		value, partial := loop.ScanBackwards(func(c, x exprs) (next, y exprs) {
			next = exprs{ops.Add(ops.Scale(c[0], 10), x[0])}
			return next, next
		}, exprs{number(0)}, exprs{x})
		cube, powers := loop.Repeat(2, func(c exprs) (next, y exprs) { return exprs{ops.Mul(c[0], x)}, c }, exprs{x})
		return slices.Concat(value, partial, vjp.Grad(ops.Sum(partial[0]), x), cube, powers, vjp.Grad(ops.Sum(cube[0]), x))
	}, 1, 2, 3))
	want := [][]float64{{321}, {321, 32, 3}, {1, 11, 111}, {1, 8, 27}, {1, 2, 3, 1, 4, 9}, {3, 12, 27}}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}
