package chain_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/solve"
	"github.com/backsolve/backsolve/ops/trsm"
	"github.com/backsolve/backsolve/vjp/reverse"
)

var count = flag.Int("formulas", 150, "the number of random formulas")

// A writer makes random formulas on stacks of square matrices of one order, whose elements stay near 1.
type writer struct {
	*problem
	batch []int
	n     int
	pool  exprs
	depth int // of loops
}

func (w *writer) pick() *ops.Expr {
	return w.pool[len(w.pool)-1-min(w.IntN(len(w.pool)), w.IntN(len(w.pool)))]
}

// operand returns an input that may lack some of the batch axes.
func (w *writer) operand(lead ...int) *ops.Expr {
	s := slices.Clone(w.batch)
	for axis := range s {
		if w.IntN(5) == 0 {
			s[axis] = 1
		}
	}
	return w.input(slices.Concat(lead, s, []int{w.n, w.n})...)
}

func (w *writer) whole(x *ops.Expr) *ops.Expr {
	return ops.BroadcastTo(x, shape.Join(w.batch, w.n, w.n)...)
}

func (w *writer) some(options ...ops.Option) (chosen []ops.Option) {
	return slices.DeleteFunc(options, func(ops.Option) bool { return w.IntN(2) == 0 })
}

// dominant returns a matrix whose diagonal outweighs the rest.
func (w *writer) dominant(x *ops.Expr) *ops.Expr {
	return ops.AddDiagonal(ops.Scale(ops.Tanh(x), 1/float64(w.n)), ops.Constant(x.Type(), 2))
}

func (w *writer) next() *ops.Expr {
	x, y, n := w.pick(), w.pick(), w.n
	small := func(x *ops.Expr) *ops.Expr { return ops.Scale(x, 1/float64(n)) }
	makers := []func() *ops.Expr{
		func() *ops.Expr { return ops.Sin(ops.Add(x, y)) },
		func() *ops.Expr { return ops.Mul(ops.Cos(x), ops.Shift(y, 0.25)) },
		func() *ops.Expr { return ops.Sub(ops.Scale(x, 0.5), ops.Mul(ops.Sin(x), ops.Scale(y, 0.5))) },
		func() *ops.Expr { return small(ops.MatMul(x, y)) },
		func() *ops.Expr { return small(ops.Tril(ops.MatMul(ops.MatrixTranspose(x), y), -w.IntN(2))) },
		func() *ops.Expr { return small(ops.Add(ops.MatMul(x, y), ops.MatMul(y, x))) },
		func() *ops.Expr { return ops.Triu(ops.MatrixTranspose(x), w.IntN(5)-2) },
		func() *ops.Expr { return ops.Add(y, ops.DiagEmbed(small(ops.Sum(x, -1-w.IntN(2))))) },
		func() *ops.Expr { return ops.Sub(y, ops.DiagEmbed(ops.Diagonal(x))) },
		func() *ops.Expr {
			cut := w.IntN(n + 1)
			return ops.Concat(-1, ops.Slice(x, -1, cut, n), ops.Slice(ops.Sin(x), -1, 0, cut))
		},
		func() *ops.Expr { return ops.MatrixTranspose(x).As(x.Size()).As(x.Shape()...) },
		func() *ops.Expr {
			axis := w.IntN(x.Rank())
			return ops.Sub(x, ops.Scale(ops.Sum(x, axis), 1/float64(x.Dim(axis))).As(shape.With(x.Shape(), axis, 1)...))
		},
		func() *ops.Expr {
			return ops.Sub(x, ops.StopGradient(ops.Max(x, -1)).As(shape.With(x.Shape(), x.Rank()-1, 1)...))
		},
		func() *ops.Expr { return ops.Add(x, ops.Identity(x.Type(), n)) },
		func() *ops.Expr {
			a := w.dominant(x)
			return cholesky.Factor(ops.Add(a, ops.MatrixTranspose(a)), w.some(ops.Upper, ops.NoCheck)...)
		},
		func() *ops.Expr {
			return trsm.Solve(w.dominant(x), y, append(w.some(ops.Upper, ops.UnitDiagonal, ops.Transpose, ops.Right), ops.Matrix)...)
		},
		func() *ops.Expr {
			return cholesky.Solve(w.dominant(x), y, append(w.some(ops.Upper, ops.Right), ops.Matrix)...)
		},
		func() *ops.Expr { // Turning the rows makes work for the pivoting.
			a := w.dominant(x)
			a = ops.Concat(-2, ops.Slice(a, -2, n/2, n), ops.Slice(a, -2, 0, n/2))
			return solve.Solve(a, y, append(w.some(ops.Transpose, ops.Right), ops.Matrix)...)
		},
		func() *ops.Expr { // A few rows are in other units, which makes their members suspects.
			far := ops.Less(ops.Constant(x.Type(), 0.9), ops.Slice(w.operand(), -1, 0, 1))
			units := ops.Shift(ops.Scale(ops.StopGradient(far), 1<<40), 1)
			return solve.Solve(ops.Mul(w.dominant(x), units), ops.Mul(y, units), ops.Matrix)
		},
		func() *ops.Expr {
			return ops.Add(x, ops.DiagEmbed(trsm.Solve(w.dominant(x), ops.Diagonal(y), ops.Vector)))
		},
		func() *ops.Expr { return ops.After(x, cholesky.Factor(w.dominant(y))) },
		func() *ops.Expr { return w.scan(x, y) },
		func() *ops.Expr { // These mix the members, or have no place in a chain.
			if w.depth > 0 {
				return x
			}
			return ops.Add(ops.Flip(x, w.IntN(x.Rank())), ops.Index(w.whole(y), 0, 0))
		},
	}
	return makers[w.IntN(len(makers))]()
}

func (w *writer) grow(terms int) {
	for range terms {
		w.pool = append(w.pool, w.next())
	}
}

func (w *writer) scan(x, y *ops.Expr) *ops.Expr {
	if w.depth > 1 {
		return x
	}
	steps, inside := 1+w.IntN(4), *w
	inside.depth++
	final, ys := []func(func(carry, x exprs) (next, y exprs), exprs, exprs) (final, ys exprs){loop.Scan, loop.ScanBackwards}[w.IntN(2)](
		func(carry, at exprs) (next, y exprs) {
			inside.pool = slices.Concat(exprs{w.pick()}, carry, at)
			inside.grow(1 + w.IntN(3))
			next = exprs{carry[1], w.whole(ops.Tanh(inside.pick()))}
			for i := range next { // Such a carry may be computed in its own place.
				if w.IntN(2) == 0 {
					next[i] = ops.Add(ops.Scale(carry[i], 0.5), ops.Scale(next[i], 0.5))
				}
			}
			return next, exprs{w.whole(inside.pick()), carry[0]}
		}, exprs{w.whole(x), w.whole(y)}, exprs{w.operand(steps)})
	return ops.Tanh(ops.Add(final[w.IntN(2)], ops.Sum(ops.Slice(ys[w.IntN(2)], 0, w.IntN(steps), steps), 0)))
}

func TestRandomFormulasAgreeWithTheirSteps(t *testing.T) {
	eachSet(t, func(t *testing.T, b *cpu.Backend) {
		seen := map[string]int{}
		for seed := range *count {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				w := &writer{problem: newProblem([]backend.Type{backend.Float32, backend.Float64}[seed%2], uint64(seed))}
				members := 8 + w.IntN(70)
				w.batch, w.n = [][]int{{members}, {members}, {3, members}, {members, 2}, {4, 5}, {9 * members}}[w.IntN(6)], 1+w.IntN(3)*w.IntN(4)
				w.pool = exprs{w.operand(), w.whole(w.operand()), w.operand()}
				w.grow(2 + w.IntN(6))
				outputs := exprs{w.pool[len(w.pool)-1], w.pick()}
				if w.IntN(3) > 0 {
					wrt := slices.Clone(w.inputs)
					outputs = append(outputs, formula.OrZeros(reverse.Pullback(outputs[:1], exprs{w.input(outputs[0].Shape()...)}, wrt), wrt)...)
				}
				chains, err := w.agree(t, b, outputs)
				if err != nil {
					t.Fatal(err)
				}
				for _, c := range chains {
					tally(seen, c)
				}
			})
		}
		if t.Log(seen); len(seen) < 14 {
			t.Errorf("the chains had only %v", seen)
		}
	})
}

// tally counts the kinds of links in c, and its sums over the batch.
func tally(seen map[string]int, c *backend.ChainSpec) {
	for _, l := range c.Links {
		if seen[fmt.Sprintf("%T", l.Routine)]++; l.Out[0].Summed {
			seen["sum"]++
		}
		if how, ok := l.Routine.(backend.Looping); ok {
			tally(seen, how.Body)
		}
	}
}
