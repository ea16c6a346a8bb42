package divide

import (
	"math"

	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// These flags give a vector's support: the halves of the subproblem in whose columns it may be nonzero.
const (
	inFirst = 1 << iota
	inSecond
	inBoth = inFirst | inSecond
)

// leastCorner is the least |z| at the corner of a bidiagonal merge. With a smaller one, the root would round onto its pole.
const leastCorner = 0x1p-104

// A merger solves a subproblem whose halves are solved. In their bases, a tridiagonal subproblem is D + z·zᵀ.
// A bidiagonal one is D with z as its middle row. The slot where that row meets the diagonal is the corner,
// and D is 0 there. Slots are relative to lo, and the subproblem is scaled to a norm near 1.
type merger struct {
	*problem
	lo, split      int       // the first column of the subproblem, and of its second half
	d, first, last []float64 // the subproblem's range of the problem's slices
	z              []float64
	support        []int // of each slot's right vector
	kept, deflated []int // slots by ascending value: those that the secular equation needs, and the rest
}

// merge solves the subproblem in rows [lo, hi) from its halves, the first of which ends at mid.
func (p *problem) merge(lo, mid, hi, workers int) {
	n, end := hi-lo, p.end(hi)
	z, ints := pool.Get[float64](end-lo), pool.Get[int](4*(n+1))
	defer pool.Put(z)
	defer pool.Put(ints)
	m := &merger{
		problem: p, lo: lo, split: p.end(mid), d: p.d[lo:hi], first: p.first[lo:end], last: p.last[lo:end], z: z,
		support: ints[:n+1], kept: ints[n+1:][:0], deflated: ints[2*(n+1):][:0],
	}
	sorted := ints[3*(n+1):][:n-(m.split-mid)]
	mergeSlots(sorted, p.Order[lo:mid], p.Order[m.split:hi], p.d)

	var factor, shrink float64
	if p.singular {
		factor = m.coupleBidiagonal(mid - lo)
		m.deflate(sorted, p.epsilon)
		shrink = min(1, math.Abs(z[mid-lo])/leastCorner)
		z[mid-lo] = math.Copysign(max(math.Abs(z[mid-lo]), leastCorner), z[mid-lo])
	} else {
		var length float64
		factor, length = m.coupleTridiagonal(p.e[mid-1])
		m.deflate(sorted, p.epsilon/length)
	}
	if len(m.kept) > 0 {
		m.update(workers)
	}
	if p.singular {
		m.d[0] *= shrink // Undo the raising of the corner, to which a value this small is proportional.
	}

	scale(m.d, 1/factor)
	for i := range m.kept {
		m.kept[i] = i
	}
	sortSlots(m.deflated, m.d)
	mergeSlots(p.Order[lo:hi], m.kept, m.deflated, m.d)
	for i := range n {
		p.Order[lo+i] += lo
	}
}

// couple forms z from the last elements of the first half's vectors and the first elements of the second's.
// It zeroes those in last and first, which from here on refer to the ends of the merged subproblem.
func (m *merger) couple(above, below float64) {
	for i := range m.z {
		if m.lo+i < m.split {
			m.z[i], m.last[i], m.support[i] = above*m.last[i], 0, inFirst
		} else {
			m.z[i], m.first[i], m.support[i] = below*m.first[i], 0, inSecond
		}
	}
}

// coupleTridiagonal scales the subproblem, and forms z from the off-diagonal element between the halves.
// It returns the scale factor and ‖z‖.
func (m *merger) coupleTridiagonal(between float64) (factor, length float64) {
	factor = scaleFactor(max(largest(m.d), math.Abs(between)))
	scale(m.d, factor)
	root := math.Sqrt(math.Abs(between) * factor)
	m.couple(root, math.Copysign(root, between))
	return factor, math.Sqrt2 * root
}

// coupleBidiagonal scales the subproblem, forms z from its middle row, and makes the corner
// the first kept slot. It returns the scale factor.
func (m *merger) coupleBidiagonal(corner int) (factor float64) {
	n, diagonal, beside := len(m.d), m.d[corner], m.e[m.lo+corner]
	factor = scaleFactor(max(largest(m.d), math.Abs(beside)))
	m.d[corner] = 0
	scale(m.d, factor)
	m.couple(diagonal*factor, beside*factor)
	m.Left.set(m.lo+corner, m.lo+corner, []float64{1}, 1)
	if len(m.z) > n { // Rotate the halves' two null vectors into the corner's vector and the merged null vector.
		var c, s float64
		c, s, m.z[corner] = givens(m.z[corner], m.z[n])
		m.rotateRight(corner, n, c, s)
	}
	m.kept = append(m.kept, corner)
	return factor
}

// deflate removes from the secular equation each slot whose vector needs no update: one whose
// element of z is negligible, or can be rotated into that of a neighbour with nearly the same value.
func (m *merger) deflate(sorted []int, negligible float64) {
	d, z := m.d, m.z
	for _, slot := range sorted {
		slot -= m.lo
		if math.Abs(z[slot]) <= negligible {
			if !m.singular {
				d[slot] += z[slot] * z[slot]
			}
			m.deflated = append(m.deflated, slot)
			continue
		}
		if len(m.kept) == 0 {
			m.kept = append(m.kept, slot)
			continue
		}
		previous := m.kept[len(m.kept)-1]
		gap, square := d[slot]-d[previous], z[slot]*z[slot]+z[previous]*z[previous]
		atCorner := m.singular && len(m.kept) == 1
		switch {
		case atCorner && gap*gap*z[slot]*z[slot] <= m.epsilon*m.epsilon*square:
			r := math.Copysign(math.Sqrt(square), z[previous])
			c, s := z[previous]/r, z[slot]/r
			m.rotateRight(previous, slot, c, s)
			z[previous], d[slot] = r, math.Abs(c)*d[slot]
			m.deflated = append(m.deflated, slot)
		case !atCorner && math.Abs(gap*z[slot]*z[previous]) <= m.epsilon*square:
			var c, s float64
			c, s, z[slot] = givens(z[slot], z[previous])
			m.rotateRight(slot, previous, c, s)
			m.rotate(m.Left, slot, previous, c, s)
			d[previous], d[slot] = d[previous]+s*s*gap, max(d[slot]-s*s*gap, d[previous])
			m.kept[len(m.kept)-1], m.deflated = slot, append(m.deflated, previous)
		default:
			m.kept = append(m.kept, slot)
		}
	}
}

// rotateRight rotates two right vectors with their first and last elements, and widens the support of a.
func (m *merger) rotateRight(a, b int, c, s float64) {
	m.rotate(m.Right, a, b, c, s)
	for _, x := range [...][]float64{m.first, m.last} {
		x[a], x[b] = c*x[a]+s*x[b], c*x[b]-s*x[a]
	}
	m.support[a] |= m.support[b]
}

func (m *merger) rotate(basis Basis, a, b int, c, s float64) {
	if basis.wanted() {
		from, to := m.lo/kernel.Group*kernel.Group, padded(m.lo+len(m.z))
		m.secular.Rotate(to-from, &basis.Row(m.lo + a)[from], &basis.Row(m.lo + b)[from], c, s)
	}
}
