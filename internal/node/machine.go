package node

import (
	"fmt"
	"reflect"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
)

// A Machine is a G.VM that runs a graph as one program.
type Machine struct {
	engine   Engine
	instance *program.Instance
	layers   *layers
	sources  []source
	watched  []watched
	inputs   []backend.Array
	uploads  []backend.Array // of this run
	results  []result
	fetched  []int // lists the results that come down from a device
}

// NewMachine is backsolve.NewMachine.
func NewMachine(g *G.ExprGraph, outputs, params G.Nodes, engine tensor.Engine, mode Mode) (m *Machine, err error) {
	defer formula.Catch("NewMachine", &err)
	if g == nil {
		formula.Failf("the graph is nil")
	}
	has := nodeSet(g)
	if len(outputs)+len(params) == 0 {
		outputs, params = everything(g, has)
	}
	mustHave(has, "output", outputs)
	mustHave(has, "parameter", params)
	formula.Must(g, collision(g, false))

	m = &Machine{engine: EngineFor(engine), layers: &layers{mode, map[pointer]reflect.Value{}}}
	t := newTranslator(g, m.layers)
	var formulas []*formula.Expr
	isOutput := map[*G.Node]bool{}
	for _, n := range throughSinks(outputs) {
		o := opOf(n)
		if n.IsVar() || isOutput[n] || o != nil && o.primitive.Opaque {
			continue
		}
		if isOutput[n] = true; o != nil {
			formulas, m.results = append(formulas, t.array(n)), append(m.results, result{node: n, mould: o.mould})
		} else {
			formulas, m.results = append(formulas, t.value(n)), append(m.results, result{node: n})
		}
	}
	for _, p := range params {
		d := p.Deriv()
		if !p.IsVar() || d == nil {
			formula.Failf("parameter %s is not an input with a gradient; call Grad and BindGrads first", p.Name())
		}
		x := t.array(d).As(p.Shape()...)
		formulas = append(formulas, x)
		m.results = append(m.results, result{node: p, gradient: true, mould: newMould(x.Type(), p.Shape())})
		if !isOutput[d] && opOf(d) != nil && d.Dims() == p.Dims() {
			isOutput[d], m.results[len(m.results)-1].also = true, d
		}
	}
	m.instance = program.Compile(t.inputs, formulas).On(m.engine.backend)
	for i := range m.results {
		if m.instance.OnDevice(i) && !m.engine.keepResults {
			m.fetched = append(m.fetched, i)
		}
	}
	m.sources, m.inputs = t.sources, make([]backend.Array, len(t.inputs))
	for _, n := range g.AllNodes() {
		if n.IsVar() && (t.arrays[n] != nil || t.values[n] != nil) {
			m.watched = append(m.watched, watched{node: n})
		}
	}
	return m, nil
}

// throughSinks replaces each sink by what it pins, since a sink hides those from ExprGraph.Roots.
func throughSinks(outputs G.Nodes) (nodes G.Nodes) {
	for _, n := range outputs {
		if o := opOf(n); o != nil && o.isSink() {
			nodes = append(nodes, childrenOf(n)[:len(o.operands)]...)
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
		o := opOf(n)
		switch _, isProbe := n.Op().(*probe); {
		case n.IsVar() && has[n.Deriv()]:
			params = append(params, n)
		case isProbe || o != nil && (o.isSink() || !o.published && !read[n] && len(n.DerivOf()) == 0):
			continue // A sink only keeps LispMachine quiet, and G.Grad makes some nodes in vain.
		case !read[n] || n.IsScalar() && (o != nil && o.published || n.Deriv() != nil):
			outputs = append(outputs, n)
		}
		for i, child := range childrenOf(n) {
			read[child] = read[child] || o == nil || o.primitive.Reads(i)
		}
	}
	slices.Reverse(outputs)
	return outputs, params
}

// RunAll computes the outputs and the gradients from the values that are bound to the inputs.
func (m *Machine) RunAll() (err error) {
	defer m.finish(&err)
	defer formula.Catch("RunAll", &err)
	m.noticeFeedback()
	clear(m.layers.copies)
	b := m.engine.backend
	for i := range m.sources {
		if !m.instance.Reads(i) {
			continue
		}
		s := &m.sources[i]
		a, uploaded, err := s.load(b, s.node.Value())
		if err != nil {
			return fmt.Errorf("backsolve: input %s: %w", s.input, err)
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
			m.results[i].bind(m.results[i].mould.value(fetched[j], false))
		} else {
			m.deliver(i)
		}
	}
	return nil
}

func (m *Machine) finish(err *error) {
	for _, a := range m.uploads {
		m.engine.backend.Free(a)
	}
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
