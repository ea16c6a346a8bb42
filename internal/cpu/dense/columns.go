package dense

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// A ColumnMap is a batch of linear maps, each of which acts in place on the columns of a matrix.
type ColumnMap[T backend.Number] struct {
	Batch []int
	Rows  int // of a result; the work is on this many rows or on B's, whichever is more
	Terms int // multiply-adds per column
	// Apply transforms the k columns of x by a member's map, or returns its bad pivot.
	Apply func(member, k int, x Mat[T], workers int) (pivot int)
}

// The operands of a ColumnMap's grouping, after the map itself.
const (
	ofInput = 1 + iota
	ofOutput
)

// MapColumns applies f to b. Right-hand sides that share a map are set side by side, as many
// at a time as fit in cache, so that the kernels see one wide matrix.
func (e *Blocked[T]) MapColumns(f ColumnMap[T], b backend.Array, check bool) (backend.Array, error) {
	batchB, rowsB, k := shape.Split(b.Shape)
	batch, result := batchB, b.Shape
	if !slices.Equal(f.Batch, batchB) || f.Rows != rowsB {
		batch, _ = shape.Broadcast(f.Batch, batchB)
		result = shape.Join(batch, f.Rows, k)
	}
	out, err := host.Alloc(b.Type, result)
	if err != nil {
		return out, err
	}
	g := host.NewGrouping(f.Batch, batchB, batch)
	w := columnWork[T]{
		e: e, apply: f.Apply, rows: max(rowsB, f.Rows),
		in:   sides[T]{g, ofInput, backend.Slice[T](b), rowsB, k},
		to:   sides[T]{g, ofOutput, backend.Slice[T](out), f.Rows, k},
		unit: scalar.CeilDiv(2*narrowBytes, k*e.Size), // as in Substitute
	}
	// A small map is best served from the first cache; a large one is read once for more columns.
	width := chunkBytes / w.rows / (2 * narrowBytes) * (2 * narrowBytes)
	switch {
	case w.rows > e.Whole:
		width = farBytes
	case width == 0 || width >= farBytes && w.rows > fewRows:
		width = farBytes / 2
	}
	w.chunks = max(1, min(scalar.CeilDiv(g.Each*k*e.Size, width), g.Each/w.unit))
	cols := scalar.CeilDiv(g.Each, w.chunks) * k
	cost := e.Nanoseconds(f.Terms*max(cols, 2*e.Kernels.Lanes), w.rows*cols)
	if g.Groups*w.chunks > 1 {
		return host.Checked(out, w.doAll(cost), check)
	}
	var failed backend.FirstFailure // A single job keeps this off the heap, since an allocation would slow a tiny one.
	w.do(0, parallel.Workers(cost), &failed)
	return host.Checked(out, &failed, check)
}

// chunkBytes of columns stay in the first cache, beside the map.
const chunkBytes = 24 << 10

// A columnWork cuts each group of right-hand sides into chunks, at multiples of unit. A chunk is a job.
type columnWork[T backend.Number] struct {
	e                  *Blocked[T]
	apply              func(member, k int, x Mat[T], workers int) (pivot int)
	in, to             sides[T]
	rows, unit, chunks int
}

func (w columnWork[T]) doAll(cost int) *backend.FirstFailure {
	failed := new(backend.FirstFailure)
	host.EachMember(w.in.g.Groups*w.chunks, cost, func(job, workers int) { w.do(job, workers, failed) })
	return failed
}

func (w *columnWork[T]) do(job, workers int, failed *backend.FirstFailure) {
	in, to := &w.in, &w.to
	group, lo, hi := job, 0, 1
	if in.g.Each > 1 {
		group = job / w.chunks
		lo, hi = parallel.Part(in.g.Each, w.unit, w.chunks, job%w.chunks)
	}
	var buffer []T
	x, k, direct := to.member(group, lo), (hi-lo)*in.k, hi-lo == 1 && w.rows == to.rows
	if !direct {
		x, buffer = w.e.Scratch(w.rows, k)
	}
	in.each(group, lo, hi, func(col, cols int, b Mat[T]) { w.e.CopyOn(workers, in.rows, cols, x.From(0, col), b) })
	x.From(in.rows, 0).Clear(w.rows-in.rows, k)
	if pivot := w.apply(group, k, x, workers); pivot != NoPivot {
		failed.NotePivot(group, pivot)
		for i := lo; i < hi; i++ {
			scalar.FillNaN(to.member(group, i).Row(0, to.rows*to.k))
		}
	} else if !direct {
		to.each(group, lo, hi, func(col, cols int, b Mat[T]) { w.e.CopyOn(workers, to.rows, cols, b, x.From(0, col)) })
	}
	pool.Put(buffer)
}

// sides is a batch of rows×k matrices, as an operand of a grouping.
type sides[T backend.Number] struct {
	g       host.Grouping
	operand int
	data    []T
	rows, k int
}

func (s *sides[T]) member(group, i int) Mat[T] {
	return RowMajor(s.data, s.g.Member(s.operand, group, i)*s.rows*s.k, s.k)
}

// each visits members [lo, hi) of a group as blocks of columns: all at once if they
// are evenly spaced vectors.
func (s *sides[T]) each(group, lo, hi int, visit func(col, cols int, b Mat[T])) {
	if step, even := s.g.Step(s.operand); even && s.k == 1 && hi-lo > 1 {
		b := s.member(group, lo)
		b.By = step * s.rows
		visit(0, hi-lo, b)
		return
	}
	for i := lo; i < hi; i++ {
		visit((i-lo)*s.k, s.k, s.member(group, i))
	}
}
