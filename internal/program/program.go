// Package program is the one executor. It turns formulas into a list of steps on numbered slots, in
// which equal terms are merged, element-wise steps are fused, and nothing is computed in vain.
//
// A [Program] never changes and may be shared. An [Instance] is a program with memory on a
// back end, for one goroutine at a time. A [Nested] is a program that a primitive runs.
package program

import (
	"fmt"
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// A Program computes its outputs from its inputs.
type Program struct {
	slots   []slot
	inputs  []int // holds each input's slot, or none if nothing reads it
	outputs []int // are distinct, and are neither inputs nor constants
	setUp   []step
	steps   []step
	peak    float64

	chained sync.Map // holds the program that runs in its place, for each backend.Chainer
	final   bool     // It is such a program, or the steps of a chain on their own.
}

// none stands for an operand or a result that nothing reads.
const none = backend.Unused

// A slot holds one value.
type slot struct {
	formula.Spec
	opaque   bool
	constant bool // It is computed once, by a step of the set-up.
}

type step struct {
	term      *formula.Term
	primitive formula.Primitive // is the term's, pruned
	operands  []int
	results   []int
	dead      []int // lists the slots that no later step reads
}

// Compile returns the program for outputs. The inputs are terms without a primitive.
func Compile[E formula.Alike](inputs, outputs []*E) *Program {
	p := newPlanner(formula.UnwrapAll(inputs))
	p.plan(formula.Simplify(formula.UnwrapAll(outputs), formula.ForProgram))
	return p.Program
}

// Reads reports whether the outputs depend on an input.
func (p *Program) Reads(input int) bool { return p.inputs[input] != none }

// Workspace is the most bytes that a run holds at once, besides its inputs.
func (p *Program) Workspace() float64 { return p.peak }

// Fits refuses a program whose arrays cannot all be in b's memory when they must.
func (p *Program) Fits(b backend.Backend) error {
	bytes := p.peak
	for _, s := range p.inputs {
		if s != none {
			bytes += float64(p.slots[s].Bytes())
		}
	}
	if err := backend.Room(b, bytes); err != nil {
		return fmt.Errorf("at its peak the computation %w", err)
	}
	return nil
}
