package main

import (
	"errors"
	"fmt"
	"hash"

	"github.com/chewxy/hm"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const (
	chainLength = 100
	// chainRounds is how often both chains are timed. Each keeps its best, since a difference doubles the noise.
	chainRounds = 5
)

// chain feeds each op's result to the next, which spreads the VM's fixed cost, and
// compares that with a chain of nodes that do nothing with the same inputs.
func (b *bench) chain(rows []row) error {
	rows, err := only(rows, "rows of the single class on the CPU", func(r row) bool { return r.Class == "single" })
	if err != nil {
		return err
	}
	table := newReport(b.out, "row", "chain µs", "no-ops µs", "nodes", "extra µs an op", "extra µs a node")
	for _, r := range rows {
		var ours, idle float64
		var nodes int
		for range chainRounds {
			with, count, err := b.timeChain(r, ops[r.Op].build)
			without, _, idleErr := b.timeChain(r, applyNoOp)
			if err := errors.Join(err, idleErr); err != nil {
				return fmt.Errorf("%v: %w", r, err)
			}
			ours, idle, nodes = faster(ours, with), faster(idle, without), count
		}
		// Solve is two nodes, so a node is set against a no-op in one column and the whole op in the other.
		table.add(r.String(), ours, idle, float64(nodes), (ours-idle)/chainLength, ours/float64(nodes)-idle/chainLength)
	}
	return nil
}

// timeChain also returns the number of nodes that are not inputs.
func (b *bench) timeChain(r row, link func(a, b *G.Node) (*G.Node, error)) (micros float64, nodes int, err error) {
	prog, in := b.device.newProgram(), r.inputs()
	var x *G.Node
	if in.b == nil {
		// Most matrices' Cholesky factors, factored over and over, cease to be definite.
		x = prog.input("a", tensor.I(dtypes[r.Dtype], r.N, r.N, 0))
	} else {
		x = prog.input("b", in.b)
	}
	for i := range chainLength {
		if in.b == nil {
			x, err = link(x, nil)
		} else {
			x, err = link(prog.input(fmt.Sprint("a", i), in.a), x) // its own node, so its own factorization
		}
		if err != nil {
			return 0, 0, err
		}
	}
	for _, n := range prog.graph.AllNodes() {
		if n.Op() != nil && n.Op().Arity() != 0 {
			nodes++
		}
	}
	micros, err = prog.measure(b.median)
	return micros, nodes, err
}

func applyNoOp(a, b *G.Node) (*G.Node, error) {
	if b == nil {
		return G.ApplyOp(noOp{1, a.Type()}, a)
	}
	return G.ApplyOp(noOp{2, a.Type()}, a, b)
}

// A noOp returns its last operand.
type noOp struct {
	arity  int
	matrix hm.Type
}

func (o noOp) Arity() int                        { return o.arity }
func (o noOp) Do(in ...G.Value) (G.Value, error) { return in[o.arity-1], nil }
func (o noOp) ReturnsPtr() bool                  { return false }
func (o noOp) CallsExtern() bool                 { return false }
func (o noOp) OverwritesInput() int              { return -1 }
func (o noOp) WriteHash(h hash.Hash)             { fmt.Fprint(h, o) }
func (o noOp) Hashcode() uint32                  { return uint32(o.arity) }
func (o noOp) String() string                    { return "no-op" }

func (o noOp) Type() hm.Type {
	return hm.NewFnType([]hm.Type{o.matrix, o.matrix, o.matrix}[:o.arity+1]...)
}

func (o noOp) InferShape(in ...G.DimSizer) (tensor.Shape, error) {
	return in[o.arity-1].(tensor.Shape).Clone(), nil
}
