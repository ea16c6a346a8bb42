package order

// A graph lists the neighbours of vertex v in neighbours[start[v]:start[v+1]].
//
// A graph that was cut out of a larger one keeps its halo: the vertices outside it that touch it, all of which are
// eliminated later. They are numbered after the graph's own, appear in its lists, and have no lists themselves.
type graph struct {
	start, neighbours []int32
	halo              int
}

// size is the number of vertices, without the halo.
func (g *graph) size() int { return len(g.start) - 1 }

func (g *graph) around(v int32) []int32 { return g.neighbours[g.start[v]:g.start[v+1]] }

func (g *graph) degree(v int32) int32 { return g.start[v+1] - g.start[v] }

// frontFlops is the cost of eliminating a clique of pivots that all touch the same later vertices: the sum of the
// squared lengths of their columns.
func frontFlops(pivots, later int) float64 {
	squares := func(n float64) float64 { return n * (n + 1) * (2*n + 1) }
	return (squares(float64(pivots+later)) - squares(float64(later))) / 6
}

// resized returns n elements of unspecified value, in the memory of s if it has room.
func resized[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return make([]T, n)
}

// none stands for no vertex.
const none = -1

func fill[T any](s []T, x T) []T {
	for i := range s {
		s[i] = x
	}
	return s
}

// An arena lends memory until it is reset. Each loan reuses the block of the one that had its turn before the reset,
// which tends to have been for the same purpose in a larger part.
type arena[T any] struct {
	blocks [][]T
	lent   int
}

// take returns n elements of unspecified value.
func (a *arena[T]) take(n int) []T {
	if a.lent == len(a.blocks) {
		a.blocks = append(a.blocks, nil)
	}
	block := resized(a.blocks[a.lent], n)
	a.blocks[a.lent] = block
	a.lent++
	return block[:n:n]
}

func (a *arena[T]) reset() { a.lent = 0 }
