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
}

func newNetwork(p *Program, steps []step) *network {
	n := &network{Program: p, steps: steps, links: make([]backend.Link, len(steps)), touching: make([][]int, len(p.slots)), bodies: map[int]*body{}}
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
		routine = p.Routine(s.term.Spec())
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

func (n *network) typeOf(step int) backend.Type {
	return n.slots[slices.Max(n.steps[step].results)].Type
}

// A batch is the steps of a network that work on the same members, and where each of their arrays has those.
type batch struct {
	*network
	chainer backend.Chainer
	typ     backend.Type
	members int
	most    int                  // bounds the elements of a member, unless it is 0
	inner   map[int]int          // by slot, as in backend.Value
	summed  map[int]bool         // by slot, likewise
	joined  map[int]backend.Link // by step
	front   []int                // lists the slots whose steps have not been tried
}

func (b batch) on(n *network) *batch {
	b.network, b.inner, b.summed, b.joined, b.front = n, map[int]int{}, map[int]bool{}, map[int]backend.Link{}, nil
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
			if _, in := b.joined[step]; !in {
				try(step, slot)
			}
		}
	}
}

// follow has a step join the batch that one of its slots has, if it can.
func (b *batch) follow(step, slot int) bool {
	l := b.links[step]
	position := slices.IndexFunc(slices.Concat(l.In, l.Out), func(v backend.Value) bool { return v.ID == slot })
	return position >= 0 && b.join(step, position, b.inner[slot])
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

func (b *batch) admit(step int, l backend.Link) bool {
	values := slices.Concat(l.In, l.Out)
	for _, v := range values {
		known, ok := b.inner[v.ID]
		elements := shape.Size(v.Shape)
		if v.Inner > 0 {
			elements /= b.members
		}
		if ok && known != v.Inner || b.most > 0 && elements > b.most ||
			v.ID != none && slices.ContainsFunc(values, func(w backend.Value) bool { return w.ID == v.ID && w.Inner != v.Inner }) {
			return false
		}
	}
	if !b.chainer.Suits(b.typ, b.members, l) {
		return false
	}
	for _, v := range values {
		b.note(v.ID, v.Inner)
		b.summed[v.ID] = b.summed[v.ID] || v.Summed
	}
	b.joined[step] = l
	return true
}
