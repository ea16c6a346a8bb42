package sparse

import (
	"cmp"
	"slices"
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/cpu/sparse/order"
)

// A tree is the analysis of a Hermitian pattern: the assembly tree of the multifrontal method (Duff and Reid, 1983; Liu, 1992).
// With its rows and columns in the order of elimination, the matrix is Uᴴ·U.
type tree struct {
	order  []int32 // the matrix's own row for each pivot
	fronts []front // in postorder; the last has no pivots, and is the parent of every root
	size   int     // elements in all the panels
	fill   int     // entries of U, without the zeros that the panels hold
	peaks  [blockShapes][]int

	// index sets the rest, which a factor that is refused never needs.
	index   func()
	rows    []int32 // the later pivots that each front reaches, ascending
	places  []int32 // where each of those is in the parent's front
	entries []entry // by front
}

// A front is the dense matrix in which some successive pivots are eliminated. Its first rows become a
// panel of U, and the rest are an update for its parent.
type front struct {
	first, pivots, rest int32
	stride              int32 // of the panel's rows
	parent              int32
	leftmost, index     int32 // The subtree is the fronts from the one to the other.
	entries, entriesEnd int32
	rows, panel         int     // offsets in the tree's rows and places, and in a factor
	work                float32 // nanoseconds to factor the subtree
	odd                 bool    // is the parity of its depth
	collects            bool    // Its rest is its parent's whole front. See regroup.
}

// An entry says where in a front a stored value lies. It may be on either side of the diagonal.
type entry struct{ source, row, col int32 }

func (f *front) width() int { return int(f.pivots + f.rest) }

// cost estimates the nanoseconds to factor f alone.
func (f *front) cost() float32 {
	k, r := float32(f.pivots), float32(f.rest)
	return frontCost + panelCost*k*(k+r) + updateCost*r*r/2 + termCost*k*(k*k/3+k*r+r*r)/2
}

func (t *tree) root() *front               { return &t.fronts[len(t.fronts)-1] }
func (t *tree) rowsOf(f *front) []int32    { return t.rows[f.rows:][:f.rest] }
func (t *tree) placesOf(f *front) []int32  { return t.places[f.rows:][:f.rest] }
func (t *tree) entriesOf(f *front) []entry { return t.entries[f.entries:f.entriesEnd] }

// The costs, in nanoseconds, by which fronts are merged and shared among threads.
const (
	frontCost  = 100  // of having a front at all
	panelCost  = 1.0  // of an element of U, which goes to memory and back
	updateCost = 0.3  // of passing on an element of an update
	termCost   = 0.03 // of a multiply-add
)

type treeKey struct{}

// treeOf returns the analysis of a lower triangle whose rows end with their diagonal entries.
func treeOf(lower *backend.Pattern) *tree {
	return backend.Derived(lower, treeKey{}, func() *tree {
		g := graphOf(lower)
		return analyse(lower, g, order.FillReducing(g.start, g.neighbours))
	})
}

// analyse returns the tree for an order of elimination, which it changes only in ways that keep the fill.
func analyse(lower *backend.Pattern, g graph, order []int32) *tree {
	order, parent := g.eliminationTree(order)
	counts := g.columnCounts(order, parent)
	t := &tree{}
	for _, count := range counts {
		t.fill += int(count)
	}
	t.arrange(order, parent, counts, amalgamate(parent, counts))
	t.measureStacks()
	t.index = sync.OnceFunc(func() { t.locate(lower, g) })
	return t
}

// childrenOf lists the children of each node of a tree whose root is len(parent).
func childrenOf(parent []int32) func(node int32) []int32 {
	start, children := make([]int32, len(parent)+3), make([]int32, len(parent))
	for _, p := range parent {
		start[p+2]++
	}
	for i := range len(parent) + 1 {
		start[i+2] += start[i+1]
	}
	for i, p := range parent {
		children[start[p+1]] = int32(i)
		start[p+1]++
	}
	return func(node int32) []int32 { return children[start[node]:start[node+1]] }
}

// amalgamate returns the number of pivots in the front that each column is the last of, or 0. A front joins
// its parent's if that adds no zeros, or if all their zeros cost less than a front does (Ashcraft and Grimes, 1989).
func amalgamate(parent, counts []int32) (pivots []int32) {
	pivots = make([]int32, len(parent))
	zeros, children := make([]float32, len(parent)), childrenOf(parent)
	for p := range int32(len(parent)) {
		pivots[p] = 1
		candidates := children(p)
		if len(candidates) > 1 {
			slices.SortFunc(candidates, func(a, b int32) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
		}
		for _, c := range candidates {
			width, rest := pivots[p]+counts[p]-1, counts[c]-1
			all := zeros[p] + zeros[c] + float32(pivots[c])*float32(width-rest)
			if width == rest || all*(panelCost+termCost*float32(width)) <= frontCost+updateCost*float32(rest)*float32(rest)/2 {
				pivots[p], pivots[c], zeros[p] = pivots[p]+pivots[c], 0, all
			}
		}
	}
	return pivots
}

// regroup splits a great many siblings, as under an intercept, into groups. The last of a group becomes the parent of the others,
// and collects their updates. That keeps the sums short, and so their digits, and makes subtrees that are worth a thread.
func regroup(fronts []front, parent []int32) {
	children := childrenOf(parent)
	for p := int32(len(parent)) - 1; p >= 0; p-- {
		siblings, work, start := children(p), float32(0), 0
		for i, c := range siblings {
			work += fronts[c].cost()
			collector := front{pivots: fronts[c].pivots, rest: int32(fronts[p].width()), collects: true}
			if size := i + 1 - start; size >= 32 && size*size >= len(siblings) && work >= 8*collector.cost() {
				for _, other := range siblings[start:i] {
					parent[other] = c
				}
				fronts[c], work, start = collector, 0, i+1
			}
		}
	}
}

// arrange makes the fronts and the final order. The child with the most work comes first,
// so that few ancestors of any front have begun to collect updates.
func (t *tree) arrange(order, parent, counts, pivots []int32) {
	n := len(order)
	owner, count := make([]int32, n+1), int32(0)
	for j, size := range pivots {
		if size > 0 {
			owner[j] = count
			count++
		}
	}
	owner[n] = count
	fronts, above := make([]front, count+1), make([]int32, count)
	for j := n - 1; j >= 0; j-- {
		if pivots[j] == 0 {
			owner[j] = owner[parent[j]]
		} else {
			fronts[owner[j]], above[owner[j]] = front{pivots: pivots[j], rest: counts[j] - 1}, owner[parent[j]]
		}
	}
	regroup(fronts, above)
	descendants := make([]int32, count+1)
	for s, p := range above {
		f := &fronts[s]
		f.work += f.cost()
		fronts[p].work += f.work
		descendants[p] += descendants[s] + 1
	}

	place, children := make([]int32, count+1), childrenOf(above)
	t.fronts, place[count], fronts[count].parent = make([]front, count+1), count, none
	for s := count; s >= 0; s-- {
		f, below := &fronts[s], children(s)
		f.leftmost, f.index = place[s]-descendants[s], place[s]
		t.fronts[place[s]] = *f
		for i, c := range below {
			if fronts[c].work > fronts[below[0]].work {
				below[0], below[i] = c, below[0]
			}
		}
		next := f.leftmost
		for _, c := range below {
			next += descendants[c] + 1
			place[c], fronts[c].parent, fronts[c].odd = next-1, place[s], !f.odd
		}
	}

	next, first, rows := descendants, int32(0), 0
	for s := range t.fronts {
		f := &t.fronts[s]
		f.first, f.rows, f.panel, f.stride, next[s] = first, rows, t.size, int32(f.width()), first
		if f.width() >= longRow {
			f.stride, f.panel = int32(padded(f.width())), scalar.RoundUp(t.size, lineElements)
		}
		first, rows, t.size = first+f.pivots, rows+int(f.rest), f.panel+int(f.pivots)*int(f.stride)
	}
	t.order = make([]int32, n)
	for j, v := range order {
		s := place[owner[j]]
		t.order[next[s]] = v
		next[s]++
	}
}

// locate finds each front's rows and entries. Pivot i reaches the fronts on the paths to it from its earlier neighbours.
func (t *tree) locate(lower *backend.Pattern, g graph) {
	type progress struct{ last, rows int32 } // a front's latest row, and how many it has
	found, owner, place := make([]progress, len(t.fronts)), make([]int32, len(t.order)), inverseOf(t.order)
	t.rows, t.places, t.entries = make([]int32, t.root().rows), make([]int32, t.root().rows), make([]entry, lower.Entries())
	for i := range lower.Rows { // At first, owner counts each pivot's entries.
		for _, j := range lower.Row(i) {
			owner[min(place[i], place[j])]++
		}
	}
	entries := int32(0)
	for s := range t.fronts {
		f := &t.fronts[s]
		f.entries, f.entriesEnd = entries, entries
		for i := f.first; i < f.first+f.pivots; i++ {
			entries, owner[i] = entries+owner[i], f.index
		}
	}
	add := func(f *front, e entry) {
		t.entries[f.entriesEnd] = e
		f.entriesEnd++
	}
	for i, v := range t.order {
		i, home := int32(i), owner[i]
		own := i - t.fronts[home].first
		add(&t.fronts[home], entry{lower.Start[v+1] - 1, own, own})
		column := func(s int32) (before int32) { // of i in a front that it reaches
			for ; s != home && t.fronts[s].collects; s = t.fronts[s].parent {
				before += t.fronts[s].pivots
			}
			switch {
			case s == home:
				return before + own
			case found[s].last == i:
				before--
			}
			return before + t.fronts[s].pivots + found[s].rows
		}
		for k, u := range g.around(v) {
			j := place[u]
			if j > i {
				continue
			}
			s := owner[j]
			e := entry{g.sources[int(g.start[v])+k], j - t.fronts[s].first, column(s)}
			if u < v {
				e.row, e.col = e.col, e.row
			}
			add(&t.fronts[s], e)
			for ; s != home && found[s].last != i; s = t.fronts[s].parent {
				at := t.fronts[s].rows + int(found[s].rows)
				t.rows[at], t.places[at] = i, column(t.fronts[s].parent)
				found[s] = progress{i, found[s].rows + 1}
			}
		}
	}
	for s := len(t.fronts) - 1; s >= 0; s-- { // A collector has all its parent's rows, whichever reached it.
		if f := &t.fronts[s]; f.collects {
			p, rows := &t.fronts[f.parent], t.rowsOf(f)
			for k := range f.rest {
				rows[k], t.placesOf(f)[k] = p.first+k, k
			}
			copy(rows[p.pivots:], t.rowsOf(p))
		}
	}
}

const (
	lineElements = 8 // in a cache line, for float64
	longRow      = 128
)

// padded returns a stride of whole cache lines, and of an odd number of them if rows could crowd into few cache sets.
func padded(n int) int {
	if n < longRow {
		return scalar.RoundUp(n, lineElements)
	}
	return scalar.RoundUp(n, lineElements) | lineElements
}
