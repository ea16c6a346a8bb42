package linalg

import (
	"math"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/nvidia"
	"github.com/backsolve/backsolve/internal/shape"
)

// QR implements backend.Solvers. A factorization is as LAPACK
// leaves it: the column-major members, and then n factors τ for each.
func (b Backend) QR(a backend.Array) (backend.Array, error) {
	count, m, n := members(a.Shape)
	return b.compute(a.Type, a.Shape, func(r run) *device.Buffer {
		buffer, qr := r.Alloc(r.bytes(a.Size() + count*n))
		tau := r.at(qr, a.Size())
		r.columnMajor(qr, a)
		if r.large(count, m, n) {
			r.geqrf(qr, tau, m, n, count)
			return buffer
		}
		width, groups := groupWidth(m), 1
		if m > warp {
			groups = min(ceilPow2(n), maxThreads/warp)
		}
		launch(r, qrKernel, threads(count*width*groups), struct {
			a, tau                       ptr
			m, n, members, width, groups int
		}{qr, tau, m, n, count, width, groups})
		return buffer
	})
}

func (r run) geqrf(a, tau ptr, m, n, count int) {
	lib, t, rows, cols, info := r.Solver(), nvidia.DataTypes[r.t], int64(m), int64(n), r.Scratch(4)
	r.Factor("cusolverDnXgeqrf", count, func(onDevice, onHost *uint64) int32 {
		return lib.GeqrfSize(lib.Handle, lib.Params, rows, cols, t, a, rows, t, tau, t, onDevice, onHost)
	}, func(i int, w device.Workspace) int32 {
		return lib.Geqrf(lib.Handle, lib.Params, rows, cols, t, r.at(a, i*m*n), rows, t, r.at(tau, i*n), t,
			w.Device, w.DeviceBytes, w.Host, w.HostBytes, info)
	})
}

// R implements backend.Solvers.
func (b Backend) R(qr backend.Array, revealRank bool) (backend.Array, error) {
	batch, m, n := shape.Split(qr.Shape)
	count := shape.Size(batch)
	return b.fill(qr.Type, shape.Join(batch, n, n), func(r run, out ptr) {
		dims := []int{count, n, n}
		r.apply(mapping{
			over: dims, out: dense(out, dims, dims), in: []operand{{r.address(qr), []int{m * n, 1, m}}},
			band: newBand(dims, 0, n),
		})
		if !revealRank {
			return
		}
		norms, first := r.Scratch(count*n*r.t.Real().Size()), r.unmarked(count)
		for phase := range 3 {
			launch(r, qrRankKernel, threads(count*n), struct {
				r, norms, first   ptr
				n, members, phase int
				tolerance         backend.RankTolerance
			}{out, norms, first, n, count, phase, backend.NewRankTolerance(r.t, m)})
		}
	})
}

// ApplyQ implements backend.Solvers. It applies the full m×m Q to columns
// padded with zeros, or its adjoint and keeps the first n rows.
func (b Backend) ApplyQ(qr, rhs backend.Array, adjoint bool) (backend.Array, error) {
	batch, m, n := shape.Split(qr.Shape)
	rowsIn, rowsOut := n, m
	if adjoint {
		rowsIn, rowsOut = m, n
	}
	layout, result := newColumns(batch, rhs.Shape, rowsOut, false)
	count, cols := layout.members.size, layout.columns.size
	return b.fill(qr.Type, result, func(r run, out ptr) {
		reflectors := r.address(qr)
		tau := r.at(reflectors, qr.Size())
		f := folding{folded: r.temporary(count * cols * m), spread: r.address(rhs), rows: rowsIn, ld: m, layout: *layout}
		r.fold(f)
		if r.large(count, m, n) && m*max(n, cols) <= math.MaxInt32 { // ormqr has no 64-bit form
			r.ormqr(reflectors, tau, f.folded, m, n, cols, count, adjoint)
		} else {
			width := groupWidth(m)
			launch(r, qrApplyKernel, threads(count*cols*width), struct {
				qr, tau, x                             ptr
				m, n, members, columns, width, adjoint int
			}{reflectors, tau, f.folded, m, n, count, cols, width, flag(adjoint)})
		}
		f.side, f.spread, f.rows = sideX, out, rowsOut
		r.fold(f)
	})
}

func (r run) ormqr(qr, tau, x ptr, m, n, cols, count int, adjoint bool) {
	op := nvidia.OpN
	if adjoint {
		op = r.transposition(true)
	}
	lib, info, rows := r.Solver(), r.Scratch(4), int32(m)
	var elements int32
	r.Factor("cusolverDnOrmqr", count, func(onDevice, _ *uint64) int32 {
		status := lib.OrmqrSize[r.t](lib.Handle, nvidia.SideLeft, op, rows, int32(cols), int32(n), qr, rows, tau, x, rows, &elements)
		*onDevice = uint64(r.bytes(int(elements)))
		return status
	}, func(i int, w device.Workspace) int32 {
		return lib.Ormqr[r.t](lib.Handle, nvidia.SideLeft, op, rows, int32(cols), int32(n), r.at(qr, i*m*n), rows,
			r.at(tau, i*n), r.at(x, i*m*cols), rows, w.Device, elements, info)
	})
}
