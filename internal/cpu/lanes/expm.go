package lanes

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/taylor"
)

// Expm sets x to the exponential of the first operand or, if there is a second, to its derivative
// in that direction. It calls fail for each member of the first that is not finite.
func (e *Solver) Expm(x backend.Array, operands []backend.Array, fail func(int, backend.Fault)) {
	out, batch := e.result(x)
	out.re, out.im = -1, -1
	n, derivative := out.rows, len(operands) > 1
	var in []*operand
	for _, a := range operands {
		o := e.operand(a, batch, backend.Full)
		o.re, o.im = -1, -1
		in = append(in, o)
	}
	slots, row := e.room(0), e.room(maxWeights)
	slots.block = (taylor.Slots*len(in) - len(in) - 1) * out.block // the operands' own room makes up the rest
	e.run(out.count, taylor.Products*(2*len(in)-1)*n*n*n+100, func(w *worker) {
		s := &negated{worker: w, n: n, cells: out.block / e.cell, apart: w.blocks * out.block}
		for range taylor.Slots * len(in) {
			s.slots = append(s.slots, w.reserve(&out.layout))
		}
		s.row = w.zeros(&row.layout)
		for i, o := range in {
			w.loadTo(s.slots[taylor.Input+taylor.Slot(i*taylor.Slots)], o)
		}
		members := w.blocks * e.width
		result := taylor.New(e.typ, members, derivative).Run(s, members, func(member int) {
			if member < w.members {
				fail(w.first+member, backend.NotFinite)
			}
		})
		w.store(out, s.slots[result])
	}, append(in, out, slots, row)...)
}

// maxWeights is the most that Combine takes.
const maxWeights = 4

// negated is a taylor.Workspace that holds each matrix's negative, because Dot subtracts.
type negated struct {
	*worker
	n     int
	slots []grid
	cells int  // in a block of a slot, with any padding
	apart int  // bytes from one slot to the next
	row   grid // cells for weights, or for a number of each member's
}

func (s *negated) Normalize(a taylor.Slot, factors []float64) {
	s.onColumns(s.kernels.Normalize, s.slots[a].transposed(), s.n, s.n, s.row.row(0, 0))
	s.numbers(s.row, factors, true)
}

func (s *negated) SquaredNorms(a taylor.Slot, norms []float64) {
	sum, g := s.row.row(0, 0), s.slots[a]
	s.clear(s.row)
	for i := range s.n {
		s.dot(sum, g.row(i, 0), g.from(i, 0).transposed(), kernel.Line{}, s.n, 1, -1)
	}
	s.numbers(s.row, norms, true)
	for i, x := range norms {
		norms[i] = -x
	}
}

func (s *negated) Scale(a taylor.Slot, factors []float64) {
	s.numbers(s.row, factors, false)
	g := s.slots[a]
	s.onColumns(s.real.kernels.Scale, grid{g.at, s.vector, 0, g.next}, g.next/s.vector, 1, s.row.row(0, 0))
}

func (s *negated) Combine(c taylor.Slot, identity float64, first taylor.Slot, weights []float64) {
	s.clear(s.slots[c])
	if identity != 0 {
		s.fill(s.slots[c].diagonal(), s.n, -identity)
	}
	if len(weights) == 0 {
		return
	}
	s.clear(s.row)
	for k, weight := range weights {
		s.fill(s.row.row(0, k), 1, -weight)
	}
	terms := s.slots[first]
	terms.down = s.apart
	s.dot(s.slots[c].row(0, 0), s.row.row(0, 0), terms, kernel.Line{}, len(weights), s.cells, 1)
}

func (s *negated) MulAdd(c, a, b taylor.Slot) {
	s.multiply(s.slots[c], s.slots[a], s.slots[b], s.n, 1)
}

// repeated is a row that has g's first cell in every place.
func repeated(g grid) grid { return grid{g.at, 0, 0, g.next} }

// one returns a row of ones.
func (s *negated) one() grid {
	s.clear(s.row)
	s.fill(s.row.row(0, 0), 1, 1)
	return repeated(s.row)
}

func (s *negated) AddIdentity(a taylor.Slot) {
	diagonal, one := s.slots[a].diagonal(), s.one()
	s.copy(s.slots[taylor.Input].row(0, 0), diagonal, s.n, 1)
	s.dot(diagonal, one.row(0, 0), one, kernel.Line{}, 1, s.n, 1)
}

func (s *negated) MendSquare(c, a taylor.Slot, chosen []float64) {
	n, x, none := s.n, s.slots[a], kernel.Line{}
	d, spare, margin, bar := s.slots[taylor.Input], s.slots[taylor.Input+1], s.slots[taylor.Input+2], s.slots[taylor.Input+3]
	s.copy(spare.row(0, 0), x.diagonal(), n, 1)
	s.copy(x.diagonal(), d.row(0, 0), n, 1)
	s.args.Y, s.args.X, s.args.Width, s.args.Re, s.args.Im = d.row(0, 0), x.diagonal(), n, 2, 2
	s.call(s.kernels.Copy)
	for i := range n {
		s.dot(d.row(0, i), x.row(i, 0), x.from(0, i), none, n, 1, 1)
	}
	s.copy(x.diagonal(), spare.row(0, 0), n, 1)

	// The margin is ½ + Re d where chosen, and −Inf elsewhere.
	s.numbers(s.row, chosen, false)
	s.fill(margin.row(0, 0), n, math.Inf(-1))
	s.fill(bar.row(0, 0), n, 0.5)
	s.exchange(margin.row(0, 0), bar.row(0, 0), n, s.row.row(0, 0))
	one := s.one()
	s.dot(margin.row(0, 0), one.row(0, 0), d, none, 1, n, 1)

	// Where it is positive, d stays and the square gets 1 + d. Elsewhere d comes from the square.
	square := s.slots[c]
	s.copy(spare.row(0, 0), d.row(0, 0), n, 1)
	s.copy(bar.row(0, 0), d.row(0, 0), n, 1)
	s.dot(bar.row(0, 0), one.row(0, 0), one, none, 1, n, 1)
	s.copy(d.row(0, 0), square.diagonal(), n, 1)
	s.fill(s.row.row(0, 1), 1, -1)
	s.dot(d.row(0, 0), s.row.row(0, 1), one, none, 1, n, 1)
	for i := range n {
		s.exchange(d.row(0, i), spare.row(0, i), 1, margin.row(0, i))
		s.exchange(square.row(i, i), bar.row(0, i), 1, margin.row(0, i))
	}
}

func (s *negated) Restore(c, a taylor.Slot, chosen []float64) {
	s.numbers(s.row, chosen, false)
	s.exchange(s.slots[c].row(0, 0), s.slots[a].row(0, 0), s.cells, s.row.row(0, 0))
}
