package spectral

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

func (e *engine[T]) eigh(results []backend.Array, a backend.Array, upper bool, fail func(int, backend.Fault)) {
	if e.suitsSpectrum(a) {
		e.lanes.Eigh(results, a, upper, fail)
	} else {
		e.blockedEigh(results, a, upper, fail)
	}
}

// blockedEigh reduces each member to A = Q·T·Qᴴ with T real and tridiagonal, and multiplies T's eigenvectors by Q.
func (e *engine[T]) blockedEigh(results []backend.Array, a backend.Array, upper bool, fail func(int, backend.Fault)) {
	batch, n, _ := shape.Split(a.Shape)
	data, vectors := backend.Slice[T](a), len(results) > 1
	host.EachMember(shape.Size(batch), e.spectralCost(n, n, vectors), func(member, workers int) {
		r := e.newCondenser(n, n, workers)
		defer r.release()
		r.loadHermitian(dense.RowMajor(data, member*n*n, n), upper, workers)
		exponent, finite := e.normalize(n, n, r.m)
		if !finite {
			spoil[T](results, member, backend.NotFinite, fail)
			return
		}
		var q *reflectors[T]
		if vectors {
			q = e.newReflectors(n, n-1, 1)
			defer q.release()
		}
		r.tridiagonalize(q)
		found, converged := e.divide.Tridiagonal(r.d, r.off, vectors, workers)
		defer found.Release()
		if !converged {
			spoil[T](results, member, backend.NoConvergence, fail)
			return
		}
		storeValues(results[0], member, r.d, found.Order, exponent)
		if !vectors {
			return
		}
		q.prepare(workers)
		v := dense.RowMajor(backend.Slice[T](results[1]), member*n*n, n)
		e.eachVectorBlock(n, workers, func(lo, hi, workers int) {
			x, buffer := e.asColumns(n, n, found.Right, found.Order[lo:hi])
			turns := pool.Get[T](hi - lo)
			q.apply(hi-lo, x, workers)
			fixPhases(n, hi-lo, x, turns)
			e.Copy(n, hi-lo, v.From(0, lo), x)
			pool.Put(buffer)
			pool.Put(turns)
		})
	})
}

// loadHermitian fills M from one triangle of a, with zeros below the diagonal blocks.
func (r *condenser[T]) loadHermitian(a dense.Mat[T], upper bool, workers int) {
	n, m := r.rows, r.m
	r.hermitian = true
	r.e.load(workers, n, n, m, a.TransposedIf(!upper))
	if upper {
		m.Conjugate(n, n)
	}
	for i := range n {
		row, block := m.Row(i, n), i/r.band*r.band
		clear(row[:block])
		for j := block; j < i; j++ {
			row[j] = scalar.Conj(*m.At(j, i))
		}
		row[i] = scalar.New[T](scalar.Real(row[i]), 0)
	}
}

// tridiagonalize fills d and off, and q unless it is nil. With v a row, each step subtracts
// vᴴ·w + wᴴ·v from M, for p = τ·v·M and w = p − (τ̄·p·vᴴ/2)·v.
func (r *condenser[T]) tridiagonalize(q *reflectors[T]) {
	n, width := r.rows, r.padded
	// The panel's rows are v, w, v, w and so on; swapped has them as w, v.
	panel, swapped, small := r.take(2*panelSteps, n), r.take(2*panelSteps, n), r.take(2, 2*panelSteps)
	dots, weights, tau := r.take(1, n).Row(0, n), small.Row(0, 2*panelSteps), small.Row(1, panelSteps)
	weight := dense.RowMajor(weights, 0, 1)
	var v dense.Mat[T]
	r.visit = func(lo, hi int, sum dense.Mat[T]) {
		block, rows := lo/r.band*r.band, r.m.From(lo, 0)
		right := min(block+r.band, width)
		r.e.addRows(sum, max(block, r.e.aligned(r.step+1)), right, 1, hi-lo, v.From(0, lo).Transposed(), rows, 0)
		if right < n { // the elements beyond the diagonal block also stand for their mirror images
			r.e.passes.DotsAndAdd(hi-lo, width-right, rows.At(0, right), rows.Down, v.At(0, right), &dots[lo], v.At(0, lo), sum.At(0, right))
			for i, dot := range dots[lo:hi] {
				*sum.At(0, lo+i) += scalar.Conj(dot)
			}
		}
	}
	for first := 0; ; first += panelSteps {
		for i := range panelSteps {
			k, terms, w := first+i, 2*i, panel.From(2*i+1, 0)
			v = panel.From(terms, 0)
			left := r.e.aligned(k)
			copy(v.Row(0, width)[left:], r.m.Row(k, width)[left:])
			for t := range terms {
				weights[t] = *panel.At(t^1, k)
			}
			r.e.addRows(v, left, width, -1, terms, weight, panel, kernel.ConjA)
			if r.d[k] = scalar.Real(*v.At(0, k)); k == n-1 {
				q.store(first, dense.EveryOther(panel), tau[:i])
				return
			}
			r.off[k], tau[i] = r.e.reflectRow(v, k+1, n, &weights[0])

			left = r.e.aligned(k + 1)
			r.pass(k, w)
			r.e.dotRows(&weights[0], left, width, terms, panel, v)
			for t := 0; t < terms; t += 2 {
				weights[t], weights[t+1] = weights[t+1], weights[t]
			}
			r.e.addRows(w, left, width, -1, terms, weight, panel, kernel.ConjA)
			clear(w.Row(0, k+1))
			r.e.dotRows(&weights[0], left, width, 1, w, v)
			weights[0], weights[1] = scalar.New[T](-scalar.Real(tau[i]*scalar.Conj(tau[i])*weights[0])/2, 0), tau[i]
			r.e.Kernels.Multiply(1, width-left, 2, &weights[0], 0, 1, v.At(0, left), panel.Down, r.e.Kernels.TileCols, w.At(0, left), 0, 1, 0)
		}
		q.store(first, dense.EveryOther(panel), tau)
		top := first + panelSteps
		left := r.e.aligned(top)
		for t := range 2 {
			r.e.Scale(panelSteps, width-left, dense.EveryOther(swapped.From(t, left)), dense.EveryOther(panel.From(1-t, left)), 1)
		}
		r.applyPanel(top, 2*panelSteps, panel, swapped, kernel.ConjA)
	}
}
