package value

import (
	"fmt"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// An Operand says how a value is read. Gorgonia lets a value's shape differ from its node's.
type Operand struct {
	formula.Spec
	Declared []int  // is the node's shape
	Input    string // is the node's name, if callers bind its value
}

// OperandOf describes n, read in the given type and shape.
func OperandOf(n *G.Node, s formula.Spec) Operand {
	in := Operand{Spec: s, Declared: n.Shape()}
	if n.IsVar() {
		in.Input = n.Name()
	}
	return in
}

// plainArray is checkBound and HostArray for the usual value: a row-major tensor of its node's type and shape.
func plainArray(v G.Value, in *Operand) (a backend.Array, ok bool) {
	t, ok := v.(*tensor.Dense)
	if !ok || t == nil || !slices.Equal(t.Shape(), in.Declared) || len(t.Strides()) != len(in.Declared) {
		return a, false
	}
	return backend.Array{Type: in.Type, Shape: in.Shape, Host: t.Raw},
		t.Dtype() == dtypes[in.Type] && len(t.Raw) == shape.Size(in.Shape)*in.Type.Size() && len(t.Mask()) == 0 &&
			t.IsNativelyAccessible() && contiguous(backend.View{Shape: in.Declared, Strides: t.Strides()})
}

// Load returns an operand's value in b's memory, and reports whether it had to upload it.
func (in *Operand) Load(b backend.Backend, v G.Value) (a backend.Array, uploaded bool, err error) {
	a, plain := plainArray(v, in)
	if !plain {
		if err := checkBound(v, in); err != nil {
			return a, false, err
		}
		if h, ok := v.(*Resident); ok && h.backend == b {
			a, err = h.Read(in.Shape)
			return a, false, err
		}
		if a, err = HostArray(v, in.Type, in.Shape); err != nil {
			return a, false, err
		}
	}
	if !b.OnDevice() || in.Type == backend.Int || a.Size() == 0 {
		return a, false, nil
	}
	a, err = b.Upload(a)
	return a, err == nil, err
}

// checkBound refuses a value that does not fit its input node; G.WithValue does not look.
// Like Gorgonia, it overlooks axes of length 1.
func checkBound(v G.Value, in *Operand) error {
	if v == nil || in.Input == "" || slices.Equal(v.Shape(), in.Declared) && readsAs(v.Dtype(), in.Type) {
		return nil
	}
	squeeze := func(s []int) []int { return slices.DeleteFunc(slices.Clone(s), func(n int) bool { return n == 1 }) }
	if !readsAs(v.Dtype(), in.Type) || !slices.Equal(squeeze(v.Shape()), squeeze(in.Declared)) {
		return fmt.Errorf("%s is %v of shape %s but is bound to %v of shape %s",
			in.Input, in.Type, shape.String(in.Declared), v.Dtype(), shape.String(v.Shape()))
	}
	return nil
}
