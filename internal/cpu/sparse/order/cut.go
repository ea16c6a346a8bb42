package order

import "math"

// A side is where a cut puts a vertex.
type side uint8

const (
	left side = iota
	right
	middle  // the separator
	outside // the halo
)

func (s side) opposite() side { return left + right - s }

// A weighted graph's vertices and edges may each stand for several of a finer graph's.
type weighted struct {
	graph
	weight   []int32 // of each vertex
	strength []int32 // of each edge, in the order of neighbours
	total    int32   // of the vertices' weights
}

// A cut divides a graph so that no edge joins the left to the right.
type cut struct {
	sides     []side
	separator []int32 // the vertices in the middle
	weight    balance
}

// A balance is the weight on the left, on the right and in the middle.
type balance [3]int32

// cost is the separator's weight over the product of the sides', which trades a small cut against an even one.
// A lopsided cut costs more than any other, or a thin appendage would always be the best thing to cut off.
func (b balance) cost() float64 {
	if b.lopsided() {
		return math.MaxInt32 * float64(max(b[left], b[right])+1) / float64(min(b[left], b[right])+1)
	}
	return float64(b[middle]) / (float64(b[left]) * float64(b[right]))
}

// lopsided reports whether one side is so light that a succession of such cuts could take quadratic time.
func (b balance) lopsided() bool { return min(b[left], b[right]) <= max(b[left], b[right])/10 }

// newCut returns a cut of g in which only the halo has its side.
func (w *worker) newCut(g *graph) *cut {
	c := &cut{sides: w.sides.take(g.size() + g.halo), separator: w.ints.take(g.size())[:0]}
	fill(c.sides[g.size():], outside)
	return c
}

// leastCoarsened is the size under which a part's cut matters too little to repay coarsening.
const leastCoarsened = 1000

// separate cuts p between its components, or else by the better of two methods. Coarsening suits any graph. A sweep is
// several times as fast, and on regular meshes it finds the diagonal cuts that coarsening hides. Where it wins with a
// level that hardly needs refining, the mesh is taken to be regular, and the pieces of p are only swept.
func (w *worker) separate(p *part) *cut {
	g := &weighted{graph: p.graph, weight: w.ones, strength: w.ones, total: int32(p.size())}
	swept := w.sweep(g, 0, 3)
	level := swept.weight[middle]
	w.refiner.refine(g, swept)
	if level == 0 || p.regular || p.size() < leastCoarsened || w.abandoned.Load() {
		return swept
	}
	if coarsened := w.multilevel(g); coarsened.weight.cost() < swept.weight.cost() {
		return coarsened
	}
	p.regular = swept.weight[middle] >= level-level/20
	return swept
}
