// Package node holds all that we read or write of the private state of Gorgonia's nodes and graphs.
package node

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A field is a private field of S that has type T.
type field[S, T any] uintptr

// fieldOf panics as the program starts if Gorgonia no longer has such a field.
func fieldOf[S, T any](name string) field[S, T] {
	f, ok := reflect.TypeFor[S]().FieldByName(name)
	if !ok || f.Type != reflect.TypeFor[T]() {
		panic(fmt.Sprintf("backsolve: this version of Gorgonia has no %v.%s of type %v", reflect.TypeFor[S](), name, reflect.TypeFor[T]()))
	}
	return field[S, T](f.Offset)
}

func (f field[S, T]) in(s *S) *T { return (*T)(unsafe.Add(unsafe.Pointer(s), f)) }

var (
	nodeChildren = fieldOf[G.Node, G.Nodes]("children")
	nodeBoundTo  = fieldOf[G.Node, G.Value]("boundTo")
	graphByID    = fieldOf[G.ExprGraph, map[int64]int]("byID")
	graphByHash  = fieldOf[G.ExprGraph, map[uint32]*G.Node]("byHash")
	graphEvac    = fieldOf[G.ExprGraph, map[uint32]G.Nodes]("evac")
	graphCounter = fieldOf[G.ExprGraph, uint]("counter")
)

// Children returns n's operands in order. ExprGraph.From would do, but it searches the graph.
func Children(n *G.Node) G.Nodes { return slices.Clone(*nodeChildren.in(n)) }

// WithHash returns the nodes of g that have a hash.
func WithHash(g *G.ExprGraph, hash uint32) G.Nodes {
	if n := (*graphByHash.in(g))[hash]; n != nil {
		return G.Nodes{n}
	}
	return (*graphEvac.in(g))[hash]
}

// Add adds a node that g does not have. Gorgonia would look for it and for each new child
// among all the nodes, which makes building quadratic, so its index learns of them first.
func Add(g *G.ExprGraph, children G.Nodes, options ...G.NodeConsOpt) *G.Node {
	all, index := g.AllNodes(), *graphByID.in(g)
	for _, child := range children {
		if id := child.ID(); id < int64(len(all)) && all[id] == child {
			index[id] = int(id)
		}
	}
	index[NextID(g)] = len(all)
	return G.NewUniqueNode(append(options, G.WithChildren(children), G.In(g))...)
}

// NextID is the ID that g will give its next node.
func NextID(g *G.ExprGraph) int64 { return int64(*graphCounter.in(g)) }

// Bind makes v, which may be nil, the value of any node.
func Bind(n *G.Node, v G.Value) { *nodeBoundTo.in(n) = v }

// IsBound reports whether n's value is the one at p. Another goroutine may be binding n, but
// never to p, and a read of one word yields a value that was written (Go's memory model).
//
//go:norace
func IsBound(n *G.Node, p unsafe.Pointer) bool {
	return (*[2]unsafe.Pointer)(unsafe.Add(unsafe.Pointer(n), nodeBoundTo))[1] == p
}

// ReadInto returns where a node made by gorgonia.Read puts its value.
func ReadInto(n *G.Node) *G.Value {
	return (*G.Value)(reflect.ValueOf(n.Op()).FieldByName("into").UnsafePointer())
}

// SetGrad makes v what n.Grad() returns. WithGrad gives n a place for it, but would refuse a
// vector where n's value is a column, which Gorgonia allows everywhere else.
func SetGrad(n *G.Node, v G.Value) {
	if n.Value() == *nodeBoundTo.in(n) {
		G.WithGrad(n.Value())(n)
	}
	d := reflect.ValueOf(*nodeBoundTo.in(n)).Elem().FieldByName("d")
	*(*G.Value)(d.Addr().UnsafePointer()) = v
}

// Settings returns the engine and the mode that options give a VM.
func Settings(options []G.VMOpt) (engine tensor.Engine, evaluation bool) {
	g := G.NewGraph()
	G.NewScalar(g, tensor.Float64, G.WithName("x")) // Gorgonia cannot compile an empty graph.
	vm := G.NewTapeMachine(g, options...)
	return vm.Engine, reflect.ValueOf(vm).Elem().FieldByName("evalMode").Bool()
}

// BuiltinName returns the name of op's type if that is one of Gorgonia's, which are private, or else "".
func BuiltinName(op G.Op) string {
	if op == nil {
		return ""
	}
	if t := reflect.Indirect(reflect.ValueOf(op)).Type(); t.PkgPath() == reflect.TypeFor[G.Node]().PkgPath() {
		return t.Name()
	}
	return ""
}

// SharesMemory reports whether n's value may share its first operand's memory, unknown to TapeMachine.
func SharesMemory(n *G.Node) bool {
	return slices.Contains([]string{"reshapeOp", "repeatOp", "sliceOp", "transposeOp", "Iop"}, BuiltinName(n.Op()))
}
