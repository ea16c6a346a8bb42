package graphs_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

type exprs = []*ops.Expr

// twin returns the formula of one of models or stateSpaceModels.
func twin(name string) func(in exprs) *ops.Expr {
	gp := func(in exprs) formulas.GP {
		return formulas.GP{Kernel: formulas.RBF(in[3]).Times(formulas.Matern(2.5, in[4])).Scaled(in[5]).Plus(formulas.RBF(in[4])), Noise: in[2]}
	}
	sparse := func(in exprs) formulas.SparseGP {
		return formulas.SparseGP{Kernel: formulas.Matern(2.5, in[4]).Scaled(in[3]), Noise: in[2], Inducing: in[5], Jitter: 1e-2}
	}
	system := func(in exprs) formulas.StateSpace {
		return formulas.StateSpace{Transition: in[1], TransitionCov: in[2], Observation: in[3], ObservationCov: in[4], InitialMean: in[5], InitialCov: in[6]}
	}
	first := func(mean, _ *ops.Expr) *ops.Expr { return mean }
	second := func(_, spread *ops.Expr) *ops.Expr { return spread }
	return map[string]func(in exprs) *ops.Expr{
		"NormalLogProb":          func(in exprs) *ops.Expr { return formulas.NormalLogProb(in[0], in[1], in[2]) },
		"NormalLogProbCholesky":  func(in exprs) *ops.Expr { return formulas.NormalLogProbCholesky(in[0], in[1], in[2]) },
		"NormalKL":               func(in exprs) *ops.Expr { return formulas.NormalKL(in[0], in[1], in[2], in[3]) },
		"NormalKLCholesky":       func(in exprs) *ops.Expr { return formulas.NormalKLCholesky(in[0], in[1], in[2], in[3]) },
		"NormalSample":           func(in exprs) *ops.Expr { return formulas.NormalSample(in[0], in[1], in[2]) },
		"NormalSampleCholesky":   func(in exprs) *ops.Expr { return formulas.NormalSampleCholesky(in[0], in[1], in[2]) },
		"Ridge":                  func(in exprs) *ops.Expr { return formulas.Ridge(in[0], in[1], in[2]) },
		"RidgeLeaveOneOut":       func(in exprs) *ops.Expr { return formulas.RidgeLeaveOneOut(in[0], in[1], in[2]) },
		"LocalLinear":            func(in exprs) *ops.Expr { return formulas.LocalLinear(in[0], in[1], in[2], in[3]) },
		"LocalLinearLeaveOneOut": func(in exprs) *ops.Expr { return formulas.LocalLinearLeaveOneOut(in[0], in[1], in[2]) },
		"RBF":                    func(in exprs) *ops.Expr { return formulas.RBF(in[2]).Matrix(in[0], in[1]) },
		"RationalQuadratic":      func(in exprs) *ops.Expr { return formulas.RationalQuadratic(in[2], in[3]).Matrix(in[0], in[1]) },
		"Periodic":               func(in exprs) *ops.Expr { return formulas.Periodic(in[2], in[3]).Matrix(in[0], in[1]) },
		"Matern 0.5":             func(in exprs) *ops.Expr { return formulas.Matern(0.5, in[2]).Matrix(in[0], in[1]) },
		"Matern 1.5":             func(in exprs) *ops.Expr { return formulas.Matern(1.5, in[2]).Matrix(in[0], in[1]) },
		"Matern 2.5":             func(in exprs) *ops.Expr { return formulas.Matern(2.5, in[2]).Matrix(in[0], in[1]) },
		"GP.LogLikelihood":       func(in exprs) *ops.Expr { return gp(in).LogLikelihood(in[0], in[1]) },
		"GP.Predict mean":        func(in exprs) *ops.Expr { return first(gp(in).Predict(in[0], in[1], in[6])) },
		"GP.Predict variance":    func(in exprs) *ops.Expr { return second(gp(in).Predict(in[0], in[1], in[6])) },
		"SparseGP.LowerBound":    func(in exprs) *ops.Expr { return sparse(in).LowerBound(in[0], in[1]) },
		"SparseGP.MinibatchBound": func(in exprs) *ops.Expr {
			return sparse(in).MinibatchBound(in[0], in[1], formulas.Variational{Mean: in[6], Factor: in[7]}, 50)
		},
		"StateSpace.LogLikelihood": func(in exprs) *ops.Expr { return system(in).LogLikelihood(in[0]) },
		"filtered-mean":            func(in exprs) *ops.Expr { return first(system(in).Filter(in[0])) },
		"smoothed-cov":             func(in exprs) *ops.Expr { return second(system(in).Smooth(in[0])) },
		"forecast-mean":            func(in exprs) *ops.Expr { return first(system(in).Forecast(in[0], ahead)) },
	}[strings.TrimSuffix(name, " per feature")]
}

func stateSpaceModels() []model {
	var inputs []input
	for i, shape := range gappy(0).shapes() {
		inputs = append(inputs, input{shape: shape, draw: func(r *rand.Rand, _ int) []float64 { return gappy(r.Uint64N(100)).parts[i] }})
	}
	reference := func(in [][]float64) series { return series{m, 2, [7][]float64(in)} }
	all := []model{{"StateSpace.LogLikelihood", inputs,
		func(in G.Nodes) (*G.Node, error) { return stateSpace(in).LogLikelihood(in[0]) },
		func(in [][]float64) []float64 { return []float64{reference(in).logLikelihood()} }}}
	for _, i := range []int{0, 3, 4} {
		all = append(all, model{momentNames[i], inputs,
			func(in G.Nodes) (*G.Node, error) { return moments(in)[i], nil },
			func(in [][]float64) []float64 { return reference(in).moments()[i] }})
	}
	return all
}

// Each model runs in a compiled function, on a whole batch and in a loop over its members. The loop
// takes every other input from outside. Its values are the reference's, and its gradients the batch's.
func TestEveryModelIsAFormula(t *testing.T) {
	for _, c := range slices.Concat(models(), stateSpaceModels()) {
		if strings.HasSuffix(c.name, " shared") {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			f, scanned := twin(c.name), func(i int) bool { return i%2 == 0 }
			inLoop := func(in exprs) *ops.Expr {
				var sequences exprs
				for i := 0; i < len(in); i += 2 {
					sequences = append(sequences, in[i])
				}
				_, results := loop.Scan(func(_, x exprs) (_, y exprs) {
					member := slices.Clone(in)
					for i := range x {
						member[2*i] = x[i]
					}
					return nil, exprs{f(member)}
				}, nil, sequences)
				return results[0]
			}
			_, in, want := c.instance(t, tensor.Float64, scanned)
			call := func(f func(in exprs) *ops.Expr) (value, gradients []float64) {
				var args []G.Value
				for _, n := range in {
					args = append(args, n.Value())
				}
				results, err := ops.Compile("Model", func(in exprs) exprs {
					out := f(in)
					return append(exprs{out}, vjp.Grad(ops.Sum(out), in...)...)
				}).Call(args...)
				if err != nil {
					t.Fatal(err)
				}
				for _, g := range results[1:] {
					gradients = append(gradients, elements(g)...)
				}
				return elements(results[0]), gradients
			}
			tolerance := 1e-11
			if strings.HasPrefix(c.name, "Local") { // The reference lacks the weights' tail.
				tolerance = math.Sqrt(tolerance)
			}
			compiled, wantGradients := call(f)
			looped, gradients := call(inLoop)
			expect(t, "compiled", compiled, want, tolerance)
			expect(t, "in a loop", looped, compiled, 1e-12)
			expect(t, "the gradients of the loop", gradients, wantGradients, 1e-11)
		})
	}
}

func TestFormulasReportMistakes(t *testing.T) {
	x := tensor.New(tensor.WithShape(2, 1), tensor.WithBacking([]float64{1, -1}))
	for want, f := range map[string]func(x *ops.Expr) *ops.Expr{
		"is nil": func(x *ops.Expr) *ops.Expr {
			return formulas.GP{Kernel: formulas.RBF(nil), Noise: x}.LogLikelihood(x, x.As(2))
		},
		"the kernel is not set":   func(x *ops.Expr) *ops.Expr { return formulas.Kernel{}.Scaled(x).Matrix(x, x) },
		"got float64 and float32": func(x *ops.Expr) *ops.Expr { return formulas.RBF(ops.Constant(ops.Float32, 1)).Variance(x) },
		"RBF: the length at index [0] must be positive (at step 1": func(x *ops.Expr) *ops.Expr {
			_, k := loop.Scan(func(_, length exprs) (_, y exprs) { return nil, exprs{formulas.RBF(length[0]).Matrix(x, x)} }, nil, exprs{x})
			return k[0]
		},
	} {
		_, err := ops.Compile("Model", func(in exprs) exprs { return exprs{f(in[0])} }).Call(x)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestKernelsOfNoPoints(t *testing.T) {
	results, err := ops.Compile("Empty", func(in exprs) exprs {
		none, one := ops.Slice(in[0], 0, 0, 0), ops.Constant(ops.Float64, 1)
		k := formulas.Periodic(one, one).Plus(formulas.RationalQuadratic(one, ops.Scale(one, 0.01)))
		return exprs{ops.Add(ops.Sum(k.Matrix(none, in[0])), ops.Sum(k.Matrix(in[0], none)))}
	}).Call(tensor.New(tensor.WithShape(1, 2), tensor.WithBacking([]float64{1, 2})))
	if err != nil || elements(results[0])[0] != 0 {
		t.Errorf("got %v, %v", results, err)
	}
}
