package kernel

import (
	"cmp"
	"math"
	"runtime"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

const portableCols = 8

// at returns the address i elements after p.
func at[T any](p *T, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), i*int(unsafe.Sizeof(*p))))
}

// multiply works on tiles of 2×4, which fit in sixteen registers. At an edge a tile repeats
// its last row or column, so that every element takes the same instructions.
func multiply[T backend.Number](m, n, k int, a *T, aRow, aCol int, b *T, bRow, bPanel int, c *T, cRow int, scale float64, mode Mode) {
	// A·conj(B) = conj(conj(A)·B), so the inner loop never has to conjugate B.
	conjSum := mode&ConjB != 0
	conjA := (mode&ConjA != 0) != conjSum
	for i := 0; i < m; i += 2 {
		rows := min(2, m-i)
		for j := 0; j < n; j += 4 {
			cols := min(4, n-j)
			panel := at(b, j/portableCols*bPanel+j%portableCols)
			sums := sumTile(k, at(a, i*aRow), at(a, (i+rows-1)*aRow), aCol, panel, bRow, cols-1, conjA)
			for r := range rows {
				out := unsafe.Slice(at(c, (i+r)*cRow+j), cols)
				for s, sum := range sums[r][:cols] {
					if conjSum {
						sum = scalar.Conj(sum)
					}
					sum = scalar.New[T](scale*scalar.Real(sum), scale*scalar.Imag(sum))
					if mode&Add != 0 {
						sum += out[s]
					}
					out[s] = sum
				}
			}
		}
	}
}

func sumTile[T backend.Number](k int, upper, lower *T, aCol int, b *T, bRow, last int, conj bool) [2][4]T {
	var u0, u1, u2, u3, l0, l1, l2, l3 T
	j1, j2 := min(1, last), min(2, last)
	for p := range k {
		u, l, row := *at(upper, p*aCol), *at(lower, p*aCol), at(b, p*bRow)
		if scalar.IsComplex[T]() && conj {
			u, l = scalar.Conj(u), scalar.Conj(l)
		}
		x := *row
		u0, l0 = u0+u*x, l0+l*x
		x = *at(row, j1)
		u1, l1 = u1+u*x, l1+l*x
		x = *at(row, j2)
		u2, l2 = u2+u*x, l2+l*x
		x = *at(row, last)
		u3, l3 = u3+u*x, l3+l*x
	}
	return [2][4]T{{u0, u1, u2, u3}, {l0, l1, l2, l3}}
}

// substituteBy builds Substitute on a Multiply, for the types and sets that have no fused kernel.
func substituteBy[T backend.Number](mul Multiply[T], tileCols int) Substitute[T] {
	return func(from, m, n int, a *T, aRow, aCol int, x *T, xRow int, mode Mode) {
		subtract := func(row, rows, lo, hi int) {
			if lo < hi {
				mul(rows, n, hi-lo, at(a, row*aRow+lo*aCol), aRow, aCol,
					at(x, lo*xRow), xRow, tileCols, at(x, row*xRow), xRow, -1, Add|mode&ConjA)
			}
		}
		for top := from; top < m; top += TileRows {
			end := min(top+TileRows, m)
			subtract(top, end-top, 0, top)
			for i := top; i < end; i++ {
				subtract(i, 1, top, i)
				if mode&Unit == 0 {
					d := *at(a, i*(aRow+aCol))
					if mode&ConjA != 0 {
						d = scalar.Conj(d)
					}
					scalar.Divide(at(x, i*xRow), n, 1, d)
				}
			}
		}
	}
}

func eliminate[T backend.Number](swapRows Permute[T], m, n int, a *T, aRow, left, width int, pivots *int) {
	for j := range n {
		best, largest := j, uint64(0)
		for i := j; i < m; i++ {
			x := *at(a, i*aRow+j)
			// Bit patterns order as magnitudes do, with NaN above them all.
			if size := math.Float64bits(math.Abs(scalar.Real(x))+math.Abs(scalar.Imag(x))) << 1; size > largest {
				best, largest = i, size
			}
		}
		*at(pivots, j) = best
		swapRows(j, j, width, at(a, -left), aRow, pivots)
		if largest == 0 || j+1 == m {
			continue
		}
		u := unsafe.Slice(at(a, j*aRow), n)
		scalar.Divide(at(a, (j+1)*aRow+j), m-j-1, aRow, u[j])
		for i := j + 1; i < m && j+1 < n; i++ {
			row := unsafe.Slice(at(a, i*aRow), n)
			for c := j + 1; c < n; c++ {
				row[c] -= row[j] * u[c]
			}
		}
	}
}

func copyRows[T backend.Number](m, n int, dst *T, dstRow, dstPanel int, src *T, srcRow int, scale float64) {
	run := portableCols
	if dstPanel == portableCols {
		run = n
	}
	for i := range m {
		for j := 0; j < n; j += run {
			to := unsafe.Slice(at(dst, i*dstRow+j/portableCols*dstPanel), min(run, n-j))
			if copy(to, unsafe.Slice(at(src, i*srcRow+j), len(to))); scale != 1 {
				for c, x := range to {
					to[c] = scalar.New[T](scale*scalar.Real(x), scale*scalar.Imag(x))
				}
			}
		}
	}
}

func transpose[T any](m, n int, dst *T, dstRow int, src *T, srcRow int) {
	for i := 0; i < m; i += 4 {
		top := min(i, m-4)
		for j := range n {
			to, from := (*[4]T)(unsafe.Pointer(at(dst, j*dstRow+top))), at(src, top*srcRow+j)
			to[0], to[1], to[2], to[3] = *from, *at(from, srcRow), *at(from, 2*srcRow), *at(from, 3*srcRow)
		}
	}
}

func permute[T any](from, to, n int, x *T, xRow int, pivots *int) {
	step := cmp.Compare(to, from)
	for i := from; ; i += step {
		swap(n, at(x, i*xRow), at(x, *at(pivots, i)*xRow))
		if i == to {
			return
		}
	}
}

func swap[T any](n int, p, q *T) {
	x, y := unsafe.Slice(p, n), unsafe.Slice(q, n)
	for i := range x {
		x[i], y[i] = y[i], x[i]
	}
}

func portablePeak(rounds int) (flops int) {
	x, half := float64(rounds), float64(rounds)/float64(2*rounds+1) // not constants, which the compiler would fold
	a, b, c, d, e, f, g, h, i, j := x, x+1, x+2, x+3, x+4, x+5, x+6, x+7, x+8, x+9
	for range rounds {
		a, b, c, d, e = a*half+x, b*half+x, c*half+x, d*half+x, e*half+x
		f, g, h, i, j = f*half+x, g*half+x, h*half+x, i*half+x, j*half+x
	}
	runtime.KeepAlive(a + b + c + d + e + f + g + h + i + j)
	return 20 * rounds
}

func peaks[T backend.Number](n int, a *T, aRow, skew int, rows, cols *T) {
	for i := range n {
		var peak float64
		for j := i * skew; j < n; j++ {
			x, column := *at(a, i*aRow+j), at(cols, j)
			re, im := math.Abs(scalar.Real(x)), math.Abs(scalar.Imag(x))
			peak, *column = max(peak, re, im), scalar.New[T](max(re, scalar.Real(*column)), max(im, scalar.Imag(*column)))
		}
		*at(rows, i) = scalar.New[T](peak, peak)
	}
}
