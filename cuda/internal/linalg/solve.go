package linalg

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/nvidia"
	"github.com/backsolve/backsolve/internal/shape"
)

// A system is one or both triangles of a batch of matrices: the twin of System in substitute.cu.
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

func (r run) substitute(s system, b, x, status ptr, layout *columns) {
	count, cols := layout.members.size, layout.columns.size
	if !r.large(count, s.n, s.n) {
		chunk := 4 // columns for each group of lanes
		if cols == 1 {
			chunk = 1
		}
		launchGroups(r, define(substituteKernel, "CHUNK", chunk), s.n, count*ceilDiv(cols, chunk), 1, struct {
			system       system
			b, x, status ptr
			layout       columns
		}{s, b, x, status, *layout})
		return
	}

	// cuBLAS cannot conjugate without transposing, but conj(A)·X = B is A·conj(X) = conj(B).
	f := folding{
		folded: r.temporary(count * cols * s.n), spread: b, rows: s.n, ld: s.n,
		order: s.order[sideB], conjugate: s.conjugate, layout: *layout,
	}
	r.fold(f)
	r.trsm(s, f.folded, cols, count)
	if s.sweeps[0] == divide || s.sweeps[1] == divide {
		f.bad = r.badPivots(s.a, 0, status, s.n, count)
	}
	f.side, f.spread, f.order = sideX, x, s.order[sideX]
	r.fold(f)
}

func (r run) trsm(s system, x ptr, cols, count int) {
	lib, n, one := r.BLAS(), s.n, r.scalar(1)
	op, fills := nvidia.OpN, [2]nvidia.Fill{nvidia.FillLower, nvidia.FillUpper}
	if s.strides.row != 1 {
		op, fills = nvidia.OpT, [2]nvidia.Fill{nvidia.FillUpper, nvidia.FillLower}
	}
	diags := [...]nvidia.Diag{unit: nvidia.DiagUnit, divide: nvidia.DiagNonUnit}
	for i := range count {
		for half, sweep := range s.sweeps {
			if sweep == skip {
				continue
			}
			r.Call("cublasTrsm", func() int32 {
				return lib.Trsm[r.t](lib.Handle, nvidia.SideLeft, fills[half], op, diags[sweep], int64(n), int64(cols), one,
					r.at(s.a, i*n*n), int64(n), r.at(x, i*n*cols), int64(n))
			})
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
