package program

import (
	"errors"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// replace returns the program in which each group is one step. The other steps keep their order, as far as they can.
func (n *network) replace(groups []*group) *Program {
	var steps []step
	done := make([]bool, len(n.steps))
	var emit func(i int)
	emit = func(i int) {
		if done[i] {
			return
		}
		s := n.steps[i]
		if done[i] = true; groups[i] != nil {
			s = groups[i].step()
			for _, part := range groups[i].parts {
				done[part] = true
			}
		}
		for _, slot := range s.operands {
			if writer, ok := n.writer(slot); ok {
				emit(writer)
			}
		}
		steps = append(steps, s)
	}
	for i, g := range groups {
		if g == nil || i == g.parts[len(g.parts)-1] {
			emit(i)
		}
	}
	return assemble(n.slots, n.inputs, n.outputs, n.setUp, steps)
}

// assemble returns the program that has these parts, and finds no more chains in it.
func assemble(slots []slot, inputs, outputs []int, setUp, steps []step) *Program {
	p := &Program{slots: slots, inputs: inputs, outputs: outputs, setUp: setUp, steps: steps, final: true}
	for i := range steps {
		steps[i].dead = nil
	}
	p.findDead()
	p.findPeak()
	return p
}

// A chained is the primitive of a chain. Where the back end meets trouble, it runs the steps one by one
// instead, so that a fault is reported, or mended, as it would be without the chain.
type chained struct {
	run   backend.ChainFunc
	apart *Nested
}

func (*chained) Traits() formula.Traits { return formula.Traits{Name: "Chain", NoGradient: true} }

func (c *chained) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.ComputeAll(out, in, func(in []backend.Array) ([]backend.Array, error) {
		if results, err := c.run(env, in); !errors.Is(err, errors.ErrUnsupported) {
			return results, err
		}
		return c.apart.Call(env, in)
	})
}

// spec describes g to its back end.
func (g *group) spec() *backend.ChainSpec {
	c := &backend.ChainSpec{Type: g.typ, Members: g.members}
	for _, slot := range g.inputs {
		c.Inputs = append(c.Inputs, backend.Value{ID: slot, Shape: g.slots[slot].Shape, Inner: g.inner[slot]})
	}
	for _, slot := range g.outputs {
		c.Outputs = append(c.Outputs, backend.Value{ID: slot, Shape: g.slots[slot].Shape, Inner: g.inner[slot], Summed: g.summed[slot]})
	}
	for _, part := range g.parts {
		c.Links = append(c.Links, g.joined[part])
	}
	return c
}

// step returns the one step that stands for g's.
func (g *group) step() step {
	var (
		operands []*formula.Expr
		results  []formula.Spec
		steps    []step
	)
	for _, slot := range g.inputs {
		operands = append(operands, formula.Input[formula.Expr](g.slots[slot].Spec))
	}
	for _, slot := range g.outputs {
		results = append(results, g.slots[slot].Spec)
	}
	for _, part := range g.parts {
		steps = append(steps, g.steps[part])
	}
	slots, inputs, outputs := g.slots, g.inputs, g.outputs
	c := &chained{g.run, &Nested{compile: func() *Program {
		slots := slices.Clone(slots)
		for _, s := range inputs {
			slots[s].constant = false // The chain's step passes a constant as it does any operand.
		}
		return assemble(slots, inputs, outputs, nil, steps)
	}}}
	pick := formula.TermOf(formula.NewAll(c, results, operands...)[0])
	return step{term: formula.TermOf(pick.Operands()[0]), primitive: c, operands: inputs, results: outputs}
}
