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
		order := r.at(lu, a.Size())
		if n <= warp {
			launchGroups(r, luSmallKernel, n, count, 1, struct {
				a, lu, order ptr
				n, members   int
			}{r.address(a), lu, order, n, count})
			return buffer
		}
		pivots := r.Scratch(8 * count * n)
		if r.large(count, n, n) {
			r.columnMajor(lu, a)
			r.getrf(lu, pivots, n, count)
		} else {
			kernel, grid, spill := r.blocks(luBlockKernel, n, count)
			launch(r, kernel, grid, struct {
				a, lu, pivots, spill ptr
				n, members           int
			}{r.address(a), lu, pivots, spill, n, count})
		}
		launch(r, luOrderKernel, threads(count*n), struct {
			pivots, order ptr
			n, members    int
		}{pivots, order, n, count})
		return buffer
	})
}

func (r run) getrf(a, pivots ptr, n, count int) {
	lib, t, order, info := r.Solver(), nvidia.DataTypes[r.t], int64(n), r.Scratch(4)
	r.Factor("cusolverDnXgetrf", count, func(onDevice, onHost *uint64) int32 {
		return lib.GetrfSize(lib.Handle, lib.Params, order, order, t, a, order, t, onDevice, onHost)
	}, func(i int, w device.Workspace) int32 {
		return lib.Getrf(lib.Handle, lib.Params, order, order, t, r.at(a, i*n*n), order, pivots.Plus(8*i*n), t,
			w.Device, w.DeviceBytes, w.Host, w.HostBytes, info)
	})
	launch(r, luNaNKernel, threads(count*n*warp), struct {
		lu         ptr
		n, members int
	}{a, n, count})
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
		launch(r, adjugateKernel, threads(count*n), struct {
			lu, order, out ptr
			n, members     int
		}{factors, order, out, n, count})
	})
}
