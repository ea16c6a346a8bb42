package graphs_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/backend"
)

// A locally periodic kernel of two clusters is the same however many periods they are from the origin and from each other.
func TestPeriodicFarFromTheOrigin(t *testing.T) {
	g := G.NewGraph()
	single := func(value float32, shape ...int) *G.Node { return variable(g, []float32{value}, shape...) }
	k := G.Must(graphs.Periodic(single(0.5), single(24)).Matrix(single(490000, 1, 1), single(490001, 1, 1)))
	expect(t, "an hour apart", valueOf(k), []float64{math.Exp(-8 * math.Pow(math.Sin(math.Pi/24), 2))}, 2e-7)

	results := func(typ backend.Type, first, second float64) []float64 {
		g := G.NewGraph()
		x := typed(g, typ, []float64{first, first + 1, first + 7, second, second + 2, second + 5}, 6, 1)
		length, period := typed(g, typ, []float64{0.5}), typed(g, typ, []float64{roundedTo(backend.Float32, 23.9)})
		k := G.Must(graphs.Periodic(length, period).Times(graphs.RBF(typed(g, typ, []float64{10}))).Matrix(x, x))
		inPeriod, inLength := gradient(t, k, period), gradient(t, k, length)
		return slices.Concat(valueOf(k), elements(inPeriod.Value()), elements(inLength.Value()))
	}
	want := results(backend.Float64, 0, 500)
	expect(t, "float32", results(backend.Float32, -490000, 1e7), want, 1e-6)
	expect(t, "float64", results(backend.Float64, 1e15, 1e15+500), want, 1e-13)
	expect(t, "the values of float64 clusters", results(backend.Float64, -4e15, 1e15)[:36], want[:36], 1e-14)
}

// The bound and its gradients are the same for two clusters that do not see each other, however far apart, or else it fails.
func TestSparseBoundsOnFarClusters(t *testing.T) {
	for name, kernel := range map[string]func(length *G.Node) graphs.Kernel{
		"RBF":        graphs.RBF,
		"Matern 2.5": func(length *G.Node) graphs.Kernel { return graphs.Matern(2.5, length) },
	} {
		for _, lengths := range [][]float64{{0.9}, {0.9, 1.3}} {
			results := func(typ backend.Type, apart float64) (all [][]float64, err error) {
				g, r := G.NewGraph(), rand.New(rand.NewPCG(1, 2))
				clusters := func(count int) *G.Node {
					x := make([]float64, count*d)
					for i := range x {
						x[i] = float64(r.IntN(256))/64 + apart*float64(i/d%2)
					}
					return typed(g, typ, x, count, d)
				}
				length := typed(g, typ, lengths, len(lengths))
				gp := graphs.SparseGP{Kernel: kernel(length), Noise: typed(g, typ, []float64{0.5}), Inducing: clusters(8), Jitter: 1e-4}
				x := clusters(40)
				bound := G.Must(gp.LowerBound(x, typed(g, typ, uniform(-1, 1).draw(r, 40), 40)))
				outputs := G.Nodes{bound, gradient(t, bound, length), gradient(t, bound, gp.Inducing), gradient(t, bound, x)}
				if err := G.NewTapeMachine(g).RunAll(); err != nil {
					return nil, err
				}
				for _, out := range outputs {
					all = append(all, elements(out.Value()))
				}
				return all, nil
			}
			want, nearErr := results(backend.Float64, 100)
			for _, apart := range []float64{2000, 1e5} {
				got, err := results(backend.Float32, apart)
				if err := errors.Join(nearErr, err); err != nil {
					t.Fatal(err)
				}
				for i, what := range []string{"the bound", "the gradient in the length", "in the inducing points", "in x"} {
					expect(t, fmt.Sprintf("%s of lengths %v, %g apart: %s", name, lengths, apart, what), got[i], want[i], 2e-5)
				}
			}
			if got, err := results(backend.Float64, 1e8); err == nil || !strings.Contains(err.Error(), "in feature 0, an inducing point is over") {
				t.Errorf("%s, 10⁸ apart: got %v, %v", name, got, err)
			}
		}
	}
}

func TestRationalQuadraticKeepsItsTail(t *testing.T) {
	matrix := func(alpha, distance float32) (*G.Node, error) {
		g := G.NewGraph()
		k := graphs.RationalQuadratic(variable(g, []float32{1}), variable(g, []float32{alpha}))
		out := G.Must(k.Matrix(variable(g, []float32{distance}, 1, 1), variable(g, []float32{0}, 1, 1)))
		return out, G.NewTapeMachine(g).RunAll()
	}
	if out, err := matrix(0.01, 1e25); err == nil || !strings.Contains(err.Error(), "r² overflows") {
		t.Errorf("where k is 0.3 and r² overflows, got %v, %v", out.Value(), err)
	}
	expect(t, "a heavy tail", valueOf(G.Must(matrix(0.01, 1e15))), []float64{math.Pow(1e30/0.02, -0.01)}, 1e-5)
	expect(t, "a light tail", valueOf(G.Must(matrix(2, 1e25))), []float64{0}, 0)
}
