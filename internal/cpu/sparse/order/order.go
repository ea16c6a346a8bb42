// Package order finds orders of elimination that keep the factors of a sparse matrix sparse.
package order

import (
	"cmp"
	"math"
	"slices"
)

// FillReducing returns the vertices of a graph in an order of elimination that causes little fill.
//
// The neighbours of vertex v are neighbours[start[v]:start[v+1]], in any order. Each edge must be listed once at each of
// its ends, and no vertex is its own neighbour. The arguments are only read, and the result depends on nothing else.
func FillReducing(start, neighbours []int32) []int32 {
	if len(start) <= 1 {
		return []int32{}
	}
	g := &graph{start: start, neighbours: neighbours[:start[len(start)-1]]}
	sparse, dense := splitDense(g)
	if len(dense) == 0 {
		return cheapest(g)
	}
	order := cheapest(induced(g, sparse))
	for i, v := range order {
		order[i] = sparse[v]
	}
	return append(order, dense...)
}

func cheapest(g *graph) []int32 {
	order := make([]int32, g.size())
	new(quotient).minimumDegree(g, order)
	return order
}

// splitDense sets apart, by rising degree, the vertices that have far more neighbours than the rest. They belong at the
// end, and minimum degree would read their whole lists again at each neighbour's elimination.
func splitDense(g *graph) (sparse, dense []int32) {
	n := float64(g.size())
	limit := max(10*math.Sqrt(n), 4*float64(len(g.neighbours))/n)
	sparse = make([]int32, 0, g.size())
	for v := range int32(g.size()) {
		if float64(g.degree(v)) > limit {
			dense = append(dense, v)
		} else {
			sparse = append(sparse, v)
		}
	}
	slices.SortStableFunc(dense, func(u, v int32) int { return cmp.Compare(g.degree(u), g.degree(v)) })
	return sparse, dense
}

// induced returns the graph on the given vertices, without a halo.
func induced(g *graph, vertices []int32) *graph {
	number := fill(make([]int32, g.size()), none)
	for i, v := range vertices {
		number[v] = int32(i)
	}
	sub := &graph{start: make([]int32, len(vertices)+1), neighbours: make([]int32, 0, len(g.neighbours))}
	for i, v := range vertices {
		for _, u := range g.around(v) {
			if number[u] != none {
				sub.neighbours = append(sub.neighbours, number[u])
			}
		}
		sub.start[i+1] = int32(len(sub.neighbours))
	}
	return sub
}
