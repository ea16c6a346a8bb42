package order

import "slices"

const (
	// passes is the most passes over one cut.
	passes = 6
	// patience is the most moves in a row that a pass makes without finding a better cut.
	patience = 300
)

// A refiner improves a cut in the manner of Fiduccia and Mattheyses (1982), as Ashcraft and Liu (1994) apply it to
// separators. A move takes a vertex from the separator to one side, and pulls its neighbours on the other side into
// the separator. The zero value is ready for use.
type refiner struct {
	g     *weighted
	c     *cut
	to    side    // where the moves of this pass go
	gain  []int32 // by how much the move of a vertex of the separator would lighten it
	queue moves
	log   []change // since the best cut of this pass
}

// A change records the side that a vertex has left.
type change struct {
	vertex int32
	from   side
}

// refine makes passes towards each side in turn, the lighter first, until neither helps.
func (r *refiner) refine(g *weighted, c *cut) {
	r.g, r.c, r.to, r.gain = g, c, left, resized(r.gain, g.size())
	if c.weight[right] < c.weight[left] {
		r.to = right
	}
	for pass := range passes {
		if !r.pass() && pass > 0 {
			return
		}
		r.to = r.to.opposite()
	}
}

// pass makes the best move again and again, even at a loss, and then goes back to the best cut that it has seen.
// It reports whether that is a new one.
func (r *refiner) pass() (improved bool) {
	c := r.c
	r.queue.clear()
	r.log = r.log[:0]
	for _, v := range c.separator {
		r.offer(v)
	}
	best, cost := c.weight, c.weight.cost()
	for futile, limit := 0, min(patience, 3*len(c.separator)); futile < limit && len(r.queue.heap) > 0; {
		v := r.queue.pop()
		if c.sides[v] != middle { // Gains only rise, so this is an older offer of a vertex that has moved.
			continue
		}
		r.move(v)
		futile++
		if now := c.weight.cost(); now < cost {
			best, cost, futile, improved, r.log = c.weight, now, 0, true, r.log[:0]
		}
	}
	r.undo()
	c.weight = best
	return improved
}

// offer works out the gain of a vertex in the separator, and queues its move.
func (r *refiner) offer(v int32) {
	gain, from, sides := r.g.weight[v], r.to.opposite(), r.c.sides
	for _, u := range r.g.around(v) {
		if sides[u] == from {
			gain -= r.g.weight[u]
		}
	}
	r.gain[v] = gain
	r.queue.push(v, gain)
}

func (r *refiner) move(v int32) {
	r.put(v, r.to)
	for _, u := range r.g.around(v) {
		if r.c.sides[u] == r.to.opposite() {
			r.pull(u)
		}
	}
}

// pull brings v into the separator, where its neighbours are spared pulling it.
func (r *refiner) pull(v int32) {
	r.put(v, middle)
	r.c.separator = append(r.c.separator, v)
	for _, u := range r.g.around(v) {
		if r.c.sides[u] == middle {
			r.gain[u] += r.g.weight[v]
			r.queue.push(u, r.gain[u])
		}
	}
	r.offer(v)
}

func (r *refiner) put(v int32, to side) {
	c, from := r.c, r.c.sides[v]
	r.log = append(r.log, change{v, from})
	c.sides[v] = to
	c.weight[from] -= r.g.weight[v]
	c.weight[to] += r.g.weight[v]
}

// undo reverts the logged changes, and drops from the separator's list the vertices that have left it.
func (r *refiner) undo() {
	c := r.c
	for _, change := range slices.Backward(r.log) {
		c.sides[change.vertex] = change.from
	}
	c.separator = slices.DeleteFunc(c.separator, func(v int32) bool { return c.sides[v] != middle })
}

// moves is a priority queue of vertices by gain. Among equals the latest comes first, so that a pass follows up its
// last move.
type moves struct {
	heap     []int64 // a gain in the high half, and an index of vertices in the low
	vertices []int32
}

func (m *moves) clear() { m.heap, m.vertices = m.heap[:0], m.vertices[:0] }

func (m *moves) push(v, gain int32) {
	key, i := int64(gain)<<32|int64(len(m.vertices)), len(m.heap)
	m.heap, m.vertices = append(m.heap, key), append(m.vertices, v)
	for ; i > 0 && m.heap[(i-1)/2] < key; i = (i - 1) / 2 {
		m.heap[i] = m.heap[(i-1)/2]
	}
	m.heap[i] = key
}

func (m *moves) pop() int32 {
	heap, last := m.heap, len(m.heap)-1
	top, key, i := heap[0], heap[last], 0
	for child := 1; child < last; i, child = child, 2*child+1 {
		if heap[child+1] > heap[child] {
			child++
		}
		if heap[child] <= key {
			break
		}
		heap[i] = heap[child]
	}
	heap[i], m.heap = key, heap[:last]
	return m.vertices[uint32(top)]
}
