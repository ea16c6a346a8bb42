package cpu

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// worthQR reports whether an m×n matrix, m ≥ n, is so tall that it should be reduced to a triangle first.
func (e *blocked[T]) worthQR(m, n int) bool { return m >= 2*n && m*n > e.depth*e.depth }

// svd reduces each member, or its transpose if that is taller, to L·B·Rᵀ with B real and
// bidiagonal. B's singular vectors are then multiplied by the unitary L and R.
func (e *blocked[T]) svd(results []backend.Array, a backend.Array, fail func(int, backend.Fault)) {
	batch, rows, cols := shape.Split(a.Shape)
	m, n, wide := max(rows, cols), min(rows, cols), rows < cols
	data, vectors := backend.Slice[T](a), len(results) > 1
	eachMember(shape.Size(batch), 2*e.spectralCost(m, n, vectors), func(member, workers int) {
		tall := rowMajor(data, member*m*n, cols).transposedIf(wide)
		r, qr, exponent, finite := e.loadTall(m, n, tall, workers)
		defer r.release()
		if qr != nil {
			defer qr.Release()
		}
		if !finite {
			spoil[T](results, member, backend.NotFinite, fail)
			return
		}
		var long, short *reflectors[T]
		if vectors {
			long, short = e.newReflectors(r.cols, n, 0), e.newReflectors(n, n-1, 1)
			defer long.release()
			defer short.release()
		}
		r.bidiagonalize(long, short)
		found, converged := e.divide.Bidiagonal(r.d, r.off, vectors, workers)
		defer found.Release()
		if !converged {
			spoil[T](results, member, backend.NoConvergence, fail)
			return
		}
		slices.Reverse(found.Order)
		storeValues(results[0], member, r.d, found.Order, exponent)
		if !vectors {
			return
		}
		long.prepare(workers)
		short.prepare(workers)
		u, vh := rowMajor(backend.Slice[T](results[1]), member*rows*n, n), rowMajor(backend.Slice[T](results[2]), member*n*cols, cols)
		e.eachVectorBlock(n, workers, func(lo, hi, workers int) {
			k := hi - lo
			x, xBuffer := e.asColumns(m, n, found.Left, found.Order[lo:hi])
			y, yBuffer := e.asColumns(n, n, found.Right, found.Order[lo:hi])
			turns := pool.Get[T](k)
			long.apply(k, x, workers)
			short.apply(k, y, workers)
			if qr != nil {
				e.applyQ(qr, 0, false, k, x, workers)
			}
			if wide {
				x, y = y, x
			}
			fixPhases(rows, k, x, turns)
			scaleColumns(cols, y, turns)
			e.copy(rows, k, u.from(0, lo), x)
			e.copy(k, cols, vh.from(lo, 0), y.transposed())
			pool.Put(xBuffer)
			pool.Put(yBuffer)
			pool.Put(turns)
		})
	})
}

// loadTall starts the reduction of an m×n matrix, or of its R if it returns a QR factorization. Its other results are normalize's.
func (e *blocked[T]) loadTall(m, n int, a mat[T], workers int) (r *reduction[T], qr *qrBatch[T], exponent int, finite bool) {
	if !e.worthQR(m, n) {
		r = e.newReduction(n, m, workers)
		e.load(workers, n, m, r.m, a.transposed())
		exponent, finite = e.normalize(n, m, r.m)
		return r, nil, exponent, finite
	}
	r, qr = e.newReduction(n, n, workers), e.newQRBatch(m, n)
	qr.data = pool.Get[T](qr.memberRows() * qr.stride)
	f := qr.member(0)
	e.load(workers, m, n, f.v, a)
	if exponent, finite = e.normalize(m, n, f.v); finite {
		e.factorQR(qr, 0, workers)
		e.load(workers, n, n, r.m, f.r.transposed())
	}
	return r, qr, exponent, finite
}

// bidiagonalize fills d and off, and the reflectors unless they are nil. Each step subtracts
// x·v + u·y from M, where the row v reflects M's first row, and the column u what is then left of its
// first column. That is c = M·e₀ − x, for x = τ̄·M·vᴴ. An element of c needs only its own row of M, and
// y is nearly a multiple of cᴴ·M, so one pass serves for both products (Howell et al., ACM TOMS 34, 2008).
func (r *reduction[T]) bidiagonalize(long, short *reflectors[T]) {
	n, width, height := r.rows, r.padded, roundUp(r.rows, r.e.kernels.Lanes)
	// The rows of across are v, y, v, y and so on, and those of down are x, u, x, u.
	across, down, small := r.take(2*panelSteps, r.cols), r.take(2*panelSteps, n), r.take(3, 2*panelSteps)
	dots, weights, tau, pi := r.take(1, n).row(0, n), small.row(0, 2*panelSteps), small.row(1, panelSteps), small.row(2, panelSteps)
	weight := rowMajor(weights, 0, 1)
	var v, x, u mat[T]
	var turn T
	r.visit = func(lo, hi int, sum mat[T]) {
		for few := max(streams, r.e.depth*r.e.width/(width*r.e.size)); lo < hi; lo += few { // that stay in cache between the products
			n, rows := min(few, hi-lo), r.m.from(lo, 0)
			r.e.dotRows(&dots[lo], r.e.aligned(r.step), width, n, rows, v)
			xs, cs := x.row(0, lo+n)[lo:], u.row(0, lo+n)[lo:]
			for i, dot := range dots[lo : lo+n] {
				xs[i] = turn * (xs[i] + dot)
				cs[i] += *rows.at(i, r.step) - xs[i]
			}
			r.e.addRows(sum, r.e.aligned(r.step+1), width, 1, n, u.from(0, lo).transposed(), rows, kernel.ConjA)
		}
	}
	for first := 0; ; first += panelSteps {
		for i := range panelSteps {
			k, terms, y := first+i, 2*i, across.from(2*i+1, 0)
			v, x, u = across.from(terms, 0), down.from(terms, 0), down.from(terms+1, 0)
			left := r.e.aligned(k)
			copy(v.row(0, width)[left:], r.m.row(k, width)[left:])
			r.e.addRows(v, left, width, -1, terms, down.from(0, k), across, 0)
			if r.d[k], tau[i] = r.e.reflectRow(v, k, r.cols, &weights[0]); k == n-1 {
				long.store(first, everyOther(across), tau[:i+1])
				short.store(first, everyOther(down.from(1, 0)), pi[:i])
				return
			}

			// The pass finds x and u holding what the panel's earlier steps add to M·vᴴ and M·e₀.
			clear(x.row(0, 2*down.down))
			r.e.dotRows(&weights[0], left, width, terms, across, v)
			left, turn = r.e.aligned(k+1), scalar.Conj(tau[i])
			r.e.addRows(x, left, height, -1, terms, weight, down, 0)
			r.e.addRows(u, left, height, -1, terms, across.from(0, k), down, 0)
			r.pass(k, y)
			clear(x.row(0, k+1))
			r.off[k], pi[i] = r.e.reflectRow(u, k+1, n, &weights[0])

			// Now y = π̄·uᴴ·M, and π̄·ū = e₀ − c̄/β.
			if beta := r.off[k]; pi[i] != 0 && r.e.safeSquares(beta*beta) {
				r.e.scale(1, width-left, y.from(0, left), y.from(0, left), -1/beta)
				weights[0] = 1
				r.e.addRows(y, left, width, 1, 1, weight, r.m.from(k+1, 0), 0)
			} else { // c̄ᵀ·M may have underflowed
				clear(y.row(0, width))
				for j := k + 1; j < n && pi[i] != 0; j++ {
					weights[0] = pi[i] * *u.at(0, j)
					r.e.addRows(y, left, width, 1, 1, weight, r.m.from(j, 0), kernel.ConjA)
				}
			}
			r.e.dotRows(&weights[0], left, height, terms+1, down, u)
			for t := range terms + 1 {
				weights[t] *= scalar.Conj(pi[i])
			}
			r.e.addRows(y, left, width, -1, terms+1, weight, across, 0)
			clear(y.row(0, k+1))
		}
		long.store(first, everyOther(across), tau)
		short.store(first, everyOther(down.from(1, 0)), pi)
		r.applyPanel(first+panelSteps, 2*panelSteps, down, across, 0)
	}
}
