package graphs_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/backend"
)

// exactRidge solves the normal equations with digits to spare.
func exactRidge(x [][]float64, y, penalty []float64) []float64 {
	number := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(600) }
	product := func(a, b *big.Float) *big.Float { return new(big.Float).Mul(a, b) }
	d := len(x[0])
	a := make([][]*big.Float, d) // XᵀX + diag(λ), and then Xᵀy
	for j := range a {
		for k := range d + 1 {
			sum := number(0)
			if j == k {
				sum = number(at(penalty, j))
			}
			for i, row := range x {
				sum.Add(sum, product(number(row[j]), number(append(slices.Clip(row), y[i])[k])))
			}
			a[j] = append(a[j], sum)
		}
	}
	for j := range a {
		for i := range a {
			l := new(big.Float).Quo(a[i][j], a[j][j])
			for k := 0; k <= d && i != j; k++ {
				a[i][k].Sub(a[i][k], product(l, a[j][k]))
			}
		}
	}
	w := make([]float64, d)
	for j := range w {
		w[j], _ = new(big.Float).Quo(a[j][d], a[j][j]).Float64()
	}
	return w
}

func TestRidgeDoesNotSquareTheConditionNumber(t *testing.T) {
	g := G.NewGraph()
	x := variable(g, []float32{1, 2019, 1, 2020, 1, 2021, 1, 2022, 1, 2023}, 5, 2)
	y, penalty := variable(g, []float32{3, 5, 7, 9, 11}, 5), variable(g, []float32{0, 1}, 2)
	expect(t, "the slope", valueOf(G.Must(graphs.Ridge(x, y, penalty)))[1:], []float64{20.0 / 11}, 1e-4)
	// The residuals are 2/11 of the centred years, and the leverages 1/5 + their squares over 11.
	want := 0.0
	for _, year := range []float64{-2, -1, 0, 1, 2} {
		e := 2 * year / 11 / (0.8 - year*year/11)
		want += e * e / 5
	}
	expect(t, "the leave-one-out error", valueOf(G.Must(graphs.RidgeLeaveOneOut(x, y, penalty))), []float64{want}, 1e-3)
}

// TestRidgeIsAsAccurateAsQR has tall and wide problems with an intercept, features far from 0
// and of many sizes, and penalties from none to overwhelming.
func TestRidgeIsAsAccurateAsQR(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][2]int{{12, 4}, {5, 5}, {5, 7}, {4, 13}, {1, 3}} {
		n, d := size[0], size[1]
		for _, penalties := range [][2]float64{{0, 1}, {1e-9, 1}, {0, 1e-6}, {1e-6, 1e-6}, {0, 1e9}} { // the intercept's and the others'
			for _, typ := range []backend.Type{backend.Float32, backend.Float64} {
				x, y, penalty := make([]float64, n*d), make([]float64, n), slices.Repeat(penalties[1:], d)
				for i := range x {
					x[i] = roundedTo(backend.Float32, (10+r.NormFloat64())*math.Pow(10, float64(i%d%3-1)))
				}
				for i := range n {
					x[i*d+d/2], y[i], penalty[d/2] = 1, roundedTo(backend.Float32, r.NormFloat64()), penalties[0]
				}
				roots := make([]float64, d*d)
				for j := range penalty {
					penalty[j] = roundedTo(typ, penalty[j])
					roots[j*d+j] = math.Sqrt(penalty[j])
				}
				g, rows := G.NewGraph(), slices.Collect(slices.Chunk(x, d))
				in := G.Nodes{typed(g, typ, x, n, d), typed(g, typ, y, n), typed(g, typ, penalty, d)}
				byQR := valueOf(G.Must(backsolve.Lstsq(typed(g, typ, slices.Concat(x, roots), n+d, d), typed(g, typ, slices.Concat(y, make([]float64, d)), n+d))))
				want, name := exactRidge(rows, y, penalty), fmt.Sprint(size, penalties, typ)
				tolerance := 10*floats.Distance(byQR, want, math.Inf(1))/floats.Norm(want, math.Inf(1)) + 100*typ.Epsilon()
				expect(t, name, valueOf(G.Must(graphs.Ridge(in[0], in[1], in[2]))), want, tolerance)
				if n > 1 {
					want = leaveOneOut(rows, y, func(x [][]float64, y, a []float64) float64 { return floats.Dot(a, exactRidge(x, y, penalty)) })
					expect(t, name+" left out", valueOf(G.Must(graphs.RidgeLeaveOneOut(in[0], in[1], in[2]))), want, 3000*typ.Epsilon())
				}
			}
		}
	}
}

// The square root of a penalty has no derivative at 0, but the weights do.
func TestRidgeHasDerivativesWithoutAPenalty(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{6, 3} {
		for _, f := range []func(x, y, penalty *G.Node) (*G.Node, error){graphs.Ridge, graphs.RidgeLeaveOneOut} {
			g := G.NewGraph()
			x, y := variable(g, uniform(-1, 1).draw(r, 2*n*4), 2, n, 4), variable(g, uniform(-1, 1).draw(r, n), n)
			penalty := variable(g, []float64{1, 0, 0.5, 2}, 4)
			out := G.Must(f(x, y, penalty))
			if err := errors.Join(backsolve.CheckGrad(out, x, y, penalty), backsolve.CheckGrad(gradient(t, out, penalty), x, y, penalty)); err != nil {
				t.Errorf("%d rows: %v", n, err)
			}
		}
	}
}

// A matrix of order d would take 80 GB here.
func TestWideRidgeTakesTheDualForm(t *testing.T) {
	const n, d = 3, 100_000
	g, r := G.NewGraph(), rand.New(rand.NewPCG(1, 2))
	x, y, penalty := uniform(-1, 1).draw(r, n*d), []float64{1, 2, 4}, uniform(1e4, 2e4).draw(r, d)
	penalty[7] = 0
	w := valueOf(G.Must(graphs.Ridge(variable(g, x, n, d), variable(g, y, n), variable(g, penalty, d))))
	pull := make([]float64, d) // At the minimum, Xᵀ(y − X·w) = λ·w.
	for i := range n {
		floats.AddScaled(pull, y[i]-floats.Dot(x[i*d:][:d], w), x[i*d:][:d])
	}
	expect(t, "λ·w", floats.MulTo(w, w, penalty), pull, 1e-12)
}

func TestRidgeRefusesWhatItCannotDetermine(t *testing.T) {
	for name, in := range map[string][3][]float64{
		"equal features":          {{1, 1, 2, 2, 3, 3}, {1, 2, 3}, {0, 0}},
		"too many without a cost": {{1, 2, 3}, {1}, {0, 0, 1}},
	} {
		g := G.NewGraph()
		G.Must(graphs.Ridge(variable(g, in[0], len(in[1]), len(in[2])), variable(g, in[1], len(in[1])), variable(g, in[2], len(in[2]))))
		err := backsolve.Cause(G.NewTapeMachine(g).RunAll())
		if _, ok := errors.AsType[*backsolve.SingularError](err); !ok {
			t.Errorf("%s: got %v, want a SingularError", name, err)
		}
	}
}
