package program

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// This pass finds the steps that share a batch, and cuts them into chains, each of which becomes one step.

// memberElements bounds the members of a chain without a loop. Larger ones would not stay in the cache.
const memberElements = 4096

// A chain holds all its inputs and outputs at once, where its steps may have held a few at a time.
// That may raise a program's peak by this factor, and by these bytes more.
const peakGrowth, peakSlack = 2, 4 << 20

// chainedFor returns p with chains in place of the steps that gain by them.
func (p *Program) chainedFor(chainer backend.Chainer) *Program {
	if known, ok := p.chained.Load(chainer); ok {
		return known.(*Program)
	}
	n := newNetwork(p, p.steps)
	groups := n.cut(n.batches(chainer))
	for n.barFactorizations(groups) {
		groups = n.cut(n.batches(chainer))
	}
	room := peakGrowth*p.peak + peakSlack
	for step, g := range groups {
		if g != nil && step == g.parts[0] && g.gains() && g.holds() <= room {
			g.run = chainer.Chain(g.spec())
		}
		if g != nil && g.run == nil {
			groups[step] = nil
		}
	}
	q := p
	if slices.ContainsFunc(groups, func(g *group) bool { return g != nil }) {
		q = n.replace(groups)
	}
	if q.peak > room { // Chains that each fit may hold too much between them.
		q = p
	}
	p.chained.Store(chainer, q)
	return q
}

// batches returns the batch of each step that has one. A batch grows from a seed to every step that it can reach.
// Loops go first, since they have the least choice of axes, and element-wise steps last, since any axis suits them.
func (n *network) batches(chainer backend.Chainer) []*batch {
	of := make([]*batch, len(n.steps))
	for _, seed := range []func(b *batch, step int) bool{(*batch).seedLoop, (*batch).seedMatrices, (*batch).seedElements} {
		b := batch{chainer: chainer}.on(n)
		for step, l := range n.links {
			if b.typ = n.typeOf(step); of[step] != nil || l.Routine == nil || !seed(b, step) {
				continue
			}
			of[step] = b
			b.spread(func(step, slot int) {
				if of[step] == nil && b.follow(step, slot) {
					of[step] = b
				}
			})
			b = batch{chainer: chainer}.on(n)
		}
	}
	return of
}

// seedLoop starts a batch with the most leading axes of one of a loop's carries that can be one.
func (b *batch) seedLoop(step int) bool {
	if b.bodies[step] == nil {
		return false
	}
	l := b.links[step]
	for i, carry := range l.In[:l.Routine.(backend.Looping).Carries] {
		for axes := len(carry.Shape); axes > 0; axes-- {
			if b.members = shape.Size(carry.Shape[:axes]); carry.Shape[axes-1] > 1 && b.join(step, i, shape.Size(carry.Shape[axes:])) {
				return true
			}
		}
	}
	return false
}

// seedMatrices starts a batch with that of a product or a factorization.
func (b *batch) seedMatrices(step int) bool {
	switch l := b.links[step]; l.Routine.(type) {
	case backend.Product, backend.Factoring, backend.Substituting, backend.Rooting, backend.RootGrad:
		return b.seed(step, spaceOf(l), memberElements)
	}
	return false
}

// seedElements starts a batch in which each element is a member. Small arrays have faster kernels of their own.
func (b *batch) seedElements(step int) bool {
	p, ok := b.links[step].Routine.(*backend.Program)
	return ok && shape.Size(p.Over)*p.Type.Size() > placedBytes && b.seed(step, spaceOf(b.links[step]), 1)
}

// seed starts a batch with all the axes of a step's space.
func (b *batch) seed(step int, s space, most int) bool {
	last := len(s.over) - 1
	for last >= 0 && s.over[last] == 1 {
		last--
	}
	if b.members, b.most = shape.Size(s.over), most; last < 0 {
		return false
	}
	l, ok := s.along(b.links[step], span{0, last})
	return ok && b.admit(step, l)
}

// A group is the steps of one chain, in order.
type group struct {
	*batch
	parts           []int // steps
	inputs, outputs []int // slots
	run             backend.ChainFunc
}

// cut returns the group of each step that has a batch.
func (n *network) cut(batches []*batch) []*group {
	type key struct {
		*batch
		stage int
	}
	groups, byKey := make([]*group, len(n.steps)), map[key]*group{}
	for step, stage := range n.stages(batches) {
		if k := (key{batches[step], stage}); k.batch != nil {
			if byKey[k] == nil {
				byKey[k] = &group{batch: k.batch}
			}
			groups[step], byKey[k].parts = byKey[k], append(byKey[k].parts, step)
		}
	}
	for _, g := range byKey {
		g.findEnds(groups)
	}
	return groups
}

// barFactorizations reports whether one would have to enter or leave a group, which it cannot.
// It then bars the steps that touch it from every batch.
func (n *network) barFactorizations(groups []*group) (barred bool) {
	for slot, steps := range n.touching {
		apart := func(step int) bool { return groups[step] != groups[steps[0]] }
		if !n.slots[slot].opaque || len(steps) == 0 {
			continue
		}
		if slices.ContainsFunc(steps, apart) || groups[steps[0]] != nil && (slices.Contains(n.inputs, slot) || n.isOutput[slot]) {
			for _, step := range steps {
				barred, n.links[step].Routine = true, nil
			}
		}
	}
	return barred
}

// stages numbers the steps so that those of one batch and stage can be a chain: no path leaves them and comes back.
// A result that leaves its batch, or is a sum over it, can be read only in a later stage.
func (n *network) stages(batches []*batch) []int {
	stages := make([]int, len(n.steps))
	eachReader := func(step int, visit func(reader, delay int)) {
		for _, slot := range n.steps[step].results {
			if slot == none {
				continue
			}
			for _, reader := range n.touching[slot][1:] {
				if b := batches[step]; b == nil || b == batches[reader] && !b.summed[slot] {
					visit(reader, 0)
				} else {
					visit(reader, 1)
				}
			}
		}
	}
	for step := range n.steps {
		eachReader(step, func(reader, delay int) { stages[reader] = max(stages[reader], stages[step]+delay) })
	}
	// A step that could wait for its readers does, so that it joins their chain.
	for step := len(n.steps) - 1; step >= 0; step-- {
		latest, joins := len(n.steps), false
		eachReader(step, func(reader, delay int) { latest, joins = min(latest, stages[reader]-delay), joins || delay == 0 })
		if joins {
			stages[step] = latest
		}
	}
	return stages
}

// findEnds lists the slots that g reads from other steps, and those that it writes for them or for the caller.
func (g *group) findEnds(groups []*group) {
	seen := map[int]bool{none: true}
	for _, step := range g.parts {
		for _, slot := range g.steps[step].operands {
			if !seen[slot] {
				seen[slot], g.inputs = true, append(g.inputs, slot)
			}
		}
		for _, slot := range g.steps[step].results {
			if slot != none && (g.isOutput[slot] || slices.ContainsFunc(g.touching[slot], func(s int) bool { return groups[s] != g })) {
				g.outputs = append(g.outputs, slot)
			}
			seen[slot] = true
		}
	}
}

// holds returns the bytes of g's inputs and outputs that count towards the program's peak.
func (g *group) holds() (bytes float64) {
	for _, slot := range slices.Concat(g.inputs, g.outputs) {
		if _, computed := g.writer(slot); computed {
			bytes += float64(g.slots[slot].Bytes())
		}
	}
	return bytes
}

// gains reports whether g has a loop, or spares a good part of the traffic of its steps, which repays interleaving.
// Starting a chain, and ending each of its sums, takes as long as small steps do on startBytes.
func (g *group) gains() bool {
	const startBytes = 4096
	size := func(slots ...int) (bytes int) {
		for _, slot := range slots {
			if g.inner[slot] > 0 {
				bytes += g.slots[slot].Bytes()
			}
		}
		return bytes
	}
	apart := 0
	for _, step := range g.parts {
		if g.bodies[step] != nil {
			return true
		}
		apart += size(g.steps[step].operands...) + size(g.steps[step].results...)
	}
	spared := apart - size(g.inputs...) - size(g.outputs...)
	start := startBytes
	for _, slot := range g.outputs {
		if g.summed[slot] {
			start += startBytes
		}
	}
	return len(g.parts) > 1 && 3*spared > apart && spared > start
}
