package dataio

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/formula"
)

func counting(n int) []float64 {
	data := make([]float64, n)
	for i := range data {
		data[i] = float64(i)
	}
	return data
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "goroutine") {
			t.Errorf("got %v, want an error with %s", err, part)
		}
	}
}

func TestMatricesGoThereAndBack(t *testing.T) {
	a := mat.NewDense(3, 4, counting(12))
	for name, c := range map[string]struct {
		m     mat.Matrix
		shape []int
	}{
		"dense": {a, []int{3, 4}}, "transpose": {a.T(), []int{4, 3}}, "slice": {a.Slice(1, 3, 1, 4), []int{2, 3}},
		"transposed slice": {a.Slice(1, 3, 1, 4).T(), []int{3, 2}}, "one column": {a.Slice(0, 3, 1, 2), []int{3, 1}},
		"strided vector": {a.ColView(2), []int{3}}, "transposed vector": {a.ColView(2).T(), []int{1, 3}},
		"symmetric": {mat.NewSymDense(3, counting(9)), []int{3, 3}}, "triangle": {mat.NewTriDense(3, mat.Lower, counting(9)).T(), []int{3, 3}},
		"band": {mat.NewBandDense(4, 3, 1, 0, counting(8)), []int{4, 3}}, "one element": {a.Slice(1, 2, 1, 2), []int{1, 1}},
	} {
		v, n := formula.Must(Tensor(c.m)), formula.Must(Input(G.NewGraph(), "m", c.m))
		if !slices.Equal(v.Shape(), c.shape) || !slices.Equal(n.Shape(), c.shape) {
			t.Errorf("%s: got shapes %v and %v", name, v.Shape(), n.Shape())
		}
		fromValue, fromNode := formula.Must(Matrix(v)), formula.Must(Matrix(n))
		if v.Zero(); !mat.Equal(fromValue, c.m) || !mat.Equal(fromNode, c.m) || !slices.Equal(a.RawMatrix().Data, counting(12)) {
			t.Errorf("%s: got %v and %v", name, fromValue, fromNode)
		}
	}
	if v, err := Tensor(&mat.Dense{}); err != nil || !slices.Equal(v.Shape(), []int{0, 0}) {
		t.Error("the empty matrix: ", err)
	}
}

func TestMatrixReadsEveryLayout(t *testing.T) {
	dense := func() *tensor.Dense { return tensor.New(tensor.WithShape(2, 3), tensor.WithBacking(counting(6))) }
	lazy := dense()
	formula.Check(lazy.T())
	row := G.NewMatrix(G.NewGraph(), tensor.Float64, G.WithShape(1, 2))
	formula.Check(G.Let(row, tensor.New(tensor.WithBacking(counting(2)))))
	for name, c := range map[string]struct {
		x    interface{ Shape() tensor.Shape }
		want mat.Matrix
	}{
		"lazy transpose":   {lazy, mat.NewDense(2, 3, counting(6)).T()},
		"view":             {formula.Must(dense().Slice(nil, G.S(1, 3))), mat.NewDense(2, 2, []float64{1, 2, 4, 5})},
		"float32":          {tensor.New(tensor.WithBacking([]float32{1, 2})), mat.NewVecDense(2, []float64{1, 2})},
		"scalar":           {G.NewF64(3), mat.NewDense(1, 1, []float64{3})},
		"the node's shape": {row, mat.NewDense(1, 2, counting(2))},
	} {
		if got, err := Matrix(c.x); err != nil || !mat.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestWhatIsNoMatrix(t *testing.T) {
	for want, x := range map[string]interface{ Shape() tensor.Shape }{
		"is nil": (*G.Node)(nil), `"x" has no value`: G.NewScalar(G.NewGraph(), tensor.Float64, G.WithName("x")),
		"got complex128": tensor.New(tensor.WithBacking([]complex128{1, 2})), "(2, 2, 2)": tensor.Ones(tensor.Float64, 2, 2, 2),
	} {
		_, err := Matrix(x)
		wantError(t, err, want)
	}
	_, err := Tensor((*mat.Dense)(nil))
	wantError(t, err, "is nil")
}

func TestRootPackageDoesNotLinkNpyio(t *testing.T) {
	for dir, want := range map[string]bool{".": true, "..": false} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", dir).Output()
		if err != nil || strings.Contains(string(out), "npyio") != want {
			t.Errorf("%s imports %s(%v)", dir, out, err)
		}
	}
}
