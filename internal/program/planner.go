package program

import (
	"cmp"
	"slices"

	"github.com/backsolve/backsolve/internal/formula"
)

// A planner chooses a program's steps, their order and their slots.
type planner struct {
	*Program
	position map[*formula.Term]int // of each input
	taskOf   map[*formula.Term]*task
	tasks    []*task // operands first
}

// A task is a term that may become a step.
type task struct {
	step
	reads    []value // by operand
	needed   []bool  // by result
	constant bool
	bytes    float64 // that its results take
	need     float64 // estimates the most bytes held while it is computed from the inputs
}

// A value is one result of a task. The zero value is an operand that is not read.
type value struct {
	*task
	result int
}

func newPlanner(inputs []*formula.Expr) *planner {
	p := &planner{
		Program:  &Program{inputs: slices.Repeat([]int{none}, len(inputs))},
		position: map[*formula.Term]int{}, taskOf: map[*formula.Term]*task{},
	}
	for i, x := range inputs {
		p.position[formula.TermOf(x)] = i
	}
	return p
}

func (p *planner) plan(outputs []*formula.Expr) {
	values, isOutput := make([]value, len(outputs)), map[value]bool{}
	for i, x := range outputs {
		v := p.discover(formula.TermOf(x))
		// The caller may write to an output, so each gets memory of its own.
		if !formula.TermOf(x).IsOpaque() && (isOutput[v] || v.constant || v.primitive == nil) {
			v = p.discover(formula.TermOf(formula.Copy(x)))
			v.constant = false
		}
		values[i], isOutput[v], v.needed[v.result] = v, true, true
	}
	p.prune()
	p.estimate()
	for _, v := range values {
		p.emit(v.task)
		p.outputs = append(p.outputs, v.results[v.result])
	}
	p.findDead()
	p.findPeak()
}

// foldedElements is the size up to which a computed constant is worth keeping between runs.
const foldedElements = 1 << 16

// discover makes tasks for t and all that it reads.
func (p *planner) discover(t *formula.Term) value {
	if i, ok := t.Picks(); ok {
		return value{p.discover(formula.TermOf(t.Operands()[0])).task, i}
	}
	k := p.taskOf[t]
	if k != nil {
		return value{k, 0}
	}
	k = &task{step: step{term: t, primitive: t.Primitive()}, needed: make([]bool, len(specsOf(t)))}
	if k.primitive != nil {
		k.constant = !t.Opaque && !t.Impure && (t.Expr().Size() <= foldedElements || t.Data() != nil)
		k.reads = make([]value, len(t.Operands()))
		for i, x := range t.Operands() {
			if t.Reads(i) && (t.Opaque || t.Impure || t.Expr().Size() > 0) { // An empty result needs nothing.
				k.reads[i] = p.discover(formula.TermOf(x))
				k.constant = k.constant && k.reads[i].constant
			}
		}
	}
	p.taskOf[t], p.tasks = k, append(p.tasks, k)
	return value{k, 0}
}

func specsOf(t *formula.Term) []formula.Spec {
	if several := t.Several(); several != nil {
		return several
	}
	return []formula.Spec{t.Spec()}
}

// prune marks the results that the outputs need. A primitive that is spared some may read fewer operands.
func (p *planner) prune() {
	for _, k := range slices.Backward(p.tasks) {
		if !slices.Contains(k.needed, true) {
			continue
		}
		var reads []bool
		if pruner, ok := k.primitive.(formula.Pruner); ok {
			k.primitive, reads = pruner.Prune(k.needed)
		}
		for i, v := range k.reads {
			if reads != nil && !reads[i] {
				k.reads[i] = value{}
			} else if v.task != nil {
				v.needed[v.result] = true
			}
		}
	}
}

// estimate finds each task's need by the rule of Sethi and Ullman (1970), which is exact for trees.
func (p *planner) estimate() {
	for _, k := range p.tasks {
		if k.primitive == nil || k.constant {
			continue
		}
		for i, s := range specsOf(k.term) {
			if k.needed[i] {
				k.bytes += float64(s.Bytes())
			}
		}
		held := 0.0
		for _, operand := range k.ordered() {
			k.need = max(k.need, held+operand.need)
			held += operand.bytes
		}
		k.need = max(k.need, held+k.bytes)
	}
}

// ordered returns the tasks that k reads, in the order that holds least memory: first the one that gives most back.
func (k *task) ordered() (operands []*task) {
	for _, v := range k.reads {
		if v.task != nil {
			operands = append(operands, v.task)
		}
	}
	slices.SortStableFunc(operands, func(a, b *task) int { return cmp.Compare(b.need-b.bytes, a.need-a.bytes) })
	return slices.Compact(operands)
}

// emit adds k's step, after those of its operands.
func (p *planner) emit(k *task) {
	if k.results != nil {
		return
	}
	for _, operand := range k.ordered() {
		p.emit(operand)
	}
	k.operands, k.results = slices.Repeat([]int{none}, len(k.reads)), slices.Repeat([]int{none}, len(k.needed))
	for i, v := range k.reads {
		if v.task != nil {
			k.operands[i] = v.results[v.result]
		}
	}
	for i, s := range specsOf(k.term) {
		if k.needed[i] {
			k.results[i] = len(p.slots)
			p.slots = append(p.slots, slot{s, k.term.IsOpaque() && k.term.Several() == nil, k.constant})
		}
	}
	switch i, isInput := p.position[k.term]; {
	case isInput:
		p.inputs[i] = k.results[0]
	case k.primitive == nil:
		formula.Failf("a value of shape %v belongs to another graph, loop or compiled function", k.term.Expr())
	case k.constant:
		p.setUp = append(p.setUp, k.step)
	default:
		p.steps = append(p.steps, k.step)
	}
}

// findDead gives each slot, but for the inputs, the outputs and the constants, to the last step that reads it.
func (p *Program) findDead() {
	seen := make([]bool, len(p.slots))
	for _, s := range slices.Concat(p.outputs, p.inputs) {
		if s != none {
			seen[s] = true
		}
	}
	for i, s := range slices.Backward(p.steps) {
		for _, operand := range s.operands {
			if operand != none && !seen[operand] && !p.slots[operand].constant {
				seen[operand], p.steps[i].dead = true, append(p.steps[i].dead, operand)
			}
		}
	}
}

func (p *Program) findPeak() {
	bytes := func(slots []int) (total float64) {
		for _, s := range slots {
			if s != none {
				total += float64(p.slots[s].Bytes())
			}
		}
		return total
	}
	held := 0.0
	for _, s := range slices.Concat(p.setUp, p.steps) {
		held += bytes(s.results)
		p.peak = max(p.peak, held)
		if nester, ok := s.primitive.(formula.Nester); ok {
			p.peak = max(p.peak, held+nester.Workspace())
		}
		held -= bytes(s.dead)
	}
}
