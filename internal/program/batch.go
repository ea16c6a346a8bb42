package program

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// A network holds a program's steps as links that have no batch yet.
type network struct {
	*Program
	steps    []step
	links    []backend.Link // by step; one without a routine cannot be in a chain
	touching [][]int        // lists, by slot, the steps that write or read it
	bodies   map[int]*body  // by step
	isOutput []bool         // by slot
}

// mostOperands bounds a link other than a loop. Each operand may bring a batch, and trying one takes a look at them all.
const mostOperands = 64

func newNetwork(p *Program, steps []step) *network {
	n := &network{Program: p, steps: steps, links: make([]backend.Link, len(steps)), touching: make([][]int, len(p.slots)), bodies: map[int]*body{}}
	n.isOutput = make([]bool, len(p.slots))
	for _, slot := range p.outputs {
		n.isOutput[slot] = true
	}
	for i, s := range steps {
		for _, slot := range slices.Concat(s.operands, s.results) {
			if slot != none {
				n.touching[slot] = append(n.touching[slot], i)
			}
		}
		n.links[i] = n.link(i)
	}
	return n
}

// link describes a step, if it is one that a chain can hold.
func (n *network) link(i int) (l backend.Link) {
	s := n.steps[i]
	var routine backend.Routine
	switch p := s.primitive.(type) {
	case formula.Linker:
		if len(s.operands) <= mostOperands {
			routine = p.Routine(s.term.Spec())
		}
	case Repeater:
		if inside, how, results := p.Loop(); inside != nil {
			routine, n.bodies[i] = how, &body{newNetwork(inside, slices.Concat(inside.setUp, inside.steps)), results}
		}
	}
	for j, slot := range slices.Concat(s.operands, s.results) {
		v := backend.Value{ID: slot}
		switch {
		case slot == none && n.bodies[i] == nil:
			continue
		case slot == none:
		case n.slots[slot].Bytes() == 0 || n.slots[slot].Type != n.typeOf(i):
			return backend.Link{}
		case j < len(s.operands):
			v.Shape = s.term.Operands()[j].Shape()
		default:
			v.Shape = n.slots[slot].Shape
		}
		if j >= len(s.operands) {
			l.Out = append(l.Out, v)
		} else if j == 0 || routine != backend.Routine(backend.Copying{}) {
			l.In = append(l.In, v)
		}
	}
	l.Routine = routine
	return l
}

// writer returns the step that computes a slot, or false if the slot is an input or a constant.
func (n *network) writer(slot int) (step int, ok bool) {
	if slot == none {
		return 0, false
	}
	step = n.touching[slot][0]
	return step, slices.Contains(n.steps[step].results, slot)
}

// typeOf returns the type of a step's last result that is needed.
func (n *network) typeOf(step int) backend.Type {
	return n.slots[slices.Max(n.steps[step].results)].Type
}

// A batch is the steps of a network that work on the same members, and where each of their arrays has those.
type batch struct {
	*network
	chainer backend.Chainer
	typ     backend.Type
	members int
	most    int                  // bounds the elements of a member; it is 0, for no bound, if a loop began the batch
	inner   map[int]int          // by slot, as in backend.Value
	summed  map[int]bool         // by slot, likewise
	joined  map[int]backend.Link // by step
	refused map[int]bool         // by step
	front   []int                // lists the slots whose steps have not been tried
}

// on returns an empty batch of b's type and size in a network.
func (b batch) on(n *network) *batch {
	b.network, b.front = n, nil
	b.inner, b.summed, b.joined, b.refused = map[int]int{}, map[int]bool{}, map[int]backend.Link{}, map[int]bool{}
	return &b
}

// note records where a slot has its members, and reports whether that agrees with what was known.
func (b *batch) note(slot, inner int) bool {
	if known, ok := b.inner[slot]; ok || slot == none {
		return known == inner || slot == none
	}
	if b.inner[slot] = inner; inner > 0 {
		b.front = append(b.front, slot)
	}
	return true
}

// spread offers each step that touches an array of the batch to try, until there are no more.
func (b *batch) spread(try func(step, slot int)) {
	for len(b.front) > 0 {
		slot := b.front[0]
		b.front = b.front[1:]
		for _, step := range b.touching[slot] {
			if _, in := b.joined[step]; !in && !b.refused[step] {
				try(step, slot)
			}
		}
	}
}

// follow has a step join the batch that one of its slots has, if it can.
// A refusal is final, since that slot already fixes the axes that the step would have to take.
func (b *batch) follow(step, slot int) bool {
	l := b.links[step]
	position := slices.IndexFunc(slices.Concat(l.In, l.Out), func(v backend.Value) bool { return v.ID == slot })
	if position < 0 { // The step only waits for the slot, or is no link.
		b.refused[step] = l.Routine == nil
		return false
	}
	b.refused[step] = !b.join(step, position, b.inner[slot])
	return !b.refused[step]
}

// join adds a step whose operand, or after those result, at a position has the given inner distance.
func (b *batch) join(step, position, inner int) bool {
	l, ok := b.links[step], false
	switch {
	case l.Routine == nil || b.typeOf(step) != b.typ:
	case b.bodies[step] != nil:
		l, ok = b.loop(l, b.bodies[step], position, inner)
	default:
		s := spaceOf(l)
		if axes, found := s.find(position, b.members, inner); found {
			l, ok = s.along(l, axes)
		}
	}
	return ok && b.admit(step, l)
}

// admit adds a step as the link l, if that suits a chain and finds the members of each array where the batch has them.
func (b *batch) admit(step int, l backend.Link) bool {
	values, inners := slices.Concat(l.In, l.Out), map[int]int{}
	for _, v := range values {
		known, ok := b.inner[v.ID]
		if !ok {
			known, ok = inners[v.ID] // The link may read an array twice.
		}
		if inners[v.ID] = v.Inner; ok && known != v.Inner && v.ID != none {
			return false
		}
	}
	if b.tooLarge(l) || !b.chainer.Suits(b.typ, b.members, l) {
		return false
	}
	for _, v := range values {
		b.note(v.ID, v.Inner)
		b.summed[v.ID] = b.summed[v.ID] || v.Summed
	}
	b.joined[step] = l
	return true
}

// outerGrowth bounds the terms that a member gives to a sum over the batch, in units of its largest operand.
// A sum of larger outer products is faster as one product of matrices.
const outerGrowth = 4

// tooLarge weighs l's arrays, and the terms of its sums, which a chain stores and a step on its own does not.
func (b *batch) tooLarge(l backend.Link) bool {
	own, shared := 0, 0 // are the most elements that an array has for a member, and for all alike
	for _, v := range slices.Concat(l.In, l.Out) {
		if v.Inner > 0 {
			own = max(own, shape.Size(v.Shape)/b.members)
		} else {
			shared = max(shared, shape.Size(v.Shape))
		}
	}
	n := terms(l)
	if l.Inner > 0 {
		n /= b.members
	}
	if b.most > 0 && (max(own, shared) > b.most || l.Out[0].Summed && n > outerGrowth*own) {
		return true
	}
	return n > max(own, shared, memberElements)
}

// terms returns the number of elements that a link computes before it sums any, or 0 if it is of a kind that sums none.
func terms(l backend.Link) int {
	switch r := l.Routine.(type) {
	case *backend.Program:
		return shape.Size(r.Over)
	case backend.Product:
		_, rows, cols := shape.Split(r.Shape)
		return shape.Size(spaceOf(l).over) * rows * cols
	}
	return 0
}
