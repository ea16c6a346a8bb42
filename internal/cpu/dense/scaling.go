package dense

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A BandMatrix is a square matrix of which only a band is stored. A dense one has the widest band.
type BandMatrix[T backend.Number] struct {
	Mat[T]
	backend.Band
}

// inside returns the part of row i that lies in the band, and its first column.
func (a BandMatrix[T]) inside(i int) (first int, row []T) {
	first = max(0, i-a.Below)
	return first, a.From(i, first).Row(0, min(a.Order, i+a.Above+1)-first)
}

// find returns the column of the first element that satisfies f, or NoPivot.
func (a BandMatrix[T]) find(f func(T) bool) int {
	for i := range a.Order {
		first, row := a.inside(i)
		if j := slices.IndexFunc(row, f); j >= 0 {
			return first + j
		}
	}
	return NoPivot
}

// A Scaling multiplies element (i, j) by 2^(rows[i] + cols[j]), which rounds nothing.
type Scaling struct{ rows, cols []int }

// ofZero stands for the exponent of 0. Sums of a few such do not overflow.
const ofZero = math.MinInt / 16

// Exponent is scalar.Exponent, with ofZero for 0.
func Exponent[T backend.Number](x T) int {
	switch biased := int(math.Float64bits(scalar.GreaterPart(x)) >> 52); {
	case biased > 0:
		return biased - 1022
	case x == 0:
		return ofZero
	}
	return scalar.Exponent(x)
}

// TimesPower is scalar.Ldexp, and faster where 2ᵉ is a normal number.
func TimesPower[T backend.Number](x T, e int) T {
	if e < -1022 || e > 1023 {
		return scalar.Ldexp(x, e)
	}
	power := math.Float64frombits(uint64(e+1023) << 52)
	return scalar.New[T](scalar.Real(x)*power, scalar.Imag(x)*power)
}

// Ceiling is the greatest exponent of a scaled right-hand side. It leaves room for the inverse of a scaled matrix.
func Ceiling[T backend.Number]() int {
	if backend.TypeOf[T]().Real() == backend.Float32 {
		return 96
	}
	return 960
}

// Centre returns the exponent to take out of x's first column, once its rows are scaled, to bring it to the middle of the range.
// That leaves room underneath for the elements of a solution that the scales after it will raise.
func Centre[T backend.Number](x Mat[T], before, after []int) int {
	least, greatest := -ofZero, ofZero
	for i, scale := range before {
		if v := *x.At(i, 0); v != 0 {
			e := Exponent(v) + scale
			least, greatest = min(least, e), max(greatest, e)
		}
	}
	least = min(least, greatest-(slices.Max(after)-slices.Min(after)))
	return max((least+greatest)/2, greatest-Ceiling[T]())
}

// equilibrate returns a scaling that puts the peak of every row and column in [½, 1), unless one of them is all zeros.
// Starting with the rows undoes any scaling of rows, and likewise for columns. The right start is taken to be the one
// that leaves the greater determinant.
func equilibrate[T backend.Number](a BandMatrix[T]) (_ Scaling, ok bool) {
	n := a.Order
	all := slices.Repeat([]int{-ofZero}, 4*n)
	byRows, byCols := Scaling{all[:n], all[n : 2*n]}, Scaling{all[2*n : 3*n], all[3*n:]}
	for i := range n {
		first, row := a.inside(i)
		for j, x := range row {
			e := -Exponent(x)
			byRows.rows[i], byCols.cols[first+j] = min(byRows.rows[i], e), min(byCols.cols[first+j], e)
		}
	}
	if slices.Contains(byRows.rows, -ofZero) || slices.Contains(byCols.cols, -ofZero) {
		return Scaling{}, false
	}
	for i := range n {
		first, row := a.inside(i)
		for j, x := range row {
			e, j := -Exponent(x), first+j
			byRows.cols[j], byCols.rows[i] = min(byRows.cols[j], e-byRows.rows[i]), min(byCols.rows[i], e-byCols.cols[j])
		}
	}
	if byCols.logDet() > byRows.logDet() {
		return byCols, true
	}
	return byRows, true
}

// logDet returns the binary logarithm of what s multiplies a determinant by.
func (s Scaling) logDet() (sum int) {
	for i, e := range s.rows {
		sum += e + s.cols[i]
	}
	return sum
}

// ScaleTo sets the band of dst to that of a, scaled.
func (a BandMatrix[T]) ScaleTo(dst Mat[T], s Scaling) {
	for i := range a.Order {
		first, row := a.inside(i)
		for j, x := range row {
			*dst.At(i, first+j) = TimesPower(x, s.rows[i]+s.cols[first+j])
		}
	}
}

// match finds a row for each column of a dense matrix so that the product of those elements is about the greatest,
// which no scaling changes. It moves s, from equilibrate, until they are all in [½, 1) and no element is larger
// (Olschowka and Neumaier, "A new pivoting strategy for Gaussian elimination", 1996). This is the Hungarian method,
// with s for its dual variables. It returns nil if every such product is 0.
func match[T backend.Number](a Mat[T], s Scaling) (rowOf []int) {
	n := len(s.rows)
	const free = -1
	rowOf = slices.Repeat([]int{free}, n+1) // The last column is the root of a search.
	slack, previous, reached := make([]int, n), make([]int, n), make([]bool, n+1)
	for start := range n {
		clear(reached)
		for j := range slack {
			slack[j] = math.MaxInt
		}
		last := n
		for rowOf[n] = start; rowOf[last] != free; {
			reached[last] = true
			i, next := rowOf[last], free
			for j, x := range a.Row(i, n) {
				if reached[j] {
					continue
				}
				if gap := -Exponent(x) - s.rows[i] - s.cols[j]; gap < slack[j] {
					slack[j], previous[j] = gap, last
				}
				if next == free || slack[j] < slack[next] || slack[j] == slack[next] && rowOf[j] == free && rowOf[next] != free {
					next = j
				}
			}
			step := slack[next]
			if step > -ofZero/2 {
				return nil
			}
			s.rows[start] += step
			for j := range n {
				if reached[j] {
					s.rows[rowOf[j]], s.cols[j] = s.rows[rowOf[j]]+step, s.cols[j]-step
				} else {
					slack[j] -= step
				}
			}
			last = next
		}
		for ; last != n; last = previous[last] {
			rowOf[last] = rowOf[previous[last]]
		}
	}
	return rowOf[:n]
}
