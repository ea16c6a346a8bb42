package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// panel is the number of right-hand sides solved together, few enough to stay in the first cache.
const panel = 16

// TriangularSolve sets x so that op(A)·X = B, where A is the part t of a. The batch of a is x's.
func (e *Solver) TriangularSolve(x, a, b backend.Array, t backend.Triangle, op backend.Op, check bool) error {
	batch, n, k := shape.Split(x.Shape)
	// If solveVectors meets a bad pivot, all that is left to do below is to find it.
	solved := k == 1 && e.FillsVectors(x.Shape) && len(b.Host) == len(x.Host)
	if solved && e.solveVectors(x, a, b, t, op) {
		return nil
	}
	out, _ := e.result(x)
	matrix, rhs := e.operand(a, batch, t), e.operand(b, batch, backend.Full)
	matrix.im = e.imaginarySign(op)
	var bad backend.FirstFailure
	e.run(out.count, n*n*k/2, func(w *worker) {
		a := w.load(matrix)
		if !solved {
			x := w.load(rhs)
			w.substitute(x, a, n, k, t, op)
			w.store(out, x)
		}
		if !t.IsStrict() {
			w.spoil(out, a, n, &bad)
		}
	}, matrix, rhs, out)
	return bad.Err(check)
}

// substitute overwrites the n×k matrix b with A⁻¹·B, or with A⁻ᵀ·B if op transposes,
// where A is the part t of a.
func (w *worker) substitute(b, a grid, n, k int, t backend.Triangle, op backend.Op) {
	a = a.transposedIf(op.Transposes())
	if t.IsUpper() != op.Transposes() {
		a, b = a.reversed(n), b.upsideDown(n)
	}
	if k <= min(3, n/4) { // too few columns to fill the registers, so fill them with rows
		args := &w.args
		args.M, args.Across, args.Width, args.D.At = a.row(0, 0), a.down, n, a.at
		if t.IsStrict() {
			args.D.At = 0
		}
		for j := range k {
			args.Y, args.X = b.column(0, j), b.column(0, j)
			w.call(w.kernels.Substitute)
		}
		return
	}
	for j := 0; j < k; j += panel {
		for i := range n {
			var pivot kernel.Line
			if !t.IsStrict() {
				pivot = a.row(i, i)
			} else if i == 0 {
				continue
			}
			w.dot(b.row(i, j), a.row(i, 0), b.from(0, j), pivot, i, min(panel, k-j), 1)
		}
	}
}
