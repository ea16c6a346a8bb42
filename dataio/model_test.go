package dataio

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// layered returns the model of testdata/model.npz, with zeros, and its output: rate times the normalized w.
func layered() (m Model, w []float64, out *G.Node) {
	g, w := G.NewGraph(), make([]float64, 6)
	x, rate := G.Must(backsolve.Input(g, "w", w, 2, 3)), G.Must(backsolve.Scalar(g, "rate", 0.0))
	scale, bias := G.Must(backsolve.Input(g, "scale", slices.Repeat([]float64{1}, 6), 2, 3)), G.Must(backsolve.Input(g, "bias", make([]float64, 6), 2, 3))
	out, _, _, norm, err := G.BatchNorm(x, scale, bias, 0.1, 0)
	formula.Check(err)
	return Model{G.Nodes{x, rate}, map[string]*G.BatchNormOp{"norm": norm}}, w, G.Must(backsolve.Mul(rate, out))
}

func contents(m Model) (text string) {
	for _, p := range m.parts() {
		text += fmt.Sprintln(p.name, p.get())
	}
	return text
}

// NumPy wrote model.npz. The other file is what Save has written since the format began, and must stay readable.
func TestRestoreReachesSlicesAndMachines(t *testing.T) {
	for _, file := range []string{"testdata/model.npz", "testdata/checkpoint.npz"} {
		m, w, out := layered()
		vm := formula.Must(backsolve.NewMachine(out.Graph(), backsolve.MachineConfig{Outputs: G.Nodes{out}, Evaluation: true}))
		formula.Check(vm.RunAll())
		formula.Check(m.Restore(file))
		formula.Check(vm.RunAll())
		if !slices.Equal(w, []float64{0, 2, 4, 1, 3, 5}) {
			t.Errorf("%s: w is %v", file, w)
		}
		for i, got := range out.Value().Data().([]float64) {
			if want := 0.25 * (w[i] - float64(1+i%3)) / math.Sqrt(float64(4+i%3)); !(math.Abs(got-want) < 1e-15) {
				t.Errorf("%s: output %d is %v, want %v", file, i, got, want)
			}
		}
		again := filepath.Join(t.TempDir(), "again.npz")
		formula.Check(m.Save(again))
		if !bytes.Equal(formula.Must(os.ReadFile(again)), formula.Must(os.ReadFile("testdata/checkpoint.npz"))) {
			t.Errorf("%s is not saved as the checkpoint that NumPy was seen to open", file)
		}
	}
}

var oddNames = []string{"a", "a.npy", "A", "../up", "/root/", `c:\d`, " =1+1 ", "größe 層", "line\nbreak", "nul\x00", "\xff"}

// assorted has every type, layout and odd name. Its elements are multiples of k.
func assorted(k float64) (m Model) {
	g, c := G.NewGraph(), complex(k, -k)
	lazy := tensor.New(tensor.WithShape(2, 3), tensor.WithBacking([]float64{k, 2 * k, 3 * k, 4 * k, 5 * k, 6 * k}))
	formula.Check(lazy.T())
	view := formula.Must(tensor.New(tensor.WithShape(2, 3), tensor.WithBacking([]float64{9, k, 2 * k, 9, 3 * k, 4 * k})).Slice(nil, G.S(1, 3)))
	m.Params = G.Nodes{
		G.Must(backsolve.Scalar(g, "scalar", float32(k))), G.Must(backsolve.Input(g, "empty", []float64{}, 0, 2)),
		G.Must(backsolve.Input(g, "complex64", []complex64{complex64(c), complex64(2 * c)}, 1, 2, 1)), G.Must(backsolve.Input(g, "complex128", []complex128{c})),
		G.NodeFromAny(g, lazy, G.WithName("lazy")), G.NodeFromAny(g, view, G.WithName("view")),
	}
	for i, name := range oddNames {
		m.Params = append(m.Params, G.Must(backsolve.Scalar(g, name, k*float64(i))))
	}
	return m
}

func TestCheckpointKeepsEveryBitAndName(t *testing.T) {
	t.Setenv("GODEBUG", "zipinsecurepath=0")
	file, saved, restored, unbound := filepath.Join(t.TempDir(), "m.npz"), assorted(math.Pi), assorted(0), Model{}
	for _, n := range saved.Params[2:] {
		unbound.Params = append(unbound.Params, G.NewTensor(G.NewGraph(), n.Dtype(), n.Dims(), G.WithShape(n.Shape()...), G.WithName(n.Name())))
	}
	unbound.Params = append(assorted(0).Params[:2], unbound.Params...)
	formula.Check(saved.Save(file))
	for _, m := range []Model{restored, unbound} {
		if formula.Check(m.Restore(file)); contents(m) != contents(saved) {
			t.Errorf("got\n%swant\n%s", contents(m), contents(saved))
		}
	}
	arrays := formula.Must(Load(file))
	for i, name := range oddNames {
		if arrays[name] == nil || arrays[name].Data() != math.Pi*float64(i) {
			t.Errorf("%q is %v", name, arrays[name])
		}
	}
}

func TestParameterInABackEndsMemory(t *testing.T) {
	m, _, _ := layered()
	w, file := m.Params[0], filepath.Join(t.TempDir(), "m.npz")
	upload := func(data []float64) {
		formula.Check(G.Let(w, formula.Must(value.Host.Upload(tensor.New(tensor.WithShape(2, 3), tensor.WithBacking(data))))))
	}
	upload(counting(6))
	formula.Check(m.Save(file))
	before := formula.Must(Matrix(w))
	upload(make([]float64, 6))
	formula.Check(m.Restore(file))
	if after := formula.Must(Matrix(w)); !slices.Equal(before.RawMatrix().Data, counting(6)) || !slices.Equal(after.RawMatrix().Data, counting(6)) {
		t.Errorf("got %v, and after restoring %v", before, after)
	}
}

func TestFailedRestoreChangesNothing(t *testing.T) {
	const good = "testdata/model.npz"
	damaged, file := formula.Must(os.ReadFile(good)), filepath.Join(t.TempDir(), "damaged.npz")
	damaged[bytes.Index(damaged, []byte("PK\x01\x02"))-1]++ // the last byte of the last array
	formula.Check(os.WriteFile(file, damaged, 0o600))
	g := G.NewGraph()
	for _, c := range []struct {
		file string
		rate G.Nodes
		want string
	}{
		{file, G.Nodes{G.Must(backsolve.Scalar(g, "rate", 0.0))}, `array "norm.running_var": it is damaged`},
		{good, G.Nodes{G.Must(backsolve.Scalar(g, "rate", float32(0)))}, `array "rate" is float64 of shape (), but the model's is float32`},
		{good, G.Nodes{G.Must(backsolve.Input(g, "rate", counting(1)))}, "the model's is float64 of shape (1)"},
		{good, G.Nodes{G.Must(backsolve.Scalar(g, "Rate", 0.0))}, `has no array "Rate"`},
		{good, nil, `no place for array "rate"`},
	} {
		m, _, _ := layered()
		m.Params = append(m.Params[:1], c.rate...)
		before := contents(m)
		if wantError(t, m.Restore(c.file), c.file, c.want); contents(m) != before {
			t.Errorf("%s: the model changed", c.want)
		}
	}
}

func TestFailedSaveSparesTheOldFile(t *testing.T) {
	m, _, out := layered()
	file, g := filepath.Join(t.TempDir(), "m.npz"), out.Graph()
	formula.Check(m.Save(file))
	if variance := formula.Must(Load(file))["norm.running_var"].Float64s(); !slices.Equal(variance, []float64{1, 1, 1}) {
		t.Errorf("a layer that has not run has the variance %v", variance)
	}
	old := formula.Must(os.ReadFile(file))
	with := func(n *G.Node) Model { return Model{append(slices.Clone(m.Params), n), m.Layers} }
	for want, bad := range map[string]Model{
		"add its op to Layers": {Params: m.Params}, "no parameters": {},
		`named "w"`:                 with(G.Must(backsolve.Scalar(g, "w", 1.0))),
		`named "norm.running_mean"`: with(G.Must(backsolve.Scalar(g, "norm.running_mean", 1.0))),
		`"unset" has no value`:      with(G.NewScalar(g, tensor.Float64, G.WithName("unset"))),
		"2 is not an input":         with(out),
		"with a name":               with(G.NewScalar(g, tensor.Float64, G.WithValue(1.0))),
		"too long":                  with(G.Must(backsolve.Scalar(g, string(make([]byte, 1<<16)), 1.0))),
	} {
		wantError(t, bad.Save(file), want)
		if !bytes.Equal(formula.Must(os.ReadFile(file)), old) || len(formula.Must(os.ReadDir(filepath.Dir(file)))) != 1 {
			t.Errorf("%s: the folder changed", want)
		}
	}
	wantError(t, m.Save(filepath.Dir(file)), "not an ordinary file")
}
