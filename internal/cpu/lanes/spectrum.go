package lanes

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// Eigh and SVD reduce each member to a real band of two diagonals, and run the QR iteration on that.
// Every lane has its own shift and splits where it will. Where it has split, its rotations
// are exactly the identity, so a member that is done is none the worse for waiting on the others.

// sweepsPerValue limits the iteration, which takes two or three. Tests lower it.
var sweepsPerValue = 30

// chaseBlocks is the least group in which a sweep's square roots and divisions overlap enough.
// The larger the order, the less they matter beside its rotations.
func chaseBlocks(n int) int { return min(max(64/n, 1), 4) }

// A spectrum is what Eigh and SVD have in common: n real values for each member, and perhaps vectors.
type spectrum struct {
	n                  int
	results            []*operand // the values, and then any vectors
	cells, reals, work *operand
	network            [][2]int
	fail               func(member int, fault backend.Fault)
}

func (e *Solver) newSpectrum(results []backend.Array, fail func(int, backend.Fault)) *spectrum {
	values := results[0]
	last := len(values.Shape) - 1
	n := values.Shape[last]
	values.Shape = shape.Join(values.Shape[:last], 1, n)
	s := &spectrum{
		n: n, cells: e.room(2 + 2*n), reals: e.real.room(3 + n), work: e.real.room(4 * n),
		network: sortingNetwork(n), fail: fail,
	}
	out, _ := e.real.result(values)
	s.results = append(s.results, out)
	for _, a := range results[1:] {
		out, _ := e.result(a)
		s.results = append(s.results, out)
	}
	for _, out := range s.results {
		out.plusZero = true // a zero's sign depends on how long the member waited
	}
	return s
}

// reduced is a worker on a group of a spectrum, with the bands that its members are reduced to.
type reduced struct {
	*worker
	*spectrum
	factor           grid // a cell: what the matrix was multiplied by
	status           grid // a cell: NaN where a member has not converged
	tau              grid // a row of 2n cells
	diagonal, beside grid // rows of vectors
	state            grid // two vectors
	turns            grid // a column of four vectors for each step of a sweep
}

// run calls body on each group, and then stores the values and deals with the members that failed.
func (s *spectrum) run(e *Solver, in *operand, steps int, body func(reduced)) {
	values := s.results[0]
	e.runGroups(chaseBlocks(s.n), values.count, steps, func(w *worker) {
		vectors := func(g grid) grid { return grid{g.at, e.vector, e.vector, g.next} }
		cells, reals := w.zeros(&s.cells.layout), vectors(w.zeros(&s.reals.layout))
		b := reduced{
			worker: w, spectrum: s, factor: cells, status: cells.from(0, 1), tau: cells.from(0, 2),
			diagonal: vectors(w.reserve(&values.layout)), state: reals, beside: reals.from(0, 3),
			turns: vectors(w.reserve(&s.work.layout)),
		}
		b.turns.right *= 4
		body(b)

		w.args.Y, w.args.D, w.args.Width = b.diagonal.row(0, 0), b.factor.row(0, 0), s.n
		w.call(e.real.kernels.Divide)
		w.store(values, b.diagonal)
		w.discard(b.factor, backend.NotFinite, s.fail, s.results...)
		w.discard(b.status, backend.NoConvergence, s.fail, s.results...)
	}, append([]*operand{in, s.cells, s.reals, s.work}, s.results...)...)
}

// A basis is a matrix of vectors, whose columns follow the band's. One with no rows is not wanted.
type basis struct {
	grid
	rows int
}

// identity returns a basis that will become the given result or its transpose, if there is such a result.
func (b reduced) identity(result int, transposed bool) basis {
	if result >= len(b.results) {
		return basis{}
	}
	out := b.results[result]
	v := basis{b.zeros(&out.layout), out.rows}
	if transposed {
		v = basis{v.transposed(), out.cols}
	}
	b.fill(v.diagonal(), b.n, 1)
	return v
}

// accumulate turns the identity v into the product of count reflectors, which leave its first skip rows alone.
func (b reduced) accumulate(v basis, reflectors grid, skip, count int) {
	for j := count - 1; j >= 0 && v.rows > 0; j-- {
		b.reflect(v.from(skip, skip+j), reflectors, b.tau, j, v.rows-skip, b.n-skip-j, 1)
	}
}

// iterate makes the band diagonal, starting from the one in a. It turns the bases as Chase says, in order.
func (b reduced) iterate(a grid, deflate, chase func(*kernel.LaneArgs), roundoffs float64, bases ...basis) {
	args, eps, steps := &b.args, b.typ.Epsilon(), b.n-1
	b.copyReal(b.diagonal.row(0, 0), a.diagonal(), b.n)
	b.fill(b.status.row(0, 0), 1, 1)
	if steps == 0 {
		return
	}
	b.copyReal(b.beside.row(0, 0), a.from(0, 1).diagonal(), steps)
	for sweep := 0; ; sweep++ {
		args.Y, args.X, args.D, args.M = b.diagonal.row(0, 0), b.beside.row(0, 0), b.state.row(0, 0), b.turns.row(0, 0)
		args.Width, args.Re, args.Im = steps, roundoffs*eps, eps/64
		b.call(deflate)
		if steps = args.Width; steps == 0 {
			return
		}
		if sweep == sweepsPerValue*b.n {
			b.giveUp()
			return
		}
		b.call(chase)
		for i, v := range bases {
			b.rotate(v, b.turns.row(2*i, 0), steps)
		}
	}
}

// rotate applies a sweep's rotations to the real parts of v, and then to any imaginary parts.
func (b reduced) rotate(v basis, turns kernel.Line, steps int) {
	args := &b.args
	for part := 0; part < b.cell && v.rows > 0; part += b.vector {
		args.M, args.Across, args.Width, args.X, args.Depth = v.row(0, 0), v.down, v.rows, turns, steps
		args.M.At += uintptr(part)
		b.call(b.kernels.Rotate)
	}
}

// giveUp sets status to NaN in the lanes where anything is left beside the diagonal.
func (b reduced) giveUp() {
	b.onColumns(b.real.kernels.Phase, b.beside, 1, b.n-1, b.turns.row(0, 0))
	for j := range b.n - 1 {
		b.fill(b.tau.row(0, 0), 1, math.NaN())
		b.exchange(b.status.row(0, 0), b.tau.row(0, 0), 1, b.beside.row(0, j))
	}
}

// sort puts the diagonal in order, and the columns of the bases with it.
func (b reduced) sort(descending bool, bases ...basis) {
	moved := b.state.row(0, 0)
	for _, pair := range b.network {
		i, j := pair[0], pair[1]
		if descending {
			i, j = j, i
		}
		b.args.Y, b.args.X, b.args.D = b.diagonal.row(0, i), b.diagonal.row(0, j), moved
		b.call(b.kernels.Order)
		for _, v := range bases {
			if v.rows > 0 {
				b.exchange(v.column(0, i), v.column(0, j), v.rows, moved)
			}
		}
	}
}
