package sparse

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
)

// none stands for no vertex, front or pivot.
const none = -1

// A graph joins i and j if a Hermitian matrix has an entry at (i, j).
type graph struct {
	start, neighbours []int32
	sources           []int32 // the stored entry that each neighbour stands for
}

// graphOf returns the graph of a lower triangle whose rows end with their diagonal entries.
func graphOf(lower *backend.Pattern) graph {
	n, edges := lower.Rows, 2*(lower.Entries()-lower.Rows)
	g := graph{make([]int32, n+1), make([]int32, edges), make([]int32, edges)}
	for i := range n {
		row := lower.Row(i)
		g.start[i+1] += int32(len(row) - 1)
		for _, j := range row[:len(row)-1] {
			g.start[j+1]++
		}
	}
	for i := range n {
		g.start[i+1] += g.start[i]
	}
	next := slices.Clone(g.start)
	for i := range int32(n) {
		for e := lower.Start[i]; e < lower.Start[i+1]-1; e++ {
			j := lower.Column[e]
			g.neighbours[next[i]], g.sources[next[i]] = j, e
			g.neighbours[next[j]], g.sources[next[j]] = i, e
			next[i]++
			next[j]++
		}
	}
	return g
}

func (g graph) around(v int32) []int32 { return g.neighbours[g.start[v]:g.start[v+1]] }

func inverseOf(permutation []int32) []int32 {
	inverse := make([]int32, len(permutation))
	for i, v := range permutation {
		inverse[v] = int32(i)
	}
	return inverse
}

// eliminationTree returns an order with the same fill as the given one, in which each subtree is contiguous, and the
// parent of each place in it. A root's is len(order). The method is Liu's ("The role of elimination trees in sparse factorization", 1990).
func (g graph) eliminationTree(order []int32) (postorder, parents []int32) {
	n, place := int32(len(order)), inverseOf(order)
	parent, ancestor := make([]int32, n), make([]int32, n)
	for i, v := range order {
		i := int32(i)
		parent[i], ancestor[i] = n, n
		for _, u := range g.around(v) {
			for j := place[u]; j < i; {
				next := ancestor[j]
				if ancestor[j] = i; next == n {
					parent[j] = i
				}
				j = next
			}
		}
	}

	size, end := make([]int32, n+1), make([]int32, n+1) // of each subtree; of the room that is left for its children
	for i, p := range parent {
		size[i]++
		size[p] += size[i]
	}
	postorder, parents, place, end[n] = ancestor, make([]int32, n), append(place, n), n
	for i := n - 1; i >= 0; i-- {
		p := parent[i]
		at := end[p] - 1
		end[p] -= size[i]
		place[i], end[i], postorder[at], parents[at] = at, at, order[i], place[p]
	}
	return postorder, parents
}

// columnCounts returns the number of entries in each column of the factor, in nearly linear time (Gilbert, Ng and Peyton, 1994).
// Row i of the factor is a subtree. So 1 at each of its leaves, −1 where the paths from successive leaves meet,
// and −1 above i, sum to 1 under each column that is in it, and to 0 under the others.
func (g graph) columnCounts(postorder, parent []int32) []int32 {
	n, place := int32(len(postorder)), inverseOf(postorder)
	counts, size, set := make([]int32, n+1), make([]int32, n+1), make([]int32, n+1)
	type seen struct{ column, leaf int32 } // the last of each in a row
	last := slices.Repeat([]seen{{none, none}}, int(n))
	for j := range set {
		set[j] = int32(j)
	}
	for j := range n {
		if size[j] == 0 {
			counts[j]++
		}
		for _, u := range g.around(postorder[j]) {
			i := place[u]
			if i < j {
				continue
			}
			row := &last[i]
			if row.column < j-size[j] {
				if counts[j]++; row.leaf != none {
					meeting := row.leaf
					for set[meeting] != meeting {
						set[meeting] = set[set[meeting]]
						meeting = set[meeting]
					}
					counts[meeting]--
				}
				row.leaf = j
			}
			row.column = j
		}
		p := parent[j]
		set[j] = p
		size[p] += size[j] + 1
		counts[p]--
	}
	for j, p := range parent {
		counts[p] += counts[j]
	}
	return counts[:n]
}
