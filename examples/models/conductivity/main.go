// Command conductivity recovers the conductivity inside a disc from potentials measured at a few dozen electrodes.
//
// Each electrode in turn injects a current f, and all of them read the potential u, which solves −∇·κ∇u = f with u = 0 on the rim.
// The model is linear finite elements on an irregular mesh, with log κ unknown at every vertex, under a smooth prior.
// The readings are simulated on another, finer mesh, so the program has a known field to find.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r2"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
)

const (
	electrodes, width = 40, 0.08
	noise             = 0.002 // of a reading
)

func main() {
	file := flag.String("plot", "conductivity.png", "draw the fields in this `file` (.png, .svg or .pdf)")
	flag.Parse()
	if err := run(os.Stdout, 20, *file); err != nil {
		log.Fatal(err)
	}
}

func bump(at, centre r2.Vec, width float64) float64 {
	return math.Exp(-r2.Norm2(r2.Sub(at, centre)) / (2 * width * width))
}

// truth is log κ, with one region that conducts well and one that conducts badly.
func (m *mesh) truth() (field []float64) {
	for _, v := range m.vertices {
		field = append(field, bump(v, r2.Vec{X: -0.35, Y: 0.25}, 0.2)-bump(v, r2.Vec{X: 0.35, Y: -0.2}, 0.25))
	}
	return field
}

// readings returns what each electrode reads while each injects a unit current. They lie on a sunflower's spiral.
func (m *mesh) readings(logKappa *ops.Expr) *ops.Expr {
	var contact []float64
	for i, area := range m.areas()[:m.inner] {
		for e := range electrodes {
			place := r2.Rotate(r2.Vec{X: 0.8 * math.Sqrt((float64(e)+0.5)/electrodes)}, float64(e)*2*math.Pi/math.Phi, r2.Vec{})
			contact = append(contact, area*bump(m.vertices[i], place, width)/(2*math.Pi*width*width))
		}
	}
	f := ops.Literal(contact, m.inner, electrodes)
	u := sparse.Cholesky(m.stiffness(m.inner, ops.Exp(m.onTriangles(logKappa)))).Solve(f)
	return ops.MatMul(ops.MatrixTranspose(f), u)
}

// prior turns white noise into a draw of a Matérn field with a range of about 0.7 and a deviation of 0.3. Its precision is
// τ·K·M⁻¹·K, where M holds the vertices' areas and K is the matrix of 16 − ∇² (Lindgren, Rue and Lindström, 2011).
// The unknowns are that noise, in which the cost is far better conditioned than in the field itself.
func (m *mesh) prior(white *ops.Expr) *ops.Expr {
	const tau = 1 / (4 * math.Pi * 16 * 0.3 * 0.3)
	areas, ones := ops.Literal(m.areas()), ops.BroadcastTo(ops.Constant(ops.Float64, 1), len(m.triangles))
	k := sparse.Add(m.stiffness(len(m.vertices), ones), sparse.Diagonal(ops.Scale(areas, 16)))
	weights := sparse.Diagonal(ops.Div(ops.Constant(ops.Float64, tau), areas))
	return sparse.Cholesky(sparse.Product(k, sparse.Product(weights, k))).Sample(white)
}

func run(w io.Writer, rings int, plotFile string) error {
	random := rand.New(rand.NewPCG(1, 2))
	fine, m := newMesh(3*rings, random), newMesh(rings, random)
	data, err := ops.Compile("Measure", func(in []*ops.Expr) []*ops.Expr { return []*ops.Expr{fine.readings(in[0])} }).Call(tensor.New(tensor.WithBacking(fine.truth())))
	if err != nil {
		return err
	}
	for i := range data[0].Float64s() {
		data[0].Float64s()[i] += noise * random.NormFloat64()
	}

	g, unknowns := G.NewGraph(), make([]float64, len(m.vertices))
	white := G.Must(bs.Input(g, "white noise", unknowns)) // The node shares the slice.
	logKappa := G.Must(ops.Build("Prior", func(in []*ops.Expr) *ops.Expr { return m.prior(in[0]) }, white))
	loss := G.Must(ops.Build("Posterior", func(in []*ops.Expr) *ops.Expr {
		misses := ops.Scale(ops.Sub(m.readings(in[1]), ops.Literal(data[0].Float64s(), electrodes, electrodes)), 1/noise)
		return ops.Scale(ops.Add(ops.Sum(ops.Abs2(misses)), ops.Sum(ops.Abs2(in[0]))), 0.5)
	}, white, logKappa))
	result, err := fit.Minimize(context.Background(), loss, G.Nodes{white}, fit.Config{Tolerance: 0.01})
	if err != nil {
		return err
	}
	found, err := result.Estimates(logKappa)
	if err != nil {
		return err
	}
	truth, misfit := m.truth(), 2*result.Loss-floats.Dot(unknowns, unknowns)
	fmt.Fprintf(w, "%d vertices and %d readings\n", len(m.vertices), electrodes*electrodes)
	fmt.Fprintf(w, "log κ is off by %.0f%% of its size\n", 100*floats.Distance(found, truth, 2)/floats.Norm(truth, 2))
	fmt.Fprintf(w, "the readings miss by %.2f times their noise\n", math.Sqrt(misfit)/electrodes)
	return m.plot(plotFile, truth, found)
}
