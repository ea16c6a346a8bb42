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
	return make([]T, n, max(n, 2*cap(s)))
}

// none stands for no vertex.
const none = -1

func fill[T any](s []T, x T) []T {
	for i := range s {
		s[i] = x
	}
	return s
}

// A stack lends memory, all of which returns when the stack is set back to an earlier height.
type stack[T any] struct {
	memory []T
	height int
}

// take returns n elements of unspecified value.
func (s *stack[T]) take(n int) []T {
	if s.height += n; s.height > len(s.memory) {
		s.memory = make([]T, 2*s.height) // What is on loan stays in the old memory.
	}
	return s.memory[s.height-n : s.height : s.height]
}

func (s *stack[T]) release(height int) { s.height = height }
