package vm

import (
	"fmt"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// A plan says what TapeMachine is to do with an op's result.
type plan struct {
	// A result that is not wanted is skipped. TapeMachine runs every node, even those that G.Grad made in vain.
	wanted bool
	// A result that is not visible is read only by our ops, and is freed when the last of them has run.
	visible bool

	// Any of these brings a result back from a device. The last two yield to KeepResults.
	foreign  bool // Another library's op reads it.
	final    bool // In some VM, none of our ops reads it.
	gradient bool // It is the gradient of an input.

	// These are set for a primitive that has several results.
	needed []bool
	pruned formula.Primitive // is nil if it computes them all anyway
	reads  []bool            // is nil if it reads the usual operands

	id             int64
	readers        int32   // counts the operands of our ops that it is, skipped ones included
	realReaders    int32   // is the same without those
	operandReaders []int32 // holds realReaders for each operand

	// left is what the op's last run put in the back end's memory. In a subgraph some readers
	// never come, so the next run frees what is still there.
	left []*value.Resident
}

// unplanned serves any use of a result, by handing it to the VM as an ordinary value. It is for
// LispMachine, TraceExec and clones. A clone shares its ops with a graph that may differ from it.
var unplanned = plan{wanted: true, visible: true, foreign: true}

// A schedule holds the plans for the ops of one graph.
type schedule struct {
	plans []plan // by the op's number
	err   error

	kept    float64 // is the bytes of the results that stay on their nodes
	largest float64 // is the most bytes that one op makes
}

// SetTraining is called on each op of a VM as the VM is made, which tells us who runs what.
func (o *Op) SetTraining(bool) error {
	o.machines.Add(1)
	o.probe.stale.Store(true)
	return nil
}

// Replan has the VMs that exist act on a change in how n's graph is used.
func Replan(n *G.Node) {
	for _, other := range n.Graph().AllNodes() {
		if p, ok := other.Op().(probeOp); ok {
			p.stale.Store(true)
		}
	}
}

// schedule returns plans that serve every VM made so far from the probe's graph or a part of it.
func (p *Probe) schedule() *schedule {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stale.Swap(false) || p.planned == nil {
		s := &schedule{err: Collision(p.node.Graph(), true)}
		p.plan(s)
		for i := 0; p.planned != nil && i < len(p.planned.plans); i++ {
			s.plans[i].left = p.planned.plans[i].left
		}
		p.planned = s
	}
	return p.planned
}

// A use is what the consumers of a node do with it.
type use struct {
	readers, realReaders int32
	machines             int32 // is the most VMs that any real reader is in
	foreign              bool
	picked               []bool // marks those of several results that are wanted
}

func (p *Probe) plan(s *schedule) {
	plans, uses := make([]plan, p.ops), map[*G.Node]use{}
	var ours G.Nodes
	for _, n := range slices.Backward(p.node.Graph().AllNodes()) { // Consumers come first.
		o, children := OpOf(n), node.Children(n)
		if o == nil {
			for _, child := range children {
				u := uses[child]
				u.foreign = true
				uses[child] = u
			}
			continue
		}
		if o.probe != p {
			continue
		}
		// When an operand has a derivative already, G.Grad returns the new one unmarked.
		u := uses[n]
		asked := o.Published || u.foreign || len(n.DerivOf()) > 0 ||
			slices.ContainsFunc(o.GradientOf, func(of *G.Node) bool { return of.Deriv() != nil })
		wanted, machines := asked || u.realReaders > 0, o.machines.Load()
		ours, plans[o.number] = append(ours, n), plan{
			wanted:   wanted,
			visible:  asked || n.Deriv() != nil, // BindDualValues copies what has a derivative.
			foreign:  u.foreign,
			final:    asked && (u.realReaders == 0 || machines > u.machines),
			gradient: slices.ContainsFunc(n.DerivOf(), (*G.Node).IsVar),
			id:       n.ID(),
			readers:  u.readers, realReaders: u.realReaders,
		}
		if u.picked != nil {
			plans[o.number].prune(o.Term, u.picked)
		}
		if wanted && machines > 0 {
			s.count(o.Term, &plans[o.number])
		}
		if i, ok := o.Term.Picks(); ok && wanted {
			whole := uses[children[0]]
			if whole.picked == nil {
				whole.picked = make([]bool, len(OpOf(children[0]).Term.Several()))
			}
			whole.picked[i], uses[children[0]] = true, whole
		}
		for i, child := range children[:len(o.Operands)] {
			if c := uses[child]; o.Term.Reads(i) {
				if c.readers++; wanted && (plans[o.number].reads == nil || plans[o.number].reads[i]) {
					c.realReaders, c.machines = c.realReaders+1, max(c.machines, machines)
				}
				uses[child] = c
			}
		}
	}
	for _, n := range ours {
		plan := &plans[OpOf(n).number]
		for _, child := range node.Children(n) {
			plan.operandReaders = append(plan.operandReaders, uses[child].realReaders)
		}
	}
	s.plans = plans
}

func (p *plan) prune(t *formula.Term, needed []bool) {
	p.needed = needed
	if pruner, ok := t.Primitive().(formula.Pruner); ok {
		p.pruned, p.reads = pruner.Prune(needed)
	}
}

// count adds an op that runs to the schedule's bounds on memory.
func (s *schedule) count(t *formula.Term, p *plan) {
	bytes := float64(t.Spec().Bytes())
	if p.visible {
		s.kept += bytes
	}
	for i, result := range t.Several() {
		if p.needed == nil || p.needed[i] {
			bytes += float64(result.Bytes())
		}
	}
	s.largest = max(s.largest, bytes)
}

// fits refuses a graph whose values cannot all be in b's memory when they must.
func (s *schedule) fits(b backend.Backend) error {
	if err := backend.Room(b, max(s.kept, s.largest)); err != nil {
		return fmt.Errorf("under TapeMachine the graph %w", err)
	}
	return nil
}
