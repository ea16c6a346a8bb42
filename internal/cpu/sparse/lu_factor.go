package sparse

import (
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// A luSweep is one multifrontal factorization (Duff and Reid, "The multifrontal solution of unsymmetric sets of linear equations", 1984).
// A front that finds no good pivot in some rows and columns delays them to its parent, which then outgrows what the plan gave it.
type luSweep[T backend.Number] struct {
	*luFactor[T]
	threshold float64
	states    []frontState[T]
	failed    atomic.Pointer[error] // is set if the delays do not fit in memory
}

type frontState[T backend.Number] struct {
	received, sent *delay[T]
	stopped        bool  // at or under this front
	lost           int32 // the place of the row of zeros that stopped it
}

// A delay holds the rows and columns that a front could not eliminate, as it left them.
type delay[T backend.Number] struct {
	child  *front
	places [2][]int32
	lines  [2]dense.Mat[T] // the rows, and the columns as rows; the square in which they meet comes first
	memory []T
	next   *delay[T]
}

// sweep sets the panels, unless it meets a row of zeros, which it returns.
func (f *luFactor[T]) sweep(threshold float64, workers int) (lost int, err error) {
	s := luSweep[T]{luFactor: f, threshold: threshold, states: make([]frontState[T], len(f.fronts))}
	f.budget.Add(-f.overflow.Swap(0))
	w := walk[T]{tree: f.tree, shape: frontBlock, copies: 1, open: s.open, visit: s.visit, link: s.link}
	w.up(workers)
	if err := s.failed.Load(); err != nil {
		return none, *err
	}
	for i := range s.states {
		if s.states[i].stopped {
			return int(f.own[byRow][s.states[i].lost]), nil
		}
	}
	return none, nil
}

func (*luSweep[T]) open(_ *front, block []T, workers int) {
	if workers == 1 {
		clear(block)
	} else {
		inRanges(len(block), 1, workers, func(lo, hi int) { clear(block[lo:hi]) })
	}
}

func (s *luSweep[T]) visit(f *front, block []T, workers int) {
	number := s.number[f.first]
	state, panel := &s.states[number], &s.panels[number]
	if state.stopped {
		return
	}
	stride, rest := padded(f.width()), int(f.rest)
	for _, e := range s.located[s.starts[number]:s.starts[number+1]] {
		block[int(e.row)*stride+int(e.col)] += s.values[e.source]
	}
	delayed := 0
	for d := state.received; d != nil; d = d.next {
		delayed += len(d.places[byRow])
	}
	planned := dense.RowMajor(block, 0, stride)
	x := luFront[T]{luPanel: panel, e: s.e, a: planned, width: delayed + f.width(), threshold: s.threshold}
	if state.stopped = !s.layOut(panel, f, delayed); state.stopped {
		return
	}
	if delayed > 0 {
		var buffer []T
		x.a, buffer = s.e.Scratch(x.width, x.width)
		defer pool.Put(buffer)
		x.a.Clear(delayed, x.width)
		x.a.From(delayed, 0).Clear(f.width(), delayed)
		s.e.Copy(f.width(), f.width(), x.a.From(delayed, delayed), planned)
		s.receive(&x, state.received, delayed)
		state.received = nil
	}
	lost := x.run(workers)
	if lost == none && x.pivots < x.summed && rest == 0 {
		lost = int(x.places[byRow][x.pivots])
	}
	if lost != none {
		state.stopped, state.lost = true, int32(lost)
		return
	}
	if delayed > 0 {
		s.e.Copy(rest, rest, planned.From(int(f.pivots), int(f.pivots)), x.a.From(x.summed, x.summed))
	}
	if x.pivots < x.summed {
		state.sent = x.delay(f)
	}
}

// layOut gives a panel its memory, if there is enough. The rows and columns that were delayed come first.
func (s *luSweep[T]) layOut(panel *luPanel[T], f *front, delayed int) bool {
	summed, width := delayed+int(f.pivots), delayed+f.width()
	if delayed > 0 {
		size := int64(s.e.Size)
		bytes := 2 * int64(summed*width) * size
		s.overflow.Add(bytes)
		if err := host.CheckMemory(float64(s.budget.Add(bytes) + 2*int64(width*width)*size)); err != nil {
			s.failed.Store(&err)
			return false
		}
	}
	panel.pivots, panel.summed = 0, summed
	for side := range panel.lines {
		if delayed > 0 {
			panel.lines[side], panel.places[side] = dense.RowMajor(make([]T, summed*width), 0, width), make([]int32, summed)
		} else {
			panel.lines[side], panel.places[side] = dense.RowMajor(s.lines[side], f.panel, int(f.stride)), s.places[side][f.first:][:summed]
		}
		for i := range f.pivots {
			panel.places[side][delayed+int(i)] = f.first + i
		}
	}
	return true
}

// delay copies out the summed rows and columns that hold no pivot.
func (x *luFront[T]) delay(f *front) *delay[T] {
	k := x.pivots
	count, width := x.summed-k, x.width-k
	d := &delay[T]{child: f, memory: pool.Get[T](2 * count * width)}
	for side := range d.lines {
		d.places[side], d.lines[side] = x.places[side][k:], dense.RowMajor(d.memory, side*count*width, width)
		x.e.Copy(count, width, d.lines[side], x.a.From(k, k).TransposedIf(side == byColumn))
	}
	return d
}

// receive fills the first rows and columns of a front, of which there are so many, from a list of delays.
func (s *luSweep[T]) receive(x *luFront[T], d *delay[T], delayed int) {
	for at := 0; d != nil; d = d.next {
		count := len(d.places[byRow])
		s.e.Copy(count, count, x.a.From(at, at), d.lines[byRow])
		for side, lines := range d.lines {
			copy(x.places[side][at:], d.places[side])
			to := x.a.TransposedIf(side == byColumn).From(at, delayed)
			for i := range count {
				for j, place := range s.placesOf(d.child) {
					*to.At(i, int(place)) = *lines.At(i, count+j)
				}
			}
		}
		pool.Put(d.memory)
		at += count
	}
}

// link adds a child's update to its parent's front, and hands on what it delayed.
func (s *luSweep[T]) link(child *front, below, above []T, workers int) {
	from, to := &s.states[s.number[child.first]], &s.states[child.parent]
	if to.stopped = to.stopped || from.stopped; to.stopped {
		return
	}
	if from.sent != nil {
		from.sent.next, to.received, from.sent = to.received, from.sent, nil
	}
	places, pivots := s.placesOf(child), int(child.pivots)
	sums := dense.RowMajor(above, 0, padded(s.fronts[child.parent].width()))
	update := dense.RowMajor(below, 0, padded(child.width())).From(pivots, pivots)
	if workers == 1 {
		extendAdd(sums, update, places, 0, len(places))
	} else {
		inRanges(len(places), len(places), workers, func(lo, hi int) { extendAdd(sums, update, places, lo, hi) })
	}
}

// extendAdd adds some rows of a square to the rows and columns of sums that places names. Two rows share each look at a place.
func extendAdd[T backend.Number](sums, square dense.Mat[T], places []int32, lo, hi int) {
	n, width := len(places), sums.Down
	for ; lo+2 <= hi; lo += 2 {
		a, b := sums.Row(int(places[lo]), width), sums.Row(int(places[lo+1]), width)
		p, q := square.Row(lo, n)[:n], square.Row(lo+1, n)[:n]
		for j, at := range places {
			a[at] += p[j]
			b[at] += q[j]
		}
	}
	if lo < hi {
		a := sums.Row(int(places[lo]), width)
		for j, v := range square.Row(lo, n) {
			a[places[j]] += v
		}
	}
}
