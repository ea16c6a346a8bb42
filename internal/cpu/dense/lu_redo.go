package dense

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A rookLU is P·A·Q = L·U, with Q as a sequence of column swaps. Partial pivoting leaves that nil.
type rookLU[T backend.Number] struct {
	luFactor[T]
	columns []int
}

func (f rookLU[T]) Solve(e *Blocked[T], op backend.Op, k int, x Mat[T], workers int) {
	last := len(f.columns) - 1
	if last > 0 && op.Transposes() {
		e.Permute(0, last, f.columns, k, x, workers)
	}
	e.solve(f.luFactor, op, k, x, workers)
	if last > 0 && !op.Transposes() {
		e.Permute(last, 0, f.columns, k, x, workers)
	}
}

// reviewLU scales and factors again those of some matrices of order n that failed their screen.
func (e *Blocked[T]) reviewLU(suspects []lanes.Suspect, data []T, n int) Review[T] {
	if len(suspects) == 0 {
		return Review[T]{}
	}
	return e.NewReview(suspects, 1000+e.Nanoseconds(n*n*n/3, 30*n*n), func(member, workers int) Redone[T] {
		return e.redoLU(RowMajor(data, member*n*n, n), n, workers)
	})
}

// redoLU first tries scaling with the fast factorization, which mends most suspects.
func (e *Blocked[T]) redoLU(matrix Mat[T], n, workers int) Redone[T] {
	a := BandMatrix[T]{matrix, backend.FullBand(n)}
	r := StartRedo(a)
	if r.Lost != NoPivot {
		return r
	}
	// Zeros can mislead equilibration. A large matrix that has none is spared the matching, unless it grows.
	sparse := a.find(func(x T) bool { return x == 0 }) != NoPivot
	careful := sparse || n <= e.Whole
	matched, rowOf := Scaling{slices.Clone(r.rows), slices.Clone(r.cols)}, []int(nil)
	if careful {
		if rowOf = match(matrix, matched); rowOf == nil {
			return Redone[T]{Lost: n - 1}
		}
		// The matching's scales can grow exponentially along a band, so they are taken only for a real gain.
		const slack = 3
		for j, i := range rowOf {
			if Exponent(*a.At(i, j))+r.rows[i]+r.cols[j] < -slack {
				r.Scaling = matched
			}
		}
	}
	near, buffer := e.Scratch(n, n)
	room := pool.Get[T](e.ScreeningRoom(n))
	defer pool.Put(room)
	scaled, f := BandMatrix[T]{near, a.Band}, rookLU[T]{luFactor: e.newLUBatch(1, n).member(0)}
	if sparse {
		r.Scaled = scaled
	} else {
		defer pool.Put(buffer)
	}
	a.ScaleTo(scaled.Mat, r.Scaling)
	r.Factors = f
	switch found := e.factorScreened(f.luFactor, scaled.Mat, a.Screen(backend.TypeOf[T]()), room, workers); {
	case found == Sound:
		return r
	case found == Doubtful && *f.bad == NoPivot:
		var sure bool
		r.Lost, sure = e.Judge(scaled, f, f.Mat, workers)
		if sure && (r.Lost == NoPivot || !careful) {
			return r
		}
	}

	if r.Scaling = matched; !careful {
		rowOf = match(matrix, matched)
	}
	a.ScaleTo(scaled.Mat, r.Scaling)
	if f = e.factorRook(f.luFactor, scaled.Mat, rowOf, workers); *f.bad != NoPivot {
		return Redone[T]{Lost: *f.bad}
	}
	r.Factors = f
	r.Lost, _ = e.Judge(scaled, f, f.Mat, workers)
	return r
}

// factorRook factors a, whose rows it starts with in the given order, and stops at a bad pivot. Each pivot is at least half of every
// element in its row and column, which keeps growth near that of complete pivoting (Foster, "The growth factor and efficiency of Gaussian
// elimination with rook pivoting", 1997). The search starts on the diagonal, so the order stands wherever it will do.
func (e *Blocked[T]) factorRook(f luFactor[T], a Mat[T], rows []int, workers int) rookLU[T] {
	n := len(rows)
	r := rookLU[T]{f, make([]int, n)}
	for i, row := range rows {
		copy(f.Row(i, n), a.Row(row, n))
	}
	for j := range n {
		p, q := rookPivot(n-j, f.From(j, j))
		rows[j], rows[j+p], r.columns[j] = rows[j+p], rows[j], j+q
		scalar.Exchange(f.Row(j, n), f.Row(j+p, n))
		for i := 0; i < n && q > 0; i++ {
			*f.At(i, j), *f.At(i, j+q) = *f.At(i, j+q), *f.At(i, j)
		}
		if scalar.IsBadPivot(*f.At(j, j)) {
			*f.bad = j
			return r
		}
		for i := j + 1; i < n; i++ {
			*f.At(i, j) = scalar.Quotient(*f.At(i, j), *f.At(j, j))
		}
		if rest := n - 1 - j; rest > 0 {
			e.Multiply(&Gemm[T]{M: rest, N: rest, K: 1, C: f.From(j+1, j+1), A: f.From(j+1, j), B: f.From(j, j+1), Scale: -1, Mode: kernel.Add}, workers)
		}
	}
	// Row rows[i] started at that position, and each earlier swap that met it moved it on.
	for i, at := range rows {
		for at < i {
			at = f.pivots[at]
		}
		f.pivots[i] = at
	}
	*f.bad = NoPivot
	return r
}

// rookPivot moves from the first element of a matrix of order n, along columns and rows, for as long as that doubles the element.
func rookPivot[T backend.Number](n int, a Mat[T]) (p, q int) {
	better := func(line Mat[T], at int) int {
		best, size := at, 2*scalar.GreaterPart(*line.At(at, 0))
		for i := range n {
			if x := scalar.GreaterPart(*line.At(i, 0)); x > size {
				best, size = i, x
			}
		}
		return best
	}
	for {
		p = better(a.From(0, q), p)
		next := better(a.From(p, 0).Transposed(), q)
		if next == q {
			return p, q
		}
		q = next
	}
}

// det returns the determinant of the member, which is dense.
func (r *Redone[T]) det() wideNumber {
	f := r.Factors.(rookLU[T])
	d := f.det().times(wideNumber{1, -r.logDet()})
	for j, other := range f.columns {
		if other != j {
			d.value = -d.value
		}
	}
	return d
}

func (r *Review[T]) amendDet(out backend.Array, part backend.DetPart) {
	for _, again := range r.redone {
		setDet[T](out, again.member, again.det(), part)
	}
}

// amendAdjugate uses adj(A) = det(A)·C·S⁻¹·R, for the scaled S = R·A·C.
func (r *Review[T]) amendAdjugate(out backend.Array) {
	if len(r.redone) == 0 {
		return
	}
	n := host.Columns(out)
	host.EachMember(len(r.redone), r.e.Nanoseconds(n*n*n, 8*n*n), func(i, workers int) {
		again := r.redone[i]
		x, det := backend.Slice[T](out)[again.member*n*n:][:n*n], again.det()
		clear(x)
		for i := range n {
			x[i*n+i] = 1
		}
		again.Solve(r.e, backend.Plain, n, RowMajor(x, 0, n), workers)
		for at, v := range x {
			x[at] = narrowed[T](det.times(widen(v)).times(wideNumber{1, again.cols[at/n] + again.rows[at%n]}))
		}
	})
}
