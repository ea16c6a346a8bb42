package linalg

import (
	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/nvidia"
	"github.com/backsolve/backsolve/internal/shape"
)

// A system is one or both triangles of a batch of matrices: the twin of System in system.cuh.
type system struct {
	a            ptr
	strides      strides
	n, conjugate int
	sweeps       [2]int // with the lower triangle, then the upper
	order        [2]ptr // by side
}

// What a sweep does with its triangle.
const (
	skip = iota
	unit
	divide
)

// Solve implements backend.Solvers. With P·A = L·U, Aᵀ is Uᵀ·Lᵀ·P.
func (b Backend) Solve(lu, rhs backend.Array, op backend.Op, check bool) (backend.Array, error) {
	batch, n, _ := shape.Split(lu.Shape)
	layout, result := newColumns(batch, rhs.Shape, n, false)
	return b.fill(lu.Type, result, func(r run, x ptr) {
		factors, order := r.factors(lu)
		s := system{a: factors, strides: rowMajor(n).transposed(!op.Transposes()), n: n, conjugate: flag(op.Conjugates())}
		if op.Transposes() {
			s.sweeps, s.order[sideX] = [2]int{divide, unit}, order
		} else {
			s.sweeps, s.order[sideB] = [2]int{unit, divide}, order
		}
		r.checked(check, n, func(status ptr) { r.substitute(s, r.address(rhs), x, status, layout) })
	})
}

// TriangularSolve implements backend.Solvers.
func (b Backend) TriangularSolve(a, rhs backend.Array, t backend.Triangle, op backend.Op, check bool) (backend.Array, error) {
	batch, n, _ := shape.Split(a.Shape)
	layout, result := newColumns(batch, rhs.Shape, n, false)
	return b.fill(a.Type, result, func(r run, x ptr) {
		s := triangular(r.address(a), n, t, op)
		r.checked(check && !t.IsStrict(), n, func(status ptr) { r.substitute(s, r.address(rhs), x, status, layout) })
	})
}

func triangular(a ptr, n int, t backend.Triangle, op backend.Op) system {
	s := system{a: a, strides: rowMajor(n).transposed(op.Transposes()), n: n, conjugate: flag(op.Conjugates())}
	s.sweeps[flag(t.IsUpper() != op.Transposes())] = divide - flag(t.IsStrict())
	return s
}

// A substitution is the twin of Args in system.cuh.
type substitution struct {
	system         system
	b, x, status   ptr
	parts          divisor
	groups, rounds int
	layout         columns
}

func (r run) substitute(s system, b, x, status ptr, layout *columns) {
	p := problem{layout.members.size, s.n, s.n, layout.columns.size}
	args := substitution{system: s, b: b, x: x, status: status, layout: *layout}
	switch {
	case r.solo(p):
		args.parts = newDivisor(p.cols)
		launchSolo(r, substituteSoloKernel, s.n, p.count*p.cols, args)
	case s.n <= warp || !r.past(toWideTrsm, p) && !r.either(toTrsm, toLoneTrsm, p):
		r.substituteInTiles(args, p)
	default:
		r.substituteInLibrary(s, b, x, status, layout, p)
	}
}

func (r run) substituteInTiles(args substitution, p problem) {
	chunk := 4 // columns for each group of lanes
	if p.cols == 1 {
		chunk = 1
	}
	width, chunks := groupWidth(p.n), ceilDiv(p.cols, chunk)
	args.groups = 1
	if p.n > warp {
		args.groups = min(ceilPow2(chunks), maxThreads/warp)
	}
	// Teams share a matrix only if the batch alone would leave the device idle.
	team, turns := width*args.groups, ceilDiv(chunks, args.groups)
	args.parts = newDivisor(min(turns, ceilDiv(r.Limits.Threads, p.count*team)))
	args.rounds = ceilDiv(turns, args.parts.value)

	tile := r.bytes(width * (width + 1))
	teams := max(warp/team, min(4*warp/team, ceilPow2(r.Limits.Shared/tile+1)/2), 1)
	grid := device.Grid{Blocks: ceilDiv(p.count*args.parts.value, teams), Threads: teams * team, Shared: teams * tile}
	launch(r, define(define(substituteKernel, "CHUNK", chunk), "WIDTH", width), grid, args)
}

func (r run) substituteInLibrary(s system, b, x, status ptr, layout *columns, p problem) {
	count, cols := p.count, p.cols
	// cuBLAS cannot conjugate without transposing, but conj(A)·X = B is A·conj(X) = conj(B).
	f := folding{
		folded: r.temporary(count * cols * s.n), spread: b, rows: s.n, ld: s.n,
		order: s.order[sideB], conjugate: s.conjugate, layout: *layout,
	}
	r.fold(f)
	r.trsm(s, f.folded, p)
	if s.sweeps[0] == divide || s.sweeps[1] == divide {
		launch(r, trsmGuardKernel, threads(count*cols*warp), substitution{system: s, b: b, x: f.folded, parts: newDivisor(cols), layout: *layout})
		f.bad = r.badPivots(s.a, 0, status, s.n, count)
	}
	f.side, f.spread, f.order = sideX, x, s.order[sideX]
	r.fold(f)
}

func (r run) trsm(s system, x ptr, p problem) {
	lib, n, cols, one := r.BLAS(), p.n, p.cols, r.scalar(1)
	op, fills := nvidia.OpN, [2]nvidia.Fill{nvidia.FillLower, nvidia.FillUpper}
	if s.strides.row != 1 {
		op, fills = nvidia.OpT, [2]nvidia.Fill{nvidia.FillUpper, nvidia.FillLower}
	}
	diags := [...]nvidia.Diag{unit: nvidia.DiagUnit, divide: nvidia.DiagNonUnit}
	var matrices, sides ptr
	if r.batched(p) {
		matrices, sides = r.pointers(s.a, n*n, p.count), r.pointers(x, n*cols, p.count)
	}
	for half, sweep := range s.sweeps {
		switch {
		case sweep == skip:
		case r.batched(p):
			r.inBatches("cublasTrsmBatched", p, func(i int, count int32) int32 {
				return lib.TrsmBatched[r.t](lib.Handle, nvidia.SideLeft, fills[half], op, diags[sweep], int32(n), int32(cols), one,
					matrices.Plus(8*i), int32(n), sides.Plus(8*i), int32(n), count)
			})
		default:
			triangles, columns := r.align(s.a, n*n, p.count), r.align(x, n*cols, p.count)
			for i := range p.count {
				r.Call("cublasTrsm", func() int32 {
					defer columns.store(i)
					return lib.Trsm[r.t](lib.Handle, nvidia.SideLeft, fills[half], op, diags[sweep], int64(n), int64(cols), one,
						triangles.load(i), int64(n), columns.load(i), int64(n))
				})
			}
		}
	}
}

// badPivots returns a word for each member that holds its first bad pivot, as in pivots.cu.
func (r run) badPivots(a, info, status ptr, n, count int) ptr {
	bad := r.unmarked(count)
	launch(r, pivotsKernel, threads(count*n), struct {
		a, info, bad, status ptr
		n, members           int
	}{a, info, bad, status, n, count})
	return bad
}
