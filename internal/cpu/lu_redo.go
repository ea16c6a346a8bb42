package cpu

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// A rookLU is P·A·Q = L·U, with Q as a sequence of column swaps. Partial pivoting leaves that nil.
type rookLU[T backend.Number] struct {
	luFactor[T]
	columns []int
}

func (f rookLU[T]) solve(e *blocked[T], op backend.Op, k int, x mat[T], workers int) {
	last := len(f.columns) - 1
	if last > 0 && op.Transposes() {
		e.permute(0, last, f.columns, k, x, workers)
	}
	e.solve(f.luFactor, op, k, x, workers)
	if last > 0 && !op.Transposes() {
		e.permute(last, 0, f.columns, k, x, workers)
	}
}

// reviewLU looks again at the suspects among some matrices of order n.
func (e *blocked[T]) reviewLU(suspects []lanes.Suspect, data []T, n int) review[T] {
	if len(suspects) == 0 {
		return review[T]{}
	}
	return e.newReview(suspects, 1000+e.nanoseconds(n*n*n/3, 30*n*n), func(member, workers int) redone[T] {
		return e.redoLU(rowMajor(data, member*n*n, n), n, workers)
	})
}

// redoLU first tries scaling with the fast factorization, which mends most suspects.
func (e *blocked[T]) redoLU(matrix mat[T], n, workers int) redone[T] {
	a := bandMatrix[T]{matrix, backend.FullBand(n)}
	r := startRedo(a)
	if r.lost != noPivot {
		return r
	}
	// Zeros can mislead equilibration. A large matrix that has none is spared the matching, unless it grows.
	sparse := a.find(func(x T) bool { return x == 0 }) != noPivot
	careful := sparse || n <= e.whole
	matched, rowOf := scaling{slices.Clone(r.rows), slices.Clone(r.cols)}, []int(nil)
	if careful {
		if rowOf = match(matrix, matched); rowOf == nil {
			return redone[T]{lost: n - 1}
		}
		// The matching's scales can grow exponentially along a band, so they are taken only for a real gain.
		const slack = 3
		for j, i := range rowOf {
			if exponent(*a.at(i, j))+r.rows[i]+r.cols[j] < -slack {
				r.scaling = matched
			}
		}
	}
	near, buffer := e.scratch(n, n)
	room := pool.Get[T](e.screeningRoom(n))
	defer pool.Put(room)
	scaled, f := bandMatrix[T]{near, a.Band}, rookLU[T]{luFactor: e.newLUBatch(1, n).member(0)}
	if sparse {
		r.scaled = scaled
	} else {
		defer pool.Put(buffer)
	}
	a.scaleTo(scaled.mat, r.scaling)
	r.factors = f
	switch found := e.factorScreened(f.luFactor, scaled.mat, a.Screen(backend.TypeOf[T]()), room, workers); {
	case found == sound:
		return r
	case found == doubtful && *f.bad == noPivot:
		var sure bool
		r.lost, sure = e.judge(scaled, f, f.mat, workers)
		if sure && (r.lost == noPivot || !careful) {
			return r
		}
	}

	if r.scaling = matched; !careful {
		rowOf = match(matrix, matched)
	}
	a.scaleTo(scaled.mat, r.scaling)
	if f = e.factorRook(f.luFactor, scaled.mat, rowOf, workers); *f.bad != noPivot {
		return redone[T]{lost: *f.bad}
	}
	r.factors = f
	r.lost, _ = e.judge(scaled, f, f.mat, workers)
	return r
}

// factorRook factors a, whose rows it starts with in the given order, and stops at a bad pivot. Each pivot is at least half of every
// element in its row and column, which keeps growth near that of complete pivoting (Foster, "The growth factor and efficiency of Gaussian
// elimination with rook pivoting", 1997). The search starts on the diagonal, so the order stands wherever it will do.
func (e *blocked[T]) factorRook(f luFactor[T], a mat[T], rows []int, workers int) rookLU[T] {
	n := len(rows)
	r := rookLU[T]{f, make([]int, n)}
	for i, row := range rows {
		copy(f.row(i, n), a.row(row, n))
	}
	for j := range n {
		p, q := rookPivot(n-j, f.from(j, j))
		rows[j], rows[j+p], r.columns[j] = rows[j+p], rows[j], j+q
		exchange(f.row(j, n), f.row(j+p, n))
		for i := 0; i < n && q > 0; i++ {
			*f.at(i, j), *f.at(i, j+q) = *f.at(i, j+q), *f.at(i, j)
		}
		if isBadPivot(*f.at(j, j)) {
			*f.bad = j
			return r
		}
		for i := j + 1; i < n; i++ {
			*f.at(i, j) = quotient(*f.at(i, j), *f.at(j, j))
		}
		if rest := n - 1 - j; rest > 0 {
			e.multiply(&gemm[T]{m: rest, n: rest, k: 1, c: f.from(j+1, j+1), a: f.from(j+1, j), b: f.from(j, j+1), scale: -1, mode: kernel.Add}, workers)
		}
	}
	// Row rows[i] started at that position, and each earlier swap that met it moved it on.
	for i, at := range rows {
		for at < i {
			at = f.pivots[at]
		}
		f.pivots[i] = at
	}
	*f.bad = noPivot
	return r
}

// rookPivot moves from the first element of a matrix of order n, along columns and rows, for as long as that doubles the element.
func rookPivot[T backend.Number](n int, a mat[T]) (p, q int) {
	better := func(line mat[T], at int) int {
		best, size := at, 2*greaterPart(*line.at(at, 0))
		for i := range n {
			if x := greaterPart(*line.at(i, 0)); x > size {
				best, size = i, x
			}
		}
		return best
	}
	for {
		p = better(a.from(0, q), p)
		next := better(a.from(p, 0).transposed(), q)
		if next == q {
			return p, q
		}
		q = next
	}
}

// det returns the determinant of the member, which is dense.
func (r *redone[T]) det() wideNumber {
	f := r.factors.(rookLU[T])
	d := f.det().times(wideNumber{1, -r.logDet()})
	for j, other := range f.columns {
		if other != j {
			d.value = -d.value
		}
	}
	return d
}

func (r *review[T]) amendDet(out backend.Array, part backend.DetPart) {
	for _, again := range r.redone {
		setDet[T](out, again.member, again.det(), part)
	}
}

// amendAdjugate uses adj(A) = det(A)·C·S⁻¹·R, for the scaled S = R·A·C.
func (r *review[T]) amendAdjugate(out backend.Array) {
	if len(r.redone) == 0 {
		return
	}
	n := columns(out)
	eachMember(len(r.redone), r.e.nanoseconds(n*n*n, 8*n*n), func(i, workers int) {
		again := r.redone[i]
		x, det := backend.Slice[T](out)[again.member*n*n:][:n*n], again.det()
		clear(x)
		for i := range n {
			x[i*n+i] = 1
		}
		again.solve(r.e, backend.Plain, n, rowMajor(x, 0, n), workers)
		for at, v := range x {
			x[at] = narrowed[T](det.times(widen(v)).times(wideNumber{1, again.cols[at/n] + again.rows[at%n]}))
		}
	})
}
