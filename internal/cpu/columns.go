package cpu

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// A columnMap is a batch of linear maps, each of which acts in place on the columns of a matrix.
type columnMap[T backend.Number] struct {
	batch []int
	rows  int // of a result; B's rows, or these if they are more, are worked on
	terms int // multiply-adds per column
	// apply transforms the k columns of x by a member's map, or returns its bad pivot.
	apply func(member, k int, x mat[T], workers int) (pivot int)
}

// The operands of a columnMap's grouping, after the map itself.
const (
	ofInput = 1 + iota
	ofOutput
)

// mapColumns applies f to b. Right-hand sides that share a map are set side by side, a
// cacheful at a time, so that the kernels see one wide matrix.
func (e *blocked[T]) mapColumns(f columnMap[T], b backend.Array, check bool) (backend.Array, error) {
	batchB, rowsB, k := shape.Split(b.Shape)
	batch, result := batchB, b.Shape
	if !slices.Equal(f.batch, batchB) || f.rows != rowsB {
		batch, _ = shape.Broadcast(f.batch, batchB)
		result = shape.Join(batch, f.rows, k)
	}
	out, err := alloc(b.Type, result)
	if err != nil {
		return out, err
	}
	g := newGrouping(f.batch, batchB, batch)
	w := columnWork[T]{
		e: e, apply: f.apply, rows: max(rowsB, f.rows),
		in:   sides[T]{g, ofInput, backend.Slice[T](b), rowsB, k},
		to:   sides[T]{g, ofOutput, backend.Slice[T](out), f.rows, k},
		unit: ceilDiv(2*narrowBytes, k*e.size), // as in substitute
	}
	// A small map is best served from the first cache; a large one is read once for more columns.
	width := farBytes / 2
	if w.rows > e.whole {
		width = farBytes
	}
	w.chunks = max(1, min(ceilDiv(g.each*k*e.size, width), g.each/w.unit))
	cols := ceilDiv(g.each, w.chunks) * k
	cost := e.nanoseconds(f.terms*max(cols, 2*e.kernels.Lanes), w.rows*cols)
	if g.groups*w.chunks > 1 {
		return checked(out, w.doAll(cost), check)
	}
	var failed backend.FirstBad // a lone job keeps its state off the heap, which a tiny one would feel
	w.do(0, parallel.Workers(cost), &failed)
	return checked(out, &failed, check)
}

// A columnWork cuts each group of right-hand sides into chunks, at multiples of unit. A chunk is a job.
type columnWork[T backend.Number] struct {
	e                  *blocked[T]
	apply              func(member, k int, x mat[T], workers int) (pivot int)
	in, to             sides[T]
	rows, unit, chunks int
}

func (w columnWork[T]) doAll(cost int) *backend.FirstBad {
	failed := new(backend.FirstBad)
	eachMember(w.in.g.groups*w.chunks, cost, func(job, workers int) { w.do(job, workers, failed) })
	return failed
}

func (w *columnWork[T]) do(job, workers int, failed *backend.FirstBad) {
	in, to := &w.in, &w.to
	group, lo, hi := job, 0, 1
	if in.g.each > 1 {
		group = job / w.chunks
		lo, hi = share(in.g.each, w.unit, w.chunks, job%w.chunks)
	}
	var buffer []T
	x, k, direct := to.member(group, lo), (hi-lo)*in.k, hi-lo == 1 && w.rows == to.rows
	if !direct {
		x, buffer = w.e.scratch(w.rows, k)
	}
	in.each(group, lo, hi, func(col, cols int, b mat[T]) { w.e.copyOn(workers, in.rows, cols, x.from(0, col), b) })
	x.from(in.rows, 0).clear(w.rows-in.rows, k)
	if pivot := w.apply(group, k, x, workers); pivot != noPivot {
		failed.Note(group, pivot)
		for i := lo; i < hi; i++ {
			fillNaN(to.member(group, i).row(0, to.rows*to.k))
		}
	} else if !direct {
		to.each(group, lo, hi, func(col, cols int, b mat[T]) { w.e.copyOn(workers, to.rows, cols, b, x.from(0, col)) })
	}
	pool.Put(buffer)
}

// sides is a batch of rows×k matrices, as an operand of a grouping.
type sides[T backend.Number] struct {
	g       grouping
	operand int
	data    []T
	rows, k int
}

func (s *sides[T]) member(group, i int) mat[T] {
	return rowMajor(s.data, s.g.member(s.operand, group, i)*s.rows*s.k, s.k)
}

// each visits members [lo, hi) of a group as blocks of columns: all at once if they
// are evenly spaced vectors.
func (s *sides[T]) each(group, lo, hi int, visit func(col, cols int, b mat[T])) {
	if step, even := s.g.step(s.operand); even && s.k == 1 && hi-lo > 1 {
		b := s.member(group, lo)
		b.by = step * s.rows
		visit(0, hi-lo, b)
		return
	}
	for i := lo; i < hi; i++ {
		visit((i-lo)*s.k, s.k, s.member(group, i))
	}
}
