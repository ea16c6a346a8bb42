package graphs_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

// nystrom returns Kxz·Kzz⁻¹, which predicts f at x from its values at z.
func (k covariance) nystrom(x, z [][]float64, jitter float64) *mat.Dense {
	var weights []float64
	for _, a := range x {
		weights = append(weights, solve(symmetric(k.noisy(z, math.Sqrt(jitter*k(a, a))), len(z)), k.matrix([][]float64{a}, z))...)
	}
	return mat.NewDense(len(x), len(z), weights)
}

// sparseModels has the two bounds, beside their definitions in the papers.
func sparseModels() []model {
	const jitter, total = 1e-2, 50
	inputs := []input{xs, ys, positive, positive, each, others, vector, factor}
	gp := func(in G.Nodes) graphs.SparseGP {
		return graphs.SparseGP{Kernel: graphs.Matern(2.5, in[4]).Scaled(in[3]), Noise: in[2], Inducing: in[5], Jitter: jitter}
	}
	kernel := func(in [][]float64) covariance {
		return func(a, b []float64) float64 { return in[3][0] * in[3][0] * matern(2.5, a, b, in[4]) }
	}
	approximation := func(in [][]float64) (a, q *mat.Dense) {
		x, z, k := rows(in[0]), rows(in[5]), kernel(in)
		a, q = k.nystrom(x, z, jitter), &mat.Dense{}
		q.Mul(a, mat.NewDense(m, n, k.matrix(z, x)))
		return a, q
	}
	return []model{
		{"SparseGP.LowerBound", inputs[:6],
			func(in G.Nodes) (*G.Node, error) { return gp(in).LowerBound(in[0], in[1]) },
			func(in [][]float64) []float64 {
				_, q := approximation(in)
				noise := in[2][0] * in[2][0]
				penalty := (n*in[3][0]*in[3][0] - q.Trace()) / (2 * noise)
				q.Add(q, mat.NewDiagDense(n, slices.Repeat([]float64{noise}, n)))
				return []float64{gonumNormal(make([]float64, n), q.RawMatrix().Data).LogProb(in[1]) - penalty}
			}},
		{"SparseGP.MinibatchBound", inputs,
			func(in G.Nodes) (*G.Node, error) {
				return gp(in).MinibatchBound(in[0], in[1], graphs.Variational{Mean: in[6], Factor: in[7]}, total)
			},
			func(in [][]float64) []float64 {
				a, q := approximation(in)
				prior := kernel(in).noisy(rows(in[5]), math.Sqrt(jitter)*in[3][0])
				var cholesky mat.Cholesky
				var l mat.TriDense
				var mean mat.VecDense
				var cov mat.Dense
				cholesky.Factorize(symmetric(prior, m))
				cholesky.LTo(&l)
				mean.MulVec(&l, mat.NewVecDense(m, in[6]))
				cov.Product(&l, symmetric(outer(in[7]), m), l.T())
				sum, noise := 0.0, in[2][0]*in[2][0]
				for i, y := range in[1] {
					e := y - mat.Dot(a.RowView(i), &mean)
					variance := in[3][0]*in[3][0] - q.At(i, i) + mat.Inner(a.RowView(i), &cov, a.RowView(i))
					sum -= (math.Log(2*math.Pi*noise) + (e*e+variance)/noise) / 2
				}
				return []float64{sum*total/n - divergence(mean.RawVector().Data, cov.RawMatrix().Data, make([]float64, m), prior)[0]}
			}},
	}
}

// A survey is a table of noisy waves, in a graph.
type survey struct {
	g       *G.ExprGraph
	points  [][]float64
	targets []float64
	x, y    *G.Node
}

func newSurvey(count int) survey {
	random := rand.New(rand.NewPCG(7, 8))
	x := uniform(-3, 3).draw(random, count*d)
	s := survey{g: G.NewGraph(), points: rows(x)}
	for _, p := range s.points {
		s.targets = append(s.targets, math.Sin(p[0])*math.Cos(p[1])+0.2*random.NormFloat64())
	}
	s.x, s.y = variable(s.g, x, count, d), variable(s.g, s.targets, count)
	return s
}

func (s survey) scalar(v float64) *G.Node { return variable(s.g, []float64{v}) }

func (s survey) pair(a, b float64) *G.Node { return variable(s.g, []float64{a, b}, d) }

func (s survey) kernels() map[string]graphs.Kernel {
	return map[string]graphs.Kernel{
		"RBF":               graphs.RBF(s.pair(1.1, 1.7)).Scaled(s.scalar(1.5)),
		"Matern":            graphs.Matern(0.5, s.scalar(2)),
		"RationalQuadratic": graphs.RationalQuadratic(s.pair(1, 2), s.scalar(0.8)),
		"all together": graphs.Periodic(s.scalar(1.3), s.pair(6, 7)).Times(graphs.Matern(2.5, s.pair(3, 4))).Scaled(s.scalar(0.7)).
			Plus(graphs.Matern(1.5, s.scalar(0.9))),
	}
}

func TestBoundAtTheDataIsTheLikelihood(t *testing.T) {
	s := newSurvey(60)
	for name, k := range s.kernels() {
		noise := s.scalar(0.2)
		want := valueOf(G.Must(graphs.GP{Kernel: k, Noise: noise}.LogLikelihood(s.x, s.y)))[0]
		for jitter, gap := range map[float64]float64{0: 2e-7, 1e-14: 1e-10} { // The first is n·10⁻¹⁰·k(a, a)/2σ².
			got := valueOf(G.Must(graphs.SparseGP{Kernel: k, Noise: noise, Inducing: s.x, Jitter: jitter}.LowerBound(s.x, s.y)))[0]
			if !(got < want+1e-10 && got > want-gap) {
				t.Errorf("%s, jitter %v: the bound is %v and the likelihood %v", name, jitter, got, want)
			}
		}
	}
}

// A line without noise draws a fit to these parameters. The value is from 60-digit arithmetic.
func TestBoundWithLittleNoise(t *testing.T) {
	s := survey{g: G.NewGraph()}
	x := variable(s.g, floats.Span(make([]float64, 30), -14.5, 14.5), 30, 1)
	gp := graphs.SparseGP{Kernel: graphs.RBF(s.scalar(150)).Scaled(s.scalar(40)), Noise: s.scalar(1e-7), Inducing: x}
	expect(t, "the bound", valueOf(G.Must(gp.LowerBound(x, variable(s.g, floats.Span(make([]float64, 30), -29, 29), 30)))), []float64{-35384988.37}, 1e-3)
}

// Two copies of an inducing point make k(Z, Z) singular, and add nothing.
func TestInducingPointsMayCoincide(t *testing.T) {
	s := newSurvey(20)
	bound := func(z ...float64) []float64 {
		gp := graphs.SparseGP{Kernel: graphs.RBF(s.scalar(2)), Noise: s.scalar(0.5), Inducing: variable(s.g, z, len(z)/d, d)}
		out := G.Must(gp.LowerBound(s.x, s.y))
		grads, err := backsolve.Grad(out, gp.Noise, gp.Inducing)
		if err != nil || floats.HasNaN(valueOf(grads[1])) {
			t.Fatalf("the gradient in %v: %v", z, err)
		}
		return append(valueOf(out), valueOf(grads[0])...)
	}
	expect(t, "the bound and its gradient in the noise", bound(0, 1, 0, 1, -1, 2), bound(0, 1, -1, 2), 1e-8)
}
