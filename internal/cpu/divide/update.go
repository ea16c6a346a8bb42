package divide

import (
	"math"

	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
)

// Products are blocked into depth terms by width columns, so that a block of the old vectors stays in cache.
const depth, width = 256, 128

// An update replaces the k kept vectors of a merger with linear combinations of them. It groups the old vectors
// by their support, in the order first half, both, second half, so that each half's product skips the zeros.
type update struct {
	*merger
	equation       equation
	slots          []int     // the kept slots, in that order
	bounds         [2][2]int // for each half, the range of slots whose support includes it
	poles, z, ends []float64 // in the order of slots; ends holds the first elements and then the last ones
	leftZ          []float64 // the numerators of the left vectors
	corner         int       // the corner's index in slots
	left, right    [2]half
}

// A half holds the old vectors' elements in one half's columns, packed into panels for kernel.Multiply.
type half struct {
	panels        []float64
	column, width int
}

// update solves the secular equation, and puts the new values and vectors in the first slots.
func (m *merger) update(workers int) {
	k := len(m.kept)
	room := padded(k)
	floats, slots := pool.Get[float64](9*room), pool.Get[int](k)
	defer pool.Put(floats)
	defer pool.Put(slots)
	clear(floats)
	take := func(i int) []float64 { return floats[i*room:][:k] }
	u := &update{
		merger: m, equation: equation{Solver: m.Solver, d: take(0), w: take(1), origin: take(2), tau: take(3)},
		slots: slots[:0], poles: take(4), z: take(5), leftZ: take(6), ends: floats[7*room:][:2*k],
	}
	if m.singular {
		u.equation.squared = 1
	}
	u.gather()

	q, batches := &u.equation, ceilDiv(k, batch)
	workers = min(workers, parallel.Workers(k*(100+4*k)))
	parallel.Each(batches+2, workers, func(i int) {
		if i < 2 {
			u.left[i], u.right[i] = u.packHalf(m.Left, i, len(m.d)), u.packHalf(m.Right, i, len(m.z))
		} else {
			q.solve((i-2)*batch, min((i-1)*batch, k))
		}
	})
	u.vacate()
	for i := k; i < room; i++ { // spare lanes repeat the last root
		q.origin[:room][i], q.tau[:room][i] = q.origin[k-1], q.tau[k-1]
	}
	parallel.Each(batches, workers, func(i int) { u.fitWeights(i*batch, min((i+1)*batch, k)) })
	parallel.Each(batches, workers, func(i int) { u.combine(i*batch, min((i+1)*batch, k)) })
	for i := range 2 {
		pool.Put(u.left[i].panels)
		pool.Put(u.right[i].panels)
	}
}

// gather sets up the secular equation, and groups the kept slots by their support.
func (u *update) gather() {
	m, k := u.merger, len(u.kept)
	for i, slot := range m.kept {
		u.equation.d[i], u.equation.w[i] = m.d[slot], m.z[slot]*m.z[slot]
	}
	var counts [3]int
	for group, support := range [...]int{inFirst, inBoth, inSecond} {
		for _, slot := range m.kept {
			if m.support[slot] == support {
				u.slots = append(u.slots, slot)
			}
		}
		counts[group] = len(u.slots)
	}
	u.bounds = [2][2]int{{0, counts[1]}, {counts[0], k}}
	for i, slot := range u.slots {
		u.poles[i], u.z[i], u.ends[i], u.ends[k+i] = m.d[slot], m.z[slot], m.first[slot], m.last[slot]
		if slot == m.kept[0] {
			u.corner = i
		}
	}
}

// packHalf packs one half of the kept vectors, which have n elements in the subproblem.
func (u *update) packHalf(basis Basis, which, n int) half {
	if !basis.wanted() {
		return half{}
	}
	h, tile := half{column: u.lo, width: u.split - u.lo}, u.blocks.TileCols
	if which == 1 {
		h = half{column: u.split, width: n - h.width}
	}
	slots := u.slots[u.bounds[which][0]:u.bounds[which][1]]
	h.panels = pool.Get[float64](len(slots) * ceilDiv(h.width, tile) * tile)
	for i, slot := range slots {
		u.blocks.Copy(1, h.width, &h.panels[i*tile], 0, len(slots)*tile, &basis.Row(u.lo + slot)[h.column], 0, 1)
	}
	return h
}

// vacate frees the first k slots for the new vectors. It moves the deflated vectors there
// into the slots of kept ones, which packHalf has saved.
func (u *update) vacate() {
	m, k, free := u.merger, len(u.kept), u.slots
	for i, from := range m.deflated {
		if from >= k {
			continue
		}
		for free[0] < k {
			free = free[1:]
		}
		to := free[0]
		free, m.deflated[i] = free[1:], to
		m.d[to], m.first[to], m.last[to] = m.d[from], m.first[from], m.last[from]
		for _, basis := range [...]Basis{m.Left, m.Right} {
			if basis.wanted() {
				copy(basis.Row(m.lo + to)[m.lo:], basis.Row(m.lo + from)[m.lo:][:len(m.z)])
			}
		}
	}
}

// fitWeights replaces elements lo to hi of z with those for which the computed roots are exact,
// by Löwner's formula. That is what makes the new vectors orthogonal, however close the roots.
func (u *update) fitWeights(lo, hi int) {
	q := &u.equation
	u.secular.Weights(len(q.d), padded(hi-lo), &u.poles[lo], &q.d[0], &q.origin[0], &q.tau[0], q.squared, &u.leftZ[lo])
	for i := lo; i < hi; i++ {
		u.z[i] = math.Copysign(math.Sqrt(math.Abs(u.leftZ[i])), u.z[i])
		u.leftZ[i] = u.z[i] * u.poles[i]
	}
}

// combine writes the values and vectors of roots lo to hi. A right vector has the coefficients
// zⱼ/(pⱼ − λ). A left one has dⱼ times those, and −1 at the corner.
func (u *update) combine(lo, hi int) {
	q, k, n := &u.equation, len(u.kept), hi-lo
	stride := oddLines(n)
	buffer := pool.Get[float64]((k + 3) * stride)
	defer pool.Put(buffer)
	scales, ends, s := buffer[:stride], buffer[stride:3*stride], buffer[3*stride:]
	coefficients := func(z []float64, more float64) {
		for i := range scales {
			scales[i] = more
		}
		u.secular.Columns(k, padded(n), &u.poles[0], &z[0], &q.origin[lo], &q.tau[lo], q.squared, &s[0], stride, &scales[0])
	}

	coefficients(u.z, 0)
	u.blocks.Multiply(2, n, k, &u.ends[0], k, 1, &s[0], stride, u.blocks.TileCols, &ends[0], stride, 1, 0)
	copy(u.first[lo:hi], ends)
	copy(u.last[lo:hi], ends[stride:])
	if u.Right.wanted() {
		u.multiply(u.Right, &u.right, lo, n, s, stride)
	}
	if u.Left.wanted() {
		coefficients(u.leftZ, 1)
		for i := range n {
			s[u.corner*stride+i] = -scales[i]
		}
		u.multiply(u.Left, &u.left, lo, n, s, stride)
	}
	for i := lo; i < hi; i++ {
		if u.d[i] = q.origin[i] + q.tau[i]; u.singular {
			u.d[i] = math.Sqrt(q.origin[i]*q.origin[i] + q.tau[i])
		}
	}
}

// multiply sets the n vectors that start at slot to Sᵀ times the old ones.
func (u *update) multiply(basis Basis, old *[2]half, slot, n int, s []float64, stride int) {
	tile := u.blocks.TileCols
	for which, h := range old {
		from, terms := u.bounds[which][0], u.bounds[which][1]-u.bounds[which][0]
		for i := 0; i < n && terms == 0; i++ {
			clear(basis.Row(u.lo + slot + i)[h.column:][:h.width])
		}
		for p, mode := 0, kernel.Mode(0); p < terms; p, mode = p+depth, kernel.Add {
			for left := 0; left < h.width; left += width {
				u.blocks.Multiply(n, min(width, h.width-left), min(depth, terms-p), &s[(from+p)*stride], 1, stride,
					&h.panels[left*terms+p*tile], tile, terms*tile, &basis.Row(u.lo + slot)[h.column+left], basis.stride, 1, mode)
			}
		}
	}
}
