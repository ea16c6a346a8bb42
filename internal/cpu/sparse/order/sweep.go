package order

import (
	"cmp"
	"slices"
)

// A search visits a graph breadth first. Each of its levels separates the earlier ones from the later.
type search struct {
	visited []int32 // the vertices, level by level
	ends    []int32 // where each level ends in visited
	seen    []side  // left until a vertex is visited
}

func (w *worker) newSearch(g *graph) *search {
	return &search{visited: w.ints.take(g.size()), ends: w.ints.take(g.size()), seen: w.sides.take(g.size() + g.halo)}
}

// restart forgets all visits.
func (s *search) restart(g *graph) {
	clear(s.seen[:g.size()])
	fill(s.seen[g.size():], right)
	s.visited, s.ends = s.visited[:0], s.ends[:0]
}

// spread visits all that can be reached from the sources, which make the first level.
func (s *search) spread(g *graph, sources ...int32) {
	next, seen, start, neighbours := len(s.visited), s.seen, g.start, g.neighbours
	queue, end := append(s.visited, sources...)[:cap(s.visited)], next+len(sources)
	for _, v := range queue[next:end] {
		seen[v] = right
	}
	for next < end {
		level := queue[next:end]
		next, s.ends = end, append(s.ends, int32(end))
		for _, v := range level {
			for _, u := range neighbours[start[v]:start[v+1]] {
				if seen[u] == left {
					seen[u], queue[end] = right, u
					end++
				}
			}
		}
	}
	s.visited = queue[:end]
}

func (s *search) level(i int) []int32 {
	if i == 0 {
		return s.visited[:s.ends[0]]
	}
	return s.visited[s.ends[i-1]:s.ends[i]]
}

// bestLevel returns the level that is the cheapest separator.
func (s *search) bestLevel(g *weighted) (best int, weight balance) {
	b := balance{right: g.total}
	for i := range s.ends {
		b[left], b[middle] = b[left]+b[middle], g.weigh(s.level(i))
		b[right] -= b[middle]
		if i == 0 || b.cost() < weight.cost() {
			best, weight = i, b
		}
	}
	return best, weight
}

func (g *weighted) weigh(vertices []int32) (sum int32) {
	if int(g.total) == g.size() {
		return int32(len(vertices))
	}
	for _, v := range vertices {
		sum += g.weight[v]
	}
	return sum
}

// cutAt makes the given level the separator of c.
func (s *search) cutAt(level int, c *cut) {
	c.separator = append(c.separator[:0], s.level(level)...)
	fill(c.sides[:len(s.visited)], right)
	for _, v := range s.visited[:s.ends[level]] {
		c.sides[v] = left
	}
	for _, v := range c.separator {
		c.sides[v] = middle
	}
}

// sweep cuts g at the best level of a few searches (George and Liu, 1978). The second starts from the last vertex of
// the first, which is a corner of a mesh, and the third from the whole last level of the second, which may be a face.
// If g is not connected, the cut has no separator.
func (w *worker) sweep(g *weighted, source int32, searches int) *cut {
	c := w.newCut(&g.graph)
	s, sources := w.newSearch(&g.graph), []int32{source}
	for i := range searches {
		s.restart(&g.graph)
		s.spread(&g.graph, sources...)
		if len(s.visited) < g.size() {
			s.cutBetweenComponents(g, c)
			return c
		}
		level, weight := s.bestLevel(g)
		if i == 0 || weight.cost() < c.weight.cost() {
			c.weight = weight
			s.cutAt(level, c)
		}
		sources = s.level(len(s.ends) - 1)
		if i == 0 {
			sources = sources[len(sources)-1:]
		}
	}
	return c
}

// cutBetweenComponents finishes a search that has visited one component, and deals the components out to the
// lighter side, the largest first.
func (s *search) cutBetweenComponents(g *weighted, c *cut) {
	components := [][]int32{s.visited}
	for v := range int32(g.size()) {
		if done := len(s.visited); s.seen[v] == left {
			s.spread(&g.graph, v)
			components = append(components, s.visited[done:])
		}
	}
	slices.SortStableFunc(components, func(a, b []int32) int { return cmp.Compare(len(b), len(a)) })
	for _, component := range components {
		lighter := left
		if c.weight[right] < c.weight[left] {
			lighter = right
		}
		c.weight[lighter] += g.weigh(component)
		for _, v := range component {
			c.sides[v] = lighter
		}
	}
}
