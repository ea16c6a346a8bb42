// Package order finds orders of elimination that keep the factors of a sparse matrix sparse.
package order

import (
	"cmp"
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/cpu/parallel"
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

const (
	// leastFlopsPerNeighbour is the cost of a factorization, for each entry of the matrix, below which it would take
	// dozens of them to repay a dissection.
	leastFlopsPerNeighbour = 250
	// denseShare is the share of the flops in one front above which a graph is taken to have no small separators.
	// Meshes in three dimensions stay under a third.
	denseShare = 0.75
)

// cheapest orders g by minimum degree, or by nested dissection if that is worth trying and takes fewer flops.
// The dissection starts at once on any idle thread, and is abandoned if minimum degree proves good enough.
func cheapest(g *graph) []int32 {
	byDegree := make([]int32, g.size())
	if g.size() <= leafSize {
		new(quotient).minimumDegree(g, byDegree)
		return byDegree
	}
	var (
		d                            dissection
		dissected                    []int32
		degreeFlops, dissectionFlops float64
	)
	parallel.Each(2, threadsFor(g), func(task int) {
		if task == 1 {
			dissected, dissectionFlops = d.run(g)
			return
		}
		flops, costliest := new(quotient).minimumDegree(g, byDegree)
		degreeFlops = flops
		d.abandoned.Store(flops < leastFlopsPerNeighbour*float64(g.size()+len(g.neighbours)) || costliest > denseShare*flops)
	})
	if d.abandoned.Load() || degreeFlops <= dissectionFlops {
		return byDegree
	}
	return dissected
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
