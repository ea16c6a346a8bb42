package array

import (
	"math/bits"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/elementwise"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

const (
	// stripBytes is how much of each step's result exists at a time: a whole program
	// runs on one strip while that is in the first cache.
	stripBytes = 4096
	// sumRows is how many rows are added in sequence before their sums are.
	sumRows = 64
	// partialResults bounds how many partial sums are kept, so that scratch does not grow with the
	// number of terms. A result of that size has work enough for every thread without them.
	partialResults = 1 << 14
)

// Map implements backend.Structure.
func (b *Routines) Map(p *backend.Program, operands ...backend.Array) (backend.Array, error) {
	out, err := host.Alloc(p.Type, p.Shape)
	if err == nil {
		b.byType[p.Type].runProgram(p, out, operands)
	}
	return out, err
}

// A mapper is a program with its operands, laid over a loop.
type mapper[T backend.Number] struct {
	fns      *elementwise.Table[T]
	steps    []backend.Step
	operands [][]T
	loop     shape.Loop
	strip    int
	spares   int // strips for partial sums
	// A sum, or a maximum in its place, folds runs of terms or pairs of rows.
	foldRuns func(dst, x []T)
	foldPair elementwise.Func[T]
}

func (e engine[T]) runProgram(p *backend.Program, result backend.Array, operands []backend.Array) {
	m := &mapper[T]{fns: elementwise.For[T](e.set), steps: p.Steps, strip: min(stripBytes/p.Type.Size(), shape.Size(p.Over))}
	shapes := make([][]int, 0, len(operands)+1)
	for _, a := range operands {
		m.operands, shapes = append(m.operands, backend.Slice[T](a)), append(shapes, a.Shape)
	}
	m.loop = shape.NewLoop(p.Over, append(shapes, p.Shape)...)
	out := backend.Slice[T](result)
	terms := m.loop.Size() / len(out)
	if terms == 1 {
		m.each(scalar.CeilDiv(len(out), m.strip), m.strip, func(r *registers[T], i int) {
			r.evalInto(out[i*m.strip:min((i+1)*m.strip, len(out))], i*m.strip)
		})
		return
	}
	m.foldRuns, m.foldPair = m.fns.Sum, m.fns.Fn[backend.Add]
	if p.Greatest {
		m.foldRuns, m.foldPair = m.fns.Greatest, m.fns.Fn[backend.Maximum]
	}
	// The order of a sum follows from the shapes alone, so threads cannot change it.
	kept, summed := m.loop.Partition(len(operands))
	if m.loop.Strides[len(operands)][len(m.loop.Dims)-1] != 0 && len(out) >= 32 {
		m.loop = nest(summed, kept)
		m.sumColumns(out, terms)
	} else {
		m.loop = nest(kept, summed)
		m.sumRuns(out, terms)
	}
}

func nest(outer, inner shape.Loop) shape.Loop {
	strides := make([][]int, len(outer.Strides))
	for i := range strides {
		strides[i] = slices.Concat(outer.Strides[i], inner.Strides[i])
	}
	return shape.NewStridedLoop(slices.Concat(outer.Dims, inner.Dims), strides...)
}

// each runs n tasks, each of which evaluates about the given number of elements.
func (m *mapper[T]) each(n, elements int, task func(r *registers[T], i int)) {
	cost := 0 // in quarters of a nanosecond
	for _, s := range m.steps {
		cost += elementwise.Cost(s.Fn)
	}
	parallel.For(n, elements*cost/4+1, func(lo, hi int) {
		r := m.newRegisters()
		defer pool.Put(r.memory)
		for i := lo; i < hi; i++ {
			task(r, i)
		}
	})
}

// sumRuns sets out[i] to the sum of the loop's i-th run of terms steps.
func (m *mapper[T]) sumRuns(out []T, terms int) {
	if terms <= m.strip {
		runs := m.strip / terms
		m.each(scalar.CeilDiv(len(out), runs), m.strip, func(r *registers[T], task int) {
			sums := out[task*runs : min((task+1)*runs, len(out))]
			m.foldRuns(sums, r.eval(task*runs*terms, len(sums)*terms))
		})
		return
	}
	pieces, share := cutSum(terms, m.strip, len(out))
	partial := out
	if pieces > 1 {
		partial = pool.Get[T](len(out) * pieces)
		defer pool.Put(partial)
	}
	m.each(len(partial), share, func(r *registers[T], task int) {
		start := task % pieces * share
		r.sumRun(partial[task:task+1], task/pieces*terms+start, min(share, terms-start))
	})
	if pieces > 1 {
		m.reading(partial).sumRuns(out, pieces)
	}
}

// cutSum cuts the terms of each of some sums into pieces, of a share that is a multiple of unit.
func cutSum(terms, unit, sums int) (pieces, share int) {
	share = unit * scalar.CeilDiv(terms, unit*max(1, partialResults/sums))
	return scalar.CeilDiv(terms, share), share
}

// sumRun sets its one element of dst to the sum of n steps from start on, pairwise by strips.
func (r *registers[T]) sumRun(dst []T, start, n int) {
	if n <= r.strip {
		r.foldRuns(dst, r.eval(start, n))
		return
	}
	half := scalar.CeilDiv(n, 2*r.strip) * r.strip
	r.sumRun(dst, start, half)
	first := dst[0]
	r.sumRun(dst, start+half, n-half)
	r.pair = [2]T{first, dst[0]}
	r.foldRuns(dst, r.pair[:])
}

// sumColumns reads the loop as the given number of rows like out, and adds them.
func (m *mapper[T]) sumColumns(out []T, rows int) {
	groups, share := cutSum(rows, sumRows, len(out))
	partial := out
	if groups > 1 {
		partial = pool.Get[T](groups * len(out))
		defer pool.Put(partial)
	}
	m.spares = halvings(share)
	strips := scalar.CeilDiv(len(out), m.strip)
	m.each(groups*strips, min(rows, share)*min(m.strip, len(out)), func(r *registers[T], task int) {
		group, left := task/strips, task%strips*m.strip
		sums := partial[group*len(out)+left:][:min(m.strip, len(out)-left)]
		r.sumStrips(sums, group*share*len(out)+left, len(out), min(share, rows-group*share))
	})
	if groups > 1 {
		m.reading(partial).sumColumns(out, groups)
	}
}

// sumStrips sets dst to the sum of n strips that lie stride steps apart, pairwise by runs of sumRows.
func (r *registers[T]) sumStrips(dst []T, start, stride, n int) {
	if n <= sumRows {
		r.evalInto(dst, start)
		for row := 1; row < n; row++ {
			r.foldPair(dst, dst, r.eval(start+row*stride, len(dst)), nil)
		}
		return
	}
	half := scalar.CeilDiv(n, 2*sumRows) * sumRows
	r.sumStrips(dst, start, stride, half)
	second := r.own(len(r.steps) + halvings(n))[:len(dst)]
	r.sumStrips(second, start+half*stride, stride, n-half)
	r.foldPair(dst, dst, second, nil)
}

// halvings is how often sumStrips halves n rows. Each time takes one more strip.
func halvings(n int) int { return bits.Len(uint((n - 1) / sumRows)) }

// reading returns a mapper whose values are those of x.
func (m *mapper[T]) reading(x []T) *mapper[T] {
	next := *m
	next.steps, next.operands = []backend.Step{{Fn: backend.Load}}, [][]T{x}
	next.loop = shape.Loop{Dims: []int{len(x)}, Strides: [][]int{{1}}}
	return &next
}
