package build

import (
	"encoding/binary"
	"hash"
	"slices"

	"github.com/chewxy/hm"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/gorgonia/vm"
	"github.com/backsolve/backsolve/internal/shape"
)

// op presents a primitive to Gorgonia's graphs.
type op struct {
	*vm.Op
	dtypes []tensor.Dtype // of the operands' nodes, whose integers may have any width
	key    string
	salt   int // moves its hash away from those in use
}

var (
	_ G.SDOp = (*op)(nil)
	_ G.ADOp = (*op)(nil)
)

func newOp(t *formula.Term, declared []int, children G.Nodes) *op {
	o := &op{Op: vm.NewOp(t, declared, children), key: string(shape.Append([]byte("backsolve "), declared)) + t.Key()}
	for _, child := range children {
		o.dtypes = append(o.dtypes, child.Dtype())
	}
	return o
}

func (o *op) Arity() int     { return len(o.Operands) + 1 }
func (o *op) String() string { return o.Term.Name }

func (o *op) Type() hm.Type {
	var types []hm.Type
	for i, in := range o.Operands {
		types = append(types, nodeType(o.dtypes[i], in.Declared))
	}
	return hm.NewFnType(append(types, vm.ProbeType, o.resultType())...)
}

func (o *op) resultType() hm.Type { return nodeType(value.Dtype(o.Term.Spec().Type), o.Declared) }

func (o *op) InferShape(...G.DimSizer) (tensor.Shape, error) { return slices.Clone(o.Declared), nil }

func (o *op) WriteHash(h hash.Hash) {
	_, _ = h.Write(binary.AppendUvarint([]byte(o.key), uint64(o.salt)))
}

func (o *op) Hashcode() uint32 { return node.OpHash(o) }

func (o *op) DiffWRT(children int) []bool {
	wrt := make([]bool, children)
	for i := range o.Operands {
		wrt[i] = o.Term.Differentiable(i) && !o.Term.Opaque // Several results are differentiated through their picks.
	}
	return wrt
}

// SymDiff must make a node for every differentiable child. It does not publish
// them, so those that G.Grad finds no use for are skipped at run time.
func (o *op) SymDiff(children G.Nodes, output, grad *G.Node) (nodes G.Nodes, err error) {
	defer formula.Catch("gradient of "+o.Term.Name, &err)
	s := newScope(output.Graph())
	out := formula.TermOf(s.Expr(output))
	cotangents := formula.OrZeros(out.Pull(nil, s.Expr(grad).As(out.Spec().Shape...)), out.Operands())
	var formulas []*formula.Expr
	var positions []int
	for i, in := range o.Operands {
		if o.Term.Differentiable(i) {
			formulas, positions = append(formulas, cotangents[i].As(in.Declared...)), append(positions, i)
		}
	}
	nodes = make(G.Nodes, len(children))
	for i, n := range s.commit(formulas) {
		made := vm.OpOf(n)
		made.GradientOf = append(made.GradientOf, children[positions[i]])
		nodes[positions[i]] = n
	}
	return nodes, nil
}

// nodeShape is the shape that a node declares for a value.
func nodeShape(s formula.Spec) []int {
	if len(s.Shape) == 0 && s.Type.IsComplex() {
		return []int{1} // Gorgonia has no complex scalars.
	}
	return s.Shape
}

func nodeType(dt tensor.Dtype, s []int) hm.Type {
	if len(s) == 0 {
		return dt
	}
	return G.TensorType{Dims: len(s), Of: dt}
}
