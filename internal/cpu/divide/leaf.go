package divide

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// leafOrder is the greatest order of a subproblem that is not divided.
const leafOrder = 16

// A leaf is a subproblem that the implicit QR iteration solves. It is scaled to a norm near 1.
type leaf struct {
	*Solver
	d, e        []float64
	left, right rows
}

// rows are the vectors in which a leaf accumulates its rotations. A negative step reverses their order.
type rows struct {
	data               []float64
	start, step, width int
}

func identity(data []float64, n int) rows {
	r := rows{data, 0, padded(n), padded(n)}
	clear(data[:n*r.width])
	for i := range n {
		r.row(i)[i] = 1
	}
	return r
}

func (r *rows) row(i int) []float64 { return r.data[r.start+i*r.step:][:r.width] }

func (r rows) reversed(n int) rows { return rows{r.data, r.start + (n-1)*r.step, -r.step, r.width} }

func (l *leaf) rotate(r *rows, i, j int, c, s float64) {
	l.secular.Rotate(r.width, &r.data[r.start+i*r.step], &r.data[r.start+j*r.step], c, s)
}

func (p *problem) solveLeaf(lo, hi int) {
	n, columns := hi-lo, p.end(hi)-lo
	size := columns * padded(columns)
	buffer := pool.Get[float64](2 * size)
	defer pool.Put(buffer)
	l := leaf{Solver: p.Solver, d: p.d[lo:hi], e: p.e[lo : lo+columns-1], right: identity(buffer, columns)}
	factor := scaleFactor(max(largest(l.d), largest(l.e)))
	scale(l.d, factor)
	scale(l.e, factor)
	if p.singular {
		l.left = identity(buffer[size:], n)
	}
	if columns > n {
		l.dropColumn()
	}
	if !l.iterate(p.singular) {
		p.failed.Store(true)
	}

	for i := range n {
		if p.singular && math.Signbit(l.d[i]) {
			l.d[i] = -l.d[i]
			scale(l.left.row(i), -1)
		}
		l.d[i] /= factor
		p.Order[lo+i] = lo + i
		p.Left.set(lo+i, lo, l.left.row(i), n)
	}
	for i := range columns {
		v := l.right.row(i)
		p.first[lo+i], p.last[lo+i] = v[0], v[columns-1]
		p.Right.set(lo+i, lo, v, columns)
	}
	sortSlots(p.Order[lo:hi], p.d)
}

// set zeroes a vector, and copies n elements of x into it, starting at the given column.
func (b Basis) set(slot, column int, x []float64, n int) {
	if b.wanted() {
		clear(b.Row(slot))
		copy(b.Row(slot)[column:], x[:n])
	}
}

// dropColumn rotates the extra column of a bidiagonal leaf into the others, from the last to the first.
func (l *leaf) dropColumn() {
	n := len(l.d)
	for i, bulge := n-1, l.e[n-1]; i >= 0; i-- {
		var c, s float64
		c, s, l.d[i] = givens(l.d[i], bulge)
		l.rotate(&l.right, i, n, c, s)
		if i > 0 {
			bulge, l.e[i-1] = -s*l.e[i-1], c*l.e[i-1]
		}
	}
	l.e = l.e[:n-1]
}

// iterate diagonalizes the leaf, and reports whether it converged. The receiver is
// a copy, so reversing the order of the vectors here does not affect the caller.
func (l leaf) iterate(singular bool) bool {
	d, e, n := l.d, l.e, len(l.d)
	// Sweeps run downwards, and keep the small values of a graded matrix only if they start at its large end.
	if math.Abs(d[0]) < math.Abs(d[n-1]) {
		slices.Reverse(d)
		slices.Reverse(e)
		defer slices.Reverse(d)
		if l.left, l.right = l.left.reversed(n), l.right.reversed(n); singular {
			l.left, l.right = l.right, l.left
		}
	}
	tolerance, floor := l.epsilon*l.epsilon, 0x1p-600
	for hi, sweeps := n-1, 0; hi > 0; {
		lo := hi
		for lo > 0 && e[lo-1]*e[lo-1] > tolerance*math.Abs(d[lo-1]*d[lo])+floor {
			lo--
		}
		if lo > 0 {
			e[lo-1] = 0
		}
		if lo == hi {
			hi--
			continue
		}
		switch sweeps++; {
		case sweeps > l.sweeps*n:
			return false
		case sweeps > l.sweeps*n/2:
			floor = 16 * tolerance // Convergence is slow, so give up relative accuracy for absolute.
		}
		if singular {
			l.sweepBidiagonal(lo, hi)
		} else {
			l.sweepTridiagonal(lo, hi)
		}
	}
	return true
}

// givens returns the rotation with c·f + s·g = r and c·g − s·f = 0.
func givens(f, g float64) (c, s, r float64) {
	square, size := f*f+g*g, 1.0
	if square < 0x1p-900 {
		if g == 0 {
			return 1, 0, f
		}
		f, g, size = f*0x1p700, g*0x1p700, 0x1p-700
		square = f*f + g*g
	}
	r = math.Sqrt(square)
	return f / r, g / r, r * size
}

// wilkinson returns λ − c, where λ is the eigenvalue of [c+gap b; b c] nearer to c. Adding
// c would round the shift away when b is as small as c's last digit.
func wilkinson(gap, b float64) float64 {
	_, _, r := givens(gap/2, b)
	return -b * (b / (gap/2 + math.Copysign(r, gap)))
}

// sweepTridiagonal is one QR step, with Wilkinson's shift, on rows lo to hi.
func (l *leaf) sweepTridiagonal(lo, hi int) {
	d, e := l.d, l.e
	// Rotation i adds delta to d[i] and subtracts it from d[i+1], which preserves the trace.
	c, s, delta := 1.0, 1.0, 0.0
	f := d[lo] - d[hi] - wilkinson(d[hi-1]-d[hi], e[hi-1])
	for i := lo; i < hi; i++ {
		var r float64
		offDiagonal := c * e[i]
		if c, s, r = givens(f, s*e[i]); i > lo {
			e[i-1] = r
		}
		top := d[i] - delta
		t := (d[i+1]-top)*s + 2*c*offDiagonal
		delta = s * t
		d[i], f = top+delta, c*t-offDiagonal
		l.rotate(&l.right, i, i+1, c, s)
	}
	d[hi], e[hi-1] = d[hi]-delta, f
}

// sweepBidiagonal is one QR step on Bᵀ·B, for rows lo to hi of B.
func (l *leaf) sweepBidiagonal(lo, hi int) {
	d, e := l.d, l.e
	small := largest(d[lo:hi+1]) * 0x1p-26
	if slices.ContainsFunc(d[lo:hi+1], func(x float64) bool { return math.Abs(x) <= small }) {
		l.sweepUnshifted(lo, hi)
		return
	}
	// The shift comes from the last two rows and columns of B·Bᵀ.
	shift := wilkinson((d[hi-1]-d[hi])*(d[hi-1]+d[hi])+e[hi-1]*e[hi-1], e[hi-1]*d[hi])
	f, g := (d[lo]-d[hi])*(d[lo]+d[hi])-shift, d[lo]*e[lo]
	for i := lo; i < hi; i++ {
		c, s, r := givens(f, g)
		if i > lo {
			e[i-1] = r
		}
		l.rotate(&l.right, i, i+1, c, s)
		offDiagonal, below := c*e[i]-s*d[i], c*d[i+1]
		c, s, d[i] = givens(c*d[i]+s*e[i], s*d[i+1])
		l.rotate(&l.left, i, i+1, c, s)
		f, d[i+1] = c*offDiagonal+s*below, c*below-s*offDiagonal
		if i+1 < hi {
			g, e[i+1] = s*e[i+1], c*e[i+1]
		}
	}
	e[hi-1] = f
}

// sweepUnshifted is the step of Demmel and Kahan (SIAM J. Sci. Stat. Comput. 11, 1990). It subtracts
// nothing, so tiny values keep their digits, and it moves a zero on the diagonal to the end.
func (l *leaf) sweepUnshifted(lo, hi int) {
	d, e := l.d, l.e
	c, leftC, leftS := 1.0, 1.0, 0.0
	for i := lo; i < hi; i++ {
		var s, r float64
		if c, s, r = givens(c*d[i], e[i]); i > lo {
			e[i-1] = leftS * r
		}
		leftC, leftS, d[i] = givens(leftC*r, s*d[i+1])
		l.rotate(&l.right, i, i+1, c, s)
		l.rotate(&l.left, i, i+1, leftC, leftS)
	}
	d[hi], e[hi-1] = leftC*c*d[hi], leftS*c*d[hi]
}
