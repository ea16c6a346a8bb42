package ops

import (
	"math"
	"slices"
	"strconv"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// A mapping is the primitive of all element-wise functions, broadcasts and reductions.
type mapping struct {
	backend.Program
	ofCotangents bool // It is a sum that SumTo has made.
	averages     bool // Each sum is divided by its number of terms.
}

// apply returns fn(args...), with broadcasting.
func apply(fn backend.Fn, args ...*Expr) *Expr {
	defer formula.In(opNames[fn])
	formula.SameType(args...)
	checkTakes(fn, args[0])
	over := args[0].Shape()
	for _, x := range args[1:] {
		var ok bool
		if over, ok = shape.Broadcast(over, x.Shape()); !ok {
			Failf("the shapes must broadcast; got %v", args)
		}
	}
	f := fusion{mapping: mapping{Program: backend.Program{Type: backend.Type(args[0].Type()), Over: over, Shape: over}}}
	step := backend.Step{Fn: fn}
	for i, x := range args {
		step.Args[i] = f.load(x)
	}
	f.add(step)
	return f.on(f.operands...)
}

var opNames = func() (names [backend.NumFns]string) {
	for fn := range backend.NumFns {
		names[fn] = "ops." + fn.String()
	}
	return names
}()

func checkTakes(fn backend.Fn, x *Expr) {
	if !fn.Takes(backend.Type(x.Type())) {
		Failf("need float32 or float64; got %v", x.Type())
	}
}

// reduce broadcasts x to over, and sums that down to the shape to, or takes its maximum, as m says.
func (m mapping) reduce(x *Expr, over, to []int) *Expr {
	if n := x.Size(); n == shape.Size(over) && n == shape.Size(to) {
		return x.As(to...)
	}
	m.Type, m.Over, m.Shape, m.Steps = backend.Type(x.Type()), slices.Clone(over), slices.Clone(to), []backend.Step{{Fn: backend.Load}}
	return m.on(x)
}

func (m mapping) on(operands ...*Expr) *Expr {
	formula.CheckShape(m.Over)
	for i, x := range operands { // An absorbed operand may have spare leading axes.
		operands[i] = x.As(x.Shape()[max(0, x.Rank()-len(m.Over)):]...)
	}
	return formula.New(m, formula.Spec{Type: m.Type, Shape: m.Shape}, operands...)
}

func (m mapping) reduces() bool { return shape.Size(m.Over) != shape.Size(m.Shape) }

// is reports whether m only loads its operands, in order, and applies fn to them.
func (m mapping) is(fn backend.Fn) bool {
	last := len(m.Steps) - 1
	for i, s := range m.Steps[:last] {
		if s.Fn != backend.Load || s.Args[0] != i || i >= fn.Arity() || m.Steps[last].Args[i] != i {
			return false
		}
	}
	return m.Steps[last].Fn == fn && last == fn.Arity()
}

// Adds reports whether m is the plain sum of its two operands.
func (m mapping) Adds() bool { return m.is(backend.Add) && !m.reduces() }

func (m mapping) Traits() formula.Traits {
	switch {
	case m.Greatest:
		return formula.Traits{Name: "Max", Empty: math.Inf(-1)}
	case m.averages:
		return formula.Traits{Name: "Mean"}
	case m.reduces():
		return formula.Traits{Name: "Sum"}
	}
	return formula.Traits{Name: m.Steps[len(m.Steps)-1].Fn.String()}
}

// AppendKey implements formula.Keyer, since most terms are mappings.
func (m mapping) AppendKey(key []byte) []byte {
	return m.Append(strconv.AppendBool(strconv.AppendBool(key, m.ofCotangents), m.averages))
}

func (m mapping) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	if m.averages {
		return m.prepareMean(env, out, in)
	}
	return env.Map(out[0], &m.Program, in...)
}

func (m mapping) Routine(formula.Spec) backend.Routine {
	if m.averages {
		return nil
	}
	return &m.Program
}

func (m mapping) Absorb(in []*Expr) *Expr {
	if x := m.intoProduct(in); x != nil {
		return x
	}
	return m.fuse(in)
}

// Rule runs the program backwards with each step's rule. The steps' values are written
// out again from the operands; those that a cotangent needs fuse into it.
func (m mapping) Rule(in, outs, gs []*Expr) []*Expr {
	p, t, out, g := &m.Program, Type(m.Type), outs[0], gs[0]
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
			values[i] = Constant(t, s.Value)
		case i == len(p.Steps)-1 && out.Size() == shape.Size(p.Over):
			values[i] = out
		default:
			values[i] = apply(s.Fn, args[i]...)
		}
	}
	cotangents := make([]*Expr, len(p.Steps))
	if p.Greatest { // The terms that attain a maximum share its cotangent.
		below, zero := Less(values[len(values)-1], out), Constant(t, 0)
		ties := mapping{}.reduce(Sub(Constant(t, 1), below), p.Over, p.Shape)
		g = Where(below, zero, Div(g, ties))
	}
	if m.averages {
		g = Div(g, Constant(t, float64(m.terms())))
	}
	cotangents[len(p.Steps)-1] = g
	for i, s := range slices.Backward(p.Steps) {
		switch {
		case cotangents[i] == nil || s.Fn == backend.Const:
		case s.Fn == backend.Load:
			result[s.Args[0]] = mapping{}.reduce(cotangents[i], p.Over, values[i].Shape())
		default:
			for j, c := range derivative(s.Fn, args[i], values[i], cotangents[i]) {
				cotangents[s.Args[j]] = formula.Accumulate(Add, cotangents[s.Args[j]], c)
			}
		}
	}
	return result
}
