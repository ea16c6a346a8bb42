package cpu

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/elementwise"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

const (
	// stripBytes is how much of each step's result exists at a time: a whole program
	// runs on one strip while that is in the first cache.
	stripBytes = 4096
	// sumRows is how many rows are added in sequence before their sums are.
	sumRows = 64
)

// Map implements backend.Structure.
func (b *Backend) Map(p *backend.Program, operands ...backend.Array) (backend.Array, error) {
	out, err := alloc(p.Type, p.Shape)
	if err == nil {
		[...]func(kernel.Set, *backend.Program, backend.Array, []backend.Array){
			runProgram[float32], runProgram[float64], runProgram[complex64], runProgram[complex128],
		}[p.Type](b.set, p, out, operands)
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
}

func runProgram[T backend.Number](set kernel.Set, p *backend.Program, result backend.Array, operands []backend.Array) {
	m := &mapper[T]{fns: elementwise.For[T](set), steps: p.Steps, strip: min(stripBytes/p.Type.Size(), shape.Size(p.Over))}
	shapes := make([][]int, 0, len(operands)+1)
	for _, a := range operands {
		m.operands, shapes = append(m.operands, backend.Slice[T](a)), append(shapes, a.Shape)
	}
	m.loop = shape.NewLoop(p.Over, append(shapes, p.Shape)...)
	out := backend.Slice[T](result)
	terms := m.loop.Size() / len(out)
	if terms == 1 {
		m.each(ceilDiv(len(out), m.strip), m.strip, func(r *registers[T], i int) {
			r.evalInto(out[i*m.strip:min((i+1)*m.strip, len(out))], i*m.strip)
		})
		return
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
		m.each(ceilDiv(len(out), runs), m.strip, func(r *registers[T], task int) {
			sums := out[task*runs : min((task+1)*runs, len(out))]
			values := r.eval(task*runs*terms, len(sums)*terms)
			for i := range sums {
				sums[i] = m.fns.Sum(values[i*terms:][:terms])
			}
		})
		return
	}
	pieces := ceilDiv(terms, m.strip)
	partial := pool.Get[T](len(out) * pieces)
	defer pool.Put(partial)
	m.each(len(partial), m.strip, func(r *registers[T], task int) {
		start := task % pieces * m.strip
		partial[task] = m.fns.Sum(r.eval(task/pieces*terms+start, min(m.strip, terms-start)))
	})
	m.reading(partial).sumRuns(out, pieces)
}

// sumColumns reads the loop as the given number of rows like out, and adds them.
func (m *mapper[T]) sumColumns(out []T, rows int) {
	groups, partial := ceilDiv(rows, sumRows), out
	if groups > 1 {
		partial = pool.Get[T](groups * len(out))
		defer pool.Put(partial)
	}
	strips := ceilDiv(len(out), m.strip)
	m.each(groups*strips, min(rows, sumRows)*min(m.strip, len(out)), func(r *registers[T], task int) {
		group, left := task/strips, task%strips*m.strip
		sums := partial[group*len(out)+left:][:min(m.strip, len(out)-left)]
		r.evalInto(sums, group*sumRows*len(out)+left)
		for row := group*sumRows + 1; row < min((group+1)*sumRows, rows); row++ {
			m.fns.Fn[backend.Add](sums, sums, r.eval(row*len(out)+left, len(sums)), nil)
		}
	})
	if groups > 1 {
		m.reading(partial).sumColumns(out, groups)
	}
}

// reading returns a mapper whose values are those of x.
func (m *mapper[T]) reading(x []T) *mapper[T] {
	loop := shape.Loop{Dims: []int{len(x)}, Strides: [][]int{{1}}}
	return &mapper[T]{fns: m.fns, steps: []backend.Step{{Fn: backend.Load}}, operands: [][]T{x}, loop: loop, strip: m.strip}
}
