package lanes

import (
	"math/bits"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// room describes scratch memory for a row of cells, which is no part of any array.
func (e *Solver) room(cells int) *operand { return &operand{layout: layout{block: cells * e.cell}} }

// onColumns calls a kernel that works on the columns of the m×n matrix a.
func (w *worker) onColumns(run func(*kernel.LaneArgs), a grid, m, n int, d kernel.Line) {
	w.args.M, w.args.Across, w.args.Depth, w.args.Width, w.args.D = a.column(0, 0), a.right, m, n, d
	w.call(run)
}

// fill sets the real parts of n cells.
func (w *worker) fill(y kernel.Line, n int, value float64) {
	w.args.Y, w.args.Width, w.args.Re = y, n, value
	w.call(w.kernels.Fill)
}

// copyReal sets the real parts of n cells of y to those of x, with 0 for −0.
func (w *worker) copyReal(y, x kernel.Line, n int) {
	w.args.Y, w.args.X, w.args.Width, w.args.Re, w.args.Im = y, x, n, 1, 1
	w.call(w.real.kernels.Copy)
}

// exchange exchanges n cells of x and y in the lanes where chosen is positive.
func (w *worker) exchange(y, x kernel.Line, n int, chosen kernel.Line) {
	w.args.Y, w.args.X, w.args.Width, w.args.D = y, x, n, chosen
	w.call(w.kernels.Exchange)
}

// householder turns column j of the m-row matrix a, from the diagonal down, into Hⱼ,
// and applies Hⱼᴴ to the k columns that follow it.
func (w *worker) householder(a, tau grid, j, m, k int) {
	w.args.Y, w.args.D, w.args.Width = a.column(j, j), tau.row(0, j), m-j
	w.call(w.kernels.Householder)
	if k > 0 {
		w.reflect(a.from(0, j+1), a, tau, j, m, k, -1)
	}
}

// sortingNetwork lists the pairs i < j that, put in order in turn, sort any n keys. It is
// Batcher's merge exchange (Knuth, The Art of Computer Programming, algorithm 5.2.2M).
func sortingNetwork(n int) (pairs [][2]int) {
	top := 1 << bits.Len(uint(n-1)) / 2
	for p := top; p > 0; p /= 2 {
		for q, r, d := top, 0, p; d > 0; q, r, d = q/2, p, q-p {
			for i := range n - d {
				if i&p == r {
					pairs = append(pairs, [2]int{i, i + d})
				}
			}
		}
	}
	return pairs
}

// mirror makes a matrix of order n Hermitian, from its lower triangle.
func (w *worker) mirror(a grid, n int) {
	for i := 1; i < n; i++ {
		w.copy(a.column(0, i), a.row(i, 0), i, w.imaginarySign(backend.Adjoint))
	}
	if w.typ.IsComplex() {
		imaginary := a.diagonal()
		imaginary.At += uintptr(w.vector)
		w.fill(imaginary, n, 0)
	}
}

// multiply sets C ← C − A·B for matrices of order n. It conjugates A if the sign is negative.
func (w *worker) multiply(c, a, b grid, n int, sign float64) {
	for j := 0; j < n; j += panel {
		for i := range n {
			w.dot(c.row(i, j), a.row(i, 0), b.from(0, j), kernel.Line{}, n, min(panel, n-j), sign)
		}
	}
}

// clear zeroes a grid that was reserved.
func (w *worker) clear(g grid) { clear(w.scratch[g.at-address(w.scratch):][:w.blocks*g.next]) }
