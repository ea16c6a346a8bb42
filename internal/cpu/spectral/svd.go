package spectral

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// worthQR reports whether an m×n matrix, m ≥ n, is so tall that it should be reduced to a triangle first.
func (e *engine[T]) worthQR(m, n int) bool { return m >= 2*n && m*n > e.Depth*e.Depth }

func (e *engine[T]) svd(results []backend.Array, a backend.Array, fail func(int, backend.Fault)) {
	if e.suitsSpectrum(a) {
		e.lanes.SVD(results, a, fail)
	} else {
		e.blockedSVD(results, a, fail)
	}
}

// blockedSVD reduces each member, or its transpose if that is taller, to L·B·Rᵀ with B real and
// bidiagonal. B's singular vectors are then multiplied by the unitary L and R.
func (e *engine[T]) blockedSVD(results []backend.Array, a backend.Array, fail func(int, backend.Fault)) {
	batch, rows, cols := shape.Split(a.Shape)
	m, n, wide := max(rows, cols), min(rows, cols), rows < cols
	data, vectors := backend.Slice[T](a), len(results) > 1
	host.EachMember(shape.Size(batch), 2*e.spectralCost(m, n, vectors), func(member, workers int) {
		tall := dense.RowMajor(data, member*m*n, cols).TransposedIf(wide)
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
		u, vh := dense.RowMajor(backend.Slice[T](results[1]), member*rows*n, n), dense.RowMajor(backend.Slice[T](results[2]), member*n*cols, cols)
		e.eachVectorBlock(n, workers, func(lo, hi, workers int) {
			k := hi - lo
			x, xBuffer := e.asColumns(m, n, found.Left, found.Order[lo:hi])
			y, yBuffer := e.asColumns(n, n, found.Right, found.Order[lo:hi])
			turns := pool.Get[T](k)
			long.apply(k, x, workers)
			short.apply(k, y, workers)
			if qr != nil {
				e.MultiplyByQ(qr, 0, false, k, x, workers)
			}
			if wide {
				x, y = y, x
			}
			fixPhases(rows, k, x, turns)
			scaleColumns(cols, y, turns)
			e.Copy(rows, k, u.From(0, lo), x)
			e.Copy(k, cols, vh.From(lo, 0), y.Transposed())
			pool.Put(xBuffer)
			pool.Put(yBuffer)
			pool.Put(turns)
		})
	})
}

// loadTall starts the reduction of an m×n matrix, or of its R if it returns a QR factorization. Its other results are those of normalize.
func (e *engine[T]) loadTall(m, n int, a dense.Mat[T], workers int) (r *condenser[T], qr *dense.QRBatch[T], exponent int, finite bool) {
	if !e.worthQR(m, n) {
		r = e.newCondenser(n, m, workers)
		e.load(workers, n, m, r.m, a.Transposed())
		exponent, finite = e.normalize(n, m, r.m)
		return r, nil, exponent, finite
	}
	r, qr = e.newCondenser(n, n, workers), e.NewQRBatch(m, n)
	qr.Allocate(1)
	f := qr.Member(0)
	e.load(workers, m, n, f.V, a)
	if exponent, finite = e.normalize(m, n, f.V); finite {
		e.FactorQR(qr, 0, workers)
		e.load(workers, n, n, r.m, f.R.Transposed())
	}
	return r, qr, exponent, finite
}

// bidiagonalize fills d and off, and the reflectors unless they are nil. Each step subtracts
// x·v + u·y from M, where the row v reflects M's first row, and the column u what is then left of its
// first column. That is c = M·e₀ − x, for x = τ̄·M·vᴴ. An element of c needs only its own row of M, and
// y is nearly a multiple of cᴴ·M, so one pass serves for both products (Howell et al., ACM TOMS 34, 2008).
func (r *condenser[T]) bidiagonalize(long, short *reflectors[T]) {
	n, width, height := r.rows, r.padded, scalar.RoundUp(r.rows, r.e.Kernels.Lanes)
	// The rows of across are v, y, v, y and so on, and those of down are x, u, x, u.
	across, down, small := r.take(2*panelSteps, r.cols), r.take(2*panelSteps, n), r.take(3, 2*panelSteps)
	dots, weights, tau, pi := r.take(1, n).Row(0, n), small.Row(0, 2*panelSteps), small.Row(1, panelSteps), small.Row(2, panelSteps)
	weight := dense.RowMajor(weights, 0, 1)
	var v, x, u dense.Mat[T]
	var turn T
	r.visit = func(lo, hi int, sum dense.Mat[T]) {
		for few := max(dense.Streams, r.e.Depth*r.e.Width/(width*r.e.Size)); lo < hi; lo += few { // that stay in cache between the products
			n, rows := min(few, hi-lo), r.m.From(lo, 0)
			r.e.dotRows(&dots[lo], r.e.aligned(r.step), width, n, rows, v)
			xs, cs := x.Row(0, lo+n)[lo:], u.Row(0, lo+n)[lo:]
			for i, dot := range dots[lo : lo+n] {
				xs[i] = turn * (xs[i] + dot)
				cs[i] += *rows.At(i, r.step) - xs[i]
			}
			r.e.addRows(sum, r.e.aligned(r.step+1), width, 1, n, u.From(0, lo).Transposed(), rows, kernel.ConjA)
		}
	}
	for first := 0; ; first += panelSteps {
		for i := range panelSteps {
			k, terms, y := first+i, 2*i, across.From(2*i+1, 0)
			v, x, u = across.From(terms, 0), down.From(terms, 0), down.From(terms+1, 0)
			left := r.e.aligned(k)
			copy(v.Row(0, width)[left:], r.m.Row(k, width)[left:])
			r.e.addRows(v, left, width, -1, terms, down.From(0, k), across, 0)
			if r.d[k], tau[i] = r.e.reflectRow(v, k, r.cols, &weights[0]); k == n-1 {
				long.store(first, dense.EveryOther(across), tau[:i+1])
				short.store(first, dense.EveryOther(down.From(1, 0)), pi[:i])
				return
			}

			// The pass finds x and u holding what the panel's earlier steps add to M·vᴴ and M·e₀.
			clear(x.Row(0, 2*down.Down))
			r.e.dotRows(&weights[0], left, width, terms, across, v)
			left, turn = r.e.aligned(k+1), scalar.Conj(tau[i])
			r.e.addRows(x, left, height, -1, terms, weight, down, 0)
			r.e.addRows(u, left, height, -1, terms, across.From(0, k), down, 0)
			r.pass(k, y)
			clear(x.Row(0, k+1))
			r.off[k], pi[i] = r.e.reflectRow(u, k+1, n, &weights[0])

			// Now y = π̄·uᴴ·M, and π̄·ū = e₀ − c̄/β.
			if beta := r.off[k]; pi[i] != 0 && r.e.safeSquares(beta*beta) {
				r.e.Scale(1, width-left, y.From(0, left), y.From(0, left), -1/beta)
				weights[0] = 1
				r.e.addRows(y, left, width, 1, 1, weight, r.m.From(k+1, 0), 0)
			} else { // c̄ᵀ·M may have underflowed
				clear(y.Row(0, width))
				for j := k + 1; j < n && pi[i] != 0; j++ {
					weights[0] = pi[i] * *u.At(0, j)
					r.e.addRows(y, left, width, 1, 1, weight, r.m.From(j, 0), kernel.ConjA)
				}
			}
			r.e.dotRows(&weights[0], left, height, terms+1, down, u)
			for t := range terms + 1 {
				weights[t] *= scalar.Conj(pi[i])
			}
			r.e.addRows(y, left, width, -1, terms+1, weight, across, 0)
			clear(y.Row(0, k+1))
		}
		long.store(first, dense.EveryOther(across), tau)
		short.store(first, dense.EveryOther(down.From(1, 0)), pi)
		r.applyPanel(first+panelSteps, 2*panelSteps, down, across, 0)
	}
}
