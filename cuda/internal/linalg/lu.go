package linalg

import (
	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/nvidia"
	"github.com/backsolve/backsolve/internal/shape"
)

// An LU factorization is its column-major factors, then n+1 int32s for each member: the row
// of A at each position, and the number of exchanges. Bad pivots stay on U's diagonal.
func (r run) factors(lu backend.Array) (factors, order ptr) {
	factors = r.address(lu)
	return factors, r.at(factors, lu.Size())
}

// LU implements backend.Solvers.
func (b Backend) LU(a backend.Array) (backend.Array, error) {
	count, n, _ := members(a.Shape)
	return b.compute(a.Type, a.Shape, func(r run) *device.Buffer {
		buffer, lu := r.Alloc(r.bytes(a.Size()) + 4*count*(n+1))
		order, p := r.at(lu, a.Size()), problem{count, n, n, 0}
		args := struct {
			a, lu, order ptr
			n, members   int
		}{r.address(a), lu, order, n, count}
		large := false
		switch {
		case r.solo(p):
			launchSolo(r, luSoloKernel, n, count, args)
		case n <= warp:
			launchGroups(r, luSmallKernel, n, count, 1, args)
		default:
			pivots, stride := r.Scratch(8*count*n), 1
			if grid, ours := r.blocks(p); ours {
				args.order = pivots
				launch(r, luBlockKernel, grid, args)
			} else {
				r.columnMajor(lu, a)
				stride, large = r.getrf(lu, pivots, p), true
			}
			launch(r.untyped(), luOrderKernel, threads(count*n), struct {
				pivots, order      ptr
				n, members, stride int
			}{pivots, order, n, count, stride})
		}
		r.screenLU(args.a, lu, order, p, large)
		return buffer
	})
}

// getrf factors column-major matrices in place. It returns the size of a pivot, in int32s.
func (r run) getrf(a, pivots ptr, p problem) (stride int) {
	n, info, lifts := p.n, r.Scratch(4*p.count), r.temporary(p.count*p.n)
	guard := func(after bool) {
		launch(r, luGuardKernel, threads(p.count*n*warp), struct {
			lu, lifts         ptr
			n, members, after int
		}{a, lifts, n, p.count, flag(after)})
	}
	guard(false)
	defer guard(true)
	if r.batched(p) && !r.past(toLoneGetrf, p) {
		lib, members := r.BLAS(), r.pointers(a, n*n, p.count)
		r.inBatches("cublasGetrfBatched", p, func(i int, count int32) int32 {
			return lib.GetrfBatched[r.t](lib.Handle, int32(n), members.Plus(8*i), int32(n), pivots.Plus(4*i*n), info.Plus(4*i), count)
		})
		return 1
	}
	lib, t, order, matrices := r.Solver(), nvidia.DataTypes[r.t], int64(n), r.align(a, n*n, p.count)
	r.Factor("cusolverDnXgetrf", p.count, func(onDevice, onHost *uint64) int32 {
		return lib.GetrfSize(lib.Handle, lib.Params, order, order, t, a, order, t, onDevice, onHost)
	}, func(i int, w device.Workspace) int32 {
		defer matrices.store(i)
		return lib.Getrf(lib.Handle, lib.Params, order, order, t, matrices.load(i), order, pivots.Plus(8*i*n), t,
			w.Device, w.DeviceBytes, w.Host, w.HostBytes, info)
	})
	return 2
}

// Det implements backend.Solvers.
func (b Backend) Det(lu backend.Array, part backend.DetPart) (backend.Array, error) {
	batch, n, _ := shape.Split(lu.Shape)
	count, t := shape.Size(batch), lu.Type
	if part == backend.DetLogAbs {
		t = t.Real()
	}
	return b.fill(t, batch, func(r run, out ptr) {
		r.t = lu.Type
		factors, order := r.factors(lu)
		launch(r, detKernel, threads(count), struct {
			lu, order, out   ptr
			n, members, part int
		}{factors, order, out, n, count, int(part)})
	})
}

// Adjugate implements backend.Solvers.
func (b Backend) Adjugate(lu backend.Array) (backend.Array, error) {
	count, n, _ := members(lu.Shape)
	return b.fill(lu.Type, lu.Shape, func(r run, out ptr) {
		factors, order := r.factors(lu)
		if r.past(toSolves, problem{count, n, n, n}) {
			r.largeAdjugate(out, factors, order, n, count)
			return
		}
		launch(r, adjugateKernel, threads(count*n), struct {
			lu, order, out ptr
			n, members     int
		}{factors, order, out, n, count})
	})
}

// largeAdjugate is adjugate.cu as two triangular solves, which adjugate_large.cu derives.
func (r run) largeAdjugate(out, factors, order ptr, n, count int) {
	const scaledBytes = 32
	dims := []int{count, n, n}
	v, c, x, scales := r.temporary(count*n*n), r.temporary(count*n), r.temporary(count*n*n), r.Scratch(scaledBytes*count*n)
	r.Fill(out, 0, r.bytes(count*n*n))
	launch(r, adjugateLargeKernel, threads(count*n), struct {
		lu, order, v, c, permutation, scales ptr
		n, members                           int
	}{factors, order, v, c, out, scales, n, count})

	// Column-major triangles are the transposes of row-major ones.
	r.substitute(triangular(factors, n, backend.Upper|backend.Strict, backend.Transpose), out, x, 0, ownColumns(dims))
	rows := dense(x, dims, dims)
	r.apply(mapping{formula: "return Load(0) * Load(1);", over: dims, out: rows, in: []operand{rows, {c, []int{n, 1, 0}}}})
	r.substitute(triangular(v, n, backend.Lower, backend.Transpose), x, out, 0, ownColumns(dims))
	launch(r, rescaleKernel, threads(count*n*n), struct {
		x, scales ptr
		columns   divisor
		rows      int
	}{out, scales, newDivisor(n), count * n})
}
