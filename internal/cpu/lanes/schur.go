package lanes

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// ApproachSchur takes real matrices of order 3 or more, with norms near 1, most of the way to their Schur forms. It overwrites
// each A in t with a Hessenberg T, and sets z to the orthogonal Z for which A = Z·T·Zᵀ. If z is the zero Array, only T's
// unreduced blocks are right. Those have order 1 or 2, except in the rare member on which the usual shifts are slow.
func (e *Solver) ApproachSchur(kernels *kernel.Francis, t, z backend.Array) {
	form, _ := e.result(t)
	n, state := form.rows, e.room(kernel.FrancisState)
	tau := e.room(n)
	operands := []*operand{form, state, tau}
	var basis *operand
	if z.Host != nil {
		basis, _ = e.result(z)
		basis.plusZero, operands = true, append(operands, basis)
	}
	form.plusZero = true // a zero's sign depends on how long the member waited
	e.run(form.count, 10*n*n*(n+10), func(w *worker) {
		h, tau := w.load(form), w.reserve(&tau.layout)
		below := h.from(1, 0)
		for j := range n - 2 {
			w.householder(below, tau, j, n-1, n-1-j)
			w.reflect(h.transposed().from(1, 0), below, tau, j, n-1, n, 1)
		}
		args := kernel.FrancisArgs{H: h.at, Down: h.down, Next: h.next, State: w.reserve(&state.layout).at, Columns: n}
		var q grid
		if basis != nil {
			q = w.zeros(&basis.layout)
			w.fill(q.diagonal(), n, 1)
			for j := n - 3; j >= 0; j-- {
				w.reflect(q.from(1, 1+j), below, tau, j, n-1, n-1-j, 1)
			}
			args.Z, args.Rows = q.at, n
		}
		for j := range n - 2 {
			w.fill(h.column(j+2, j), n-2-j, 0)
		}
		w.sweepAll(kernels, args)
		w.store(form, h)
		if basis != nil {
			w.store(basis, q)
		}
	}, operands...)
}

// sweepAll iterates on a few blocks at a time: enough to overlap their square roots, and few enough for the first cache.
func (w *worker) sweepAll(kernels *kernel.Francis, group kernel.FrancisArgs) {
	n, args := group.Columns, group
	for first := 0; first < w.blocks; first += args.Blocks {
		offset := uintptr(first * group.Next)
		args.H, args.Z, args.Width = group.H+offset, group.Z+offset, n
		args.Blocks = min(max(24/n, 1), 4, w.blocks-first)
		for range 3*n + 12 { // Most members take under 2n.
			if kernels.Deflate(&args); args.Width == 0 {
				break
			}
			if args.Rows == 0 {
				args.Columns = args.Width
			}
			kernels.Sweep(&args)
		}
	}
}
