// Package dataio moves data into and out of graphs: gonum's matrices, NumPy's files, and checkpoints of a model.
package dataio

import (
	"reflect"

	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/shape"
)

// Tensor returns a float64 copy of any of gonum's matrices, such as a slice, a transpose or a band.
// A column [mat.Vector] has shape (n), and anything else (rows, columns).
func Tensor(m mat.Matrix) (t *tensor.Dense, err error) {
	defer formula.Catch("dataio.Tensor", &err)
	a := matrixArray(m)
	return value.NewTemplate(a.Type, a.Shape).Dense(a), nil
}

// Input adds an input to g whose value is the [Tensor] of m. Its name must be new, as for backsolve.Input.
func Input(g *G.ExprGraph, name string, m mat.Matrix) (n *G.Node, err error) {
	defer formula.Catch("dataio.Input", &err)
	return build.Input(g, name, value.Of(matrixArray(m))), nil
}

func matrixArray(m mat.Matrix) backend.Array {
	if isNil(m) {
		formula.Failf("the matrix is nil")
	}
	rows, columns := m.Dims()
	s := []int{rows, columns}
	if _, vector := m.(mat.Vector); vector && (columns == 1 || rows == 0) {
		s = s[:1]
	}
	if rows == 0 || columns == 0 {
		return backend.FromSlice([]float64{}, s)
	}
	return backend.FromSlice(mat.DenseCopyOf(m).RawMatrix().Data, s)
}

// Matrix returns a copy of a real [G.Value], or of the value that a [*G.Node] has, in any layout and on any device.
// A vector becomes a column, and a scalar a matrix of one element.
func Matrix(x interface{ Shape() tensor.Shape }) (m *mat.Dense, err error) {
	defer formula.Catch("dataio.Matrix", &err)
	if isNil(x) {
		formula.Failf("the node or value is nil")
	}
	var a backend.Array
	switch x := x.(type) {
	case *G.Node:
		a = nodeArray(x)
	case G.Value:
		a = formula.Must(value.ArrayOf(x))
	default:
		formula.Failf("need a node or a value; got a %T", x)
	}
	if a.Type.IsComplex() || len(a.Shape) > 2 || a.Size() == 0 {
		formula.Failf("gonum's matrices are real, are not empty, and have at most two axes; got %v of shape %s", a.Type, shape.String(a.Shape))
	}
	s := shape.Join(a.Shape, 1, 1)
	m = mat.NewDense(s[0], s[1], nil)
	if a.Type == backend.Float64 {
		copy(m.RawMatrix().Data, backend.Slice[float64](a))
		return m, nil
	}
	for i, x := range backend.Slice[float32](a) {
		m.RawMatrix().Data[i] = float64(x)
	}
	return m, nil
}

// nodeArray returns a node's value in the node's shape, from which Gorgonia lets the value's differ. It may share the memory.
func nodeArray(n *G.Node) backend.Array {
	if value.IsNil(n.Value()) {
		formula.Failf("%q has no value; bind one, or run a machine that has the node among its outputs", n.Name())
	}
	a, err := value.HostArray(n.Value(), numberType(n), n.Shape())
	if err != nil {
		formula.Failf("%q: %w", n.Name(), err)
	}
	return a
}

func numberType(n *G.Node) backend.Type {
	t, ok := value.TypeOf(n.Dtype())
	if !ok || t == backend.Int {
		formula.Failf("%q has type %v; need float32, float64, complex64 or complex128", n.Name(), n.Dtype())
	}
	return t
}

func isNil(x any) bool {
	v := reflect.ValueOf(x)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}
