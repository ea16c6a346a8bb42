package node

import (
	"fmt"
	"reflect"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// A translator turns the nodes of a graph back into formulas, so that they can be compiled.
//
// Another library's op becomes an opaque primitive that calls its Do. That never works in place,
// and such ops pass Gorgonia's values among themselves, so they may have any type.
type translator struct {
	arrays, values map[*G.Node]*formula.Expr
	inputs         []*formula.Expr
	sources        []source            // holds the node behind each input
	users          map[pointer]G.Nodes // holds the nodes of each of the other libraries' ops that is a pointer
	layers         *layers
}

// A pointer stands for one, even in a private field.
type pointer struct {
	typ     reflect.Type
	address uintptr
}

func newTranslator(g *G.ExprGraph, l *layers) *translator {
	t := &translator{arrays: map[*G.Node]*formula.Expr{}, values: map[*G.Node]*formula.Expr{}, users: map[pointer]G.Nodes{}, layers: l}
	for _, n := range g.AllNodes() {
		if v := reflect.ValueOf(n.Op()); v.Kind() == reflect.Pointer && opOf(n) == nil {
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
	operand
	node *G.Node
}

// array returns n's value in the back end's memory.
func (t *translator) array(n *G.Node) *formula.Expr {
	x := t.arrays[n]
	if x != nil {
		return x
	}
	typ, ok := typeOrInt(n.Dtype())
	switch o := opOf(n); {
	case !ok:
		formula.Failf("%s has type %v; need float32, float64, complex64 or complex128", n.Name(), n.Dtype())
	case o != nil && t.layers.mode == Evaluation && reflect.TypeOf(o.primitive.Params) == reflect.TypeFor[TrainingFlag]():
		x = formula.Zeros(formula.Input(o.typ, o.shape))
	case o != nil:
		children, operands := childrenOf(n), make([]*formula.Expr, len(o.operands))
		for i, in := range o.operands {
			if o.primitive.Reads(i) {
				operands[i] = t.array(children[i]).As(in.shape...)
			} else {
				operands[i] = formula.Input(in.typ, in.shape)
			}
		}
		x = formula.New(o.primitive, o.typ, o.shape, operands...)
	case n.IsVar():
		x = formula.Input(typ, n.Shape())
		t.inputs, t.sources = append(t.inputs, x), append(t.sources, source{operand: newOperand(n, x), node: n})
	default:
		x = unbox(t.value(n), operand{typ: typ, shape: n.Shape(), declared: n.Shape()})
	}
	t.arrays[n] = x
	return x
}

// value returns n's value as Gorgonia's ops take it.
func (t *translator) value(n *G.Node) *formula.Expr {
	x := t.values[n]
	if x != nil {
		return x
	}
	if o := opOf(n); o != nil {
		x = boxing(n, func(b backend.Backend, in []backend.Array) (G.Value, error) {
			a, err := copyToHost(b, in[0])
			return o.mould.value(a, false), err
		}, t.array(n))
	} else {
		var operands []*formula.Expr
		children := childrenOf(n)
		for _, needed := range slices.Concat(children, t.sharingState(n)) {
			operands = append(operands, t.value(needed))
		}
		do := t.doer(n)
		x = boxing(n, func(_ backend.Backend, in []backend.Array) (G.Value, error) {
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
func (t *translator) doer(n *G.Node) func(...G.Value) (G.Value, error) {
	startMoments(n.Op())
	layers := t.layers
	switch name := BuiltinName(n.Op()); {
	case name == "letOp":
		formula.Failf("cannot run gorgonia.Set; call gorgonia.Let between runs")
	case name == "readOp":
		return func(in ...G.Value) (v G.Value, err error) {
			*readInto(n), err = G.CloneValue(in[0])
			return nil, err
		}
	case n.IsVar():
		return func(...G.Value) (G.Value, error) {
			if n.Value() == nil {
				return nil, fmt.Errorf("backsolve: no value is bound to %s", n.Name())
			}
			return n.Value(), nil
		}
	}
	return func(in ...G.Value) (v G.Value, err error) {
		defer formula.Catch(n.Op().String(), &err)
		return formula.Must(layers.forRun(n.Op()).Do(in...)), nil
	}
}

// A box carries one of Gorgonia's values through a program.
type box struct{ G.Value }

func (box) Bytes() int { return 0 }
func (box) Collected() {}

// boxing returns the term that holds n's value in a box.
func boxing(n *G.Node, run func(backend.Backend, []backend.Array) (G.Value, error), operands ...*formula.Expr) *formula.Expr {
	k := &formula.Primitive{
		Name: "Gorgonia", Params: fmt.Sprintf("%p", n), Opaque: true, TakesEmpty: true,
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			v, err := run(b, in)
			return backend.Array{Handle: box{v}}, err
		},
	}
	if len(operands) == 1 && operands[0].Type() == backend.Int {
		k.Roles = []formula.Role{formula.Indices}
	}
	return formula.New(k, backend.Float32, []int{1}, operands...)
}

func unbox(boxed *formula.Expr, as operand) *formula.Expr {
	return formula.New(&formula.Primitive{
		Name: "Unbox",
		Run: func(b backend.Backend, in []backend.Array) (backend.Array, error) {
			a, uploaded, err := as.load(b, in[0].Handle.(box).Value)
			if err != nil || uploaded || as.typ == backend.Int {
				return a, err
			}
			return formula.Duplicate(b, a)
		},
	}, as.typ, as.shape, boxed)
}

// copyToHost returns a's elements in Go memory that nothing else refers to.
func copyToHost(b backend.Backend, a backend.Array) (backend.Array, error) {
	if a.Handle != nil {
		return b.Download(a)
	}
	a.Host = slices.Clone(a.Host)
	return a, nil
}
