package ops

import (
	"math"
	"slices"
)

// mostSearched is the number of factors up to which every order is considered.
const mostSearched = 8

// nextPair returns the factors to multiply next, i < j.
func (n network) nextPair() (i, j int) {
	if len(n.factors) <= mostSearched {
		return n.bestPair()
	}
	// The greedy choice is the cheapest pair, among those that share a label if any do.
	least, linked := math.Inf(1), false
	for q, b := range n.factors {
		for p, a := range n.factors[:q] {
			common, _ := split(a.labels, b.labels)
			if cost, links := n.cost(a.labels, b.labels), len(common) > 0; links && !linked || links == linked && cost < least {
				i, j, least, linked = p, q, cost, links
			}
		}
	}
	return i, j
}

// cost is the number of multiplications in a product of two factors.
func (n network) cost(a, b []label) float64 {
	_, more := split(b, a)
	cost := 1.0
	for _, l := range slices.Concat(a, more) {
		cost *= float64(n.length[l])
	}
	return cost
}

// bestPair returns a first step of the cheapest order, by dynamic programming over the sets of factors.
func (n network) bestPair() (i, j int) {
	type plan struct {
		labels []label // of the set's product
		cost   float64
		i, j   int // are its first step, or the one factor twice
	}
	plans := make([]plan, 1<<len(n.factors))
	for set := 1; set < len(plans); set++ {
		p, needed := &plans[set], slices.Clone(n.output)
		for k, f := range n.factors {
			if set>>k&1 == 0 {
				needed = append(needed, f.labels...)
			} else {
				_, more := split(f.labels, p.labels)
				p.labels, p.i, p.j = append(p.labels, more...), k, k
			}
		}
		p.labels, _ = split(p.labels, needed)
		for part := (set - 1) & set; part > set&^part; part = (part - 1) & set {
			a, b := plans[set&^part], plans[part]
			cost := a.cost + b.cost + n.cost(a.labels, b.labels)
			if p.i != p.j && cost >= p.cost {
				continue
			}
			switch p.cost = cost; {
			case a.i != a.j:
				p.i, p.j = a.i, a.j
			case b.i != b.j:
				p.i, p.j = b.i, b.j
			default:
				p.i, p.j = a.i, b.i
			}
		}
	}
	return plans[len(plans)-1].i, plans[len(plans)-1].j
}
