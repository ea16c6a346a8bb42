package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/spatial/r2"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
)

func TestFindsTheFieldThatWasSimulated(t *testing.T) {
	var out strings.Builder
	file := filepath.Join(t.TempDir(), "plot.png")
	if err := run(&out, 20, file); err != nil {
		t.Fatal(err)
	}
	var vertices, readings, off int
	var miss float64
	_, err := fmt.Sscanf(out.String(), "%d vertices and %d readings\nlog κ is off by %d%% of its size\nthe readings miss by %f", &vertices, &readings, &off, &miss)
	if err != nil || off > 20 || math.Abs(miss-1) > 0.1 {
		t.Errorf("%v\n%s", err, &out)
	}
	if info, err := os.Stat(file); err != nil || info.Size() == 0 {
		t.Errorf("there is no plot: %v", err)
	}
}

// With κ = 1 and f = 4 everywhere, the potential is 1 − r².
func TestElementsSolvePoissonsEquation(t *testing.T) {
	m := newMesh(20, rand.New(rand.NewPCG(3, 4)))
	u, err := ops.Compile("Poisson", func(in []*ops.Expr) []*ops.Expr {
		k := m.stiffness(m.inner, ops.BroadcastTo(ops.Constant(ops.Float64, 1), len(m.triangles)))
		return []*ops.Expr{sparse.Cholesky(k).Solve(ops.Scale(in[0], 4))}
	}).Call(tensor.New(tensor.WithBacking(m.areas()[:m.inner])))
	if err != nil {
		t.Fatal(err)
	}
	for i, got := range u[0].Float64s() {
		if want := 1 - r2.Norm2(m.vertices[i]); math.Abs(got-want) > 2e-3 {
			t.Fatalf("at %v the potential is %v, not %v", m.vertices[i], got, want)
		}
	}
}
