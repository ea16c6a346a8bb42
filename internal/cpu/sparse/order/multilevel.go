package order

const (
	// coarsest is the size at which coarsening stops.
	coarsest = 100
	// tries is the number of sweeps of the coarsest graph.
	tries = 3
)

// multilevel cuts a connected graph by merging neighbours, cutting the coarser graph that results, and refining that
// cut (Karypis and Kumar, "A fast and high quality multilevel scheme for partitioning irregular graphs", 1998).
func (w *worker) multilevel(g *weighted) *cut {
	if g.size() <= coarsest || w.abandoned.Load() {
		return w.cutCoarsest(g)
	}
	mate, image, size := w.match(g)
	if size > g.size()-g.size()/10 { // Few vertices find a mate around hubs.
		return w.cutCoarsest(g)
	}
	coarse := w.multilevel(w.contract(g, mate, image, size))
	c := w.newCut(&g.graph)
	c.weight = coarse.weight
	for v, merged := range image[:g.size()] {
		if c.sides[v] = coarse.sides[merged]; c.sides[v] == middle {
			c.separator = append(c.separator, int32(v))
		}
	}
	w.refiner.refine(g, c)
	return c
}

// cutCoarsest returns the best of a few sweeps from vertices that are far apart in number.
func (w *worker) cutCoarsest(g *weighted) (best *cut) {
	for i := range tries {
		c := w.sweep(g, int32(i*g.size()/tries), 2)
		w.refiner.refine(g, c)
		if i == 0 || c.weight.cost() < best.weight.cost() {
			best = c
		}
	}
	return best
}

// match pairs each vertex with the free neighbour to which it has the strongest edge, or else with itself. The image of
// a vertex is the number of its pair, and that of the halo is the number of pairs.
func (w *worker) match(g *weighted) (mate, image []int32, pairs int) {
	mate, image = w.ints.take(g.size()), w.ints.take(g.size()+g.halo)
	fill(image[:g.size()], none)
	clear(image[g.size():])
	heaviest := max(2, g.total/coarsest*3) // A heavier vertex would leave no even cut.
	for v := range int32(g.size()) {
		if image[v] != none {
			continue
		}
		best, strongest, room := v, int32(0), heaviest-g.weight[v]
		strength := g.strength[g.start[v]:]
		for i, u := range g.around(v) {
			if image[u] == none && strength[i] > strongest && g.weight[u] <= room {
				best, strongest = u, strength[i]
			}
		}
		mate[best], mate[v] = v, best
		image[v], image[best] = int32(pairs), int32(pairs)
		pairs++
	}
	fill(image[g.size():], int32(pairs))
	return mate, image, pairs
}

// contract returns the graph of the pairs, without a halo.
func (w *worker) contract(g *weighted, mate, image []int32, pairs int) *weighted {
	coarse := &weighted{weight: w.ints.take(pairs), total: g.total}
	start, neighbours, strength := w.ints.take(pairs+1), w.ints.take(len(g.neighbours)+1), w.ints.take(len(g.neighbours)+1)
	// place says where in neighbours a pair was last listed. The halo and the pair in hand go to a spare place.
	place, spare, end := fill(w.ints.take(pairs+1), none), int32(len(g.neighbours)), int32(0)
	place[pairs] = spare
	for v, other := range mate {
		if other < int32(v) {
			continue
		}
		pair, first, members := image[v], end, []int32{int32(v), other}
		if other == int32(v) {
			members = members[:1]
		}
		start[pair], place[pair], coarse.weight[pair] = first, spare, 0
		for _, member := range members {
			coarse.weight[pair] += g.weight[member]
			fine := g.strength[g.start[member]:]
			for i, u := range g.around(member) {
				if to := image[u]; place[to] >= first {
					strength[place[to]] += fine[i]
				} else {
					place[to], neighbours[end], strength[end] = end, to, fine[i]
					end++
				}
			}
		}
		place[pair] = none
	}
	start[pairs] = end
	coarse.start, coarse.neighbours, coarse.strength = start, neighbours[:end], strength[:end]
	return coarse
}
