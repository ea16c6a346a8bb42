// Package program is the one executor. It turns formulas into a list of steps with numbered
// slots, in which equal terms are merged and element-wise steps are fused.
//
// A [Program] never changes and may be shared. An [Instance] is a program with memory on a
// back end, for one goroutine at a time.
package program

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// A Program computes its outputs from its inputs.
type Program struct {
	slots   []slot
	inputs  []int // holds each input's slot, or none if nothing reads it
	outputs []int // are distinct, and are neither inputs nor constants
	setUp   []step
	steps   []step
}

// none stands for an operand or a result that nothing reads.
const none = -1

// A slot holds the value of one term.
type slot struct {
	formula.Spec
	opaque   bool
	constant bool // It is computed once, by a step of the set-up.
}

type step struct {
	primitive *formula.Primitive
	operands  []int
	shapes    [][]int // in which the primitive reads its operands
	results   []int   // has one slot, unless the primitive is a tuple
	tuple     bool
	dead      []int // lists the slots that no later step reads
}

// Compile returns the program for outputs. The inputs are terms without a primitive.
func Compile(inputs, outputs []*formula.Expr) *Program {
	c := compiler{Program: &Program{}, slotOf: map[*formula.Term]int{}, position: map[*formula.Term]int{}}
	c.inputs = slices.Repeat([]int{none}, len(inputs))
	for i, x := range inputs {
		c.position[formula.TermOf(x)] = i
	}
	isOutput := map[int]bool{}
	for _, x := range formula.Simplify(outputs, formula.ForProgram) {
		s := c.slot(formula.TermOf(x))
		// The caller may write to an output, so each gets memory of its own.
		if !c.slots[s].opaque && (isOutput[s] || c.slots[s].constant || formula.TermOf(x).Primitive() == nil) {
			s = c.add(formula.TermOf(formula.Copy(x)), false)
		}
		isOutput[s], c.outputs = true, append(c.outputs, s)
	}
	c.prune()
	c.findDead()
	return c.Program
}

type compiler struct {
	*Program
	slotOf   map[*formula.Term]int
	position map[*formula.Term]int // of each input, and of each tuple among the steps
}

// slot returns t's slot, after adding the steps that fill it.
func (c *compiler) slot(t *formula.Term) int {
	s, ok := c.slotOf[t]
	if ok {
		return s
	}
	if tuple, i, ok := t.Picked(); ok {
		c.slot(tuple)
		s = c.newSlot(t)
		c.steps[c.position[tuple]].results[i] = s
	} else if t.Primitive() != nil {
		s = c.add(t, true)
	} else if i, ok := c.position[t]; ok {
		s = c.newSlot(t)
		c.inputs[i] = s
	} else {
		formula.Failf("a value of shape %v belongs to another graph, loop or compiled function", t.Expr())
	}
	c.slotOf[t] = s
	return s
}

func (c *compiler) newSlot(t *formula.Term) int {
	c.slots = append(c.slots, slot{Spec: formula.SpecOf(t.Expr()), opaque: t.Opaque()})
	return len(c.slots) - 1
}

// foldedElements is the size up to which a computed constant is worth keeping between runs.
const foldedElements = 1 << 16

// add appends t's step. With fold, one that depends on no input goes to the set-up.
func (c *compiler) add(t *formula.Term, fold bool) int {
	k := t.Primitive()
	s := step{primitive: k, tuple: t.Tuple() != nil}
	for i, x := range t.Operands() {
		operand := none
		if k.Reads(i) {
			operand = c.slot(formula.TermOf(x))
			fold = fold && c.slots[operand].constant
		}
		s.operands, s.shapes = append(s.operands, operand), append(s.shapes, x.Shape())
	}
	if s.tuple {
		s.results = slices.Repeat([]int{none}, k.Arity())
		c.position[t], c.steps = len(c.steps), append(c.steps, s)
		return none
	}
	result := c.newSlot(t)
	s.results = []int{result}
	if fold && !k.Opaque && (t.Expr().Size() <= foldedElements || k.Stored) {
		c.slots[result].constant, c.setUp = true, append(c.setUp, s)
	} else {
		c.steps = append(c.steps, s)
	}
	return result
}

// prune tells each tuple which of its results are read.
func (c *compiler) prune() {
	for i, s := range c.steps {
		if s.tuple {
			needed := make([]bool, len(s.results))
			for j, result := range s.results {
				needed[j] = result != none
			}
			c.steps[i].primitive = s.primitive.Only(needed)
		}
	}
}

// findDead gives each slot, but for the outputs and the constants, to the last step that uses it.
func (c *compiler) findDead() {
	seen := make([]bool, len(c.slots))
	for _, s := range slices.Concat(c.outputs, c.inputs) {
		if s != none {
			seen[s] = true
		}
	}
	for i, s := range slices.Backward(c.steps) {
		for _, operand := range s.operands {
			if operand != none && !seen[operand] && !c.slots[operand].constant {
				seen[operand], c.steps[i].dead = true, append(c.steps[i].dead, operand)
			}
		}
	}
}

// Reads reports whether the outputs depend on an input.
func (p *Program) Reads(input int) bool { return p.inputs[input] != none }

func (s slot) bytes() int { return shape.Size(s.Shape) * s.Type.Size() }

func (s slot) array() backend.Array { return backend.Array{Type: s.Type, Shape: s.Shape} }

// Outputs is the number of results.
func (p *Program) Outputs() int { return len(p.outputs) }
