package node

import (
	"encoding/binary"
	"hash"
	"hash/fnv"
	"slices"
	"sync/atomic"

	"github.com/chewxy/hm"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// op presents a Primitive to Gorgonia. Its node's last child is the graph's probe.
// Clones of a graph share its ops, so an op does not know its node.
type op struct {
	pure
	primitive *formula.Primitive
	typ       backend.Type
	shape     []int // of the primitive's result
	declared  []int // of the node
	operands  []operand
	key       string
	salt      int
	mould     *mould

	probe      *probe
	number     int          // among the probe's ops
	machines   atomic.Int32 // counts the VMs made with it
	published  bool
	gradientOf G.Nodes // holds the operands for which G.Grad had this node made

	rule atomic.Pointer[rule] // is compiled when LispMachine first needs it
}

// operand is how an op reads a child. Gorgonia lets a value's shape differ from its node's.
type operand struct {
	typ      backend.Type
	shape    []int
	declared []int
	id       int64
	input    string // its name, if callers bind its value
}

var (
	_ G.SDOp = (*op)(nil)
	_ G.ADOp = (*op)(nil)
)

func newOp(t *formula.Term, declared []int, children G.Nodes) *op {
	result := t.Expr()
	o := &op{primitive: t.Primitive(), typ: result.Type(), shape: result.Shape(), declared: declared}
	o.key = string(shape.Append([]byte("backsolve "), declared)) + t.Key()
	o.mould = newMould(o.typ, declared)
	for i, e := range t.Operands() {
		o.operands = append(o.operands, newOperand(children[i], e))
	}
	return o
}

// newOperand describes n, read in x's type and shape.
func newOperand(n *G.Node, x *formula.Expr) operand {
	in := operand{typ: x.Type(), shape: x.Shape(), declared: n.Shape(), id: n.ID()}
	if n.IsVar() {
		in.input = n.Name()
	}
	return in
}

// opOf returns n's op if it is one of ours.
func opOf(n *G.Node) *op {
	o, _ := n.Op().(*op)
	return o
}

// pure tells Gorgonia that an op returns a fresh value and leaves its operands alone.
type pure struct{}

func (pure) ReturnsPtr() bool     { return false }
func (pure) CallsExtern() bool    { return false }
func (pure) OverwritesInput() int { return -1 }

func (o *op) Arity() int     { return len(o.operands) + 1 }
func (o *op) String() string { return o.primitive.Name }

func (o *op) Type() hm.Type {
	var types []hm.Type
	for _, in := range o.operands {
		types = append(types, nodeType(in.typ, in.declared))
	}
	return hm.NewFnType(append(types, probeType, nodeType(o.typ, o.declared))...)
}

func (o *op) InferShape(...G.DimSizer) (tensor.Shape, error) { return slices.Clone(o.declared), nil }

func (o *op) WriteHash(h hash.Hash) {
	_, _ = h.Write(binary.AppendUvarint([]byte(o.key), uint64(o.salt)))
}
func (o *op) Hashcode() uint32 { return hashOf(o) }

func hashOf(o G.Op) uint32 {
	h := fnv.New32a()
	o.WriteHash(h)
	return h.Sum32()
}

func (o *op) DiffWRT(children int) []bool {
	wrt := make([]bool, children)
	for i := range o.operands {
		wrt[i] = o.primitive.Differentiable(i)
	}
	return wrt
}

// SymDiff must make a node for every differentiable child. It does not publish
// them, so those that G.Grad finds no use for are skipped at run time.
func (o *op) SymDiff(children G.Nodes, output, grad *G.Node) (nodes G.Nodes, err error) {
	defer formula.Catch("gradient of "+o.primitive.Name, &err)
	s := newScope(output.Graph())
	out := formula.TermOf(s.Expr(output))
	cotangents := o.primitive.Rule(out.Operands(), out.Expr(), s.Expr(grad).As(o.shape...))
	var formulas []*formula.Expr
	var positions []int
	for i, in := range o.operands {
		if !o.primitive.Differentiable(i) {
			continue
		}
		if cotangents[i] == nil {
			cotangents[i] = formula.Zeros(out.Operands()[i])
		}
		formulas, positions = append(formulas, cotangents[i].As(in.declared...)), append(positions, i)
	}
	nodes = make(G.Nodes, len(children))
	for i, n := range s.commit(formulas) {
		opOf(n).gradientOf = append(opOf(n).gradientOf, children[positions[i]])
		nodes[positions[i]] = n
	}
	return nodes, nil
}

// nodeShape is the shape that a node declares for a result of shape s.
func nodeShape(t backend.Type, s []int) []int {
	if len(s) == 0 && t.IsComplex() {
		return []int{1} // Gorgonia has no complex scalars
	}
	return s
}

func nodeType(t backend.Type, s []int) hm.Type {
	if len(s) == 0 {
		return dtypes[t]
	}
	return G.TensorType{Dims: len(s), Of: dtypes[t]}
}
