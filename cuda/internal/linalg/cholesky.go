package linalg

import (
	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/nvidia"
)

// The upper case of each routine here is the lower one on transposes, with no
// conjugation: A = Uᴴ·U is Aᵀ = Uᵀ·(Uᵀ)ᴴ.

// Cholesky implements backend.Solvers.
func (b Backend) Cholesky(a backend.Array, upper, check bool) (backend.Array, error) {
	count, n, _ := members(a.Shape)
	return b.fill(a.Type, a.Shape, func(r run, out ptr) {
		r.checked(check, n, func(status ptr) {
			p := problem{count, n, n, 0}
			args := struct {
				a, l, status ptr
				strides      strides
				n, members   int
			}{r.address(a), out, status, rowMajor(n).transposed(upper), n, count}
			switch grid, ours := r.blocks(p); {
			case r.solo(p):
				launchSolo(r, choleskySoloKernel, n, count, args)
			case n <= warp:
				launchGroups(r, choleskySmallKernel, n, count, 1, args)
			case ours:
				launch(r, choleskyBlockKernel, grid, args)
			default:
				r.largeCholesky(args.a, out, status, n, count, upper)
			}
		})
	})
}

// largeCholesky always works on a column-major lower triangle, which cuSOLVER is faster on.
func (r run) largeCholesky(a, out, status ptr, n, count int, upper bool) {
	f := r.lowerTriangles(a, n, count, upper)
	r.fold(f)

	info := r.potrf(f.folded, problem{count, n, n, 0})
	f.side, f.spread, f.bad = sideX, out, r.badPivots(f.folded, info, status, n, count)
	r.fold(f)
}

// potrf factors column-major lower triangles in place, and returns the address of cuSOLVER's info for each.
func (r run) potrf(a ptr, p problem) (info ptr) {
	lib, n := r.Solver(), p.n
	info = r.Scratch(4 * p.count)
	if r.batched(p) {
		members := r.pointers(a, n*n, p.count)
		r.inBatches("cusolverDnPotrfBatched", p, func(i int, count int32) int32 {
			return lib.PotrfBatched[r.t](lib.Handle, nvidia.FillLower, int32(n), members.Plus(8*i), int32(n), info.Plus(4*i), count)
		})
		return info
	}
	t, order, matrices := nvidia.DataTypes[r.t], int64(n), r.align(a, n*n, p.count)
	r.Factor("cusolverDnXpotrf", p.count, func(onDevice, onHost *uint64) int32 {
		return lib.PotrfSize(lib.Handle, lib.Params, nvidia.FillLower, order, t, a, order, t, onDevice, onHost)
	}, func(i int, w device.Workspace) int32 {
		defer matrices.store(i)
		return lib.Potrf(lib.Handle, lib.Params, nvidia.FillLower, order, t, matrices.load(i), order, t,
			w.Device, w.DeviceBytes, w.Host, w.HostBytes, info.Plus(4*i))
	})
	return info
}

// CholeskyGrad implements backend.Solvers.
func (b Backend) CholeskyGrad(factor, cotangent backend.Array, upper bool) (backend.Array, error) {
	count, n, _ := members(factor.Shape)
	return b.fill(factor.Type, factor.Shape, func(r run, out ptr) {
		args := struct {
			l, g, out  ptr
			strides    strides
			n, members int
		}{r.address(factor), r.address(cotangent), out, rowMajor(n).transposed(upper), n, count}
		switch {
		case r.solo(problem{count, n, n, n}):
			launchSolo(r, choleskyGradSoloKernel, n, count, args)
		case n <= warp:
			launchGroups(r, choleskyGradKernel, n, count, 2, args)
		default:
			r.composedCholeskyGrad(args.l, args.g, out, n, count, upper)
		}
	})
}

func (r run) composedCholeskyGrad(factor, cotangent, out ptr, n, count int, upper bool) {
	dims := []int{count, n, n}
	strided := func(p ptr, transposed bool) operand {
		s := rowMajor(n).transposed(transposed)
		return operand{p, []int{n * n, s.row, s.col}}
	}
	lower := func(p ptr) ptr {
		copied := r.temporary(count * n * n)
		r.apply(mapping{over: dims, out: strided(copied, false), in: []operand{strided(p, upper)}, band: newBand(dims, -n, 0)})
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
		over: dims, out: strided(out, upper), in: []operand{strided(st, true), strided(st, false)},
	})
}
