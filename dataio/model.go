package dataio

import (
	"archive/zip"
	"io"
	"maps"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/atomicfile"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/machine"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/shape"
)

// A Model lists what training changes. Its checkpoint is an .npz file with an array for each
// parameter, under the node's name, and NAME.running_mean and NAME.running_var for each layer.
type Model struct {
	// Params are named inputs, real or complex.
	Params G.Nodes
	// Layers are the ops that gorgonia.BatchNorm returned, under names of your choice.
	Layers map[string]*G.BatchNormOp
}

// Save writes a checkpoint. It replaces the file in one step, so a crash or a full disk leaves the old one whole.
// It refuses a model whose graph has a BatchNorm that Layers lacks, since the moments would be lost.
func (m Model) Save(file string) (err error) {
	defer formula.Catch("Model.Save", &err)
	parts := m.parts()
	m.checkLayers()
	for _, layer := range m.Layers {
		machine.StartMoments(layer)
	}
	arrays := make([]backend.Array, len(parts))
	for i, p := range parts {
		arrays[i] = p.get()
	}
	if err := atomicfile.Write(file, func(w io.Writer) error {
		archive := zip.NewWriter(w)
		for i, p := range parts {
			member, err := archive.CreateHeader(&zip.FileHeader{Name: p.name + extension, Method: zip.Store})
			if err == nil {
				err = writeArray(member, arrays[i])
			}
			if err != nil {
				return err
			}
		}
		return archive.Close()
	}); err != nil {
		formula.Failf("%s: %w", file, err)
	}
	return nil
}

// Restore reads a checkpoint, which NumPy may have written. The file must have the model's arrays and
// no others, each in its type and shape. After an error the model is as it was.
//
// The numbers go into the memory that each parameter has, so slices that share it and machines that
// read it see them. A parameter that has no value, or has it on a device, is bound to a new one.
func (m Model) Restore(file string) (err error) {
	defer formula.Catch("Model.Restore", &err)
	parts, stored := m.parts(), formula.Must(load(file))
	arrays := make([]backend.Array, len(parts))
	for i, p := range parts {
		t := stored[p.name]
		if t == nil {
			formula.Failf("%s has no array %q", file, p.name)
		}
		if t.Dtype() != value.Dtype(p.Type) || !slices.Equal(t.Shape(), p.Shape) {
			formula.Failf("%s: array %q is %v of shape %s, but the model's is %v of shape %s",
				file, p.name, t.Dtype(), shape.String(t.Shape()), p.Type, shape.String(p.Shape))
		}
		arrays[i] = formula.Must(value.ArrayOf(t))
		delete(stored, p.name)
	}
	if len(stored) > 0 {
		formula.Failf("%s: the model has no place for array %q", file, slices.Min(slices.Collect(maps.Keys(stored))))
	}
	for i, p := range parts {
		p.set(arrays[i])
	}
	return nil
}

// A part is one array of a checkpoint, and its place in the model.
type part struct {
	name string
	formula.Spec
	get func() backend.Array
	set func(backend.Array)
}

func (m Model) parts() (parts []part) {
	for i, n := range m.Params {
		if n == nil || !n.IsVar() || n.Name() == new(G.Node).Name() {
			formula.Failf("parameter %d is not an input with a name", i)
		}
		parts = append(parts, part{n.Name(), formula.Spec{Type: numberType(n), Shape: n.Shape()},
			func() backend.Array { return nodeArray(n) },
			func(a backend.Array) {
				if !value.Overwrite(n.Value(), a) {
					formula.Check(G.Let(n, value.Of(a)))
				}
			}})
	}
	for _, name := range slices.Sorted(maps.Keys(m.Layers)) {
		if m.Layers[name] == nil {
			formula.Failf("the layer %q is nil", name)
		}
		mean, variance := m.Layers[name].Stats()
		parts = append(parts, moment(name+".running_mean", mean), moment(name+".running_var", variance))
	}
	if len(parts) == 0 {
		formula.Failf("the model has no parameters and no layers")
	}
	taken := map[string]bool{}
	for _, p := range parts {
		if taken[p.name] {
			formula.Failf("two of the model's arrays are named %q", p.name)
		}
		taken[p.name] = true
	}
	return parts
}

// moment takes a layer's own tensor, which is row-major, so the array shares its memory.
func moment(name string, v G.Value) part {
	own := formula.Must(value.ArrayOf(v))
	return part{name, formula.Spec{Type: own.Type, Shape: own.Shape},
		func() backend.Array { return own },
		func(a backend.Array) { copy(own.Host, a.Host) }}
}

func (m Model) checkLayers() {
	listed, seen := slices.Collect(maps.Values(m.Layers)), map[*G.ExprGraph]bool{nil: true}
	for _, param := range m.Params {
		if seen[param.Graph()] {
			continue
		}
		seen[param.Graph()] = true
		for _, n := range param.Graph().AllNodes() {
			if layer, ok := n.Op().(*G.BatchNormOp); ok && !slices.Contains(listed, layer) {
				formula.Failf("the running moments of %s, of shape %s, would be lost; add its op to Layers", n.Name(), shape.String(n.Shape()))
			}
		}
	}
}
