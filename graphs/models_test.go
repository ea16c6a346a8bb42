package graphs_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

// The sizes of the tests: rows, rows to predict at, features, and batch members.
const n, m, d, batch = 6, 4, 2, 3

// An input is one batch member's shape and how to draw it.
type input struct {
	shape     []int
	draw      func(r *rand.Rand, size int) []float64
	symmetric bool
}

func uniform(lo, hi float64, shape ...int) input {
	return input{shape: shape, draw: func(r *rand.Rand, size int) (values []float64) {
		for range size {
			values = append(values, lo+(hi-lo)*r.Float64())
		}
		return values
	}}
}

var (
	vector   = uniform(-1, 1, m)
	xs       = uniform(-1, 1, n, d)
	ys       = uniform(-1, 1, n)
	others   = uniform(-1, 1, m, d)
	positive = uniform(0.7, 1.5)
	shared   = uniform(0.7, 1.5, 1)
	each     = uniform(0.7, 1.5, d)
	// A factor has numbers in its upper triangle too, which must not be read.
	factor = input{shape: []int{m, m}, draw: func(r *rand.Rand, size int) []float64 {
		l := uniform(-0.5, 0.5).draw(r, size)
		for i := range m {
			l[i*m+i] += 1.5
		}
		return l
	}}
	cov = input{[]int{m, m}, func(r *rand.Rand, size int) []float64 { return outer(factor.draw(r, size)) }, true}
)

// A model is a function of this package beside its reference for one batch member.
type model struct {
	name   string
	inputs []input
	build  func(in G.Nodes) (*G.Node, error)
	want   func(in [][]float64) []float64
}

func rows(x []float64) [][]float64 { return slices.Collect(slices.Chunk(x, d)) }

func models() []model {
	all := []model{
		{"NormalLogProb", []input{vector, vector, cov},
			func(in G.Nodes) (*G.Node, error) { return graphs.NormalLogProb(in[0], in[1], in[2]) },
			func(in [][]float64) []float64 { return []float64{gonumNormal(in[1], in[2]).LogProb(in[0])} }},
		{"NormalLogProbCholesky", []input{vector, vector, factor},
			func(in G.Nodes) (*G.Node, error) { return graphs.NormalLogProbCholesky(in[0], in[1], in[2]) },
			func(in [][]float64) []float64 { return []float64{gonumNormal(in[1], outer(in[2])).LogProb(in[0])} }},
		{"NormalKL", []input{vector, cov, vector, cov},
			func(in G.Nodes) (*G.Node, error) { return graphs.NormalKL(in[0], in[1], in[2], in[3]) },
			func(in [][]float64) []float64 { return divergence(in[0], in[1], in[2], in[3]) }},
		{"NormalKLCholesky", []input{vector, factor, vector, factor},
			func(in G.Nodes) (*G.Node, error) { return graphs.NormalKLCholesky(in[0], in[1], in[2], in[3]) },
			func(in [][]float64) []float64 { return divergence(in[0], outer(in[1]), in[2], outer(in[3])) }},
		{"NormalSample", []input{vector, vector, cov},
			func(in G.Nodes) (*G.Node, error) { return graphs.NormalSample(in[0], in[1], in[2]) },
			func(in [][]float64) []float64 { return gonumNormal(in[1], in[2]).TransformNormal(nil, in[0]) }},
		{"NormalSampleCholesky", []input{vector, vector, factor},
			func(in G.Nodes) (*G.Node, error) { return graphs.NormalSampleCholesky(in[0], in[1], in[2]) },
			func(in [][]float64) []float64 { return gonumNormal(in[1], outer(in[2])).TransformNormal(nil, in[0]) }},
	}
	for name, p := range map[string]input{"shared": shared, "per feature": each} {
		for _, c := range slices.Concat(regressions(p), kernels(p)) {
			c.name += " " + name
			all = append(all, c)
		}
	}
	return slices.Concat(all, processes(), sparseModels())
}

func regressions(p input) []model {
	return []model{
		{"Ridge", []input{xs, ys, p},
			func(in G.Nodes) (*G.Node, error) { return graphs.Ridge(in[0], in[1], in[2]) },
			func(in [][]float64) []float64 { return ridgeWeights(rows(in[0]), in[1], in[2]) }},
		{"RidgeLeaveOneOut", []input{xs, ys, p},
			func(in G.Nodes) (*G.Node, error) { return graphs.RidgeLeaveOneOut(in[0], in[1], in[2]) },
			func(in [][]float64) []float64 {
				return leaveOneOut(rows(in[0]), in[1], func(x [][]float64, y, a []float64) float64 { return floats.Dot(a, ridgeWeights(x, y, in[2])) })
			}},
		{"LocalLinear", []input{xs, ys, p, others},
			func(in G.Nodes) (*G.Node, error) { return graphs.LocalLinear(in[0], in[1], in[2], in[3]) },
			func(in [][]float64) (fit []float64) {
				for _, a := range rows(in[3]) {
					fit = append(fit, localLinear(rows(in[0]), in[1], in[2], a))
				}
				return fit
			}},
		{"LocalLinearLeaveOneOut", []input{xs, ys, p},
			func(in G.Nodes) (*G.Node, error) { return graphs.LocalLinearLeaveOneOut(in[0], in[1], in[2]) },
			func(in [][]float64) []float64 {
				return leaveOneOut(rows(in[0]), in[1], func(x [][]float64, y, a []float64) float64 { return localLinear(x, y, in[2], a) })
			}},
	}
}

func kernels(length input) []model {
	kernel := func(name string, params []input, build func(p G.Nodes) graphs.Kernel, k func(a, b []float64, p [][]float64) float64) model {
		return model{name, append([]input{xs, others}, params...),
			func(in G.Nodes) (*G.Node, error) { return build(in[2:]).Matrix(in[0], in[1]) },
			func(in [][]float64) []float64 {
				return covariance(func(a, b []float64) float64 { return k(a, b, in[2:]) }).matrix(rows(in[0]), rows(in[1]))
			}}
	}
	all := []model{
		kernel("RBF", []input{length},
			func(p G.Nodes) graphs.Kernel { return graphs.RBF(p[0]) },
			func(a, b []float64, p [][]float64) float64 { return rbf(a, b, p[0]) }),
		kernel("RationalQuadratic", []input{length, positive},
			func(p G.Nodes) graphs.Kernel { return graphs.RationalQuadratic(p[0], p[1]) },
			func(a, b []float64, p [][]float64) float64 { return rationalQuadratic(a, b, p[0], p[1][0]) }),
		kernel("Periodic", []input{length, length},
			func(p G.Nodes) graphs.Kernel { return graphs.Periodic(p[0], p[1]) },
			func(a, b []float64, p [][]float64) float64 { return periodic(a, b, p[0], p[1]) }),
	}
	for _, nu := range []float64{0.5, 1.5, 2.5} {
		all = append(all, kernel(fmt.Sprint("Matern ", nu), []input{length},
			func(p G.Nodes) graphs.Kernel { return graphs.Matern(nu, p[0]) },
			func(a, b []float64, p [][]float64) float64 { return matern(nu, a, b, p[0]) }))
	}
	return all
}

// processes use one kernel that is scaled, multiplied and added.
func processes() []model {
	inputs := []input{xs, ys, positive, each, shared, positive, others}
	gp := func(in G.Nodes) graphs.GP {
		return graphs.GP{Kernel: graphs.RBF(in[3]).Times(graphs.Matern(2.5, in[4])).Scaled(in[5]).Plus(graphs.RBF(in[4])), Noise: in[2]}
	}
	k := func(in [][]float64) covariance {
		return func(a, b []float64) float64 {
			return in[5][0]*in[5][0]*rbf(a, b, in[3])*matern(2.5, a, b, in[4]) + rbf(a, b, in[4])
		}
	}
	all := []model{{"GP.LogLikelihood", inputs[:6],
		func(in G.Nodes) (*G.Node, error) { return gp(in).LogLikelihood(in[0], in[1]) },
		func(in [][]float64) []float64 {
			return []float64{gonumNormal(make([]float64, n), k(in).noisy(rows(in[0]), in[2][0])).LogProb(in[1])}
		}}}
	for i, name := range []string{"mean", "variance"} {
		all = append(all, model{"GP.Predict " + name, inputs,
			func(in G.Nodes) (*G.Node, error) {
				mean, variance, err := gp(in).Predict(in[0], in[1], in[6])
				return G.Nodes{mean, variance}[i], err
			},
			func(in [][]float64) []float64 {
				mean, variance := k(in).predict(rows(in[0]), in[1], in[2][0], rows(in[6]))
				return [][]float64{mean, variance}[i]
			}})
	}
	return all
}

// instance builds a model with a batch axis on the inputs that batched picks.
func (c model) instance(t *testing.T, dt tensor.Dtype, batched func(input int) bool) (out *G.Node, in G.Nodes, want []float64) {
	t.Helper()
	g, random := G.NewGraph(), rand.New(rand.NewPCG(1, 2))
	members, count := make([][][]float64, batch), 1
	for i, spec := range c.inputs {
		shape, size := spec.shape, tensor.ProdInts(append([]int{1}, spec.shape...))
		values := spec.draw(random, size)
		if batched(i) {
			shape, count = append([]int{batch}, shape...), batch
			for range batch - 1 {
				values = append(values, spec.draw(random, size)...)
			}
		}
		for b := range members {
			members[b] = append(members[b], values[b*size%len(values):][:size])
		}
		if dt == tensor.Float32 {
			single := make([]float32, len(values))
			for j, v := range values {
				single[j] = float32(v)
			}
			in = append(in, variable(g, single, shape...))
		} else {
			in = append(in, variable(g, slices.Clone(values), shape...))
		}
	}
	for _, member := range members[:count] {
		want = append(want, c.want(member)...)
	}
	out, err := c.build(in)
	if err != nil {
		t.Fatal(err)
	}
	return out, in, want
}

func unbatched(int) bool { return false }

func expect(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) || floats.HasNaN(got) || floats.Distance(got, want, math.Inf(1)) > tolerance*floats.Norm(want, math.Inf(1)) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestValuesAgreeWithGonum(t *testing.T) {
	for _, c := range models() {
		t.Run(c.name, func(t *testing.T) {
			double, single := 1e-12, 1e-4
			if c.name[:3] == "Loc" { // the reference lacks the weights' tail, of √ε
				double, single = 1e-7, 1e-6
			}
			for only := -1; only <= len(c.inputs); only++ { // none, each, and all
				out, _, want := c.instance(t, tensor.Float64, func(i int) bool { return i == only || only == len(c.inputs) })
				expect(t, fmt.Sprint("batch on input ", only), valueOf(out), want, double)
			}
			out, _, want := c.instance(t, tensor.Float32, unbatched)
			expect(t, "float32", valueOf(out), want, single)
		})
	}
}

func TestGradients(t *testing.T) {
	for _, c := range models() {
		t.Run(c.name, func(t *testing.T) {
			check := func(order string, out *G.Node, in G.Nodes) {
				var checker backsolve.GradChecker
				for i, spec := range c.inputs {
					if spec.symmetric {
						checker.Symmetric = append(checker.Symmetric, in[i])
					}
				}
				if err := checker.Check(out, in...); err != nil {
					t.Errorf("%s order: %v", order, err)
				}
			}
			out, in, _ := c.instance(t, tensor.Float64, func(i int) bool { return i%2 == 1 })
			check("first", out, in)

			out, in, _ = c.instance(t, tensor.Float64, unbatched)
			grads, err := backsolve.Grad(G.Must(backsolve.Sum(out)), in[len(in)-1])
			if err != nil {
				t.Fatal(err)
			}
			check("second", grads[0], in)
		})
	}
}
