package node

import (
	"slices"
	"sync"

	G "gorgonia.org/gorgonia"
)

// A family is a graph and those of its clones that have been built on. They share ops.
type family struct {
	mu     sync.Mutex
	graphs []*G.ExprGraph
}

func (f *family) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// A plan says what becomes of an op's result.
type plan struct {
	skip    bool // nobody wants it: TapeMachine runs every node, G.Grad's strays too
	private bool // only our ops can see it, so its memory is reused after the last has

	// Any of these brings a result back from a device. The last two yield to KeepResults.
	foreign  bool // another library's op consumes it
	unread   bool // none of our ops reads it
	gradient bool // of an input

	id             int64
	readers        int32   // how often our ops read it in one run
	operandReaders []int32 // the same for each operand
}

// replan gives every op a plan that serves each graph of the family.
func (f *family) replan() {
	f.mu.Lock()
	defer f.mu.Unlock()
	plans := map[*op]*plan{}
	// An op that a later graph wants runs in the earlier ones too, so those are counted again.
	for _, g := range slices.Concat(f.graphs, f.graphs[:len(f.graphs)-1]) {
		planGraph(g, plans)
	}
	for o, p := range plans {
		o.plan.Store(p)
	}
}

// planGraph widens plans to serve g. It visits consumers before what they consume.
func planGraph(g *G.ExprGraph, plans map[*op]*plan) {
	readers, foreign := map[*G.Node]int32{}, map[*G.Node]bool{}
	for _, n := range slices.Backward(g.AllNodes()) {
		o := opOf(n)
		if o == nil {
			for _, child := range childrenOf(n) {
				foreign[child] = true
			}
			continue
		}
		if plans[o] == nil {
			plans[o] = &plan{skip: true, private: true, id: n.ID(), operandReaders: make([]int32, len(o.operands))}
		}
		// When an operand has a derivative already, G.Grad returns the new one unmarked.
		visible := o.published || foreign[n] || len(n.DerivOf()) > 0 ||
			slices.ContainsFunc(o.gradientOf, func(of *G.Node) bool { return of.Deriv() != nil })
		p := plans[o]
		p.skip = p.skip && !visible && readers[n] == 0
		p.private = p.private && !visible && n.Deriv() == nil // BindDualValues copies what has a derivative
		p.foreign = p.foreign || foreign[n]
		p.unread = p.unread || visible && readers[n] == 0
		p.gradient = p.gradient || slices.ContainsFunc(n.DerivOf(), (*G.Node).IsVar)
		p.readers = max(p.readers, readers[n])
		for i, child := range childrenOf(n)[:len(o.operands)] {
			if !p.skip && o.kernel.reads(i) {
				readers[child]++
			}
		}
	}
	for _, n := range g.AllNodes() {
		if o := opOf(n); o != nil {
			counts := plans[o].operandReaders
			for i, child := range childrenOf(n)[:len(counts)] {
				counts[i] = max(counts[i], readers[child])
			}
		}
	}
}

// Replan is for a change to the use of nodes, of one graph, that a VM already made acts on.
func Replan(nodes G.Nodes) {
	if i := slices.IndexFunc(nodes, func(n *G.Node) bool { return opOf(n) != nil }); i >= 0 {
		opOf(nodes[i]).family.replan()
	}
}
