package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// An LU is a batch of factorizations P·A = L·U. Its extras are a byte for each
// lane: how far below row j the row lay that took its place.
type LU struct {
	factors
	bad      backend.FirstFailure
	Suspects Suspects
}

// LU factors a with partial pivoting, and screens the factors.
func (e *Solver) LU(a backend.Array) *LU {
	var (
		f  LU
		in *operand
	)
	f.factors, in = e.newFactors(a, e.width)
	n := f.rows
	room := e.tallies(n)
	e.run(f.count, n*n*n/2, func(w *worker) {
		a, pivots := f.group(w)
		w.loadTo(a, in)
		w.noteSuspects(w.factor(a, pivots, w.reserve(&room.layout), n), a, n, &f.Suspects, &f.bad)
	}, in, &f.operand, room)
	return &f
}

// factor overwrites a with its factors, and returns a cell that is 0 where they fail the screen.
func (w *worker) factor(a, pivots, tallies grid, n int) (outcome grid) {
	w.args.Y = w.tally(tallies, 0)
	w.onColumns(w.kernels.Peaks, a, n, n, kernel.Line{})
	w.eliminate(a, pivots, n)
	return w.screen(a, pivots, tallies, backend.FullBand(n))
}

// eliminate is factor without the screen.
func (w *worker) eliminate(a, pivots grid, n int) {
	if 2*n <= 3*w.width { // Exchanges visit nearly every row anyway, so the update goes along for little more.
		for j := range n - 1 {
			w.findMultipliers(a, pivots, j, n-1-j, 0, j+1)
			w.applyStep(a.from(0, j+1), a, pivots, j, n-1-j, n-1-j)
		}
	} else {
		w.crout(a, pivots, n)
	}
}

// crout writes each element once, apart from the exchanges.
func (w *worker) crout(a, pivots grid, n int) {
	for j := range n {
		if j > 0 {
			w.dot(a.column(j, j), a.column(0, j), a.from(j, 0).transposed(), kernel.Line{}, j, n-j, 1)
		}
		rest := n - 1 - j
		if rest == 0 {
			break
		}
		w.findMultipliers(a, pivots, j, rest, 0, n)
		if j > 0 {
			w.dot(a.row(j, j+1), a.row(j, 0), a.from(0, j+1), kernel.Line{}, j, rest, 1)
		}
	}
}

// findMultipliers brings up the pivot of column j from the given number of rows under it, in columns [lo, hi), and divides by it.
func (w *worker) findMultipliers(a, pivots grid, j, rows, lo, hi int) {
	w.args.Y, w.args.D, w.args.Width = a.column(j, j), pivots.row(0, j), rows+1
	w.call(w.kernels.Pivot)
	if rows > 0 {
		w.swap(a.from(0, lo), pivots, j, j+rows+1, hi-lo)
		w.args.Y, w.args.D, w.args.Width = a.column(j+1, j), a.row(j, j), rows
		w.call(w.kernels.Divide)
	}
}

// applyStep applies step j of the factorization lu to k columns of b, in row j and the given number after it.
func (w *worker) applyStep(b, lu, pivots grid, j, rows, k int) {
	if a := &w.args; rows > 0 {
		a.Y, a.Across, a.X, a.D, a.Depth, a.Width = b.row(j, 0), b.down, pivots.row(0, j), lu.column(j+1, j), rows, k
		w.call(w.kernels.Eliminate)
	}
}

// counting holds 1, 2, 3 and so on.
var counting = func() (c [MaxOrder]byte) {
	for i := range c {
		c[i] = byte(i + 1)
	}
	return c
}()

// swap exchanges row j of the n×k matrix b with each lane's pivot row. It visits
// every row below, or the row of every lane, whichever are fewer.
func (w *worker) swap(b, pivots grid, j, n, k int) {
	a := &w.args
	a.Y, a.Across, a.Width = b.row(j, 0), b.down, k*w.cell/w.vector
	a.X, a.M, a.Depth = pivots.row(0, j), kernel.Line{At: address(counting[:])}, n-1-j
	if a.Depth > w.width {
		a.X, a.M, a.Depth = a.M, a.X, w.width
	}
	w.call(w.kernels.Swap)
}

// Solve sets x so that op(A)·X = B. The batch of A is x's.
func (f *LU) Solve(x, b backend.Array, op backend.Op, check bool) error {
	if err := f.bad.Err(check); err != nil {
		return err
	}
	e := f.solver
	out, batch := e.result(x)
	rhs := e.operand(b, batch, backend.Full)
	rhs.im, out.im = e.imaginarySign(op), e.imaginarySign(op) // conj(A)·X = B is A·conj(X) = conj(B)
	n, k, singular := out.rows, out.cols, f.bad.Err(true) != nil
	e.run(f.count, n*n*k, func(w *worker) {
		lu, pivots := f.group(w)
		x := w.load(rhs)
		w.solve(x, lu, pivots, n, k, op)
		w.store(out, x)
		if singular {
			w.spoil(out, lu, n, new(backend.FirstFailure))
		}
	}, &f.operand, rhs, out)
	return nil
}

// solve overwrites the n×k matrix x with A⁻¹·X, or with A⁻ᵀ·X if op transposes.
func (w *worker) solve(x, lu, pivots grid, n, k int, op backend.Op) {
	const unitLower = backend.Lower | backend.Strict
	if op.Transposes() {
		w.substitute(x, lu, n, k, backend.Upper, op)
		w.substitute(x, lu, n, k, unitLower, op)
		for j := n - 2; j >= 0; j-- {
			w.swap(x, pivots, j, n, k)
		}
	} else {
		for j := range n - 1 {
			w.swap(x, pivots, j, n, k)
		}
		w.substitute(x, lu, n, k, unitLower, op)
		w.substitute(x, lu, n, k, backend.Upper, op)
	}
}

// Pivots sets rows[j] to the row that was exchanged with row j of a member.
func (f *LU) Pivots(member int, rows []int) {
	width, last := f.solver.width, f.rows-1
	below := f.extra[member/width*f.cols*width+member%width:]
	for j := range last {
		rows[j] = j + int(below[j*width])
	}
	rows[last] = last
}
