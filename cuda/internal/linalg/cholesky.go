package linalg

import (
	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/nvidia"
	"github.com/backsolve/backsolve/internal/shape"
)

// The upper case of each routine here is the lower one on transposes, with no
// conjugation: A = Uᴴ·U is Aᵀ = Uᵀ·(Uᵀ)ᴴ.

// Cholesky implements backend.Solvers.
func (b Backend) Cholesky(a backend.Array, upper, check bool) (backend.Array, error) {
	count, n, _ := members(a.Shape)
	return b.fill(a.Type, a.Shape, func(r run, out ptr) {
		r.checked(check, n, func(status ptr) {
			switch {
			case n <= warp:
				launchGroups(r, choleskySmallKernel, n, count, 1, struct {
					a, l, status ptr
					strides      strides
					n, members   int
				}{r.address(a), out, status, rowMajor(n).transposed(upper), n, count})
			case r.large(count, n, n):
				r.largeCholesky(r.address(a), out, status, n, count, upper)
			default:
				kernel, grid, spill := r.blocks(choleskyBlockKernel, n, count)
				launch(r, kernel, grid, struct {
					a, l, status, spill ptr
					n, members, upper   int
				}{r.address(a), out, status, spill, n, count, flag(upper)})
			}
		})
	})
}

// largeCholesky always works on a column-major lower triangle, which cuSOLVER is faster on.
func (r run) largeCholesky(a, out, status ptr, n, count int, upper bool) {
	s := rowMajor(n).transposed(upper)
	f := folding{folded: r.temporary(count * n * n), spread: a, rows: n, ld: n, hermitian: 1}
	f.layout.rowStride = [2]int{s.row, s.row}
	f.layout.members = f.layout.axes.add(loop{}, shape.NewStridedLoop([]int{count}, []int{n * n}, []int{n * n}))
	f.layout.columns = f.layout.axes.add(f.layout.members, shape.NewStridedLoop([]int{n}, []int{s.col}, []int{s.col}))
	r.fold(f)

	lib, t, order, info := r.Solver(), nvidia.DataTypes[r.t], int64(n), r.Scratch(4*count)
	r.Factor("cusolverDnXpotrf", count, func(onDevice, onHost *uint64) int32 {
		return lib.PotrfSize(lib.Handle, lib.Params, nvidia.FillLower, order, t, f.folded, order, t, onDevice, onHost)
	}, func(i int, w device.Workspace) int32 {
		return lib.Potrf(lib.Handle, lib.Params, nvidia.FillLower, order, t, r.at(f.folded, i*n*n), order, t,
			w.Device, w.DeviceBytes, w.Host, w.HostBytes, info.Plus(4*i))
	})

	f.side, f.spread, f.bad = sideX, out, r.badPivots(f.folded, info, status, n, count)
	r.fold(f)
}

// CholeskyGrad implements backend.Solvers.
func (b Backend) CholeskyGrad(factor, cotangent backend.Array, upper bool) (backend.Array, error) {
	count, n, _ := members(factor.Shape)
	return b.fill(factor.Type, factor.Shape, func(r run, out ptr) {
		l, g := r.address(factor), r.address(cotangent)
		if n > warp {
			r.composedCholeskyGrad(l, g, out, n, count, upper)
			return
		}
		launchGroups(r, choleskyGradKernel, n, count, 2, struct {
			l, g, out  ptr
			strides    strides
			n, members int
		}{l, g, out, rowMajor(n).transposed(upper), n, count})
	})
}

func (r run) composedCholeskyGrad(factor, cotangent, out ptr, n, count int, upper bool) {
	dims := []int{count, n, n}
	view := func(p ptr, transposed bool) operand {
		s := rowMajor(n).transposed(transposed)
		return operand{p, []int{n * n, s.row, s.col}}
	}
	lower := func(p ptr) ptr {
		copied := r.temporary(count * n * n)
		r.apply(mapping{over: dims, out: view(copied, false), in: []operand{view(p, upper)}, band: newBand(dims, -n, 0)})
		return copied
	}
	l, g := lower(factor), lower(cotangent)

	r.product(backend.Product{A: backend.Adjoint, Scale: 1, Mask: backend.Lower, Shape: dims}, out, dims, dims, [][2]ptr{{l, g}})
	diagonal := operand{out, []int{n * n, n + 1}}
	r.apply(mapping{over: dims[:2], out: diagonal, in: []operand{diagonal}, scale: new(0.5)})

	// Y = L⁻ᴴ·Φ overwrites G, and then Sᵀ = L⁻ᵀ·Yᵀ.
	flipped, _ := newColumns(dims[:1], dims, n, true)
	st := r.temporary(count * n * n)
	r.substitute(triangular(l, n, backend.Lower, backend.Adjoint), out, g, 0, ownColumns(dims))
	r.substitute(triangular(l, n, backend.Lower, backend.Transpose), g, st, 0, flipped)
	r.apply(mapping{
		formula: "return Load(0) + Conj(Load(1));", scale: new(0.5),
		over: dims, out: view(out, upper), in: []operand{view(st, true), view(st, false)},
	})
}
