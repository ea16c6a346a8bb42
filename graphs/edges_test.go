package graphs_test

import (
	"errors"
	"go/build"
	"math"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/graphs"
)

func TestDuplicateRowsHaveGradients(t *testing.T) {
	for name, kernel := range map[string]func(p *G.Node) graphs.Kernel{
		"RBF":               graphs.RBF,
		"Matern 0.5":        func(p *G.Node) graphs.Kernel { return graphs.Matern(0.5, p) },
		"Matern 1.5":        func(p *G.Node) graphs.Kernel { return graphs.Matern(1.5, p) },
		"Matern 2.5":        func(p *G.Node) graphs.Kernel { return graphs.Matern(2.5, p) },
		"Periodic":          func(p *G.Node) graphs.Kernel { return graphs.Periodic(p, p) },
		"RationalQuadratic": func(p *G.Node) graphs.Kernel { return graphs.RationalQuadratic(p, variable(p.Graph(), []float64{2})) },
	} {
		g := G.NewGraph()
		x, y := variable(g, []float64{0, 1, 0, 1, 0.5, 0.3}, 3, 2), variable(g, []float64{1, 2, 3}, 3)
		length, noise := variable(g, []float64{1.3, 0.8}, 2), variable(g, []float64{0.5})
		likelihood := G.Must(graphs.GP{Kernel: kernel(length), Noise: noise}.LogLikelihood(x, y))
		if err := backsolve.CheckGrad(likelihood, x, y, length, noise); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// A stationary process's slope has variance −k″(0): 3/ℓ² and 5/(3ℓ²) for the smooth Matérn kernels.
func TestMaternCurvatureAtZero(t *testing.T) {
	for nu, want := range map[float64]float64{1.5: -3.0 / 4, 2.5: -5.0 / 12} {
		g := G.NewGraph()
		a, b := variable(g, []float64{1}, 1, 1), variable(g, []float64{1}, 1, 1)
		k := G.Must(graphs.Matern(nu, variable(g, []float64{2})).Matrix(a, b))
		for range 2 {
			grads, err := backsolve.Grad(G.Must(backsolve.Sum(k)), a)
			if err != nil {
				t.Fatal(err)
			}
			k = grads[0]
		}
		expect(t, "k″(0)", valueOf(k), []float64{want}, 1e-14)
	}
}

func TestLocalLinearFarFromTheData(t *testing.T) {
	g := G.NewGraph()
	x, y := variable(g, []float64{0, 1, 2, 3}, 4, 1), variable(g, []float64{1, 3, 5, 7}, 4)
	fit := G.Must(graphs.LocalLinear(x, y, variable(g, []float64{0.01}), variable(g, []float64{1, 1.5, 50}, 3, 1)))
	expect(t, "a line", valueOf(fit), []float64{3, 4, 101}, 1e-9)
}

func TestVarianceIsNeverNegative(t *testing.T) {
	g := G.NewGraph()
	x := variable(g, []float64{0, 0.3, 0.7, 1, 1.6, 2, 2.1, 3}, 8, 1)
	gp := graphs.GP{Kernel: graphs.RBF(variable(g, []float64{1})), Noise: variable(g, []float64{0})}
	_, variance, err := gp.Predict(x, variable(g, make([]float64, 8), 8), x)
	if got := valueOf(G.Must(variance, err)); slices.Min(got) < 0 || slices.Max(got) > 1e-12 {
		t.Errorf("at noiseless observations the variances are %v", got)
	}
}

// Gorgonia's own differentiation and its other VM see the same gradient.
func TestStockGradients(t *testing.T) {
	want := math.NaN()
	for _, how := range []string{"backsolve.Grad", "G.Grad", "LispMachine"} {
		g := G.NewGraph()
		length := variable(g, []float64{0.8})
		gp := graphs.GP{Kernel: graphs.Matern(1.5, length), Noise: variable(g, []float64{0.5})}
		cost := G.Must(gp.LogLikelihood(variable(g, []float64{0, 1, 3}, 3, 1), variable(g, []float64{1, 2, 0}, 3)))
		var got float64
		if how == "LispMachine" {
			if err := G.NewLispMachine(g).RunAll(); err != nil {
				t.Fatal(err)
			}
			grad, err := length.Grad()
			if err != nil {
				t.Fatal(err)
			}
			got = grad.Data().(float64)
		} else {
			grads, err := map[string]func(*G.Node, ...*G.Node) (G.Nodes, error){"backsolve.Grad": backsolve.Grad, "G.Grad": G.Grad}[how](cost, length)
			if err != nil {
				t.Fatal(err)
			}
			got = valueOf(grads[0])[0]
		}
		if how == "backsolve.Grad" {
			want = got
		}
		expect(t, how, []float64{got}, []float64{want}, 1e-13)
	}
}

func TestIndefiniteCovarianceIsATypedError(t *testing.T) {
	g := G.NewGraph()
	x := variable(g, []float64{0, 0}, 2)
	G.Must(graphs.NormalLogProb(x, x, variable(g, []float64{4, 2, 2, 5, 1, 1, 1, 1}, 2, 2, 2)))
	err := backsolve.Cause(G.NewTapeMachine(g).RunAll())
	if e, ok := errors.AsType[*backsolve.NotPositiveDefiniteError](err); !ok || !slices.Equal(e.Batch, []int{1}) || e.Pivot != 1 {
		t.Errorf("got %v, want batch [1] and pivot 1", err)
	}
}

func TestRefusals(t *testing.T) {
	g := G.NewGraph()
	of := func(shape ...int) *G.Node { return variable(g, make([]float64, tensor.ProdInts(shape)), shape...) }
	one, z := variable(g, []float64{1}), variable(g, []complex128{1}, 1, 1)
	refused := func(_ *G.Node, err error) error { return err }
	_, _, predictErr := graphs.GP{Kernel: graphs.RBF(one), Noise: one}.Predict(of(3, 2), of(3), of(4, 1))
	for want, err := range map[string]error{
		"NormalLogProb: x must have shape (..., 2); got (1)": refused(graphs.NormalLogProb(of(1), of(2), of(2, 2))),
		"the mean must have shape (..., 2); got (3)":         refused(graphs.NormalSample(of(2), of(3), of(2, 2))),
		"need a square matrix":                               refused(graphs.NormalLogProbCholesky(of(2), of(2), of(2, 3))),
		"must have one dimension; got 2 and 1":               refused(graphs.NormalKL(of(2), of(2, 2), of(1), of(1, 1))),
		"all float32 or all float64; got complex128":         refused(graphs.NormalLogProb(z, z, z)),
		"got float64 and float32":                            refused(graphs.Ridge(of(3, 2), of(3), variable(g, []float32{1}))),
		"y must have shape (..., 3); got (3, 1)":             refused(graphs.Ridge(of(3, 2), of(3, 1), one)),
		"x must have a row for each point":                   refused(graphs.RidgeLeaveOneOut(of(3), of(3), one)),
		"(..., 1) or (..., 1), one for each feature":         refused(graphs.RBF(of(3)).Matrix(of(3, 1), of(3, 1))),
		"nu must be 0.5, 1.5 or 2.5; got 2":                  refused(graphs.Matern(2, one).Matrix(of(3, 1), of(3, 1))),
		"the kernel is not set":                              refused(graphs.GP{Noise: one}.LogLikelihood(of(3, 1), of(3))),
		"is nil":                                             refused(graphs.GP{Kernel: graphs.RBF(one)}.LogLikelihood(of(3, 1), of(3))),
		"2 features need 4 rows or more":                     refused(graphs.LocalLinearLeaveOneOut(of(3, 2), of(3), one)),
		"one number of features; got shapes (3, 2) and":      predictErr,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// The models are the proof that the public formulas suffice.
func TestImportsNothingInternal(t *testing.T) {
	for _, dir := range []string{".", "formulas"} {
		p, err := build.ImportDir(dir, 0)
		if err != nil || len(p.Imports) == 0 {
			t.Fatal(p.Imports, err)
		}
		for _, path := range p.Imports {
			if strings.Contains(path, "/internal/") {
				t.Errorf("%s imports %s", p.Name, path)
			}
		}
	}
}
