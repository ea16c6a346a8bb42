package order

import (
	"slices"
	"sync/atomic"

	"github.com/backsolve/backsolve/internal/cpu/parallel"
)

const (
	// leafSize is the most vertices in a part that is left to minimum degree.
	leafSize = 250
	// shares is how many times smaller than the graph a part must be for one thread to finish it.
	shares = 32
	// nanosecondsPerNeighbour is a low estimate of what an ordering costs.
	nanosecondsPerNeighbour = 30
)

// A dissection orders a graph by cutting it in two, ordering each side in the same way, and putting the separator last
// (George, 1973). What becomes of a part depends on the part alone, and so not on the threads.
type dissection struct {
	abandoned atomic.Bool // once it is set, the results are meaningless and come soon
	ones      []int32     // the weights of the vertices and edges of every part
}

// A part is a piece of the graph that separators have cut out.
type part struct {
	graph
	// The names are the vertices' numbers in the whole graph. They lie in the part's stretch of the order, and are
	// rearranged there.
	names []int32
	// The graph lies in memory. The sides of its cut are written to spare, and share out memory as their spares.
	memory, spare []int32
	regular       bool // whether it lies in a part that separate took for a regular mesh
}

// room is the memory that holds a graph, or else any two pieces of it.
func room(vertices, neighbours int) int { return 2*vertices + neighbours }

// A worker holds the scratch memory of one thread.
type worker struct {
	*dissection
	ints     arena[int32]
	sides    arena[side]
	quotient quotient
	refiner  refiner
}

// run returns the order of g, and a close bound on its flops. The threads share the large parts, a generation at a time.
func (d *dissection) run(g *graph) (order []int32, flops float64) {
	if d.abandoned.Load() {
		return nil, 0
	}
	d.ones = fill(make([]int32, max(g.size(), len(g.neighbours))), 1)
	workers := make(chan *worker, threadsFor(g))
	for range cap(workers) {
		workers <- &worker{dissection: d}
	}
	whole := wholePart(g)
	for parts := []*part{whole}; len(parts) > 0; {
		pieces, costs := make([][]*part, len(parts)), make([]float64, len(parts))
		parallel.Each(len(parts), cap(workers), func(i int) {
			w := <-workers
			defer func() { workers <- w }()
			if parts[i].size() > g.size()/shares {
				pieces[i], costs[i] = w.split(parts[i])
			} else {
				costs[i] = w.finish(parts[i])
			}
		})
		for _, cost := range costs {
			flops += cost
		}
		parts = slices.Concat(pieces...)
	}
	return whole.names, flops
}

func threadsFor(g *graph) int { return parallel.Workers(nanosecondsPerNeighbour * len(g.neighbours)) }

func wholePart(g *graph) *part {
	n := room(g.size(), len(g.neighbours))
	p := &part{graph: *g, names: make([]int32, g.size()), memory: make([]int32, n), spare: make([]int32, n)}
	for v := range p.names {
		p.names[v] = int32(v)
	}
	return p
}

// finish orders all of p, and returns its flops.
func (w *worker) finish(p *part) float64 {
	pieces, flops := w.split(p)
	for _, piece := range pieces {
		flops += w.finish(piece)
	}
	return flops
}

// split orders a separator of p and returns the two sides, or else orders all of p by minimum degree.
// The flops are those of the vertices that it has ordered.
func (w *worker) split(p *part) (pieces []*part, flops float64) {
	if w.abandoned.Load() {
		return nil, 0
	}
	w.ints.reset()
	w.sides.reset()
	if p.size() <= leafSize {
		return nil, w.orderLeaf(p)
	}
	c := w.separate(p)
	if len(c.separator) > 0 && c.weight.lopsided() {
		return nil, w.orderLeaf(p)
	}
	order, uncarved := w.ints.take(p.size()), *p
	first := w.extract(&uncarved, c, left, order)
	second := w.extract(&uncarved, c, right, order[first.size():])
	copy(order[first.size()+second.size():], c.separator)
	p.rearrange(order)
	return []*part{first, second}, frontFlops(len(c.separator), p.halo)
}

func (w *worker) orderLeaf(p *part) float64 {
	order := w.ints.take(p.size())
	flops, _ := w.quotient.minimumDegree(&p.graph, order)
	p.rearrange(order)
	return flops
}

// rearrange puts the names of p in the given order of its vertices, which it overwrites.
func (p *part) rearrange(order []int32) {
	for i, v := range order {
		order[i] = p.names[v]
	}
	copy(p.names, order)
}

// carve makes a part of the given size from the front of the names and the memory that p has left.
func (p *part) carve(vertices, neighbours int) *part {
	n := room(vertices, neighbours)
	sub := &part{names: p.names[:vertices], memory: p.spare[:n], spare: p.memory[:n], regular: p.regular}
	sub.start, sub.neighbours = sub.memory[:vertices+1], sub.memory[n-neighbours:]
	p.names, p.memory, p.spare = p.names[vertices:], p.memory[n:], p.spare[n:]
	return sub
}

// extract carves one side of a cut from p, and lists its vertices. Its halo is what it touches of the separator and of
// the halo of p.
func (w *worker) extract(p *part, c *cut, s side, vertices []int32) *part {
	number, size, degrees := w.ints.take(len(c.sides)), 0, 0
	for v, at := range c.sides {
		number[v] = none
		if at == s {
			number[v], vertices[size] = int32(size), int32(v)
			size, degrees = size+1, degrees+int(p.degree(int32(v)))
		}
	}
	sub := p.carve(size, degrees)
	start, neighbours, end := sub.start, sub.neighbours, int32(0)
	for i, v := range vertices[:size] {
		start[i] = end
		for _, u := range p.around(v) {
			if number[u] == none {
				number[u] = int32(size + sub.halo)
				sub.halo++
			}
			neighbours[end] = number[u]
			end++
		}
	}
	start[size] = end
	return sub
}
