package sparse

import (
	"cmp"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// A LUSolver implements backend.SparseSolver.
type LUSolver struct{ byType [4]backend.SparseSolver }

type luEngine[T backend.Number] struct{ dense *dense.Blocked[T] }

func newLUEngine[T backend.Number](set kernel.Set) luEngine[T] {
	return luEngine[T]{dense.NewBlocked[T](set, dense.CacheBlocking)}
}

// NewLUSolver returns the solver for a set that this CPU can run.
func NewLUSolver(set kernel.Set) *LUSolver {
	return &LUSolver{[...]backend.SparseSolver{newLUEngine[float32](set), newLUEngine[float64](set), newLUEngine[complex64](set), newLUEngine[complex128](set)}}
}

// SparseLU implements backend.SparseSolver.
func (c *LUSolver) SparseLU(p *backend.Pattern, values backend.Array) (backend.Array, error) {
	return c.byType[values.Type].SparseLU(p, values)
}

// SparseLUSolve implements backend.SparseSolver.
func (c *LUSolver) SparseLUSolve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	return c.byType[b.Type].SparseLUSolve(lu, b, op, check)
}

// A luFactor is P·S·Q = L·U, for the scaled S = R·A·C.
type luFactor[T backend.Number] struct {
	*luPlan
	e       *dense.Blocked[T]
	lost    int // the row to report if A is singular to working precision, or none
	scaling scaling
	values  []T          // of S
	panels  []luPanel[T] // by front; nil if the elimination could not finish

	lines    [2][]T // hold the panels that are as the plan has them
	places   [2][]int32
	overflow atomic.Int64  // the bytes of the other panels
	budget   *atomic.Int64 // the bytes that the whole batch needs
}

// A luBatch holds the factors of each member.
type luBatch[T backend.Number] struct {
	members []luFactor[T]
	bytes   atomic.Int64
}

func (b *luBatch[T]) Bytes() int { return int(b.bytes.Load()) }

func (b *luBatch[T]) Release() {
	for i := range b.members {
		f := &b.members[i]
		pool.Put(f.values)
		for side := range f.lines {
			pool.Put(f.lines[side])
			pool.Put(f.places[side])
		}
	}
	b.members = nil
}

func (e luEngine[T]) SparseLU(p *backend.Pattern, values backend.Array) (backend.Array, error) {
	if most := math.MaxInt32 / 2; p.Entries() > most {
		return backend.Array{}, fmt.Errorf("a matrix to solve with may have up to %d entries; got %d", most, p.Entries())
	}
	plan, batch := luPlanOf(p), values.Shape[:len(values.Shape)-1]
	count, name := shape.Size(batch), func() string { return shape.String(shape.Join(batch, p.Rows, p.Rows)) }
	bytes := plan.bytes(count, e.dense.Size)
	if err := host.CheckMemory(bytes); err != nil {
		return backend.Array{}, fmt.Errorf("the LU factorization of shape %s, with %d entries in each factor, %w", name(), plan.fill, err)
	}
	b := &luBatch[T]{members: make([]luFactor[T], count)}
	out := backend.Array{Type: values.Type, Shape: shape.Join(batch, p.Rows, 1), Handle: b}
	if plan.unmatched != none {
		for i := range b.members {
			b.members[i].lost = plan.unmatched
		}
		return out, nil
	}
	b.bytes.Store(int64(bytes))
	plan.locate()
	errs := make([]error, count)
	host.EachMember(count, 2*plan.nanoseconds(), func(member, workers int) {
		f := &b.members[member]
		f.luPlan, f.e, f.budget = plan, e.dense, &b.bytes
		errs[member] = f.factor(backend.Slice[T](values)[member*p.Entries():][:p.Entries()], workers)
	})
	if err := cmp.Or(errs...); err != nil {
		b.Release()
		return backend.Array{}, fmt.Errorf("the LU factorization of shape %s, with the fill that its pivots cause, %w", name(), err)
	}
	return out, nil
}

// factor tries stricter and stricter pivots, until the factors can be trusted. The first are all but static, since a delay costs
// fill and refinement mends most of what a small pivot does. A stricter try decides whatever the first leaves in doubt.
func (f *luFactor[T]) factor(a []T, workers int) (err error) {
	f.values = pool.Get[T](len(a))
	for side := range f.lines {
		f.lines[side], f.places[side] = pool.Get[T](f.size), pool.Get[int32](len(f.order))
	}
	eps := backend.TypeOf[T]().Epsilon()
	for try, threshold := range [...]float64{math.Pow(eps, 3./8), 1. / 16, 1. / 2} {
		if try < 2 {
			if f.scaling, f.lost = chooseScaling(f.luPlan, a, try > 0); f.lost != none {
				f.panels = nil
				return nil
			}
			eachRow(f.pattern, 1, 1, func(_, lo, hi int) {
				for i := lo; i < hi; i++ {
					for e := f.pattern.Start[i]; e < f.pattern.Start[i+1]; e++ {
						f.values[e] = dense.TimesPower(a[e], f.scaling.rows[i]+f.scaling.cols[f.pattern.Column[e]])
					}
				}
			})
		}
		f.panels = make([]luPanel[T], len(f.fronts))
		if f.lost, err = f.sweep(threshold, workers); err != nil {
			return err
		}
		sure := try > 0
		if f.lost != none {
			f.panels = nil
		} else {
			f.lost, sure = f.judge(try > 0, workers)
		}
		if sure {
			break
		}
	}
	return nil
}

func (e luEngine[T]) SparseLUSolve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	const mostColumns = 16 // that are solved together
	members := lu.Handle.(*luBatch[T]).members
	for i := 0; i < len(members) && check; i++ {
		if members[i].lost != none {
			return backend.Array{}, &backend.PivotError{Member: i, Pivot: members[i].lost}
		}
	}
	batch, n, _ := shape.Split(lu.Shape)
	terms := 0
	if plan := members[0].luPlan; plan != nil {
		terms = 8 * (plan.size + 8*n) // A sparse solve is bound by memory.
	}
	return e.dense.MapColumns(dense.ColumnMap[T]{Batch: batch, Rows: n, Terms: terms, Apply: func(member, k int, x dense.Mat[T], workers int) int {
		f := &members[member]
		if f.panels == nil {
			return f.lost
		}
		s := f.system(op.Transposes(), workers)
		defer s.release()
		for c := 0; c < k; c += mostColumns {
			if !s.solve(op.Conjugates(), min(mostColumns, k-c), x.From(0, c)) {
				_, row := f.radius(workers)
				return row
			}
		}
		return dense.NoPivot
	}}, b, check)
}
