package program

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// A Repeater is a primitive that runs a program at each of some steps.
type Repeater interface {
	// Loop returns that program and how it is run, but for the Body. Results holds the primitive's result that each
	// output is a step of. The program is nil if the number of steps is not known beforehand.
	Loop() (body *Program, how backend.Looping, results []int)
}

// A body is the network of a loop.
type body struct {
	*network
	results []int
}

// loop is join for a loop. Each step of its body must join too, or work on shared arrays alone, or add sums over the members.
func (b *batch) loop(l backend.Link, inside *body, position, inner int) (backend.Link, bool) {
	how, in := l.Routine.(backend.Looping), b.on(inside.network)
	outputs := slices.Repeat([]int{none}, len(l.Out))
	for o, r := range inside.results {
		outputs[r] = inside.outputs[o]
	}
	slots, next := slices.Concat(inside.inputs, outputs), outputs[:how.Carries]
	if slots[position] == none || shape.Size(inside.slots[slots[position]].Shape)%(b.members*inner) != 0 {
		return l, false
	}
	if in.note(slots[position], inner); !in.fill(next) || !in.admitRest(next) {
		return l, false
	}
	how.Body = &backend.ChainSpec{Type: b.typ, Members: b.members}
	for step := range inside.links {
		how.Body.Links = append(how.Body.Links, in.joined[step])
	}
	ends, values := make([]backend.Value, len(slots)), slices.Concat(l.In, l.Out)
	for i, slot := range slots {
		if ends[i].ID = slot; slot == none {
			continue
		}
		if inside.slots[slot].opaque {
			return l, false
		}
		ends[i] = backend.Value{ID: slot, Shape: inside.slots[slot].Shape, Inner: in.inner[slot], Summed: in.summed[slot]}
		values[i].Inner, values[i].Summed = ends[i].Inner, ends[i].Summed && i >= len(l.In)
	}
	operands := len(l.In)
	how.Body.Inputs, how.Body.Outputs = ends[:operands], ends[operands:]
	return backend.Link{Routine: how, In: values[:operands:operands], Out: values[operands:]}, true
}

// fill spreads a batch through a loop's body, and from each carry to its next value and back. No step may refuse.
func (b *batch) fill(next []int) bool {
	ok := true
	for ok && len(b.front) > 0 {
		b.spread(func(step, slot int) { ok = ok && b.follow(step, slot) })
		for i, slot := range next {
			if inner := max(b.inner[slot], b.inner[b.inputs[i]]); inner > 0 {
				ok = ok && b.note(slot, inner) && b.note(b.inputs[i], inner)
			}
		}
	}
	return ok
}

// admitRest admits the steps of a loop's body that have no batch. A carry to which sums over the members are
// added, as they are for the gradient of a shared parameter, is such a sum too. Nothing else may read one.
func (b *batch) admitRest(next []int) bool {
	isSum := func(v backend.Value) bool { return b.summed[v.ID] }
	for step, l := range b.links {
		if _, joined := b.joined[step]; !joined && slices.ContainsFunc(l.In, isSum) {
			b.summed[l.Out[0].ID] = true
		}
	}
	for i, slot := range next {
		if slot != none && b.inputs[i] != none {
			b.summed[b.inputs[i]] = b.summed[slot]
		}
	}
	for step, l := range b.links {
		_, joined := b.joined[step]
		switch {
		case joined:
			if slices.ContainsFunc(l.In, isSum) {
				return false
			}
			continue
		case l.Routine == nil || b.bodies[step] != nil || b.typeOf(step) != b.typ:
			return false
		case slices.ContainsFunc(l.In, isSum):
			values := slices.Concat(l.In, l.Out)
			for i, v := range values {
				if values[i].Summed = true; !isSum(v) || !onlyAdds(l.Routine, shape.Size(v.Shape)) {
					return false
				}
			}
			l.In, l.Out = values[:len(l.In)], values[len(l.In):]
		}
		if !b.admit(step, l) {
			return false
		}
	}
	return true
}

// onlyAdds reports whether a routine adds and subtracts arrays of the given size, and does nothing else.
func onlyAdds(r backend.Routine, size int) bool {
	p, ok := r.(*backend.Program)
	return ok && shape.Size(p.Over) == size && !slices.ContainsFunc(p.Steps, func(s backend.Step) bool {
		return !slices.Contains([]backend.Fn{backend.Load, backend.Add, backend.Sub, backend.Neg}, s.Fn)
	})
}
