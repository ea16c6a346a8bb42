package divide

import (
	"math"

	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// The halves of a part in whose columns a vector may be other than zero.
const (
	inFirst = 1 << iota
	inSecond
	inBoth = inFirst | inSecond
)

// leastCorner stands in for a smaller corner of a bidiagonal part, whose root would meet its pole.
const leastCorner = 0x1p-104

// A joint is a part whose halves are solved. In their bases, a tridiagonal part is D + z·zᵀ.
// A bidiagonal one is D with z for its middle row, which crosses the diagonal at the corner,
// where D has 0. Slots count from the part's first here, and the norm is about 1.
type joint struct {
	*problem
	lo, split      int       // the part's first column, and its second half's
	d, first, last []float64 // the part's share of the problem's
	z              []float64
	halves         []int // of each slot
	kept, deflated []int // slots by ascending value: those that the secular equation needs, and the rest
}

// join solves the part in rows [lo, hi) from its halves, the first of which ends at mid.
func (p *problem) join(lo, mid, hi, workers int) {
	n, end := hi-lo, p.end(hi)
	z, ints := pool.Get[float64](end-lo), pool.Get[int](4*(n+1))
	defer pool.Put(z)
	defer pool.Put(ints)
	j := &joint{
		problem: p, lo: lo, split: p.end(mid), d: p.d[lo:hi], first: p.first[lo:end], last: p.last[lo:end], z: z,
		halves: ints[:n+1], kept: ints[n+1:][:0], deflated: ints[2*(n+1):][:0],
	}
	sorted := ints[3*(n+1):][:n-(j.split-mid)]
	mergeSlots(sorted, p.Order[lo:mid], p.Order[j.split:hi], p.d)

	var factor, shrink float64
	if p.singular {
		factor = j.coupleBidiagonal(mid - lo)
		j.deflate(sorted, p.epsilon)
		shrink = min(1, math.Abs(z[mid-lo])/leastCorner)
		z[mid-lo] = math.Copysign(max(math.Abs(z[mid-lo]), leastCorner), z[mid-lo])
	} else {
		var length float64
		factor, length = j.coupleTridiagonal(p.e[mid-1])
		j.deflate(sorted, p.epsilon/length)
	}
	if len(j.kept) > 0 {
		j.update(workers)
	}
	if p.singular {
		j.d[0] *= shrink // so small a value is in proportion to the corner
	}

	scale(j.d, 1/factor)
	for i := range j.kept {
		j.kept[i] = i
	}
	sortSlots(j.deflated, j.d)
	mergeSlots(p.Order[lo:hi], j.kept, j.deflated, j.d)
	for i := range n {
		p.Order[lo+i] += lo
	}
}

// couple sets z to multiples of the ends at which the halves meet. Those are ends no longer.
func (j *joint) couple(above, below float64) {
	for i := range j.z {
		if j.lo+i < j.split {
			j.z[i], j.last[i], j.halves[i] = above*j.last[i], 0, inFirst
		} else {
			j.z[i], j.first[i], j.halves[i] = below*j.first[i], 0, inSecond
		}
	}
}

// coupleTridiagonal takes the element between the halves. It returns the factor that it scaled the part by, and ‖z‖.
func (j *joint) coupleTridiagonal(between float64) (factor, length float64) {
	factor = unit(max(largest(j.d), math.Abs(between)))
	scale(j.d, factor)
	root := math.Sqrt(math.Abs(between) * factor)
	j.couple(root, math.Copysign(root, between))
	return factor, math.Sqrt2 * root
}

// coupleBidiagonal puts the corner first among the kept slots, and returns the factor that it scaled the part by.
func (j *joint) coupleBidiagonal(corner int) (factor float64) {
	n, diagonal, beside := len(j.d), j.d[corner], j.e[j.lo+corner]
	factor = unit(max(largest(j.d), math.Abs(beside)))
	j.d[corner] = 0
	scale(j.d, factor)
	j.couple(diagonal*factor, beside*factor)
	j.Left.set(j.lo+corner, j.lo+corner, []float64{1}, 1)
	if len(j.z) > n { // the halves' two null vectors make the corner's and the part's own
		var c, s float64
		c, s, j.z[corner] = givens(j.z[corner], j.z[n])
		j.rotateRight(corner, n, c, s)
	}
	j.kept = append(j.kept, corner)
	return factor
}

// deflate sets aside each slot whose vector is already good enough: one whose z is at most
// negligible, or can be rotated into that of a neighbour with nearly the same value.
func (j *joint) deflate(sorted []int, negligible float64) {
	d, z := j.d, j.z
	for _, slot := range sorted {
		slot -= j.lo
		if math.Abs(z[slot]) <= negligible {
			if !j.singular {
				d[slot] += z[slot] * z[slot]
			}
			j.deflated = append(j.deflated, slot)
			continue
		}
		if len(j.kept) == 0 {
			j.kept = append(j.kept, slot)
			continue
		}
		previous := j.kept[len(j.kept)-1]
		gap, square := d[slot]-d[previous], z[slot]*z[slot]+z[previous]*z[previous]
		atCorner := j.singular && len(j.kept) == 1
		switch {
		case atCorner && gap*gap*z[slot]*z[slot] <= j.epsilon*j.epsilon*square:
			r := math.Copysign(math.Sqrt(square), z[previous])
			c, s := z[previous]/r, z[slot]/r
			j.rotateRight(previous, slot, c, s)
			z[previous], d[slot] = r, math.Abs(c)*d[slot]
			j.deflated = append(j.deflated, slot)
		case !atCorner && math.Abs(gap*z[slot]*z[previous]) <= j.epsilon*square:
			var c, s float64
			c, s, z[slot] = givens(z[slot], z[previous])
			j.rotateRight(slot, previous, c, s)
			j.rotate(j.Left, slot, previous, c, s)
			d[previous], d[slot] = d[previous]+s*s*gap, max(d[slot]-s*s*gap, d[previous])
			j.kept[len(j.kept)-1], j.deflated = slot, append(j.deflated, previous)
		default:
			j.kept = append(j.kept, slot)
		}
	}
}

// rotateRight rotates two right vectors, and what is noted about them.
func (j *joint) rotateRight(a, b int, c, s float64) {
	j.rotate(j.Right, a, b, c, s)
	for _, x := range [...][]float64{j.first, j.last} {
		x[a], x[b] = c*x[a]+s*x[b], c*x[b]-s*x[a]
	}
	j.halves[a] |= j.halves[b]
}

func (j *joint) rotate(basis Basis, a, b int, c, s float64) {
	if basis.wanted() {
		from, to := j.lo/kernel.Group*kernel.Group, padded(j.lo+len(j.z))
		j.secular.Rotate(to-from, &basis.Row(j.lo + a)[from], &basis.Row(j.lo + b)[from], c, s)
	}
}
