package node

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/chewxy/hm"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Hash is the hash that Gorgonia will give the node of an op.
func Hash(typ hm.Type, s tensor.Shape, o G.Op, children G.Nodes) uint32 {
	h := fnv.New32a()
	_, _ = fmt.Fprintf(h, "%v%v", typ, s)
	o.WriteHash(h)
	_, _ = h.Write([]byte{byte(len(children))})
	for _, child := range children {
		_, _ = h.Write(binary.LittleEndian.AppendUint32(nil, child.Hashcode()))
	}
	return h.Sum32()
}

// InputHash is the hash that Gorgonia will give an input.
func InputHash(typ hm.Type, s tensor.Shape, name string) uint32 {
	h := fnv.New32a()
	_, _ = fmt.Fprintf(h, "%v%v%s\x00", typ, s, name)
	return h.Sum32()
}

// OpHash is the Hashcode that goes with an op's WriteHash.
func OpHash(o G.Op) uint32 {
	h := fnv.New32a()
	o.WriteHash(h)
	return h.Sum32()
}

// Collision returns an error if two nodes of g have one 32-bit hash and that matters.
//
// TapeMachine takes such nodes for one. Under any other VM they matter only if an op that is not
// ours reads them, since Gorgonia may have merged that op with the same op on the other node.
// Our own nodes avoid the hashes in use, but a later node may still land on theirs.
func Collision(g *G.ExprGraph, tape bool, ours func(*G.Node) bool) error {
	groups := *graphEvac.in(g)
	if len(groups) == 0 {
		return nil
	}
	readByOthers := map[*G.Node]bool{}
	for _, n := range g.AllNodes() {
		for _, child := range Children(n) {
			readByOthers[child] = readByOthers[child] || !ours(n)
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(groups)) {
		nodes := groups[hash]
		if len(nodes) < 2 || !tape && !slices.ContainsFunc(nodes, func(n *G.Node) bool { return readByOthers[n] }) {
			continue
		}
		remedy := "give an input of either another name"
		if children := Children(nodes[0]); len(children) > 0 && slices.Equal(children, Children(nodes[1])) {
			remedy = "they have the same operands, so give one of them backsolve.Reshape of " + children[0].Name() + ", which is a copy"
		}
		return fmt.Errorf("nodes %s and %s have the same hash, so Gorgonia takes them for one; %s", nodes[0].Name(), nodes[1].Name(), remedy)
	}
	return nil
}
