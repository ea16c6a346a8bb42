package ops

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
	"github.com/backsolve/backsolve/internal/shape"
)

// A fusion is an element-wise program being put together. It absorbs the programs of
// operands that are not in the graph yet, so a formula makes one pass over memory.
type fusion struct {
	backend.Program
	operands []*node.Expr
}

// apply returns fn(args...), with broadcasting.
func apply(fn backend.Fn, args ...*node.Expr) *node.Expr {
	sameType(args...)
	over := args[0].Shape
	for _, x := range args[1:] {
		var ok bool
		if over, ok = shape.Broadcast(over, x.Shape); !ok {
			node.Failf("the shapes must broadcast; got %v", args)
		}
	}
	f := fusion{Program: backend.Program{Type: args[0].Type, Over: over, Shape: over}}
	step := backend.Step{Fn: fn}
	for i, x := range args {
		step.Args[i] = f.take(x, len(args)-1-i)
	}
	f.Steps = append(f.Steps, step)
	return f.expr()
}

// reduce broadcasts x to over and sums that down to the shape to.
func reduce(x *node.Expr, over, to []int) *node.Expr {
	if n := x.Size(); n == shape.Size(over) && n == shape.Size(to) {
		return x.As(to...)
	}
	f := fusion{Program: backend.Program{Type: x.Type, Over: over, Shape: to}}
	f.take(x, 0)
	return f.expr()
}

// take returns the step that holds x, leaving room for the given number of operands after it.
func (f *fusion) take(x *node.Expr, later int) int {
	p, operands, ok := node.Pending[backend.Program](x)
	// An empty sum is known by its empty operand, which a broadcast to nothing lacks.
	empty := func(x *node.Expr) bool { return x.Size() == 0 }
	if !ok || !f.gainsBy(&p) || empty(x) && !slices.ContainsFunc(operands, empty) {
		return f.load(x)
	}
	trial := fusion{Program: f.Program, operands: slices.Clone(f.operands)}
	trial.Steps = slices.Clone(f.Steps)
	moved := make([]int, len(p.Steps))
	for i, s := range p.Steps {
		if s.Fn == backend.Load {
			moved[i] = trial.load(operands[s.Args[0]])
			continue
		}
		for j := range s.Fn.Arity() {
			s.Args[j] = moved[s.Args[j]]
		}
		moved[i] = trial.add(s)
	}
	if len(trial.operands)+later > backend.MaxOperands || len(trial.Steps)+later >= backend.MaxSteps {
		return f.load(x)
	}
	*f = trial
	return moved[len(moved)-1]
}

// gainsBy reports whether computing p again here is cheaper than storing its result.
// It is not for a sum, for an exponential and its like, which derivatives use again,
// or for a smaller array, whose elements would each be computed many times.
func (f *fusion) gainsBy(p *backend.Program) bool {
	size := shape.Size(p.Over)
	switch {
	case size != shape.Size(p.Shape):
		return false
	case len(p.Steps) == 1: // a constant or a broadcast
		return true
	}
	return size == shape.Size(f.Over) && (size == 1 || !p.Steps[len(p.Steps)-1].Fn.Costly())
}

func (f *fusion) load(x *node.Expr) int {
	i := slices.IndexFunc(f.operands, x.Same)
	if i < 0 {
		i, f.operands = len(f.operands), append(f.operands, x)
	}
	return f.add(backend.Step{Fn: backend.Load, Args: [3]int{i}})
}

func (f *fusion) add(s backend.Step) int {
	i := slices.IndexFunc(f.Steps, func(t backend.Step) bool {
		return t == s && math.Signbit(t.Value) == math.Signbit(s.Value)
	})
	if i < 0 {
		i, f.Steps = len(f.Steps), append(f.Steps, s)
	}
	return i
}

func (f *fusion) expr() *node.Expr {
	p := f.Program
	node.CheckShape(p.Over)
	for i, x := range f.operands { // an absorbed operand may have spare leading axes
		f.operands[i] = x.As(x.Shape[max(0, x.Rank()-len(p.Over)):]...)
	}
	name := p.Steps[len(p.Steps)-1].Fn.String()
	if shape.Size(p.Over) != shape.Size(p.Shape) {
		name = "Sum"
	}
	k := &node.Kernel{
		Name: name, Params: p,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.Map(&p, in...) },
	}
	if f.operands != nil {
		k.Rule = func(in []*node.Expr, out, g *node.Expr) []*node.Expr { return programRule(&p, in, out, g) }
	}
	return node.New(k, p.Type, p.Shape, f.operands...)
}

// programRule runs p backwards with each step's rule. The steps' values are written
// out again from the operands; those that a cotangent needs fuse into it.
func programRule(p *backend.Program, in []*node.Expr, out, g *node.Expr) []*node.Expr {
	result := make([]*node.Expr, len(in))
	if shape.Size(p.Over) == 0 {
		return result
	}
	values, args := make([]*node.Expr, len(p.Steps)), make([][]*node.Expr, len(p.Steps))
	for i, s := range p.Steps {
		for _, j := range s.Args[:s.Fn.Arity()] {
			args[i] = append(args[i], values[j])
		}
		switch {
		case s.Fn == backend.Load:
			values[i] = in[s.Args[0]]
		case s.Fn == backend.Const:
			values[i] = Const(p.Type, s.Value)
		case i == len(p.Steps)-1 && out.Size() == shape.Size(p.Over):
			values[i] = out
		default:
			values[i] = apply(s.Fn, args[i]...)
		}
	}
	cotangents := make([]*node.Expr, len(p.Steps))
	cotangents[len(p.Steps)-1] = g
	for i, s := range slices.Backward(p.Steps) {
		switch {
		case cotangents[i] == nil || s.Fn == backend.Const:
		case s.Fn == backend.Load:
			result[s.Args[0]] = reduce(cotangents[i], p.Over, values[i].Shape)
		default:
			for j, c := range rule(s.Fn, args[i], values[i], cotangents[i]) {
				cotangents[s.Args[j]] = Accumulate(cotangents[s.Args[j]], c)
			}
		}
	}
	return result
}
