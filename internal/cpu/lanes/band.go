package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// A BandLU is a batch of factorizations of banded matrices. Each row of a member has
// FactorWidth cells, and its extras are as an LU's. Exchanges do not reach earlier columns of L.
type BandLU struct {
	factors
	band     backend.Band
	bad      backend.FirstFailure
	Suspects Suspects
}

// flat describes a with each member as one row, so that pieces span its short rows.
func (e *Solver) flat(a backend.Array, batch []int) *operand {
	own, rows, cols := shape.Split(a.Shape)
	a.Shape = shape.Join(own, 1, rows*cols)
	return e.operand(a, batch, backend.Full)
}

// folded reads the one row of g as rows of the given length.
func (g grid) folded(cols int) grid { return grid{g.at, cols * g.right, g.right, g.next} }

// A bandInput is the strips that make up a batch of banded matrices.
type bandInput struct {
	backend.Band
	strips   []backend.Strip
	operands []*operand
	tallies  *operand
}

func (e *Solver) newBandInput(strips []backend.Strip, arrays []backend.Array, batch []int) (in bandInput, factors *operand) {
	in = bandInput{Band: backend.BandOf(strips), strips: strips}
	if in.tallies = e.room(0); !e.hasKernels(in.Band) {
		in.tallies = e.tallies(in.Order)
	}
	for _, a := range arrays {
		in.operands = append(in.operands, e.flat(a, batch))
	}
	return in, e.flat(backend.Array{Shape: shape.Join(batch, in.Order, in.FactorWidth())}, batch)
}

// BandLU factors with partial pivoting the matrices that the strips make up, over a batch to which
// they all broadcast. The band may have MaxOrder − 1 diagonals under the main one.
func (e *Solver) BandLU(strips []backend.Strip, arrays []backend.Array, batch []int) *BandLU {
	in, cells := e.newBandInput(strips, arrays, batch)
	f := &BandLU{band: in.Band, factors: factors{solver: e, operand: *cells}}
	blocks := (f.count + e.width - 1) / e.width
	f.data, f.stride, f.extra = pool.Get[byte](blocks*f.block), f.block/e.width, pool.Get[byte](blocks*in.Order*e.width)
	e.run(f.count, f.cols, func(w *worker) {
		a, pivots := f.matrix(w)
		w.noteSuspects(w.factorBand(a, pivots, &in), a, in.Order, &f.Suspects, &f.bad)
	}, append(in.operands, in.tallies, &f.operand)...)
	return f
}

// BandSolve is BandLU and an unchecked Solve, with the factors in scratch memory. The batch of A is x's.
func (e *Solver) BandSolve(x backend.Array, strips []backend.Strip, arrays []backend.Array, b backend.Array, op backend.Op) []Suspect {
	batch, n, _ := shape.Split(x.Shape)
	in, cells := e.newBandInput(strips, arrays, batch)
	out, rhs := e.bandSides(x, b, op)
	exchanges := &operand{layout: layout{block: (n*e.width + e.cell - 1) / e.cell * e.cell}}
	cells.stride = 0 // there is nothing to prefetch
	var bad backend.FirstFailure
	var suspects Suspects
	e.run(shape.Size(batch), cells.cols, func(w *worker) {
		a, pivots := unfolded(w.reserve(&cells.layout), in.Band), w.reserve(&exchanges.layout)
		pivots.right = w.width
		w.noteSuspects(w.factorBand(a, pivots, &in), a, in.Order, &suspects, &bad)
		w.solveBandTo(out, rhs, a, pivots, in.Band, op)
		if bad.Err(true) != nil {
			w.spoil(out, a, n, &bad)
		}
	}, append(in.operands, in.tallies, cells, exchanges, rhs, out)...)
	return suspects.List()
}

// unfolded indexes the cells of a band's factors as a full matrix.
func unfolded(cells grid, band backend.Band) grid {
	return cells.from(0, band.Below).folded(band.FactorWidth() - 1)
}

// matrix returns the worker's blocks, and a row of their pivots.
func (f *BandLU) matrix(w *worker) (a, pivots grid) {
	block, next := w.first/w.width, f.band.Order*w.width
	a = unfolded(w.grid(&f.layout, address(f.data[block*f.block:])), f.band)
	return a, grid{at: address(f.extra[block*next:]), right: w.width, next: next}
}

// zeroCell is a cell of zeros in any set and type.
var zeroCell = make([]byte, 2*kernel.AVX512.VectorBytes())

// factorBand sets a to the factors of the group's matrices, and returns the outcome of their screen.
func (w *worker) factorBand(a, pivots grid, in *bandInput) (outcome grid) {
	loaded := make([]grid, 0, 3)
	for i, s := range in.strips {
		loaded = append(loaded, w.load(in.operands[i]).folded(s.Width))
	}
	if w.hasKernels(in.Band) {
		w.factorTridiagonal(a, pivots, in.strips, loaded)
		return a.from(0, -1)
	}
	tallies := w.zeros(&in.tallies.layout)
	for i, s := range in.strips {
		w.raise(tallies, loaded[i], s)
		w.place(a, loaded[i], s)
	}
	n := in.Order
	for d := in.Above + 1; d <= min(in.Reach(), n-1); d++ {
		w.copy(a.from(0, d).diagonal(), kernel.Line{At: address(zeroCell)}, n-d, 1)
	}
	for j := range n - 1 {
		rows := min(in.Below, n-1-j)
		w.findMultipliers(a, pivots, j, rows, j, j+1)
		w.applyStep(a.from(0, j+1), a, pivots, j, rows, min(in.Reach(), n-1-j))
	}
	return w.screen(a, pivots, tallies, in.Band)
}

// raise takes a strip into the peaks of the rows and columns.
func (w *worker) raise(tallies, strip grid, s backend.Strip) {
	for j := range s.Width {
		if lo, hi := s.Diagonal(j); lo < hi {
			w.args.Y, w.args.D = w.tally(tallies, s.Top+lo), w.tally(tallies, s.Column(lo, j))
			w.args.X, w.args.Width = strip.column(lo, j), hi-lo
			w.call(w.kernels.Raise)
		}
	}
}

// place copies a strip to where it lies in a.
func (w *worker) place(a, strip grid, s backend.Strip) {
	for j := range s.Width {
		if lo, hi := s.Diagonal(j); lo < hi {
			w.copy(a.from(s.Top+lo, s.Column(lo, j)).diagonal(), strip.column(lo, j), hi-lo, 1)
		}
	}
}

// Solve sets x so that op(A)·X = B. The batch of A is x's.
func (f *BandLU) Solve(x, b backend.Array, op backend.Op, check bool) error {
	if err := f.bad.Err(check); err != nil {
		return err
	}
	out, rhs := f.solver.bandSides(x, b, op)
	singular := f.bad.Err(true) != nil
	f.solver.run(f.count, f.cols, func(w *worker) {
		lu, pivots := f.matrix(w)
		w.solveBandTo(out, rhs, lu, pivots, f.band, op)
		if singular {
			w.spoil(out, lu, f.band.Order, new(backend.FirstFailure))
		}
	}, &f.operand, rhs, out)
	return nil
}

func (e *Solver) bandSides(x, b backend.Array, op backend.Op) (out, rhs *operand) {
	batch, _, _ := shape.Split(x.Shape)
	out, rhs = e.flat(x, batch), e.flat(b, batch)
	rhs.im, out.im = e.imaginarySign(op), e.imaginarySign(op) // conj(A)·X = B is A·conj(X) = conj(B)
	return out, rhs
}

// solveBandTo solves for the group's members of out.
func (w *worker) solveBandTo(out, rhs *operand, lu, pivots grid, band backend.Band, op backend.Op) {
	x, k := w.load(rhs), rhs.cols/band.Order
	switch {
	case w.hasKernels(band):
		w.solveTridiagonal(x.folded(k), lu, pivots, band.Order, k, op.Transposes())
	case op.Transposes():
		w.solveBandTransposed(x.folded(k), lu, pivots, band, k)
	default:
		w.solveBand(x.folded(k), lu, pivots, band, k)
	}
	w.store(out, x)
}

func (w *worker) solveBand(x, lu, pivots grid, band backend.Band, k int) {
	n := band.Order
	for j := range n - 1 {
		w.applyStep(x, lu, pivots, j, min(band.Below, n-1-j), k)
	}
	for i := n - 1; i >= 0; i-- {
		w.dot(x.row(i, 0), lu.row(i, i+1), x.from(i+1, 0), lu.row(i, i), min(band.Reach(), n-1-i), k, 1)
	}
}

func (w *worker) solveBandTransposed(x, lu, pivots grid, band backend.Band, k int) {
	n := band.Order
	for i := range n {
		first := max(0, i-band.Reach())
		w.dot(x.row(i, 0), lu.column(first, i), x.from(first, 0), lu.row(i, i), i-first, k, 1)
	}
	for j := n - 2; j >= 0 && band.Below > 0; j-- {
		rows := min(band.Below, n-1-j)
		w.dot(x.row(j, 0), lu.column(j+1, j), x.from(j+1, 0), kernel.Line{}, rows, k, 1)
		w.swap(x, pivots, j, j+rows+1, k)
	}
}

// Band returns the outline of the matrices.
func (f *BandLU) Band() backend.Band { return f.band }

// Unpack writes the factors to an array of shape (..., n, FactorWidth).
func (f *BandLU) Unpack(to backend.Array) {
	out := f.solver.flat(to, to.Shape[:len(to.Shape)-2])
	f.solver.run(f.count, 0, func(w *worker) {
		w.store(out, w.grid(&f.layout, address(f.data[w.first/w.width*f.block:])))
	}, &f.operand, out)
}

// Pivots sets below[j] to how far under row j of a member the row lay that took its place.
func (f *BandLU) Pivots(member int, below []int32) {
	width, n := f.solver.width, f.band.Order
	clear(below)
	for j := range n - 1 {
		below[j] = int32(f.extra[(member/width*n+j)*width+member%width])
	}
}
