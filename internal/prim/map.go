package prim

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// apply returns fn(args...), with broadcasting.
func apply(fn backend.Fn, args ...*Expr) *Expr {
	SameType(args...)
	checkTakes(fn, args[0])
	over := args[0].Shape()
	for _, x := range args[1:] {
		var ok bool
		if over, ok = shape.Broadcast(over, x.Shape()); !ok {
			formula.Failf("the shapes must broadcast; got %v", args)
		}
	}
	f := fusion{Program: backend.Program{Type: args[0].Type(), Over: over, Shape: over}}
	step := backend.Step{Fn: fn}
	for i, x := range args {
		step.Args[i] = f.load(x)
	}
	f.add(step)
	return f.expr()
}

func checkTakes(fn backend.Fn, x *Expr) {
	if !fn.Takes(x.Type()) {
		formula.Failf("need float32 or float64; got %v", x.Type())
	}
}

// reduce broadcasts x to over and sums that down to the shape to.
func reduce(x *Expr, over, to []int) *Expr {
	if n := x.Size(); n == shape.Size(over) && n == shape.Size(to) {
		return x.As(to...)
	}
	f := fusion{Program: backend.Program{Type: x.Type(), Over: slices.Clone(over), Shape: slices.Clone(to)}}
	f.load(x)
	return f.expr()
}

// mapped returns the result of p on operands.
func mapped(p backend.Program, operands []*Expr) *Expr {
	formula.CheckShape(p.Over)
	name := p.Steps[len(p.Steps)-1].Fn.String()
	if shape.Size(p.Over) != shape.Size(p.Shape) {
		name = "Sum"
	}
	k := &formula.Primitive{
		Name: name, Params: p,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) { return b.Map(&p, in...) },
		Bind: func(b backend.Binder, in []backend.Array, out *backend.Array) func() error {
			return b.Map(*out, &p, in...)
		},
	}
	if p.Greatest {
		k.Name, k.Empty = "Max", math.Inf(-1)
	}
	if len(operands) > 0 {
		k.Rule = func(in []*Expr, out, g *Expr) []*Expr { return programRule(&p, in, out, g) }
		k.Absorb = func(in []*Expr) *Expr { return fuse(&p, in) }
	}
	return formula.New(k, p.Type, p.Shape, operands...)
}

// programRule runs p backwards with each step's rule. The steps' values are written
// out again from the operands; those that a cotangent needs fuse into it.
func programRule(p *backend.Program, in []*Expr, out, g *Expr) []*Expr {
	result := make([]*Expr, len(in))
	if shape.Size(p.Over) == 0 {
		return result
	}
	values, args := make([]*Expr, len(p.Steps)), make([][]*Expr, len(p.Steps))
	for i, s := range p.Steps {
		for _, j := range s.Args[:s.Fn.Arity()] {
			args[i] = append(args[i], values[j])
		}
		switch {
		case s.Fn == backend.Load:
			values[i] = in[s.Args[0]]
		case s.Fn == backend.Const:
			values[i] = Constant(p.Type, s.Value)
		case i == len(p.Steps)-1 && out.Size() == shape.Size(p.Over):
			values[i] = out
		default:
			values[i] = apply(s.Fn, args[i]...)
		}
	}
	cotangents := make([]*Expr, len(p.Steps))
	if p.Greatest { // The terms that attain a maximum share its cotangent.
		below, zero := Less(values[len(values)-1], out), Constant(p.Type, 0)
		ties := reduce(Sub(Constant(p.Type, 1), below), p.Over, p.Shape)
		g = Where(below, zero, Div(g, ties))
	}
	cotangents[len(p.Steps)-1] = g
	for i, s := range slices.Backward(p.Steps) {
		switch {
		case cotangents[i] == nil || s.Fn == backend.Const:
		case s.Fn == backend.Load:
			result[s.Args[0]] = reduce(cotangents[i], p.Over, values[i].Shape())
		default:
			for j, c := range rule(s.Fn, args[i], values[i], cotangents[i]) {
				cotangents[s.Args[j]] = Accumulate(cotangents[s.Args[j]], c)
			}
		}
	}
	return result
}
