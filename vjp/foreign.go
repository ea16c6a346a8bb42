package vjp

import (
	"reflect"
	"slices"
	"strings"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/node"
)

// A builtin is a use of one of Gorgonia's ops. Their types are private, so they
// are known by name and read by reflection.
type builtin struct {
	op     G.Op
	fields reflect.Value
	in     []*node.Expr
	out    *node.Expr
}

func (b builtin) int(field string) int { return int(b.fields.FieldByName(field).Int()) }

func (b builtin) ints(field string) []int {
	list := b.fields.FieldByName(field)
	values := make([]int, list.Len())
	for i := range values {
		values[i] = int(list.Index(i).Int())
	}
	return values
}

// foreignStep differentiates another library's op: by our own rule where we have one,
// or else by the op's.
func foreignStep(s *node.Scope, term *node.Term) step {
	op := term.Node().Op()
	b := builtin{op, reflect.Indirect(reflect.ValueOf(op)), term.Operands(), term.Expr()}
	name := ""
	if t := b.fields.Type(); t.PkgPath() == reflect.TypeFor[G.Node]().PkgPath() {
		name = t.Name()
	}
	switch name {
	case "reshapeOp", "repeatOp", "sliceOp", "transposeOp", "Iop":
		// These can share memory with their operand, unknown to TapeMachine, which
		// would then overwrite one of the two while a gradient still needs the other.
		if b.in[0] != nil {
			s.Pin(b.in[0], b.out)
		}
	}
	if rule, ok := builtinRules[name]; ok && !slices.Contains(b.in, nil) {
		return rule(b)
	}
	rule, ok := op.(G.SDOp)
	switch {
	case strings.Contains(name, "Diff"):
		// They claim to be constant, or inherit the rule of the op that they are the gradient of.
		return b.refuse("it is the gradient of one of Gorgonia's ops and has no derivative of its own; write that op with backsolve's")
	case !ok:
		return b.refuse("it has no derivative rule")
	}
	flows := rule.DiffWRT(len(b.in))
	return step{
		differentiable(b.in, func(i int) bool { return i < len(flows) && flows[i] }),
		func(g *node.Expr) []*node.Expr { return s.SymDiff(term, rule, g) },
	}
}

// refuse returns a step that fails if a cotangent reaches it.
func (b builtin) refuse(reason string) step {
	return step{b.in, func(*node.Expr) []*node.Expr {
		node.Failf("cannot differentiate %v: %s", b.op, reason)
		return nil
	}}
}

// equals returns the step of an op whose result is the given formula.
func equals(formula *node.Expr) step {
	return step{[]*node.Expr{formula}, func(g *node.Expr) []*node.Expr { return []*node.Expr{g} }}
}

// pulls returns the step of an op with one operand.
func (b builtin) pulls(pull func(g *node.Expr) *node.Expr) step {
	return step{b.in, func(g *node.Expr) []*node.Expr { return []*node.Expr{pull(g)} }}
}
