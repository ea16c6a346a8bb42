package lanes

import (
	"runtime"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// hasKernels reports whether a band has kernels of its own, which keep their chains of steps in registers.
func (e *Solver) hasKernels(band backend.Band) bool {
	return band.IsTridiagonal() && !e.typ.IsComplex()
}

// factorRows steps through the rows of a tridiagonal matrix's factors.
func factorRows(a grid) kernel.Line { return a.from(0, -1).diagonal() }

// factorTridiagonal factors the matrices that some loaded strips make up.
func (w *worker) factorTridiagonal(a, pivots grid, strips []backend.Strip, loaded []grid) {
	var diagonals [3]kernel.Line
	for i, s := range strips {
		for d := range diagonals {
			if j := s.Below + d - 1; 0 <= j && j < s.Width {
				first, _ := s.Diagonal(j)
				diagonals[d] = loaded[i].column(first, j)
			}
		}
	}
	args := &w.args
	args.X, args.M, args.Across = diagonals[0], diagonals[1], int(diagonals[2].At-diagonals[0].At)
	args.Y, args.D, args.Width = factorRows(a), pivots.row(0, 0), strips[0].Order
	limits := backend.BandOf(strips).Screen(w.typ)
	args.Re, args.Im = limits.Growth, limits.Probe
	w.call(w.kernels.FactorTridiagonal)
}

func (w *worker) solveTridiagonal(x, lu, pivots grid, n, k int, transposed bool) {
	solve := w.kernels.SolveTridiagonal
	if transposed {
		solve = w.kernels.SolveTridiagonalTransposed
	}
	for j := range k {
		w.args.Y, w.args.M, w.args.D, w.args.Width = x.column(0, j), factorRows(lu), pivots.row(0, 0), n
		w.call(solve)
	}
}

// FactorLoneTridiagonal factors one real matrix that is given by its diagonals, into four numbers
// and a pivot for each row. It reports whether they pass the screen. All the slices are on the heap.
func FactorLoneTridiagonal[T backend.Number](e *Solver, factors []T, pivots []int32, sub, diag, super []T) (passes bool) {
	size, limits := e.typ.Size(), backend.Band{Order: len(diag), Below: 1, Above: 1}.Screen(e.typ)
	args := &kernel.LaneArgs{
		X: kernel.Line{At: address(sub), Step: size}, M: kernel.Line{At: address(diag), Step: size}, Across: int(address(super) - address(sub)),
		Y: kernel.Line{At: address(factors), Step: 4 * size}, D: kernel.Line{At: address(pivots), Step: 4}, Width: len(diag), Blocks: 1,
		Re: limits.Growth, Im: limits.Probe,
	}
	e.kernels.FactorLoneTridiagonal(args)
	runtime.KeepAlive([...][]T{factors, sub, diag, super})
	runtime.KeepAlive(pivots)
	return factors[0] != 0
}
