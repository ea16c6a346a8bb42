package order

import (
	"sync"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/cpu/parallel"
)

const (
	// leafSize is the most vertices in a part that is left to minimum degree.
	leafSize = 250
	// forks bounds the number of parts of one size that are offered to other threads.
	forks = 16
	// nanosecondsPerNeighbour is roughly what ordering costs.
	nanosecondsPerNeighbour = 50
)

// A dissection orders a graph by cutting it in two, ordering each side in the same way, and putting the separator last
// (George, 1973). What becomes of a part depends on the part alone, and so not on the threads.
type dissection struct {
	abandoned atomic.Bool // once set, the results are meaningless and come soon
	ones      []int32     // the weights of the vertices and edges of every part
	forkSize  int         // the sides of a larger part may go to different threads
	workers   sync.Pool
}

// A part is a piece of the graph that separators have cut out.
type part struct {
	graph
	names   []int32 // the vertices' numbers in the whole graph
	regular bool    // whether it lies in a part that separate found to be a regular mesh
}

// A worker holds the memory of one thread.
type worker struct {
	*dissection
	ints     stack[int32]
	sides    stack[side]
	quotient quotient
	refiner  refiner
}

// run returns the order of g, and an estimate of its flops.
func (d *dissection) run(g *graph) (order []int32, flops float64) {
	if d.abandoned.Load() {
		return nil, 0
	}
	d.ones, d.forkSize = fill(make([]int32, max(g.size(), len(g.neighbours))), 1), g.size()/forks
	d.workers.New = func() any { return &worker{dissection: d} }
	whole := &part{graph: *g, names: make([]int32, g.size())}
	for v := range whole.names {
		whole.names[v] = int32(v)
	}
	order = make([]int32, g.size())
	return order, d.workers.Get().(*worker).dissect(whole, order)
}

// dissect writes the names of the vertices of p into order, and returns an estimate of their flops.
func (w *worker) dissect(p *part, order []int32) float64 {
	if w.abandoned.Load() {
		return 0
	}
	if p.size() <= leafSize {
		return w.orderLeaf(p, order)
	}
	defer w.ints.release(w.ints.height)
	defer w.sides.release(w.sides.height)
	c := w.separate(p)
	if len(c.separator) > 0 && c.weight.lopsided() {
		return w.orderLeaf(p, order)
	}
	orders := [2][]int32{order[:c.weight[left]], order[c.weight[left]:][:c.weight[right]]}
	for i, v := range c.separator {
		order[len(order)-1-i] = p.names[v]
	}
	var flops [2]float64
	parallel.Each(2, w.threadsFor(p), func(s int) {
		w := w
		if side(s) == right && w.threadsFor(p) > 1 {
			w = w.workers.Get().(*worker)
			defer w.workers.Put(w)
		}
		defer w.ints.release(w.ints.height)
		flops[s] = w.dissect(w.extract(p, c, side(s)), orders[s])
	})
	return flops[left] + flops[right] + frontFlops(len(c.separator), p.halo)
}

func (d *dissection) threadsFor(p *part) int {
	if p.size() < d.forkSize {
		return 1
	}
	return parallel.Workers(nanosecondsPerNeighbour * len(p.neighbours))
}

func (w *worker) orderLeaf(p *part, order []int32) float64 {
	flops, _ := w.quotient.minimumDegree(&p.graph, order)
	for i, v := range order {
		order[i] = p.names[v]
	}
	return flops
}

// extract returns one side of a cut. Its halo is what it touches of the separator and of the halo of p.
func (w *worker) extract(p *part, c *cut, s side) *part {
	size := int(c.weight[s])
	sub := &part{names: w.ints.take(size), regular: p.regular}
	sub.start, sub.neighbours = w.ints.take(size+1), w.ints.take(len(p.neighbours))
	defer w.ints.release(w.ints.height)
	number, vertices := w.ints.take(len(c.sides)), sub.names[:0]
	for v, at := range c.sides {
		number[v] = none
		if at == s {
			number[v], vertices = int32(len(vertices)), append(vertices, int32(v))
		}
	}
	end, neighbours := int32(0), sub.neighbours
	for i, v := range vertices {
		sub.start[i], sub.names[i] = end, p.names[v]
		for _, u := range p.around(v) {
			if number[u] == none {
				number[u] = int32(size + sub.halo)
				sub.halo++
			}
			neighbours[end] = number[u]
			end++
		}
	}
	sub.start[size], sub.neighbours = end, neighbours[:end]
	return sub
}
