package linalg

import (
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
		r.factorQR(qr, tau, problem{count, m, n, 0})
		return buffer
	})
}

// factorQR works in place on column-major matrices.
func (r run) factorQR(a, tau ptr, p problem) {
	if p.rows > warp && r.past(toGeqrf, p) {
		r.geqrf(a, tau, p.rows, p.n, p.count)
	} else {
		r.householder(view{at: a, member: p.rows * p.n, row: 1, col: p.rows}, view{at: tau, member: p.n, row: 1}, p)
	}
}

// How many reflectors make a block, in factoring and in applying Q.
const (
	panelWidth = 32
	blockWidth = 128
)

// householder factors each panel with a kernel, and applies it to the columns that remain.
func (r run) householder(a, tau view, p problem) {
	step := p.n
	if r.past(toPanels, p) {
		step = panelWidth
	}
	for j := 0; j < p.n; j += step {
		panel, scales, m, n := r.from(a, j, j), r.from(tau, j, 0), p.rows-j, min(step, p.n-j)
		width, groups := groupWidth(m), 1
		if m > warp {
			groups = min(ceilPow2(n), maxThreads/warp)
		}
		launch(r, qrKernel, threads(p.count*width*groups), struct {
			a, tau                                    ptr
			m, n, ld, columns, members, width, groups int
		}{panel.at, scales.at, m, n, p.rows, p.n, p.count, width, groups})
		if rest := p.n - j - n; rest > 0 {
			r.reflect(r.from(panel, 0, n), panel, scales, problem{p.count, m, n, rest}, true)
		}
	}
}

func (r run) geqrf(a, tau ptr, m, n, count int) {
	lib, t, rows, cols, info := r.Solver(), nvidia.DataTypes[r.t], int64(m), int64(n), r.Scratch(4)
	matrices, taus := r.align(a, m*n, count), r.align(tau, n, count)
	r.Factor("cusolverDnXgeqrf", count, func(onDevice, onHost *uint64) int32 {
		return lib.GeqrfSize(lib.Handle, lib.Params, rows, cols, t, a, rows, t, tau, t, onDevice, onHost)
	}, func(i int, w device.Workspace) int32 {
		defer matrices.store(i)
		defer taus.store(i)
		return lib.Geqrf(lib.Handle, lib.Params, rows, cols, t, matrices.load(i), rows, t, taus.at(i), t,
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
		if revealRank {
			r.revealRank(out, problem{count, m, n, n})
		}
	})
}

// The phases of qr_rank.cu.
const (
	measureColumns = iota
	splitTriangle
	judgeColumns
	clearNoise
)

func (r run) revealRank(triangles ptr, p problem) {
	count, n := p.count, p.n
	args := struct {
		r, norms, first, whole, strict, combinations ptr
		n, members, phase                            int
		tolerance                                    backend.RankTolerance
	}{
		r: triangles, norms: r.Scratch(count * n * r.t.Real().Size()), first: r.unmarked(count),
		n: n, members: count, tolerance: backend.NewRankTolerance(r.t, p.rows),
	}
	run := func(phase int) {
		args.phase = phase
		launch(r, qrRankKernel, threads(count*n), args)
	}
	run(measureColumns)
	if r.past(toSolves, p) {
		args.whole, args.strict, args.combinations = r.temporary(count*n*n), r.temporary(count*n*n), r.temporary(count*n*n)
		run(splitTriangle)
		r.substitute(triangular(args.whole, n, backend.Upper, backend.Plain), args.strict, args.combinations, 0, ownColumns([]int{count, n, n}))
	}
	run(judgeColumns)
	run(clearNoise)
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
		r.applyQ(f.folded, reflectors, tau, problem{count, m, n, cols}, adjoint)
		f.side, f.spread, f.rows = sideX, out, rowsOut
		r.fold(f)
	})
}

// applyQ works in place on folded columns.
func (r run) applyQ(folded, reflectors, tau ptr, p problem, adjoint bool) {
	m, n := p.rows, p.n
	if m <= warp || !r.past(toBlockQ, p) {
		width := groupWidth(m)
		launch(r, qrApplyKernel, threads(p.count*p.cols*width), struct {
			qr, tau, x                             ptr
			m, n, members, columns, width, adjoint int
		}{reflectors, tau, folded, m, n, p.count, p.cols, width, flag(adjoint)})
		return
	}
	x, v := view{at: folded, member: m * p.cols, row: 1, col: m}, view{at: reflectors, member: m * n, row: 1, col: m}
	blocks := ceilDiv(n, blockWidth)
	for block := range blocks {
		j := blockWidth * block
		if !adjoint {
			j = blockWidth * (blocks - 1 - block)
		}
		scales := view{at: r.at(tau, j), member: n, row: 1}
		r.reflect(r.from(x, j, 0), r.from(v, j, j), scales, problem{p.count, m - j, min(blockWidth, n-j), p.cols}, adjoint)
	}
}
