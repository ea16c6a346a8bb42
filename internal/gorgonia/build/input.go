package build

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// Input adds an input that is bound to a. It refuses a name under which Gorgonia would confuse it with another node.
func Input(g *G.ExprGraph, name string, a backend.Array) *G.Node {
	if g == nil || name == "" {
		formula.Failf("need a graph and a name")
	}
	a.Shape = slices.Clone(nodeShape(formula.Spec{Type: a.Type, Shape: a.Shape}))
	typ := nodeType(a.Type, a.Shape)
	for _, n := range node.WithHash(g, node.InputHash(typ, a.Shape, name)) {
		if n.IsVar() && n.Name() == name {
			formula.Failf("the graph has an input named %s already, of the same type and shape", name)
		}
		formula.Failf("the name %s has the same hash as the node %s, so Gorgonia would take them for one; choose another", name, n.Name())
	}
	n := node.Add(g, nil, G.WithType(typ), G.WithShape(a.Shape...), G.WithName(name))
	node.Bind(n, value.Of(a))
	return n
}
