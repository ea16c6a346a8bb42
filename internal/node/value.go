package node

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

var dtypes = [...]tensor.Dtype{tensor.Float32, tensor.Float64, tensor.Complex64, tensor.Complex128, tensor.Int}

// TypeOf returns the element type that dt names, if ops compute in it.
func TypeOf(dt tensor.Dtype) (backend.Type, bool) {
	t, ok := typeOrInt(dt)
	return t, ok && t != backend.Int
}

func typeOrInt(dt tensor.Dtype) (backend.Type, bool) {
	i := slices.Index(dtypes[:], dt)
	return backend.Type(max(i, 0)), i >= 0
}

// ArrayFrom returns a host array that shares data. A nil shape stands for a vector.
func ArrayFrom[T backend.Number | int](data []T, s []int) backend.Array {
	if s == nil {
		s = []int{len(data)}
	}
	if formula.CheckShape(s); shape.Size(s) != len(data) {
		formula.Failf("shape %s has %d elements, but the slice has %d", shape.String(s), shape.Size(s), len(data))
	}
	t, _ := typeOrInt(tensor.Dtype{Type: reflect.TypeFor[T]()})
	return backend.Array{Type: t, Shape: s, Host: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*t.Size())}
}

// A mould makes values of one type and shape, for a tenth of what tensor.New costs.
type mould struct {
	plain, view, inaccessible *tensor.Dense // serve as patterns
	dims                      []int         // holds the shape and then the strides
}

// blanks holds a mould without a shape for each type.
var blanks = func() (all [len(dtypes)]mould) {
	for t, dt := range dtypes {
		plain := tensor.New(tensor.Of(dt), tensor.WithShape(2))
		all[t] = mould{plain: plain, view: formula.Must(plain.Slice()).(*tensor.Dense), inaccessible: plain.ShallowClone()}
		tensor.WithEngine(heldEngine{})(all[t].inaccessible)
	}
	return all
}()

func newMould(t backend.Type, s []int) *mould {
	return &mould{blanks[t].plain, blanks[t].view, blanks[t].inaccessible, slices.Concat(s, tensor.Shape(s).CalcStrides())}
}

// shape is the shape of the mould's values.
func (m *mould) shape() []int { return m.dims[:len(m.dims)/2] }

// cast is ShallowClone, with one allocation fewer, over other memory. The shape may not share the
// tensor's allocation: callers and Gorgonia's pools keep shapes, which would keep the memory too.
func (m *mould) cast(like *tensor.Dense, memory []byte) *tensor.Dense {
	t, rank, dims := *like, len(m.dims)/2, slices.Clone(m.dims)
	t.AP, t.Raw = tensor.MakeAP(dims[:rank:rank], dims[rank:], 0, 0), slices.Clip(memory)
	return &t
}

func (m *mould) dense(a backend.Array) *tensor.Dense { return m.cast(m.plain, a.Host) }

// value is dense, but for real scalars, which built-ins expect as *F32 and *F64.
//
// With asView the tensor claims to be a view. Gorgonia's Reshape copies a view; it
// would share any other tensor's memory, unknown to the VM, which then overwrites it.
func (m *mould) value(a backend.Array, asView bool) G.Value {
	switch {
	case len(m.dims) == 0 && a.Type == backend.Float32:
		return G.NewF32(backend.Slice[float32](a)[0])
	case len(m.dims) == 0 && a.Type == backend.Float64:
		return G.NewF64(backend.Slice[float64](a)[0])
	case asView && len(a.Host) > 0: // copying an empty view panics
		return m.cast(m.view, a.Host)
	}
	return m.dense(a)
}

func (m *mould) hold(a backend.Array, b backend.Backend) *held {
	return &held{Dense: m.cast(m.inaccessible, nil), array: a, backend: b}
}

// storage returns the memory behind a host value, and where its elements lie in it.
// Strides are all that tell a view, a lazy transpose or a column-major tensor.
func storage(v G.Value, t backend.Type) (backend.Array, backend.View, error) {
	var a backend.Array
	var view backend.View
	if v == nil {
		return a, view, errors.New("no value is bound")
	}
	if v.Dtype() != dtypes[t] {
		return a, view, fmt.Errorf("the value has type %v but its node has type %v", v.Dtype(), t)
	}
	switch v := v.(type) {
	case *G.F32:
		return scalarStorage((*float32)(v)), view, nil
	case *G.F64:
		return scalarStorage((*float64)(v)), view, nil
	case *tensor.Dense:
		if len(v.Mask()) > 0 || !v.IsNativelyAccessible() {
			return a, view, errors.New("the value is masked, or is not in Go memory")
		}
		a, view = backend.Array{Type: t, Host: v.Raw}, backend.View{Shape: v.Shape(), Strides: v.Strides()}
	default:
		return a, view, fmt.Errorf("the value is a %T; need a dense tensor or a scalar", v)
	}
	if len(view.Strides) != len(view.Shape) { // a column-major vector has one stride at most
		view = backend.View{Shape: []int{shape.Size(view.Shape)}, Strides: append(slices.Clone(view.Strides), 1)[:1]}
	}
	end := 1
	for i, n := range view.Shape {
		end += (n - 1) * view.Strides[i]
	}
	if shape.Size(view.Shape) > 0 && end*t.Size() > len(a.Host) {
		return a, view, fmt.Errorf("the value has shape %s but only %d elements", shape.String(view.Shape), len(a.Host)/t.Size())
	}
	return a, view, nil
}

func scalarStorage[T float32 | float64](x *T) backend.Array {
	return backend.FromSlice(unsafe.Slice(x, 1), nil)
}

func contiguous(v backend.View) bool {
	step := 1
	for i, n := range slices.Backward(v.Shape) {
		if n != 1 && v.Strides[i] != step {
			return false
		}
		step *= n
	}
	return true
}

// plainArray is checkBound and hostArray for the usual value: a row-major tensor of its node's type and shape.
func plainArray(v G.Value, in *operand) (a backend.Array, ok bool) {
	t, ok := v.(*tensor.Dense)
	if !ok || t == nil || !slices.Equal(t.Shape(), in.declared) || len(t.Strides()) != len(in.declared) {
		return a, false
	}
	return backend.Array{Type: in.typ, Shape: in.shape, Host: t.Raw},
		t.Dtype() == dtypes[in.typ] && len(t.Raw) == shape.Size(in.shape)*in.typ.Size() && len(t.Mask()) == 0 &&
			t.IsNativelyAccessible() && contiguous(backend.View{Shape: in.declared, Strides: t.Strides()})
}

// hostArray returns v's elements in row-major order and shape s. It copies only if it must.
func hostArray(v G.Value, t backend.Type, s []int) (a backend.Array, err error) {
	if h, ok := v.(*held); ok {
		if v, err = h.dense(); err != nil {
			return a, err
		}
	}
	a, view, err := storage(v, t)
	size := shape.Size(s)
	switch {
	case err != nil:
	case shape.Size(view.Shape) != size:
		err = fmt.Errorf("the value has shape %s but its node has %d elements", shape.String(view.Shape), size)
	case size == 0 || contiguous(view):
		a.Host = a.Host[:size*t.Size()]
	default:
		a.Shape = []int{len(a.Host) / t.Size()}
		if t == backend.Int { // Gather only moves bits, so the float of the same size serves.
			a.Type = backend.Type(t.Size() / 8)
		}
		a, err = host.backend.Gather(a, view)
	}
	a.Type, a.Shape = t, s
	return a, err
}

// load returns an operand's value in b's memory, and reports whether it had to upload it.
func (in *operand) load(b backend.Backend, v G.Value) (a backend.Array, uploaded bool, err error) {
	a, plain := plainArray(v, in)
	if !plain {
		if err := checkBound(v, in); err != nil {
			return a, false, err
		}
		if h, ok := v.(*held); ok && h.backend == b {
			a, err = h.read(in.shape)
			return a, false, err
		}
		if a, err = hostArray(v, in.typ, in.shape); err != nil {
			return a, false, err
		}
	}
	if !b.OnDevice() || in.typ == backend.Int || a.Size() == 0 {
		return a, false, nil
	}
	a, err = b.Upload(a)
	return a, err == nil, err
}

// checkBound refuses a value that does not fit its input node; G.WithValue does not look.
// Like Gorgonia, it overlooks axes of length 1.
func checkBound(v G.Value, in *operand) error {
	if v == nil || in.input == "" || slices.Equal(v.Shape(), in.declared) && v.Dtype() == dtypes[in.typ] {
		return nil
	}
	squeeze := func(s []int) []int { return slices.DeleteFunc(slices.Clone(s), func(n int) bool { return n == 1 }) }
	if v.Dtype() != dtypes[in.typ] || !slices.Equal(squeeze(v.Shape()), squeeze(in.declared)) {
		return fmt.Errorf("%s is %v of shape %s but is bound to %v of shape %s",
			in.input, in.typ, shape.String(in.declared), v.Dtype(), shape.String(v.Shape()))
	}
	return nil
}
