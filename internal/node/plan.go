package node

import (
	"slices"
	"sync"
	"sync/atomic"

	G "gorgonia.org/gorgonia"
)

// A plan says what becomes of an op's result.
type plan struct {
	wanted  bool // if not, it is skipped: TapeMachine runs every node, G.Grad's strays too
	visible bool // if not, only our ops can see it, and its memory is reused after the last has

	// Any of these brings a result back from a device. The last two yield to KeepResults.
	foreign  bool // another library's op consumes it
	unread   bool // none of our ops reads it
	gradient bool // of an input

	id             int64
	readers        int32   // how many operands of our ops it is, skipped ones included
	realReaders    int32   // the same without those
	operandReaders []int32 // realReaders for each operand
}

// or returns a plan that serves the purposes of both p and q.
func (p plan) or(q plan) plan {
	p.wanted, p.visible = p.wanted || q.wanted, p.visible || q.visible
	p.foreign, p.unread, p.gradient = p.foreign || q.foreign, p.unread || q.unread, p.gradient || q.gradient
	p.readers = max(p.readers, q.readers)
	return p
}

// plans are an op's plan in the graph that it was built in, and what clones of
// that graph, which share the op, have come to need by being built on.
type plans struct {
	mu           sync.Mutex
	home, clones plan
	current      atomic.Pointer[plan]
}

func (ps *plans) set(p plan, atHome bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if atHome {
		ps.home = p
	} else {
		ps.clones = ps.clones.or(p)
	}
	merged := ps.home.or(ps.clones)
	ps.current.Store(&merged)
}

// Plan gives each op in g a plan for the way that it is used there. It only reads g.
func Plan(g *G.ExprGraph) {
	readers, realReaders, foreign := map[*G.Node]int32{}, map[*G.Node]int32{}, map[*G.Node]bool{}
	planned := map[*G.Node]plan{}
	for _, n := range slices.Backward(g.AllNodes()) { // consumers first
		o := opOf(n)
		if o == nil {
			for _, child := range childrenOf(n) {
				foreign[child] = true
			}
			continue
		}
		// When an operand has a derivative already, G.Grad returns the new one unmarked.
		asked := o.published || foreign[n] || len(n.DerivOf()) > 0 ||
			slices.ContainsFunc(o.gradientOf, func(of *G.Node) bool { return of.Deriv() != nil })
		planned[n] = plan{
			wanted:   asked || realReaders[n] > 0,
			visible:  asked || n.Deriv() != nil, // BindDualValues copies what has a derivative
			foreign:  foreign[n],
			unread:   asked && realReaders[n] == 0,
			gradient: slices.ContainsFunc(n.DerivOf(), (*G.Node).IsVar),
			id:       n.ID(),
			readers:  readers[n], realReaders: realReaders[n],
		}
		for i, child := range childrenOf(n)[:len(o.operands)] {
			if o.kernel.Reads(i) {
				readers[child]++
			}
			if o.kernel.Reads(i) && planned[n].wanted {
				realReaders[child]++
			}
		}
	}
	for n, p := range planned {
		for _, child := range childrenOf(n) {
			p.operandReaders = append(p.operandReaders, realReaders[child])
		}
		opOf(n).plans.set(p, opOf(n).graph == g)
	}
}
