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
	band backend.Band
	bad  backend.FirstBad
}

// flat describes a with each member as one row, so that pieces span its short rows.
func (e *Solver) flat(a backend.Array, batch []int) *operand {
	own, rows, cols := shape.Split(a.Shape)
	a.Shape = shape.Join(own, 1, rows*cols)
	return e.operand(a, batch, backend.Full)
}

// folded reads the one row of g as rows of the given length.
func (g grid) folded(cols int) grid { return grid{g.at, cols * g.right, g.right, g.next} }

// BandLU factors with partial pivoting the matrices that the strips make up, over a batch to which
// they all broadcast. The band may have MaxOrder − 1 diagonals under the main one.
func (e *Solver) BandLU(strips []backend.Strip, arrays []backend.Array, batch []int) *BandLU {
	band, count := backend.BandOf(strips), shape.Size(batch)
	n, blocks := band.Order, (count+e.width-1)/e.width
	f := &BandLU{band: band, factors: factors{solver: e, count: count}}
	f.operand = *e.flat(backend.Array{Shape: shape.Join(batch, n, band.FactorWidth())}, batch)
	f.data, f.stride, f.extra = pool.Get[byte](blocks*f.block), f.block/e.width, pool.Get[byte](blocks*n*e.width)

	operands := make([]*operand, len(arrays), len(arrays)+1)
	for i, a := range arrays {
		operands[i] = e.flat(a, batch)
	}
	zero := pool.Get[byte](e.cell)
	defer pool.Put(zero)
	clear(zero)
	e.run(count, n*band.FactorWidth(), func(w *worker) {
		a, pivots := f.matrix(w)
		loaded := make([]grid, 0, 3)
		for i, s := range strips {
			loaded = append(loaded, w.load(operands[i]).folded(s.Width))
		}
		if e.hasKernels(band) {
			w.factorTridiagonal(a, pivots, strips, loaded)
		} else {
			for i, s := range strips {
				w.place(a, loaded[i], s)
			}
			for d := band.Above + 1; d <= min(band.Reach(), n-1); d++ {
				w.copy(a.from(0, d).diagonal(), kernel.Line{At: address(zero)}, n-d, 1)
			}
			for j := range n - 1 {
				w.eliminateBand(a, pivots, j, min(band.Below, n-1-j), min(band.Reach(), n-1-j))
			}
		}
		w.eachBad(a, n, f.bad.Note)
	}, append(operands, &f.operand)...)
	return f
}

// matrix returns the worker's blocks, indexed as full matrices are, and a row of their pivots.
func (f *BandLU) matrix(w *worker) (a, pivots grid) {
	block, next := w.first/w.width, f.band.Order*w.width
	a = w.grid(&f.layout, address(f.data[block*f.block:])).from(0, f.band.Below).folded(f.band.FactorWidth() - 1)
	return a, grid{at: address(f.extra[block*next:]), right: w.width, next: next}
}

// place copies a strip to where it lies in a.
func (w *worker) place(a, strip grid, s backend.Strip) {
	for j := range s.Width {
		if lo, hi := s.Diagonal(j); lo < hi {
			w.copy(a.from(s.Top+lo, s.Column(lo, j)).diagonal(), strip.column(lo, j), hi-lo, 1)
		}
	}
}

// eliminateBand clears column j, which reaches some rows under the diagonal, by a row that reaches some columns past it.
func (w *worker) eliminateBand(a, pivots grid, j, rows, cols int) {
	if rows == 0 {
		return
	}
	w.args.Y, w.args.D, w.args.Width = a.column(j, j), pivots.row(0, j), rows+1
	w.call(w.kernels.Pivot)
	w.swap(a.from(0, j), pivots, j, j+rows+1, cols+1)
	w.args.Y, w.args.D, w.args.Width = a.column(j+1, j), a.row(j, j), rows
	w.call(w.kernels.Divide)
	w.subtractOuter(a.from(j, j+1), a.from(j+1, j), rows, cols)
}

// subtractOuter takes multiples of b's first row from the given number of rows after it. They are l's first column.
func (w *worker) subtractOuter(b, l grid, rows, cols int) {
	if cols < rows {
		for j := range cols {
			w.dot(b.column(1, j), b.row(0, j), l.transposed(), kernel.Line{}, 1, rows, 1)
		}
		return
	}
	for i := range rows {
		w.dot(b.row(1+i, 0), l.row(i, 0), b, kernel.Line{}, 1, cols, 1)
	}
}

// Solve sets x so that op(A)·X = B. The batch of A is x's.
func (f *BandLU) Solve(x, b backend.Array, op backend.Op, check bool) error {
	if err := f.bad.Err(check); err != nil {
		return err
	}
	e := f.solver
	batch, n, k := shape.Split(x.Shape)
	out, rhs := e.flat(x, batch), e.flat(b, batch)
	rhs.im, out.im = e.imaginarySign(op), e.imaginarySign(op) // conj(A)·X = B is A·conj(X) = conj(B)
	singular := f.bad.Err(true) != nil
	e.run(f.count, n*f.band.FactorWidth(), func(w *worker) {
		lu, pivots := f.matrix(w)
		x := w.load(rhs)
		switch {
		case e.hasKernels(f.band):
			w.solveTridiagonal(x.folded(k), lu, pivots, n, k, op.Transposes())
		case op.Transposes():
			w.solveBandTransposed(x.folded(k), lu, pivots, f.band, k)
		default:
			w.solveBand(x.folded(k), lu, pivots, f.band, k)
		}
		w.store(out, x)
		if singular {
			w.spoil(out, lu, n, new(backend.FirstBad))
		}
	}, &f.operand, rhs, out)
	return nil
}

func (w *worker) solveBand(x, lu, pivots grid, band backend.Band, k int) {
	n := band.Order
	for j := 0; j < n-1 && band.Below > 0; j++ {
		rows := min(band.Below, n-1-j)
		w.swap(x, pivots, j, j+rows+1, k)
		w.subtractOuter(x.from(j, 0), lu.from(j+1, j), rows, k)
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
	for j := 0; j < n-1 && f.band.Below > 0; j++ {
		below[j] = int32(f.extra[(member/width*n+j)*width+member%width])
	}
}
