package sparse

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// A luSystem is the scaled matrix S, or its transpose, with its factors.
type luSystem[T backend.Number] struct {
	*luFactor[T]
	side    int // byRow for S
	rows    *backend.Pattern
	entries []T
	workers int
}

// system returns S or Sᵀ, which must be released.
func (f *luFactor[T]) system(transposed bool, workers int) *luSystem[T] {
	if !transposed {
		return &luSystem[T]{f, byRow, f.pattern, f.values, workers}
	}
	entries := pool.Get[T](len(f.values))
	for e, source := range f.sources {
		entries[e] = f.values[source]
	}
	return &luSystem[T]{f, byColumn, f.transpose, entries, workers}
}

func (s *luSystem[T]) release() {
	if s.side == byColumn {
		pool.Put(s.entries)
	}
}

// substitute overwrites some vectors with the solutions that the factors give.
func (s *luSystem[T]) substitute(vectors ...[]T) {
	n, k := len(s.order), len(vectors)
	x, y := pool.Get[T](n*k), pool.Get[T](n*k)
	defer pool.Put(x)
	defer pool.Put(y)
	for c, v := range vectors {
		for i, own := range s.own[s.side] {
			x[i*k+c] = v[own]
		}
	}
	w := walk[T]{
		tree: s.tree, shape: vectorBlock, copies: k,
		open:  func(_ *front, block []T, _ int) { clear(block) },
		visit: func(f *front, block []T, _ int) { s.forward(f, k, x, block) },
		link: func(child *front, below, above []T, _ int) {
			addRows(above, below[int(child.pivots)*k:], s.placesOf(child), k)
		},
	}
	workers := min(s.workers, parallel.Workers(s.size*k))
	w.up(workers)
	w.visit, w.link = func(f *front, block []T, _ int) { s.backward(f, k, x, y, block) }, func(*front, []T, []T, int) {}
	w.down(workers)
	for c, v := range vectors {
		for i, own := range s.own[1-s.side] {
			v[own] = y[i*k+c]
		}
	}
}

// forward eliminates a front's pivots from the k columns of x. The block holds the sums that its children pass up, and then its own.
func (s *luSystem[T]) forward(f *front, k int, x, block []T) {
	p := &s.panels[s.number[f.first]]
	own, places := int(f.pivots)*k, p.places[s.side]
	for i, v := range block[:own] {
		x[int(f.first)*k+i] += v
	}
	w, width := block, p.summed+int(f.rest)
	if width > f.width() {
		w = pool.Get[T](width * k)
		defer pool.Put(w)
		copy(w[p.summed*k:], block[own:])
	}
	gatherRows(w, x, places, k)
	if lines, top := p.lines[1-s.side], dense.RowMajor(w, 0, k); p.pivots > 0 {
		s.e.Kernels.Substitute(0, p.pivots, k, lines.At(0, 0), 1, lines.Down, &w[0], k, unitIf(s.side == byRow))
		if lines = lines.From(0, p.pivots); k == 1 { // As a row, the vector fills the lanes.
			s.e.SubtractSmall(1, width-p.pivots, p.pivots, top.From(p.pivots, 0), top, lines, 0)
		} else {
			s.e.SubtractSmall(width-p.pivots, k, p.pivots, top.From(p.pivots, 0), lines.Transposed(), top, 0)
		}
	}
	scatterRows(x, w, places, k)
	if width > f.width() {
		copy(block[own:], w[p.summed*k:])
	}
}

// backward finds a front's unknowns in y, where its ancestors' are known. The block is scratch memory.
func (s *luSystem[T]) backward(f *front, k int, x, y, block []T) {
	p := &s.panels[s.number[f.first]]
	if p.pivots == 0 {
		return
	}
	w, width, unknowns := block, p.summed+int(f.rest), p.places[1-s.side]
	if width > f.width() {
		w = pool.Get[T](width * k)
		defer pool.Put(w)
	}
	gatherRows(w, x, p.places[s.side][:p.pivots], k)
	gatherRows(w[p.pivots*k:], y, unknowns[p.pivots:], k)
	gatherRows(w[p.summed*k:], y, s.rowsOf(f), k)
	lines, top, last := p.lines[s.side], dense.RowMajor(w, 0, k), p.pivots-1
	s.e.SubtractSmall(p.pivots, k, width-p.pivots, top, lines.From(0, p.pivots), top.From(p.pivots, 0), 0)
	s.e.Kernels.Substitute(0, p.pivots, k, lines.At(last, last), -lines.Down, -1, &w[last*k], -k, unitIf(s.side == byColumn))
	scatterRows(y, w, unknowns[:p.pivots], k)
}

func unitIf(yes bool) kernel.Mode {
	if yes {
		return kernel.Unit
	}
	return 0
}
