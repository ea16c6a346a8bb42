package chain_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp/reverse"
)

// A shuffler makes random formulas on arrays whose axes have equal lengths, and treats all axes alike.
// So any of them may pass for the batch, and members meet in every way.
type shuffler struct {
	*problem
	n     int
	pool  exprs
	depth int // of loops
}

func (s *shuffler) pick() *ops.Expr {
	return s.pool[len(s.pool)-1-min(s.IntN(len(s.pool)), s.IntN(len(s.pool)))]
}

// fitting returns a formula that broadcasts to the given shape.
func (s *shuffler) fitting(to []int) *ops.Expr {
	for range 4 {
		x := s.pick()
		if both, ok := shape.Broadcast(x.Shape(), to); ok && slices.Equal(both, to) {
			return x
		} else if x.Size() == shape.Size(to) {
			return x.As(to...)
		}
	}
	return s.input(s.thinned(to)...)
}

// thinned sets some lengths to 1.
func (s *shuffler) thinned(lengths []int) []int {
	lengths = slices.Clone(lengths)
	for axis := range lengths {
		if s.IntN(3) == 0 {
			lengths[axis] = 1
		}
	}
	return lengths
}

func (s *shuffler) next() *ops.Expr {
	x := s.pick()
	if x.Rank() < 2 {
		x = x.As(shape.Pad(x.Shape(), 2)...)
	}
	y, axis := s.fitting(x.Shape()), s.IntN(x.Rank())
	n, whole := x.Dim(axis), func(y *ops.Expr) *ops.Expr { return ops.BroadcastTo(y, x.Shape()...) }
	cut := s.IntN(n)
	makers := []func() *ops.Expr{
		func() *ops.Expr { return ops.Sin(ops.Add(x, y)) },
		func() *ops.Expr { return ops.Sub(y, ops.Mul(x, ops.Cos(y))) },
		func() *ops.Expr { return ops.Mul(x, y) },
		func() *ops.Expr { return ops.Permute(x, s.Perm(x.Rank())...) },
		func() *ops.Expr {
			lengths := slices.Clone(x.Shape())
			s.Shuffle(len(lengths), func(i, j int) { lengths[i], lengths[j] = lengths[j], lengths[i] })
			return x.As(lengths...)
		},
		func() *ops.Expr { return x.As(shape.Size(x.Shape()[:axis]), shape.Size(x.Shape()[axis:])) },
		func() *ops.Expr { return ops.Slice(x, axis, cut, cut+1+s.IntN(n-cut)) },
		func() *ops.Expr {
			return ops.Concat(axis, ops.Slice(x, axis, cut, n), ops.Slice(whole(y), axis, 0, cut))
		},
		func() *ops.Expr { return ops.Index(ops.Tanh(ops.Stack(axis, x, whole(y))), axis, s.IntN(2)) },
		func() *ops.Expr { return ops.Scale(ops.SumTo(x, s.thinned(x.Shape())), 1/float64(s.n)) },
		func() *ops.Expr { return ops.Scale(ops.Sum(ops.Mul(x, y), axis), 1/float64(n)) },
		func() *ops.Expr { return ops.StopGradient(ops.Max(x, axis)) },
		func() *ops.Expr { return ops.Diagonal(x) },
		func() *ops.Expr { return ops.Tril(x, s.IntN(3)-1) },
		func() *ops.Expr {
			batch, _, k := shape.Split(x.Shape())
			to := shape.Join(batch, k, []int{1, 2, min(k, s.n)}[s.IntN(3)])
			y := s.fitting(to)
			return ops.Scale(ops.MatMul(x, ops.BroadcastTo(y, shape.Join(shape.Pad(y.Shape(), len(to))[:len(batch)], to[len(batch):]...)...)), 1/float64(k))
		},
		func() *ops.Expr { return s.scan(x, y) },
		func() *ops.Expr { return s.scan(y, x) },
	}
	return makers[s.IntN(len(makers))]()
}

func (s *shuffler) grow(terms int) {
	for range terms {
		s.pool = append(s.pool, s.next())
	}
}

// scan has a third carry that only adds up, and may have as many steps as an axis has places.
func (s *shuffler) scan(x, y *ops.Expr) *ops.Expr {
	if s.depth > 1 {
		return x
	}
	steps, inside := []int{0, 1, 2, 2, 3, 3, s.n}[s.IntN(7-s.depth)], *s
	inside.depth++
	total := s.thinned(x.Shape())
	final, ys := []func(func(carry, x exprs) (next, y exprs), exprs, exprs) (final, ys exprs){loop.Scan, loop.ScanBackwards}[s.IntN(2)](
		func(carry, at exprs) (next, y exprs) {
			inside.pool = slices.Concat(exprs{s.pick()}, carry[2:2+s.IntN(4)/3], at, carry[:2])
			inside.grow(s.IntN(3))
			like := func(c *ops.Expr) *ops.Expr { return ops.BroadcastTo(inside.fitting(c.Shape()), c.Shape()...) }
			for _, c := range carry[:2] {
				next = append(next, []*ops.Expr{like(c), ops.Mul(c, ops.Cos(like(c))), ops.Sub(ops.Sin(like(c)), c)}[s.IntN(3)])
			}
			term := ops.SumTo(like(x), total)
			return append(next, []*ops.Expr{ops.Add(carry[2], term), ops.Sub(term, carry[2]), term}[s.IntN(3)]), exprs{inside.pick(), term}
		}, exprs{x, y, ops.BroadcastTo(s.fitting(total), total...)}, exprs{s.input(append([]int{steps}, s.thinned(x.Shape())...)...)})
	for _, y := range ys {
		if final = append(final, ops.Sum(y, 0)); steps > 0 && y.Size() < 2000 {
			final[len(final)-1] = y
		}
	}
	s.pool = append(s.pool, ops.Tanh(ops.Scale(final[s.IntN(len(final))], 0.125)))
	return ops.Tanh(ops.Scale(final[s.IntN(len(final))], 0.125))
}

func TestAnyAxisMayBeTheBatch(t *testing.T) {
	eachSet(t, func(t *testing.T, b *cpu.Backend) {
		found := 0
		for seed := range *count {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				s := &shuffler{problem: newProblem(backend.Float64, uint64(seed))}
				s.n = []int{4, 8, 9, 10}[s.IntN(4)]
				n := s.n
				first := [][]int{{n, n}, {n, n, n}, {n, n, n}, {n, 2, n}, {2, n, 2, 2}, {n, n, 2, 2}, {n, n, n, 2}}[s.IntN(7)]
				s.pool = exprs{s.input(s.thinned(first)...), s.input(first...)}
				if seed%4 == 0 {
					s.values[1][s.IntN(shape.Size(first))] = []float64{math.NaN(), math.Inf(1), 0}[s.IntN(3)]
				}
				s.grow(2 + s.IntN(6))
				outputs := exprs{s.pool[len(s.pool)-1], s.pick()}
				for range s.IntN(3) { // These are the first and second derivatives.
					wrt, last := slices.Clone(s.inputs[:2]), outputs[len(outputs)-1:]
					outputs = append(outputs, formula.OrZeros(reverse.Pullback(last, exprs{s.input(last[0].Shape()...)}, wrt), wrt)...)
				}
				chains, err := s.agree(t, b, outputs)
				if found += len(chains); err != nil {
					t.Fatal(err)
				}
			})
		}
		if t.Log(found); found < *count/8 {
			t.Errorf("there were only %d chains", found)
		}
	})
}
