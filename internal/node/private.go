package node

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	G "gorgonia.org/gorgonia"
)

// This file holds all that we read or write of the private state of Gorgonia's graphs.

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

// childrenOf returns n's operands in order. ExprGraph.From would do, but it searches the graph.
func childrenOf(n *G.Node) G.Nodes { return slices.Clone(*nodeChildren.in(n)) }

// withHash returns the nodes of g that have a hash.
func withHash(g *G.ExprGraph, hash uint32) G.Nodes {
	if n := (*graphByHash.in(g))[hash]; n != nil {
		return G.Nodes{n}
	}
	return (*graphEvac.in(g))[hash]
}

// addNode adds a node that g does not have. Gorgonia would look for it and for each new child
// among all the nodes, which makes building quadratic, so its index learns of them first.
func addNode(g *G.ExprGraph, children G.Nodes, options ...G.NodeConsOpt) *G.Node {
	all, index := g.AllNodes(), *graphByID.in(g)
	for _, child := range children {
		if id := child.ID(); id < int64(len(all)) && all[id] == child {
			index[id] = int(id)
		}
	}
	index[int64(*graphCounter.in(g))] = len(all)
	return G.NewUniqueNode(append(options, G.WithChildren(children), G.In(g))...)
}

func unbind(n *G.Node) { *nodeBoundTo.in(n) = nil }

// isBound reports whether n's value is the one at p. Another goroutine may be binding n, but
// never to p, and a read of one word yields a value that was written (Go's memory model).
//
//go:norace
func isBound(n *G.Node, p unsafe.Pointer) bool {
	return (*[2]unsafe.Pointer)(unsafe.Add(unsafe.Pointer(n), nodeBoundTo))[1] == p
}

// readInto returns where a node made by gorgonia.Read puts its value.
func readInto(n *G.Node) *G.Value {
	return (*G.Value)(reflect.ValueOf(n.Op()).FieldByName("into").UnsafePointer())
}

// setGrad makes v what n.Grad() returns. WithGrad gives n a place for it, but would refuse a
// vector where n's value is a column, which Gorgonia allows everywhere else.
func setGrad(n *G.Node, v G.Value) {
	if n.Value() == *nodeBoundTo.in(n) {
		G.WithGrad(n.Value())(n)
	}
	d := reflect.ValueOf(*nodeBoundTo.in(n)).Elem().FieldByName("d")
	*(*G.Value)(d.Addr().UnsafePointer()) = v
}
