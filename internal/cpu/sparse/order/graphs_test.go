package order

import (
	"math"
	"math/rand/v2"
	"slices"
)

// edges collects a graph for a test. It drops loops and repeated edges.
type edges [][]int32

func (e edges) add(u, v int) {
	if u != v {
		e[u], e[v] = append(e[u], int32(v)), append(e[v], int32(u))
	}
}

func (e edges) graph() *graph {
	g := &graph{start: []int32{0}}
	for _, list := range e {
		slices.Sort(list)
		g.neighbours = append(g.neighbours, slices.Compact(slices.Clone(list))...)
		g.start = append(g.start, int32(len(g.neighbours)))
	}
	return g
}

// grid joins each point of a box to the next along each axis.
func grid(sides ...int) edges {
	n := 1
	for _, side := range sides {
		n *= side
	}
	e, stride := make(edges, n), 1
	for _, side := range sides {
		for v := range n {
			if v/stride%side > 0 {
				e.add(v, v-stride)
			}
		}
		stride *= side
	}
	return e
}

// triangles is a square grid with a random diagonal in each cell.
func triangles(side int) edges {
	e, r := grid(side, side), rand.New(rand.NewPCG(1, 1))
	for v := range side * (side - 1) {
		if flip := r.IntN(2); v%side < side-1 {
			e.add(v+flip, v+side+1-flip)
		}
	}
	return e
}

// scattered joins the random points of a square or cube that are close, to about the given degree.
func scattered(n, dims int, degree float64) edges {
	r, points, e := rand.New(rand.NewPCG(2, 2)), make([][3]float64, n), make(edges, n)
	for v := range points {
		for d := range dims {
			points[v][d] = r.Float64()
		}
	}
	slices.SortFunc(points, func(p, q [3]float64) int { return slices.Compare(p[:], q[:]) })
	radius := math.Pow(degree/float64(n)/(math.Pi*float64(dims+1)/3), 1/float64(dims))
	for v, p := range points {
		for u := v + 1; u < n && points[u][0]-p[0] < radius; u++ {
			if x, y, z := points[u][0]-p[0], points[u][1]-p[1], points[u][2]-p[2]; x*x+y*y+z*z < radius*radius {
				e.add(u, v)
			}
		}
	}
	return e
}

// crossed joins the levels of two factors that meet in some row of random data.
func crossed(rows, first, second int) edges {
	e, x := make(edges, first+second), uint64(1)
	draw := func(levels int) int {
		x = 6364136223846793005*x + 1442695040888963407
		return int(x>>33) % levels
	}
	for range rows {
		e.add(draw(first), first+draw(second))
	}
	return e
}

// stars is a path of hubs, each with leaves of its own.
func stars(hubs, leaves int) edges {
	e := union(grid(hubs), make(edges, hubs*leaves))
	for leaf := range hubs * leaves {
		e.add(leaf%hubs, hubs+leaf)
	}
	return e
}

func random(n, count int, seed uint64) edges {
	e, r := make(edges, n), rand.New(rand.NewPCG(seed, 3))
	for range count {
		e.add(r.IntN(n), r.IntN(n))
	}
	return e
}

// withHubs puts before the vertices of e some that touch all others.
func withHubs(hubs int, e edges) edges {
	e = union(make(edges, hubs), e)
	for hub := range hubs {
		for v := range e {
			e.add(hub, v)
		}
	}
	return e
}

func union(parts ...edges) (e edges) {
	for _, part := range parts {
		offset := int32(len(e))
		for _, list := range part {
			list = slices.Clone(list)
			for i := range list {
				list[i] += offset
			}
			e = append(e, list)
		}
	}
	return e
}

func shuffled(e edges) edges {
	number, to := rand.New(rand.NewPCG(4, 4)).Perm(len(e)), make(edges, len(e))
	for v, list := range e {
		for _, u := range list {
			to.add(number[u], number[v])
		}
	}
	return to
}

// factorCost counts the entries and flops of the Cholesky factor, by walking each row's subtree of the elimination tree.
func factorCost(g *graph, order []int32) (entries, flops float64) {
	n := g.size()
	place, parent, seen, below := make([]int32, n), fill(make([]int32, n), none), make([]int32, n), make([]int32, n)
	for i, v := range order {
		place[v] = int32(i)
	}
	for i := range int32(n) {
		seen[i] = i
		for _, u := range g.around(order[i]) {
			for j := place[u]; j < i && seen[j] != i; j = parent[j] {
				seen[j] = i
				below[j]++
				if parent[j] == none {
					parent[j] = i
				}
			}
		}
	}
	for _, count := range below {
		length := float64(count + 1)
		entries, flops = entries+length, flops+length*length
	}
	return entries, flops
}
