package order

import "math/bits"

// A quotient graph represents a partly eliminated graph in no more room than the original. Its nodes are variables,
// which are still to be eliminated, and elements, each of which stands for the clique that a pivot left behind.
//
// The method is that of Amestoy, Davis and Duff, "An approximate minimum degree ordering algorithm" (1996). Halo
// variables count in the degrees but are never pivots, as in Pellegrini, Roman and Amestoy (2000).
// The zero value is ready for use, and keeps its memory from one graph to the next.
type quotient struct {
	nodes     []node
	lists     []int32 // the nodes' lists; those of new elements are appended
	spare     []int32 // where compact moves the lists
	ring      []int32 // links the vertices of each supervariable in a cycle
	first     []int32 // the head of the queue of each degree
	buckets   []int32 // the hash table of mergeTwins
	touched   []int32 // the neighbours of the pivots of eliminateLight
	own       int32   // the nodes from here on are the halo
	least     int32   // no queue below this degree has a variable
	remaining int32   // the weight of all variables
	stamp     int64   // above every mark that an earlier step left
}

// A node is a variable until it is the pivot, and then an element.
type node struct {
	// The mark of an element that meets the pivot's clique is the stamp plus its weight outside that clique.
	mark int64
	// A variable's list holds its elements, and then the variables next to it. An element's holds its variables.
	at               int
	length, elements int32
	// The weight counts the vertices of a supervariable. It is negated while the variable is in the pivot's clique,
	// and is 0 for an element and for a variable that has joined another.
	weight int32
	// The degree of a variable bounds the weight of its neighbours. That of an element is the weight of its variables.
	degree int32
	// These link the queue of one degree. In the pivot's clique, they are a link in a bucket and the list's hash.
	next, previous int32
}

// absorbed is the mark of an element whose clique lies inside a later one.
const absorbed = -1

// minimumDegree writes the vertices of g into order as it eliminates them, and returns a close bound on their
// flops, in all and in the costliest front.
func (q *quotient) minimumDegree(g *graph, order []int32) (flops, costliest float64) {
	q.load(g)
	order = order[:0]
	for lightLimit := int32(1); len(order) < g.size(); {
		pivot, done := q.leastVariable(), len(order)
		if q.least >= lightLimit { // Each doubling of the least degree has one round.
			lightLimit = int32(min(2*int64(q.least), int64(len(q.first))))
			order = q.eliminateLight(lightLimit, order)
			for _, v := range order[done:] {
				flops += frontFlops(1, int(q.nodes[v].degree))
			}
			continue
		}
		q.eliminate(pivot)
		order = append(order, pivot)
		for v := q.ring[pivot]; v != pivot; v = q.ring[v] {
			order = append(order, v)
		}
		front := frontFlops(len(order)-done, int(q.nodes[pivot].degree))
		flops, costliest = flops+front, max(costliest, front)
	}
	return flops, costliest
}

// load makes each vertex of g a variable.
func (q *quotient) load(g *graph) {
	n := g.size() + g.halo
	q.own, q.remaining, q.least, q.stamp = int32(g.size()), int32(n), 0, 1
	q.nodes, q.ring, q.first = resized(q.nodes, n), resized(q.ring, n), fill(resized(q.first, n), none)
	q.lists = resized(q.lists, 2*len(g.neighbours)+n)[:len(g.neighbours)]
	copy(q.lists, g.neighbours)
	for v := range int32(n) {
		q.nodes[v], q.ring[v] = node{weight: 1}, v
		if v < q.own {
			q.nodes[v].at, q.nodes[v].length = int(g.start[v]), g.degree(v)
			q.enqueue(v, g.degree(v))
		}
	}
	if g.halo > 0 {
		q.listHalo(g)
	}
}

// listHalo gives each halo variable the list of its neighbours in g. Those outside g would change only its own degree.
func (q *quotient) listHalo(g *graph) {
	for _, u := range g.neighbours {
		if u >= q.own {
			q.nodes[u].length++
		}
	}
	for u := int(q.own); u < len(q.nodes); u++ {
		q.lists = q.lists[:len(q.lists)+int(q.nodes[u].length)]
		q.nodes[u].at = len(q.lists)
	}
	for v := range q.own {
		for _, u := range g.around(v) {
			if u >= q.own {
				q.nodes[u].at--
				q.lists[q.nodes[u].at] = v
			}
		}
	}
}

func (q *quotient) list(x *node) []int32 { return q.lists[x.at : x.at+int(x.length)] }

// eliminate turns the pivot into an element, and updates the variables of its clique.
func (q *quotient) eliminate(pivot int32) {
	clique := q.formElement(pivot)
	q.measureElements(clique)
	for _, v := range clique {
		q.update(v, pivot)
	}
	q.stamp += int64(len(q.nodes)) + 1
	q.mergeTwins(clique)
	q.requeue(pivot, clique)
}

// formElement makes the pivot's list the union of its variables and those of its elements, which it absorbs.
func (q *quotient) formElement(pivot int32) []int32 {
	p := &q.nodes[pivot]
	if cap(q.lists)-len(q.lists) < int(p.degree) {
		q.compact()
	}
	q.dequeue(p)
	q.remaining -= p.weight
	p.weight, p.degree = 0, 0
	list, at, end := q.list(p), len(q.lists), len(q.lists)
	if p.elements == 0 { // The clique is part of the list, so it can overwrite it.
		at, end = p.at, p.at
	}
	for _, e := range list[:p.elements] {
		if element := &q.nodes[e]; element.mark != absorbed {
			end = q.gather(p, q.list(element), end)
			element.mark = absorbed
		}
	}
	end = q.gather(p, list[p.elements:], end)
	q.lists = q.lists[:max(end, len(q.lists))]
	p.at, p.length = at, int32(end-at)
	return q.list(p)
}

// gather adds to the clique of p, which ends at end, the variables that it lacks. It returns the new end.
func (q *quotient) gather(p *node, variables []int32, end int) int {
	lists := q.lists[:cap(q.lists)]
	for _, v := range variables {
		if x := &q.nodes[v]; x.weight > 0 {
			p.degree += x.weight
			x.weight = -x.weight
			lists[end] = v
			end++
			if v < q.own {
				q.dequeue(x)
			}
		}
	}
	return end
}

// measureElements marks each element that meets the clique with its weight outside the clique.
func (q *quotient) measureElements(clique []int32) {
	nodes, stamp := q.nodes, q.stamp
	for _, v := range clique {
		x := &nodes[v]
		inside := int64(-x.weight)
		for _, e := range q.lists[x.at : x.at+int(x.elements)] {
			if element := &nodes[e]; element.mark >= stamp {
				element.mark -= inside
			} else if element.mark != absorbed {
				element.mark = stamp + int64(element.degree) - inside
			}
		}
	}
}

// update replaces by the pivot all in the list of v that the pivot's clique covers, and bounds the degree of v outside
// the clique. A variable with nothing outside is eliminated with the pivot (mass elimination).
func (q *quotient) update(v, pivot int32) {
	nodes, stamp, x := q.nodes, q.stamp, &q.nodes[v]
	list, kept, degree, hash := q.list(x), 0, int64(0), int32(0)
	for _, e := range list[:x.elements] {
		if outside := nodes[e].mark - stamp; outside > 0 {
			list[kept] = e
			kept, degree, hash = kept+1, degree+outside, hash+e
		} else {
			nodes[e].mark = absorbed
		}
	}
	elements := kept
	for _, u := range list[x.elements:] {
		if weight := nodes[u].weight; weight > 0 {
			list[kept] = u
			kept, degree, hash = kept+1, degree+int64(weight), hash+u
		}
	}
	if kept == 0 && v < q.own {
		nodes[pivot].degree += x.weight
		q.remaining += x.weight
		q.join(pivot, v)
		return
	}
	// There is room, since the list has lost the pivot or one of the pivot's elements. The newest element goes first.
	list = list[:kept+1]
	list[kept] = list[elements]
	list[elements] = list[0]
	list[0] = pivot
	x.length, x.elements, x.previous = int32(kept+1), int32(elements+1), hash
	x.degree = int32(min(int64(x.degree), degree))
}

// join has the vertices of v eliminated together with those of leader.
func (q *quotient) join(leader, v int32) {
	q.ring[leader], q.ring[v] = q.ring[v], q.ring[leader]
	q.nodes[v].weight, q.nodes[v].length = 0, 0
}

// mergeTwins makes one supervariable of the variables in the clique that have equal lists.
func (q *quotient) mergeTwins(clique []int32) {
	q.buckets = fill(resized(q.buckets, 2<<bits.Len(uint(len(clique)))), none)
	for _, v := range clique {
		x := &q.nodes[v]
		if x.weight == 0 {
			continue
		}
		bucket := &q.buckets[int(x.previous)&(len(q.buckets)-1)]
		twin := *bucket
		for twin != none && (q.nodes[twin].previous != x.previous || !q.areTwins(twin, v)) {
			twin = q.nodes[twin].next
		}
		if twin == none {
			x.next, *bucket = *bucket, v
		} else {
			q.nodes[twin].weight += x.weight
			q.join(twin, v)
		}
	}
}

func (q *quotient) areTwins(u, v int32) bool {
	x, y := &q.nodes[u], &q.nodes[v]
	if x.length != y.length || x.elements != y.elements || (u < q.own) != (v < q.own) {
		return false
	}
	mark := q.stamp
	q.stamp++
	for _, w := range q.list(x)[1:] {
		q.nodes[w].mark = mark
	}
	for _, w := range q.list(y)[1:] {
		if q.nodes[w].mark != mark {
			return false
		}
	}
	return true
}

// requeue gives the variables that are left in the pivot's clique their new degrees, and drops the others from it.
func (q *quotient) requeue(pivot int32, clique []int32) {
	p, kept := &q.nodes[pivot], int32(0)
	for _, v := range clique {
		x := &q.nodes[v]
		if x.weight == 0 {
			continue
		}
		x.weight = -x.weight
		clique[kept] = v
		kept++
		if v < q.own {
			q.enqueue(v, min(x.degree, q.remaining-p.degree)+p.degree-x.weight)
		}
	}
	p.length = kept
}

// compact frees the room of the lists that are dead or have shrunk.
func (q *quotient) compact() {
	to := resized(q.spare, cap(q.lists))[:0]
	for v := range q.nodes {
		if x := &q.nodes[v]; x.mark != absorbed {
			list := q.list(x)
			x.at = len(to)
			to = append(to, list...)
		}
	}
	q.lists, q.spare = to, q.lists
}

func (q *quotient) enqueue(v, degree int32) {
	x := &q.nodes[v]
	x.degree, x.next, x.previous = degree, q.first[degree], none
	if x.next != none {
		q.nodes[x.next].previous = v
	}
	q.first[degree], q.least = v, min(q.least, degree)
}

func (q *quotient) dequeue(x *node) {
	if x.next != none {
		q.nodes[x.next].previous = x.previous
	}
	if x.previous != none {
		q.nodes[x.previous].next = x.next
	} else {
		q.first[x.degree] = x.next
	}
}

func (q *quotient) leastVariable() int32 {
	for q.first[q.least] == none {
		q.least++
	}
	return q.first[q.least]
}
