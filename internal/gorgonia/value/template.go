package value

import (
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// A Template makes values of one type and shape, for a tenth of what tensor.New costs.
type Template struct {
	plain, view, inaccessible *tensor.Dense // are copied for each value
	dims                      []int         // holds the shape and then the strides
}

// blanks holds a template without a shape for each type.
var blanks = func() (all [len(dtypes)]Template) {
	for t, dt := range dtypes {
		plain := tensor.New(tensor.Of(dt), tensor.WithShape(2))
		all[t] = Template{plain: plain, view: formula.Must(plain.Slice()).(*tensor.Dense), inaccessible: plain.ShallowClone()}
		tensor.WithEngine(residentEngine{})(all[t].inaccessible)
	}
	return all
}()

// NewTemplate returns the template for row-major values.
func NewTemplate(t backend.Type, s []int) *Template { return newTemplate(dtypes[t], s) }

func newTemplate(dt tensor.Dtype, s []int) *Template {
	t := slices.Index(dtypes[:], dt)
	return &Template{blanks[t].plain, blanks[t].view, blanks[t].inaccessible, slices.Concat(s, tensor.Shape(s).CalcStrides())}
}

func (m *Template) shape() []int { return m.dims[:len(m.dims)/2] }

// Fits reports whether t still has the template's layout. Its owner may have reshaped or transposed it.
func (m *Template) Fits(t *tensor.Dense) bool {
	return slices.Equal(t.Shape(), m.shape()) && slices.Equal(t.Strides(), m.dims[len(m.dims)/2:])
}

// over is ShallowClone, with one allocation fewer, over other memory. The shape may not share the
// tensor's allocation: callers and Gorgonia's pools keep shapes, which would keep the memory too.
func (m *Template) over(like *tensor.Dense, memory []byte) *tensor.Dense {
	t, rank, dims := *like, len(m.dims)/2, slices.Clone(m.dims)
	t.AP, t.Raw = tensor.MakeAP(dims[:rank:rank], dims[rank:], 0, 0), slices.Clip(memory)
	return &t
}

// Dense returns a tensor that shares a host array's memory.
func (m *Template) Dense(a backend.Array) *tensor.Dense { return m.over(m.plain, a.Host) }

// Shared is Dense, but for scalars, which Gorgonia's ops expect as *F32, *F64 and *I.
func (m *Template) Shared(a backend.Array) G.Value {
	switch {
	case len(m.dims) == 0 && a.Type == backend.Float32:
		return (*G.F32)(&backend.Slice[float32](a)[0])
	case len(m.dims) == 0 && a.Type == backend.Float64:
		return (*G.F64)(&backend.Slice[float64](a)[0])
	case len(m.dims) == 0 && m.plain.Dtype() == tensor.Int:
		return (*G.I)(&backend.Slice[int](a)[0])
	}
	return m.Dense(a)
}

// Value is Shared, but a scalar is a copy.
func (m *Template) Value(a backend.Array) G.Value {
	if len(m.dims) == 0 {
		a.Host = slices.Clone(a.Host)
	}
	return m.Shared(a)
}

// View is Value, but a tensor claims to be a view. Gorgonia's Reshape copies a view. It would
// share any other tensor's memory, unknown to the VM, which then overwrites it.
func (m *Template) View(a backend.Array) G.Value {
	if len(m.dims) == 0 || len(a.Host) == 0 { // Copying an empty view panics.
		return m.Value(a)
	}
	return m.over(m.view, a.Host)
}

// Resident returns a value that leaves a in b's memory.
func (m *Template) Resident(a backend.Array, b backend.Backend) *Resident {
	a.Shape = m.shape()
	return &Resident{Dense: m.over(m.inaccessible, nil), array: a, backend: b}
}
