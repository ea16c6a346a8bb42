// Package machine compiles a Gorgonia graph into one program, and runs that as a VM.
package machine

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/gorgonia/vm"
	"github.com/backsolve/backsolve/internal/program"
)

// A Machine is a G.VM that runs a graph as one program.
type Machine struct {
	backend  backend.Backend
	instance *program.Instance
	layers   *layers
	sources  []source
	watched  []watched
	inputs   []backend.Array
	uploads  []backend.Array // of this run
	results  []result
	fetched  []int // lists the results that come down from a device
}

// New returns the machine that gives values to outputs and gradients to params, or with neither, to everything.
func New(g *G.ExprGraph, outputs, params G.Nodes, engine tensor.Engine, mode Mode) *Machine {
	if g == nil {
		formula.Failf("the graph is nil")
	}
	has := nodeSet(g)
	if len(outputs)+len(params) == 0 {
		outputs, params = everything(g, has)
	}
	mustHave(has, "output", outputs)
	mustHave(has, "parameter", params)
	formula.Check(vm.Collision(g, false))

	e := value.EngineFor(engine)
	env := value.EnvOf(e)
	m := &Machine{backend: env.Backend, layers: &layers{mode, map[pointer]reflect.Value{}}}
	t := newTranslator(g, m.layers)
	formulas := m.addResults(t, outputs, params)
	p := program.Compile(t.inputs, formulas)
	formula.Check(p.Fits(m.backend))
	m.instance = p.On(&env)
	for i := range m.results {
		if m.instance.OnDevice(i) && !value.KeepsResults(e) {
			m.fetched = append(m.fetched, i)
		}
	}
	m.sources, m.inputs = t.sources, make([]backend.Array, len(t.inputs))
	for _, n := range g.AllNodes() {
		if n.IsVar() && (t.arrays[n] != nil || t.values[n] != nil) {
			m.watched = append(m.watched, watched{node: n})
		}
	}
	return m
}

// addResults gives the machine a result for each output and each gradient, and returns their formulas.
func (m *Machine) addResults(t *translator, outputs, params G.Nodes) (formulas []*formula.Expr) {
	isOutput := map[*G.Node]bool{}
	for _, n := range withoutAnchors(outputs) {
		if o := vm.OpOf(n); n.IsVar() || isOutput[n] || o != nil && o.Term.Opaque {
			continue
		}
		r := result{node: n, template: t.template(n)}
		if isOutput[n], m.results = true, append(m.results, r); r.template != nil {
			formulas = append(formulas, t.array(n))
		} else {
			formulas = append(formulas, t.value(n))
		}
	}
	for _, p := range params {
		d := p.Deriv()
		if !p.IsVar() || d == nil {
			formula.Failf("parameter %s is not an input with a gradient; call Grad and BindGrads first", p.Name())
		}
		x := t.array(d).As(p.Shape()...)
		r := result{node: p, gradient: true, template: value.NewTemplate(x.Type(), p.Shape())}
		if !isOutput[d] && vm.OpOf(d) != nil && d.Dims() == p.Dims() {
			isOutput[d], r.also = true, d
		}
		formulas, m.results = append(formulas, x), append(m.results, r)
	}
	return formulas
}

// withoutAnchors puts an anchor's operands in its place, since a caller who lists ExprGraph.Roots means those.
func withoutAnchors(outputs G.Nodes) (nodes G.Nodes) {
	for _, n := range outputs {
		if o := vm.OpOf(n); o != nil && o.IsAnchor() {
			nodes = append(nodes, node.Children(n)[:len(o.Operands)]...)
		} else {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func nodeSet(g *G.ExprGraph) map[*G.Node]bool {
	has := make(map[*G.Node]bool, len(g.AllNodes()))
	for _, n := range g.AllNodes() {
		has[n] = true
	}
	return has
}

func mustHave(has map[*G.Node]bool, role string, nodes G.Nodes) {
	for i, n := range nodes {
		if !has[n] {
			formula.Failf("%s %d is nil, or is not a node of the graph", role, i+1)
		}
	}
}

// everything returns the roots of g and the inputs that have gradients. The scalars that
// our ops returned count as roots, since a cost may be read by its own gradient.
func everything(g *G.ExprGraph, has map[*G.Node]bool) (outputs, params G.Nodes) {
	read := map[*G.Node]bool{}
	for _, n := range slices.Backward(g.AllNodes()) {
		o := vm.OpOf(n)
		switch {
		case n.IsVar() && has[n.Deriv()]:
			params = append(params, n)
		case vm.IsProbe(n) || o != nil && (o.IsAnchor() || !o.Published && !read[n] && len(n.DerivOf()) == 0):
			continue // An anchor only keeps LispMachine quiet, and G.Grad makes some nodes in vain.
		case !read[n] || n.IsScalar() && (o != nil && o.Published || n.Deriv() != nil):
			outputs = append(outputs, n)
		}
		for i, child := range node.Children(n) {
			read[child] = read[child] || o == nil || o.Term.Reads(i)
		}
	}
	slices.Reverse(outputs)
	return outputs, params
}

// RunAll computes the outputs and the gradients from the values that are bound to the inputs.
func (m *Machine) RunAll() error { return m.Run(context.Background()) }

// Run is RunAll, but ends early once ctx has.
func (m *Machine) Run(ctx context.Context) (err error) {
	m.instance.SetContext(ctx)
	defer m.finish(&err)
	defer formula.Catch("RunAll", &err)
	m.noticeFeedback()
	clear(m.layers.copies)
	b := m.backend
	for i := range m.sources {
		if !m.instance.Reads(i) {
			continue
		}
		s := &m.sources[i]
		a, uploaded, err := s.Load(b, s.node.Value())
		if err != nil {
			return fmt.Errorf("backsolve: input %s: %w", s.Input, err)
		}
		if m.inputs[i] = a; uploaded {
			m.uploads = append(m.uploads, a)
		}
	}
	fetched, err := m.instance.Fetch(m.inputs, m.fetched)
	if err != nil {
		return err
	}
	for i := range m.results {
		if j, ok := slices.BinarySearch(m.fetched, i); ok {
			m.results[i].bind(m.results[i].template.Value(fetched[j]))
		} else {
			m.deliver(i)
		}
	}
	return nil
}

func (m *Machine) finish(err *error) {
	for _, a := range m.uploads {
		m.backend.Free(a)
	}
	m.instance.SetContext(context.Background())
	clear(m.inputs)
	m.uploads = slices.Delete(m.uploads, 0, len(m.uploads))
	for i := 0; *err != nil && i < len(m.results); i++ {
		m.results[i].withdraw()
	}
}

// Reset does nothing, since each run starts afresh.
func (*Machine) Reset() {}

// Close gives back the machine's memory. The last run's values stay valid.
func (m *Machine) Close() error {
	for i := range m.results {
		if r := &m.results[i]; r.lent != nil {
			m.instance.Take(i)
			r.value, r.lent = nil, nil
		}
	}
	m.instance.Close()
	return nil
}
