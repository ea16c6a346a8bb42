package graphs_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/backend"
)

// runError returns the error of a machine that computes out alone.
func runError(t *testing.T, out *G.Node) error {
	t.Helper()
	vm, err := backsolve.NewMachine(out.Graph(), backsolve.MachineConfig{Outputs: G.Nodes{out}})
	if err != nil {
		t.Fatal(err)
	}
	return errors.Join(vm.RunAll(), vm.Close())
}

func second(_, out *G.Node, err error) (*G.Node, error) { return out, err }

// Each parameter gets its value only after the graph is built. The gradient alone must fail as the value does.
func TestParametersOutOfRange(t *testing.T) {
	s := newSurvey(6)
	one := s.scalar(1.1)
	var params G.Nodes
	p := func() *G.Node { // Each case has a parameter of its own, since equal checks merge.
		params = append(params, s.scalar(1))
		return params[len(params)-1]
	}
	matrix := func(x *G.Node) *G.Node { return reshaped(x, 1, 1) }
	level := func(q, r, initial *G.Node) graphs.StateSpace {
		return stateSpace(G.Nodes{nil, matrix(one), matrix(q), matrix(one), matrix(r), reshaped(one, 1), matrix(initial)})
	}
	y, k := reshaped(s.y, 6, 1), graphs.RBF(one)
	sparse := func() graphs.SparseGP { return graphs.SparseGP{Kernel: k, Noise: p(), Inducing: s.x} }
	q := graphs.Variational{Mean: s.y, Factor: G.Must(backsolve.DiagEmbed(s.y))}
	for i, c := range []struct {
		want      string
		mayBeZero bool
		out       *G.Node
	}{
		{"RBF: the length must be positive", false, G.Must(graphs.RBF(p()).Matrix(s.x, s.x))},
		{"Matern: the length", false, G.Must(graphs.Matern(0.5, p()).Matrix(y, y))},
		{"Matern: the length", false, G.Must(graphs.GP{Kernel: graphs.Matern(2.5, p()), Noise: one}.LogLikelihood(s.x, s.y))},
		{"RationalQuadratic: the length", false, G.Must(graphs.RationalQuadratic(p(), one).Matrix(s.x, s.x))},
		{"RationalQuadratic: alpha", false, G.Must(graphs.RationalQuadratic(one, p()).Matrix(s.x, s.x))},
		{"Periodic: the length", false, G.Must(graphs.Periodic(p(), one).Matrix(s.x, s.x))},
		{"Periodic: the period", false, G.Must(graphs.Periodic(one, p()).Matrix(s.x, s.x))},
		{"Kernel.Scaled: the amplitude", true, G.Must(k.Scaled(p()).Matrix(s.x, s.x))},
		{"GP: Noise", true, G.Must(graphs.GP{Kernel: k, Noise: p()}.LogLikelihood(s.x, s.y))},
		{"GP: Noise", true, G.Must(second(graphs.GP{Kernel: k, Noise: p()}.Predict(s.x, s.y, s.x)))},
		{"SparseGP: Noise", false, G.Must(sparse().LowerBound(s.x, s.y))},
		{"SparseGP: Noise", false, G.Must(sparse().MinibatchBound(s.x, s.y, q, 10))},
		{"Ridge: the penalty", true, G.Must(graphs.Ridge(s.x, s.y, p()))},
		{"RidgeLeaveOneOut: the penalty", true, G.Must(graphs.RidgeLeaveOneOut(s.x, s.y, p()))},
		{"LocalLinear: the bandwidth", false, G.Must(graphs.LocalLinear(s.x, s.y, p(), s.x))},
		{"LocalLinearLeaveOneOut: the bandwidth", false, G.Must(graphs.LocalLinearLeaveOneOut(s.x, s.y, p()))},
		{"StateSpace: TransitionCov", true, G.Must(second(level(p(), one, one).Filter(y)))},
		{"StateSpace: ObservationCov", true, G.Must(level(one, p(), one).LogLikelihood(y))},
		{"StateSpace: InitialCov", true, G.Must(second(level(one, one, p()).Smooth(y)))},
	} {
		for _, out := range (G.Nodes{c.out, gradient(t, c.out, params[i])}) {
			for _, value := range []float64{-0.1, -3, math.NaN(), 0, 0.7} {
				if err := G.Let(params[i], value); err != nil {
					t.Fatal(err)
				}
				err := runError(t, out)
				_, typed := errors.AsType[*backsolve.NotPositiveDefiniteError](err)
				if allowed := value > 0 || value == 0 && c.mayBeZero; allowed != (err == nil) || !allowed && (!typed || !strings.Contains(err.Error(), c.want)) {
					t.Errorf("%s = %v: got %v", c.want, value, err)
				}
			}
		}
	}
}

func TestCovariancesMustBeSemidefinite(t *testing.T) {
	for _, c := range []struct {
		q       []float64
		allowed bool
	}{
		{[]float64{1, 0.4, 0.4, 0.16}, true}, {[]float64{0, 0, 0, 0}, true}, {[]float64{1, 1e-17, 1e-17, -1e-17}, true}, {[]float64{1e4, 0.3, 0.3, 9e-6}, true},
		{[]float64{1, 1.001, 1.001, 1}, false}, {[]float64{1e4, 0, 0, -1e-6}, false}, {[]float64{0, 1e-3, 1e-3, 1}, false}, {[]float64{1e4, 0.3, 0.3, 8e-6}, false},
	} {
		for _, typ := range []backend.Type{backend.Float32, backend.Float64} {
			in := series{2, 1, [7][]float64{{1, 2}, {1, 0, 0, 1}, c.q, {1, 0}, {1}, {0, 0}, {1, 0, 0, 1}}}.nodes(typ)
			if err := runError(t, G.Must(stateSpace(in).LogLikelihood(in[0]))); c.allowed != (err == nil) {
				t.Errorf("Q = %v in %v: got %v", c.q, typ, err)
			}
		}
	}
}

func TestFailuresNameTheModelAndTheMatrix(t *testing.T) {
	g := G.NewGraph()
	// Each call makes a node of its own, so that no two cases share a factorization.
	ones := func(shape ...int) *G.Node { return G.Must(backsolve.BroadcastTo(variable(g, []float64{1}), shape...)) }
	number := func(v float64) *G.Node { return variable(g, []float64{v}) }
	v, good := ones(2), variable(g, []float64{1, 0, 0, 1}, 2, 2)
	known := series{1, 1, [7][]float64{{1, missing, 2}, {1}, {0}, {1}, {0}, {0}, {1}}}.nodes(backend.Float64)
	for want, out := range map[string]*G.Node{
		"NormalLogProb: cov at index [0] is not positive definite at pivot 1": G.Must(graphs.NormalLogProb(v, v, ones(3, 2, 2))),
		"NormalKL: covQ is not":                                                G.Must(graphs.NormalKL(v, good, v, ones(2, 2))),
		"NormalSample: cov is not":                                             G.Must(graphs.NormalSample(v, v, ones(2, 2))),
		"NormalKLCholesky: element 1 of the diagonal of factorQ is 0":          G.Must(graphs.NormalKLCholesky(v, good, v, variable(g, []float64{1, 0, 1, 0}, 2, 2))),
		"GP: the covariance of y is not positive definite at row 1":            G.Must(graphs.GP{Kernel: graphs.RBF(number(1)), Noise: number(0)}.LogLikelihood(ones(2, 1), v)),
		"SparseGP: the covariance of the inducing points is not":               G.Must(graphs.SparseGP{Kernel: graphs.RBF(number(1)), Noise: number(1), Inducing: ones(2, 2), Jitter: 1e-30}.LowerBound(good, v)),
		"Ridge: the fit is not determined":                                     G.Must(graphs.Ridge(ones(3, 2), ones(3), number(0))),
		"Ridge: the penalty at index [1] must be finite and not negative":      G.Must(graphs.Ridge(good, v, variable(g, []float64{1, -3}, 2))),
		"LocalLinear: no plane fits at point [0]":                              G.Must(graphs.LocalLinear(ones(4, 2), ones(4), number(1), good)),
		"StateSpace: the covariance of an observation, given the earlier ones": G.Must(stateSpace(known).LogLikelihood(known[0])),
	} {
		if err := runError(t, out); err == nil || !strings.HasPrefix(err.Error(), "backsolve: "+want) {
			t.Errorf("got %v, want an error that begins with %q", err, want)
		}
	}
}

func TestPosteriorsRefuseParametersOutOfRange(t *testing.T) {
	s := newSurvey(5)
	k, one := graphs.RBF(s.scalar(1)), s.scalar(1)
	for want, fit := range map[string]func(x, y *G.Node) (*graphs.Posterior, error){
		"the noise must not be negative":      graphs.GP{Kernel: k, Noise: s.scalar(-1)}.Posterior,
		"the noise must be positive":          graphs.SparseGP{Kernel: k, Noise: s.scalar(0), Inducing: s.x}.Posterior,
		"RBF: the length at index [1]":        graphs.GP{Kernel: graphs.RBF(s.pair(1, -1)), Noise: one}.Posterior,
		"the amplitude must be":               graphs.SparseGP{Kernel: k.Scaled(s.scalar(-1)), Noise: one, Inducing: s.x}.Posterior,
		"the covariance of the points is not": graphs.GP{Kernel: graphs.RBF(s.scalar(1e20)), Noise: s.scalar(0)}.Posterior,
	} {
		if _, err := fit(s.x, s.y); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestStoredParametersMayHaveEitherSign(t *testing.T) {
	read := func(sign float64) []float64 {
		var p graphs.Posterior
		text := fmt.Sprintf(`{"version":1,"kernel":{"kind":"scaled","params":{"amplitude":[%v]},"terms":[{"kind":"periodic","params":{"length":[%[1]v],"period":[%v]}}]},`+
			`"noise":1,"diagonal":1,"points":[[0]],"weights":[1]}`, 2*sign, 4*sign)
		return predicted(t, [][]float64{{1}})(&p, json.Unmarshal([]byte(text), &p))
	}
	k := 4 * math.Exp(-0.25)
	for _, sign := range []float64{1, -1} {
		expect(t, fmt.Sprint("sign ", sign), read(sign), []float64{k, 4 - k*k/5}, 1e-15)
	}
}

// Rounding leaves each of these a tiny positive number to divide by, where there should be 0.
func TestSingularButForRounding(t *testing.T) {
	g := G.NewGraph()
	lone := variable(g, []float64{0.3, 0, 1.1, 0, 0.7, 0, 1.9, 0.3}, 4, 2) // Only the last row has the second feature.
	leftOut := G.Must(graphs.RidgeLeaveOneOut(lone, variable(g, []float64{1, 2, 4, 3}, 4), variable(g, []float64{0})))
	if err := runError(t, leftOut); err == nil || !strings.Contains(err.Error(), "RidgeLeaveOneOut: the other rows do not determine") {
		t.Errorf("for a row that alone has a feature, got %v, %v", leftOut.Value(), err)
	}
	for _, h := range []float64{0.3, 0.7, 1.1, 3} {
		in := series{1, 1, [7][]float64{{1, 2}, {1}, {0}, {h}, {0}, {0}, {1.7}}}.nodes(backend.Float64)
		likelihood := G.Must(stateSpace(in).LogLikelihood(in[0]))
		if err := runError(t, likelihood); err == nil || !strings.Contains(err.Error(), "raise ObservationCov") {
			t.Errorf("for a constant seen twice without noise, got %v, %v", likelihood.Value(), err)
		}
	}
}
