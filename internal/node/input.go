package node

import (
	"fmt"
	"hash/fnv"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// NewInput adds an input that is bound to a. It refuses a name under which Gorgonia would confuse it with another node.
func NewInput(g *G.ExprGraph, name string, a backend.Array) *G.Node {
	if g == nil || name == "" {
		formula.Failf("need a graph and a name")
	}
	s := slices.Clone(nodeShape(a.Type, a.Shape))
	if len(s) == 0 && a.Type == backend.Int {
		s = []int{1}
	}
	typ, h := nodeType(a.Type, s), fnv.New32a()
	_, _ = fmt.Fprintf(h, "%v%v%s\x00", typ, tensor.Shape(s), name)
	for _, n := range withHash(g, h.Sum32()) {
		if n.IsVar() && n.Name() == name {
			formula.Failf("the graph has an input named %s already, of the same type and shape", name)
		}
		formula.Failf("the name %s has the same hash as the node %s, so Gorgonia would take them for one; choose another", name, n.Name())
	}
	n := addNode(g, nil, G.WithType(typ), G.WithShape(s...), G.WithName(name))
	*nodeBoundTo.in(n) = newMould(a.Type, s).value(a, false)
	return n
}
