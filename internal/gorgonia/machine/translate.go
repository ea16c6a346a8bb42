package machine

import (
	"fmt"
	"reflect"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/builtin"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/gorgonia/vm"
)

// A translator turns the nodes of a graph back into formulas, so that they can be compiled.
//
// Another library's op becomes an opaque primitive that calls its Do. That never works in place,
// and such ops pass Gorgonia's values among themselves, so they may have any type.
type translator struct {
	arrays, values map[*G.Node]*formula.Expr
	mended         map[*G.Node]bool // marks the ops of Gorgonia's that a formula replaces
	inputs         []*formula.Expr
	sources        []source            // holds the node behind each input
	users          map[pointer]G.Nodes // holds the nodes of each of the other libraries' ops that is a pointer
	layers         *layers
}

// A pointer identifies an op by its address, which reflection can read even from a private field.
type pointer struct {
	typ     reflect.Type
	address uintptr
}

func newTranslator(g *G.ExprGraph, l *layers) *translator {
	t := &translator{
		arrays: map[*G.Node]*formula.Expr{}, values: map[*G.Node]*formula.Expr{},
		mended: map[*G.Node]bool{}, users: map[pointer]G.Nodes{}, layers: l,
	}
	for _, n := range g.AllNodes() {
		if v := reflect.ValueOf(n.Op()); v.Kind() == reflect.Pointer && vm.OpOf(n) == nil {
			p := pointer{v.Type(), v.Pointer()}
			t.users[p] = append(t.users[p], n)
		}
	}
	return t
}

// sharingState returns the earlier nodes whose op n's own points to. Those must run first, since
// that is how a derivative such as BatchNorm's reads what the forward op has kept.
func (t *translator) sharingState(n *G.Node) (nodes G.Nodes) {
	op := reflect.Indirect(reflect.ValueOf(n.Op()))
	for i := 0; op.Kind() == reflect.Struct && i < op.NumField(); i++ {
		v := op.Field(i)
		if v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		if v.Kind() == reflect.Pointer {
			nodes = append(nodes, t.users[pointer{v.Type(), v.Pointer()}]...)
		}
	}
	return slices.DeleteFunc(nodes, func(other *G.Node) bool { return other.ID() >= n.ID() })
}

// A source is an input of the graph that one of our ops reads.
type source struct {
	value.Operand
	node *G.Node
}

// array returns n's value in the back end's memory.
func (t *translator) array(n *G.Node) *formula.Expr {
	x := t.computed(n)
	if x != nil {
		return x
	}
	typ, ok := value.TypeOf(n.Dtype())
	if !ok {
		formula.Check(value.WrongType(n.Name(), n.Dtype()))
	}
	operand := value.OperandOf(n, formula.Spec{Type: typ, Shape: n.Shape()})
	if n.IsVar() {
		x = formula.Input[formula.Expr](operand.Spec)
		t.inputs, t.sources = append(t.inputs, x), append(t.sources, source{operand, n})
	} else {
		x = formula.New(&unboxing{operand}, operand.Spec, t.value(n))
	}
	t.arrays[n] = x
	return x
}

// computed returns n's value as a formula of our primitives. It returns nil for an input or another library's op that array has not met.
func (t *translator) computed(n *G.Node) *formula.Expr {
	x, seen := t.arrays[n]
	switch o := vm.OpOf(n); {
	case seen:
		return x
	case o == nil:
		x = builtin.Mend(n, t.array)
		t.mended[n] = x != nil
	case t.layers.mode == Evaluation && builtin.IsTrainingFlag(o.Term):
		x = formula.Zeros(o.Term.Expr())
	default:
		children, operands := node.Children(n), slices.Clone(o.Term.Operands())
		for i, in := range o.Operands {
			if o.Term.Reads(i) {
				operands[i] = t.array(children[i]).As(in.Shape...)
			}
		}
		x = o.Term.With(operands).Expr()
	}
	t.arrays[n] = x
	return x
}

// template returns the template of n's values if our primitives compute them, and otherwise nil.
func (t *translator) template(n *G.Node) *value.Template {
	if o := vm.OpOf(n); o != nil {
		return o.Template
	}
	if x := t.computed(n); t.mended[n] {
		return value.NewTemplate(x.Type(), n.Shape())
	}
	return nil
}

// value returns n's value as Gorgonia's ops take it.
func (t *translator) value(n *G.Node) *formula.Expr {
	x := t.values[n]
	if x != nil {
		return x
	}
	if template := t.template(n); template != nil {
		x = boxed(func(b backend.Backend, in []backend.Array) (G.Value, error) {
			a, err := copyToHost(b, in[0])
			if err != nil {
				return nil, err
			}
			return template.Value(a), nil
		}, t.array(n))
	} else {
		var operands []*formula.Expr
		children := node.Children(n)
		for _, needed := range slices.Concat(children, t.sharingState(n)) {
			operands = append(operands, t.value(needed))
		}
		do := doer(n, t.layers)
		x = boxed(func(_ backend.Backend, in []backend.Array) (G.Value, error) {
			values := make([]G.Value, len(children))
			for i, a := range in[:len(children)] {
				values[i] = a.Handle.(box).Value
			}
			return do(values...)
		}, operands...)
	}
	t.values[n] = x
	return x
}

// doer returns the function that computes a node which is not ours.
func doer(n *G.Node, layers *layers) func(...G.Value) (G.Value, error) {
	StartMoments(n.Op())
	switch name := node.BuiltinName(n.Op()); {
	case name == "letOp":
		formula.Failf("cannot run gorgonia.Set; call gorgonia.Let between runs")
	case name == "readOp":
		return func(in ...G.Value) (v G.Value, err error) {
			*node.ReadInto(n), err = G.CloneValue(in[0])
			return nil, err
		}
	case n.IsVar() || name == "constantTensor":
		return func(...G.Value) (G.Value, error) {
			if value.IsNil(n.Value()) {
				return nil, fmt.Errorf("backsolve: no value is bound to %s", n.Name())
			}
			return value.RowMajor(n.Value()), nil // Gorgonia's Transpose and Reshape misread any other layout.
		}
	}
	name := n.Op().String()
	return func(in ...G.Value) (v G.Value, err error) {
		defer formula.Catch(name, &err)
		return formula.Must(layers.forRun(n.Op()).Do(in...)), nil
	}
}
