package band

import (
	"math"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// One long tridiagonal system is a chain of dependent steps, so its time is that chain's latency.
// These loops keep the chain in registers, and keep divisions and row exchanges off it where they can.

// A tridiagonalRow is a row of a tridiagonal matrix's bandLU: the multiplier to the left of the diagonal, and U's three.
type tridiagonalRow[T backend.Number] struct{ l, u0, u1, u2 T }

// A tridiagonal is the bandLU of a real tridiagonal matrix.
type tridiagonal[T float32 | float64] struct {
	rows   []tridiagonalRow[T]
	pivots []int32
}

// hasTridiagonalLoops reports whether this file serves f. Complex quotients would cost more than it saves.
func (f *bandLU[T]) hasTridiagonalLoops() bool { return f.IsTridiagonal() && !scalar.IsComplex[T]() }

func asTridiagonal[R float32 | float64, T backend.Number](f *bandLU[T]) tridiagonal[R] {
	return tridiagonal[R]{scalar.Reinterpret[tridiagonalRow[R]](f.data), f.pivots}
}

// factorDiagonals is place and factorScreened for a matrix that is given by its diagonals.
func (f *bandLU[T]) factorDiagonals(sub, diag, super []T) (bad int, passes bool) {
	if unsafe.Sizeof(diag[0]) == 4 {
		return asTridiagonal[float32](f).factorScreened(scalar.Reinterpret[float32](sub), scalar.Reinterpret[float32](diag), scalar.Reinterpret[float32](super))
	}
	return asTridiagonal[float64](f).factorScreened(scalar.Reinterpret[float64](sub), scalar.Reinterpret[float64](diag), scalar.Reinterpret[float64](super))
}

func (f *bandLU[T]) solveTridiagonal(transposed bool, x []T) {
	if unsafe.Sizeof(x[0]) == 4 {
		asTridiagonal[float32](f).solve(transposed, scalar.Reinterpret[float32](x))
	} else {
		asTridiagonal[float64](f).solve(transposed, scalar.Reinterpret[float64](x))
	}
}

// choose returns a or, if which is 1, b. It does not branch, since no predictor can learn a matrix's exchanges.
func choose[T float32 | float64](which int32, a, b T) T {
	x, y := math.Float64bits(float64(a)), math.Float64bits(float64(b))
	return T(math.Float64frombits(x ^ (x^y)&uint64(-int64(which))))
}

func (f tridiagonal[T]) factorScreened(sub, diag, super []T) (bad int, passes bool) {
	bad = f.factor(sub, diag, super)
	return bad, bad == dense.NoPivot && f.passes(sub, diag, super)
}

func (f tridiagonal[T]) factor(sub, diag, super []T) (bad int) {
	last := len(sub)
	rows, pivots := f.rows[:last+1], f.pivots[:last+1]
	var l T
	d, e := diag[0], super[0] // what is left of row j
	for j, s := range sub {
		var beyond T
		if j+1 < last {
			beyond = super[j+1]
		}
		row, next := &rows[j], diag[j+1]
		if math.Float64bits(float64(s))<<1 > math.Float64bits(float64(d))<<1 { // as merit ranks them
			pivots[j], row.l, row.u0, row.u1, row.u2 = 1, l, s, next, beyond
			l = d / s
			d, e = e-l*next, -l*beyond
		} else {
			pivots[j], row.l, row.u0, row.u1, row.u2 = 0, l, d, e, 0
			l = s / d
			d, e = next-l*e, beyond
		}
		if scalar.IsBadPivot(row.u0) {
			return j
		}
	}
	pivots[last], rows[last] = 0, tridiagonalRow[T]{l: l, u0: d}
	if scalar.IsBadPivot(d) {
		return last
	}
	return dense.NoPivot
}

// over returns y/d. Where 1/d is a normal number it multiplies by that, which need not wait for y.
func over[T float32 | float64](y, d T) T {
	if square := float64(d) * float64(d); square > 0x1p-250 && square < 0x1p250 {
		return y * (1 / d)
	}
	return y / d
}

func (f tridiagonal[T]) solve(transposed bool, x []T) {
	if transposed {
		f.solveTransposed(x)
		return
	}
	rows, pivots := f.rows[:len(x)], f.pivots[:len(x)]
	y := x[0]
	for j := 1; j < len(x); j++ {
		swap, l := pivots[j-1], -rows[j].l
		x[j-1], y = choose(swap, y, x[j]), choose(swap, l, 1)*y+choose(swap, 1, l)*x[j]
	}
	x[len(x)-1] = y
	var x1, x2 T
	for i := len(x) - 1; i >= 0; i-- {
		row := &rows[i]
		x1, x2 = over(x[i]-row.u2*x2-row.u1*x1, row.u0), x1
		x[i] = x1
	}
}

func (f tridiagonal[T]) solveTransposed(x []T) {
	rows, pivots := f.rows[:len(x)], f.pivots[:len(x)]
	var y, less1, less2, later T // the last two unknowns take less1 and less2 from this equation
	for i := range x {
		row := &rows[i]
		y = over(x[i]-less2-less1, row.u0)
		x[i] = y
		less1, less2, later = row.u1*y, later, row.u2*y
	}
	for j := len(x) - 1; j > 0; j-- {
		swap, l := pivots[j-1], -rows[j].l
		x[j], y = choose(swap, y, x[j-1]+l*y), choose(swap, l, 1)*y+choose(swap, x[j-1], 0)
	}
	x[0] = y
}

// passes screens factors that have no bad pivot. A column grows by 2 at most, and of the rows only the
// one that is being eliminated changes. Magnitudes are compared by their bits, without branches.
func (f tridiagonal[T]) passes(sub, diag, super []T) bool {
	const sign = 1 << 63
	limits := backend.Band{Order: len(diag), Below: 1, Above: 1}.Screen(backend.TypeOf[T]())
	size := func(x T) uint64 { return math.Float64bits(float64(x)) &^ sign }
	rows, pivots, growth := f.rows[:len(diag)], f.pivots[:len(diag)], backend.RowSlack*limits.Growth
	var t, later float64 // what the rows so far add to this equation of the probe, and to the next
	var over uint64      // the element over diag[j]
	here, right := size(diag[0]), size(super[0])
	own := max(here, right) // the peak of the row that is being eliminated
	for j := range rows {
		var under, next, beyond uint64
		if j < len(sub) {
			under, next = size(sub[j]), size(diag[j+1])
		}
		if j+1 < len(super) {
			beyond = size(super[j+1])
		}
		row, peak := &rows[j], math.Float64frombits(max(over, here, under)|math.Float64bits(t)&sign)
		y, stays := (t+peak)/float64(row.u0), -uint64(pivots[j])
		if !(math.Abs(y) < limits.Probe) || math.Float64frombits(max(size(row.u0), size(row.u1))&^stays) > growth*math.Float64frombits(own) {
			return false
		}
		t, later = later-y*float64(row.u1), -y*float64(row.u2)
		own = own&stays | max(under, next, beyond)&^stays
		over, here, right = right, next, beyond
	}
	return true
}
