package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// eigh reduces each member to A = Q·T·Qᴴ with T real and tridiagonal, and multiplies T's eigenvectors by Q.
func (e *blocked[T]) eigh(results []backend.Array, a backend.Array, upper bool, fail func(int, backend.Fault)) {
	batch, n, _ := shape.Split(a.Shape)
	data, vectors := backend.Slice[T](a), len(results) > 1
	eachMember(shape.Size(batch), e.spectralCost(n, n, vectors), func(member, workers int) {
		r := e.newReduction(n, n, workers)
		defer r.release()
		r.loadHermitian(rowMajor(data, member*n*n, n), upper, workers)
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
		v := rowMajor(backend.Slice[T](results[1]), member*n*n, n)
		e.eachVectorBlock(n, workers, func(lo, hi, workers int) {
			x, buffer := e.asColumns(n, n, found.Right, found.Order[lo:hi])
			turns := pool.Get[T](hi - lo)
			q.apply(hi-lo, x, workers)
			fixPhases(n, hi-lo, x, turns)
			e.copy(n, hi-lo, v.from(0, lo), x)
			pool.Put(buffer)
			pool.Put(turns)
		})
	})
}

// loadHermitian fills M from one triangle of a, with zeros below the diagonal blocks.
func (r *reduction[T]) loadHermitian(a mat[T], upper bool, workers int) {
	n, m := r.rows, r.m
	r.hermitian = true
	r.e.load(workers, n, n, m, a.transposedIf(!upper))
	if upper {
		m.conjugate(n, n)
	}
	for i := range n {
		row, block := m.row(i, n), i/r.band*r.band
		clear(row[:block])
		for j := block; j < i; j++ {
			row[j] = scalar.Conj(*m.at(j, i))
		}
		row[i] = scalar.New[T](scalar.Real(row[i]), 0)
	}
}

// tridiagonalize fills d and off, and q unless it is nil. With v a row, each step subtracts
// vᴴ·w + wᴴ·v from M, for p = τ·v·M and w = p − (τ̄·p·vᴴ/2)·v.
func (r *reduction[T]) tridiagonalize(q *reflectors[T]) {
	n, width := r.rows, r.padded
	// The panel's rows are v, w, v, w and so on; swapped has them as w, v.
	panel, swapped, small := r.take(2*panelSteps, n), r.take(2*panelSteps, n), r.take(2, 2*panelSteps)
	dots, weights, tau := r.take(1, n).row(0, n), small.row(0, 2*panelSteps), small.row(1, panelSteps)
	weight := rowMajor(weights, 0, 1)
	var v mat[T]
	r.visit = func(lo, hi int, sum mat[T]) {
		block, rows := lo/r.band*r.band, r.m.from(lo, 0)
		right := min(block+r.band, width)
		r.e.addRows(sum, max(block, r.e.aligned(r.step+1)), right, 1, hi-lo, v.from(0, lo).transposed(), rows, 0)
		if right < n { // the elements beyond the diagonal block also stand for their mirror images
			r.e.passes.DotsAndAdd(hi-lo, width-right, rows.at(0, right), rows.down, v.at(0, right), &dots[lo], v.at(0, lo), sum.at(0, right))
			for i, dot := range dots[lo:hi] {
				*sum.at(0, lo+i) += scalar.Conj(dot)
			}
		}
	}
	for first := 0; ; first += panelSteps {
		for i := range panelSteps {
			k, terms, w := first+i, 2*i, panel.from(2*i+1, 0)
			v = panel.from(terms, 0)
			left := r.e.aligned(k)
			copy(v.row(0, width)[left:], r.m.row(k, width)[left:])
			for t := range terms {
				weights[t] = *panel.at(t^1, k)
			}
			r.e.addRows(v, left, width, -1, terms, weight, panel, kernel.ConjA)
			if r.d[k] = scalar.Real(*v.at(0, k)); k == n-1 {
				q.store(first, everyOther(panel), tau[:i])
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
			clear(w.row(0, k+1))
			r.e.dotRows(&weights[0], left, width, 1, w, v)
			weights[0], weights[1] = scalar.New[T](-scalar.Real(tau[i]*scalar.Conj(tau[i])*weights[0])/2, 0), tau[i]
			r.e.kernels.Multiply(1, width-left, 2, &weights[0], 0, 1, v.at(0, left), panel.down, r.e.kernels.TileCols, w.at(0, left), 0, 1, 0)
		}
		q.store(first, everyOther(panel), tau)
		top := first + panelSteps
		left := r.e.aligned(top)
		for t := range 2 {
			r.e.scale(panelSteps, width-left, everyOther(swapped.from(t, left)), everyOther(panel.from(1-t, left)), 1)
		}
		r.applyPanel(top, 2*panelSteps, panel, swapped, kernel.ConjA)
	}
}

// everyOther returns the even rows of a.
func everyOther[T backend.Number](a mat[T]) mat[T] { return mat[T]{a.base, a.offset, 2 * a.down, a.by} }
