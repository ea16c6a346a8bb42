package build

import (
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// Input adds an input that is bound to v, from [value.Holding]. It refuses a name under which Gorgonia would confuse it with another node.
func Input(g *G.ExprGraph, name string, v G.Value) *G.Node {
	if g == nil || name == "" {
		formula.Failf("need a graph and a name")
	}
	t, _ := value.TypeOf(v.Dtype())
	s := slices.Clone(nodeShape(formula.Spec{Type: t, Shape: v.Shape()}))
	if len(s) != len(v.Shape()) {
		formula.Check(v.(*tensor.Dense).Reshape(s...))
	}
	typ := nodeType(v.Dtype(), s)
	for _, n := range node.WithHash(g, node.InputHash(typ, s, name)) {
		if n.IsVar() && n.Name() == name {
			formula.Failf("the graph has an input named %s already, of the same type and shape", name)
		}
		formula.Failf("the name %s has the same hash as the node %s, so Gorgonia would take them for one; choose another", name, n.Name())
	}
	n := node.Add(g, nil, G.WithType(typ), G.WithShape(s...), G.WithName(name))
	node.Bind(n, v)
	return n
}
