package linalg

import (
	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/nvidia"
)

var (
	normalizeKernel      = newKernel("normalize.cu", "scaled.cuh", "magnitude.cuh")
	finishSpectrumKernel = newKernel("finish_spectrum.cu", "magnitude.cuh", "spectrum.cuh")
)

// maxSpectralOrder is the greatest order that is given to cuSOLVER. It counts its workspaces in 32 bits:
// that of syevd holds about 4n² elements, and gesvd has given wrong values at order 19,000.
const maxSpectralOrder = 18000

// A spectrum is the twin of Spectrum in spectrum.cuh.
type spectrum struct {
	values, u, vh, magnitudes, info, status ptr
	m, k, n, members                        int
}

// largeEigh fills the values, and the vectors if u is set. It returns s as finishSpectrum needs it.
func (r run) largeEigh(s spectrum, a ptr, upper bool) spectrum {
	f := r.lowerTriangles(a, s.n, s.members, upper)
	f.conjugate = flag(upper)
	r.fold(f)
	s.magnitudes, s.info = r.normalize(f.folded, s.n*s.n, s.members), r.Scratch(4*s.members)

	lib, t, wType, n := r.Solver(), nvidia.DataTypes[r.t], nvidia.DataTypes[r.t.Real()], int64(s.n)
	job := nvidia.EigValues
	if s.u != 0 {
		job = nvidia.EigVectors
	}
	matrices, values := r.align(f.folded, s.n*s.n, s.members), r.real().align(s.values, s.n, s.members)
	r.Factor("cusolverDnXsyevd", s.members, func(onDevice, onHost *uint64) int32 {
		return lib.SyevdSize(lib.Handle, lib.Params, job, nvidia.FillLower, n, t, f.folded, n, wType, s.values, t, onDevice, onHost)
	}, func(i int, w device.Workspace) int32 {
		defer matrices.store(i)
		defer values.store(i)
		return lib.Syevd(lib.Handle, lib.Params, job, nvidia.FillLower, n, t, matrices.load(i), n, wType, values.at(i), t,
			w.Device, w.DeviceBytes, w.Host, w.HostBytes, s.info.Plus(4*i))
	})
	if s.u != 0 {
		r.fold(folding{folded: f.folded, spread: s.u, side: sideX, rows: s.n, ld: s.n, layout: *ownColumns([]int{s.members, s.n, s.n})})
	}
	return s
}

// largeSVD does for the SVD what largeEigh does for eigenvalues. A matrix that is not square is first
// reduced by QR, since gesvd takes no wide matrix, and its workspace overflows for a very tall one.
func (r run) largeSVD(s spectrum, a ptr) spectrum {
	count, long, k, tall := s.members, max(s.m, s.n), s.k, s.m > s.n
	x := r.temporary(count * long * k)
	if tall {
		r.fold(folding{folded: x, spread: a, rows: s.m, ld: s.m, layout: *ownColumns([]int{count, s.m, s.n})})
	} else {
		r.Copy(x, a, r.bytes(count*long*k)) // which is Aᵀ, column-major
	}
	s.magnitudes = r.normalize(x, long*k, count)
	if long == k {
		s.info = r.squareSVD(s, x)
		return s
	}

	// A tall A is Q·R, and Q multiplies the U of R. A wide one is Rᵀ·Qᵀ, and Q multiplies the transposed Vᴴ of Rᵀ.
	p, tau, dims := problem{count, long, k, k}, r.temporary(count*k), []int{count, k, k}
	r.factorQR(x, tau, p)
	square := func(at ptr) operand {
		within := rowMajor(k).transposed(!tall)
		return operand{at, []int{k * k, within.row, within.col}}
	}
	top := func(at ptr) operand { return operand{at, []int{long * k, 1, long}} }
	triangle := r.temporary(count * k * k)
	r.apply(mapping{over: dims, out: square(triangle), in: []operand{top(x)}, band: newBand(dims, 0, k)})
	if s.u == 0 {
		s.info = r.squareSVD(s, triangle)
		return s
	}
	inner, short, folded := s, r.temporary(count*k*k), s.vh
	if tall {
		inner.u, folded = short, r.temporary(count*long*k)
	} else {
		inner.vh = short
	}
	s.info = r.squareSVD(inner, triangle)
	r.Fill(folded, 0, r.bytes(count*long*k))
	r.apply(mapping{over: dims, out: top(folded), in: []operand{square(short)}})
	r.applyQ(folded, x, tau, p, false)
	if tall {
		r.fold(folding{folded: folded, spread: s.u, side: sideX, rows: long, ld: long, layout: *ownColumns([]int{count, long, k})})
	}
	return s
}

// squareSVD decomposes row-major matrices of order s.k, which it may overwrite. It returns
// the address of cuSOLVER's info for each, or null if the matrices were small enough for Jacobi's kernel.
func (r run) squareSVD(s spectrum, a ptr) (info ptr) {
	if s.k <= warp {
		r.jacobiSVD(a, [3]ptr{s.values, s.u, s.vh}, s.status, s.k, s.k, s.members)
		return 0
	}
	// To gesvd, A is Aᵀ = (Vᴴ)ᵀ·S·Uᵀ, so its left vectors are our Vᴴ and its right ones our U.
	lib, t, sType, n := r.Solver(), nvidia.DataTypes[r.t], nvidia.DataTypes[r.t.Real()], int64(s.k)
	job, size := int8('S'), s.k*s.k
	matrices, values := r.align(a, size, s.members), r.real().align(s.values, s.k, s.members)
	if s.u == 0 { // The routine is not known to accept null, so all members share two unused matrices.
		job, size, s.u, s.vh = 'N', 0, r.temporary(size), r.temporary(size)
	}
	u, vh := r.align(s.u, size, s.members), r.align(s.vh, size, s.members)
	info = r.Scratch(4 * s.members)
	r.Factor("cusolverDnXgesvd", s.members, func(onDevice, onHost *uint64) int32 {
		return lib.GesvdSize(lib.Handle, lib.Params, job, job, n, n, t, a, n, sType, s.values, t, s.vh, n, t, s.u, n, t, onDevice, onHost)
	}, func(i int, w device.Workspace) int32 {
		defer values.store(i)
		defer u.store(i)
		defer vh.store(i)
		return lib.Gesvd(lib.Handle, lib.Params, job, job, n, n, t, matrices.load(i), n, sType, values.at(i),
			t, vh.at(i), n, t, u.at(i), n, t, w.Device, w.DeviceBytes, w.Host, w.HostBytes, info.Plus(4*i))
	})
	return info
}

func (r run) real() run { return run{r.Session, r.t.Real()} }

// normalize scales count matrices of the given size in place, and returns the magnitudes that they had.
func (r run) normalize(a ptr, size, count int) (magnitudes ptr) {
	magnitudes, pieces := r.unmarked(count), ceilDiv(size, minShare*warp)
	for phase := range 2 {
		launch(r, normalizeKernel, threads(count*pieces*warp), struct {
			a, magnitudes                ptr
			size, pieces, members, phase int
		}{a, magnitudes, size, pieces, count, phase})
	}
	return magnitudes
}

// finishSpectrum undoes the scaling, fixes the phases, and reports the members that have failed.
func (r run) finishSpectrum(s spectrum) {
	grid := device.Grid{Blocks: s.members * s.k, Threads: min(warp*ceilDiv(s.m, 4*warp), maxThreads), Shared: 8 * maxThreads / warp}
	launch(r, finishSpectrumKernel, grid, s)
}
