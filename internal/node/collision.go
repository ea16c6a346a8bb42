package node

import (
	"fmt"
	"maps"
	"slices"

	G "gorgonia.org/gorgonia"
)

// collision returns an error if two nodes of g have one 32-bit hash and that matters.
//
// TapeMachine takes such nodes for one. Under any other VM they matter only if one of Gorgonia's
// ops reads them, since Gorgonia may have merged that op with the same op on the other node.
// Our own nodes avoid the hashes in use, but a later node may still land on theirs.
func collision(g *G.ExprGraph, tape bool) error {
	groups := *graphEvac.in(g)
	if len(groups) == 0 {
		return nil
	}
	readByBuiltin := map[*G.Node]bool{}
	for _, n := range g.AllNodes() {
		for _, child := range childrenOf(n) {
			readByBuiltin[child] = readByBuiltin[child] || opOf(n) == nil
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(groups)) {
		nodes := groups[hash]
		if len(nodes) > 1 && (tape || slices.ContainsFunc(nodes, func(n *G.Node) bool { return readByBuiltin[n] })) {
			return fmt.Errorf("nodes %s and %s have the same hash, so Gorgonia takes them for one; give an input of either another name", nodes[0].Name(), nodes[1].Name())
		}
	}
	return nil
}
