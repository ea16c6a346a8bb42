package graphs_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/ops/sparse"
	"github.com/backsolve/backsolve/vjp"
)

// A field has five observations of three unknowns. Its precision has an entry above the diagonal, which is never read.
var (
	fieldDesign    = must(sparse.NewPattern(5, 3, []int{0, 1, 1, 2, 3, 3, 4}, []int{0, 0, 1, 1, 1, 2, 2}))
	fieldPrecision = must(sparse.NewPattern(3, 3, []int{0, 1, 2, 1, 2, 0}, []int{0, 1, 2, 0, 1, 2}))
	fieldZ, fieldQ = []float64{1, 0.5, 0.5, 1, 0.3, 0.7, 1}, []float64{2, 3, 1.5, -1, -0.8, 99}
	denseZ         = mat.NewDense(5, 3, []float64{1, 0, 0, 0.5, 0.5, 0, 0, 1, 0, 0, 0.3, 0.7, 0, 0, 1})
	denseQ         = mat.NewSymDense(3, []float64{2, -1, 0, -1, 3, -0.8, 0, -0.8, 1.5})
)

func field(offset *G.Node, density graphs.Density) graphs.Latent {
	g := offset.Graph()
	return graphs.Latent{
		Design:    graphs.Sparse{Pattern: fieldDesign, Values: variable(g, slices.Clone(fieldZ), 7)},
		Precision: graphs.Sparse{Pattern: fieldPrecision, Values: variable(g, slices.Clone(fieldQ), 6)},
		Offset:    offset, Density: density,
	}
}

// ofResiduals returns the density that is some function of y − η.
func ofResiduals(f func(r *ops.Expr) *ops.Expr) func(y *G.Node) graphs.Density {
	return func(y *G.Node) graphs.Density {
		return graphs.NewDensity(func(eta *ops.Expr, in exprs) *ops.Expr { return f(ops.Sub(in[0], eta)) }, y)
	}
}

var (
	standardNormal = ofResiduals(func(r *ops.Expr) *ops.Expr { return ops.Scale(ops.Shift(ops.Abs2(r), math.Log(2*math.Pi)), -0.5) })
	narrowStudent  = ofResiduals(func(r *ops.Expr) *ops.Expr { return ops.Scale(ops.Log1p(ops.Scale(ops.Abs2(r), 25)), -3) })
)

func TestLaplaceIsExactForNormalData(t *testing.T) {
	g, y, offset := G.NewGraph(), []float64{1, -2, 0.5, 3, 2}, []float64{0.1, 0.2, 0.3, 0.4, 0.5}
	l := must(field(variable(g, offset, 5), standardNormal(variable(g, y, 5))).Laplace())
	var prior, cov, gain, rest mat.Dense
	must(0, prior.Inverse(denseQ))
	cov.Product(denseZ, &prior, denseZ.T())
	cov.Add(&cov, mat.NewDiagDense(5, ones(5)))
	must(0, gain.Solve(&cov, denseZ))
	rest.Product(&prior, gain.T(), denseZ, &prior)
	rest.Sub(&prior, &rest)
	var mode mat.Dense
	mode.Product(&prior, gain.T(), mat.NewVecDense(5, []float64{0.9, -2.2, 0.2, 2.6, 1.5}))
	want := gonumNormal(offset, cov.RawMatrix().Data).LogProb(y)
	got := outputsOf(l.LogLikelihood, l.Loss, l.Mode, l.Variances)
	for i, want := range [][]float64{{want}, {-want}, mode.RawMatrix().Data, {rest.At(0, 0), rest.At(1, 1), rest.At(2, 2)}} {
		expect(t, fmt.Sprint("result ", i), got[i], want, 1e-14)
	}
}

// Plain Newton steps overflow, diverge or climb to a minimum on these. At a mode, Q·u = Zᵀ·∂ℓ/∂η.
func TestHardModesAreFound(t *testing.T) {
	poisson := func(y, eta float64) float64 { return y - math.Exp(eta) }
	for name, c := range map[string]struct {
		density func(y *G.Node) graphs.Density
		slope   func(y, eta float64) float64
		offset  float64
		y       []float64
	}{
		"large counts":       {graphs.Poisson, poisson, 0, []float64{1e7, 3e3, 0, 2e2, 5e3}},
		"an offset too low":  {graphs.Poisson, poisson, -40, []float64{50, 30, 20, 70, 90}},
		"an offset too high": {graphs.Poisson, poisson, 40, []float64{5, 3, 0, 7, 9}},
		"flat tails": {func(y *G.Node) graphs.Density { return graphs.Binomial(y, variable(y.Graph(), []float64{1e4})) },
			func(y, eta float64) float64 { return y - 1e4/(1+math.Exp(-eta)) }, 12, []float64{5e3, 4e3, 3e3, 10, 0}},
		"not concave": {narrowStudent, func(y, eta float64) float64 { return 150 * (y - eta) / (1 + 25*(y-eta)*(y-eta)) }, 0, []float64{0.4, 0.35, -0.3, 0.5, 9}},
	} {
		g := G.NewGraph()
		u := mat.NewVecDense(3, outputsOf(must(field(variable(g, []float64{c.offset}), c.density(variable(g, c.y, 5))).Laplace()).Mode)[0])
		var slopes, pull, push mat.VecDense
		slopes.MulVec(denseZ, u)
		for i, y := range c.y {
			slopes.SetVec(i, c.slope(y, c.offset+slopes.AtVec(i)))
		}
		pull.MulVec(denseQ, u)
		push.MulVec(denseZ.T(), &slopes)
		expect(t, name, push.RawVector().Data, pull.RawVector().Data, 1e-8)
	}
}

// latentModels returns one scalar from each of the results of each kind of model, and the inputs. The first input has the given
// batch axis, if it is not 0. Its values are those of the given member, and of the ones after that.
func latentModels(typ backend.Type, member, members int) map[string]func() (out *G.Node, in G.Nodes) {
	first := func(g *G.ExprGraph, count int) *G.Node {
		var values []float64
		for i := range count * max(members, 1) {
			values = append(values, math.Sin(float64(member*count+i))*float64(1+2*(member+i/count)))
		}
		if members == 0 {
			return typed(g, typ, values, count)
		}
		return typed(g, typ, values, members, count)
	}
	total := func(results ...*G.Node) *G.Node {
		return G.Must(ops.Build("Total", func(in exprs) *ops.Expr {
			sum := ops.Constant(in[0].Type(), 0)
			for _, x := range in {
				sum = ops.Add(sum, ops.Sum(ops.Log1p(ops.Abs2(ops.Shift(ops.Reshape(x, max(members, 1), -1), 1))), -1))
			}
			return sum
		}, results...))
	}
	effects := func(groups []graphs.Effects, results ...*G.Node) *G.Node {
		for _, e := range groups {
			results = append(results, e.Deviations, e.Correlations, e.Modes, e.Variances)
		}
		return total(results...)
	}
	y, x := []float64{1, 4, 2, 3, 7, 1, 5, 2, 6}, []float64{1, 2, 3, 0, 4, 1, 2, 5, 3}
	groups := []graphs.Group{{Levels: []int{0, 0, 0, 1, 1, 1, 2, 2, 2}, Slopes: [][]float64{x}}, {Levels: []int{0, 1, 0, 1, 0, 1, 0, 1, 0}}}
	return map[string]func() (*G.Node, G.Nodes){
		"Latent": func() (*G.Node, G.Nodes) {
			g := G.NewGraph()
			in := G.Nodes{first(g, 5), typed(g, typ, fieldZ, 7), typed(g, typ, fieldQ, 6), typed(g, typ, y[:5], 5)}
			l := must(graphs.Latent{
				Design: graphs.Sparse{Pattern: fieldDesign, Values: in[1]}, Precision: graphs.Sparse{Pattern: fieldPrecision, Values: in[2]},
				Offset: in[0], Density: graphs.Poisson(in[3]),
			}.Laplace())
			return total(l.LogLikelihood, l.Mode, l.Variances), in
		},
		"Mixed": func() (*G.Node, G.Nodes) {
			g := G.NewGraph()
			in := G.Nodes{first(g, 4), typed(g, typ, []float64{0.3}, 1)}
			at := must(must(graphs.NewMixed(groups...)).Laplace(in[0], in[1], graphs.Binomial(typed(g, typ, y, 9), typed(g, typ, []float64{8}, 1))))
			return effects(at.Groups, at.Loss), in
		},
		"LinearMixed": func() (*G.Node, G.Nodes) {
			params := first(G.NewGraph(), 4)
			at := must(must(graphs.NewLinearMixed(y, [][]float64{ones(9), x}, groups...)).REML(params))
			return effects(at.Groups, at.Loss, at.Coefficients, at.Covariance, at.Errors, at.Noise), G.Nodes{params}
		},
	}
}

func TestLatentModelsHaveTwoDerivatives(t *testing.T) {
	for name, build := range latentModels(backend.Float64, 0, 0) {
		out, in := build()
		if err := errors.Join(backsolve.CheckGrad(out, in...), backsolve.CheckGrad(gradient(t, out, in[0]), in...)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// The members are far enough apart to take different numbers of steps.
func TestLatentModelsTakeBatchesAndFloat32(t *testing.T) {
	results := func(name string, typ backend.Type, member, members int) [][]float64 {
		out, in := latentModels(typ, member, members)[name]()
		return outputsOf(out, gradient(t, out, in[0]))
	}
	for name := range latentModels(backend.Float64, 0, 0) {
		a, b := results(name, backend.Float64, 0, 0), results(name, backend.Float64, 1, 0)
		for typ, tolerance := range map[backend.Type]float64{backend.Float64: 1e-10, backend.Float32: 1e-4} {
			for i, got := range results(name, typ, 0, 2) {
				expect(t, fmt.Sprint(name, " in ", typ), got, slices.Concat(a[i], b[i]), tolerance)
			}
		}
	}
}

// A loop over offsets has the values and gradients of their batch. With no observation, the loss is 0.
func TestLatentIsAFormula(t *testing.T) {
	for _, design := range []*sparse.Pattern{fieldDesign, must(sparse.NewPattern(0, 3, nil, nil))} {
		count, _ := design.Dims()
		out := must(ops.Compile("Loop", func(in exprs) exprs {
			offsets := ops.Slice(in[0], 1, 0, count)
			loss := func(offset *ops.Expr) *ops.Expr {
				return formulas.Latent{
					Design: sparse.New(design, ops.Literal(fieldZ[:design.Len()])), Precision: sparse.New(fieldPrecision, ops.Literal(fieldQ)),
					Offset: offset, Density: formulas.Poisson(ops.Literal(ones(count))),
				}.Laplace().Loss
			}
			_, each := loop.Scan(func(_, x exprs) (_, y exprs) { return nil, exprs{loss(x[0])} }, nil, exprs{offsets})
			return exprs{each[0], loss(offsets), vjp.Grad(ops.Sum(each[0]), in[0])[0], vjp.Grad(ops.Sum(loss(offsets)), in[0])[0]}
		}).Call(variable(G.NewGraph(), []float64{1, 2, 0, -1, 3, -4, 0, 1, 2, 2}, 2, 5).Value()))
		expect(t, "losses", elements(out[0]), elements(out[1]), 1e-12)
		expect(t, "gradients", elements(out[2]), elements(out[3]), 1e-10)
		if loss := elements(out[0])[0]; (loss == 0) != (count == 0) {
			t.Errorf("%d observations have the loss %v", count, loss)
		}
	}
}

func TestCUDALatentModelsAgreeWithTheCPU(t *testing.T) {
	target := cudatest.Find(t)
	gpu := must(cuda.NewEngine(cuda.Config{LibraryDir: target.LibraryDir, CacheDir: target.CacheDir}))
	defer gpu.Close() //nolint:errcheck // nothing is left to check
	for name, build := range latentModels(backend.Float64, 0, 0) {
		out, in := build()
		outputs := G.Nodes{out, gradient(t, out, in[0])}
		want := outputsOf(outputs...)
		must(0, must(backsolve.NewMachine(out.Graph(), backsolve.MachineConfig{Outputs: outputs, Engine: gpu})).RunAll())
		for i, n := range outputs {
			expect(t, name, elements(n.Value()), want[i], 1e-9)
		}
	}
}

// Each result fails alone, and so does a gradient. The error is one at which an optimizer takes a shorter step.
func TestLatentRunsFailByName(t *testing.T) {
	counts := []float64{1, 0, 2, 1, 3}
	for _, c := range []struct {
		want    string
		density func(y *G.Node) graphs.Density
		y       []float64
		offset  float64
		pivot   float64
	}{
		{"Latent.Laplace: the precision must be finite and positive definite", graphs.Poisson, counts, 0, -2},
		{"Latent.Laplace: the precision must be finite and positive definite", graphs.Poisson, counts, 0, math.NaN()},
		{"Poisson: y at index [1] must be finite and not negative", graphs.Poisson, []float64{1, -1, 2, 1, 3}, 0, 2},
		{"Poisson: y at index [4] must be finite and not negative", graphs.Poisson, []float64{1, 1, 2, 1, math.NaN()}, 0, 2},
		{"Bernoulli: y at index [2] must be from 0 to 1", graphs.Bernoulli, counts, 0, 2},
		{"the mode of u was not found", graphs.Poisson, counts, 1000, 2},
		{"the mode of u was not found", graphs.Poisson, counts, math.NaN(), 2},
		{"the mode of u was not found", ofResiduals(func(r *ops.Expr) *ops.Expr { return ops.Abs2(ops.Abs2(r)) }), counts, 0, 2},
		{"the mode of u was not found", ofResiduals(func(r *ops.Expr) *ops.Expr { return ops.Scale(ops.Expm1(ops.Abs(r)), -9) }), ones(5), 0.1, 2},
		{"must depend on its own element of η alone", ofResiduals(func(r *ops.Expr) *ops.Expr { return ops.LogSoftmax(r, -1) }), counts, 0, 2},
	} {
		g := G.NewGraph()
		model := field(variable(g, []float64{c.offset}), c.density(variable(g, c.y, 5)))
		elements(model.Precision.Values.Value())[0] = c.pivot
		l := must(model.Laplace())
		for i, out := range []*G.Node{l.Loss, l.Mode, l.Variances, gradient(t, l.Loss, model.Offset)} {
			err := runError(t, out)
			if _, ok := errors.AsType[*backsolve.NotPositiveDefiniteError](err); !ok || !strings.Contains(err.Error(), c.want) {
				t.Errorf("offset %v, result %d: got error %v, want one that says %q", c.offset, i, err, c.want)
			}
		}
	}
}

func TestLatentRefusesItsOperands(t *testing.T) {
	g := G.NewGraph()
	y, column := variable(g, ones(5), 5), variable(g, ones(5), 5, 1)
	square := field(y, graphs.Poisson(y))
	square.Precision = square.Design
	for want, model := range map[string]graphs.Latent{
		"the density is not set":                           field(y, graphs.Density{}),
		"y must have shape (..., 5); got (5, 1)":           field(y, graphs.Poisson(column)),
		"the offset must have shape (..., 5); got (5, 1)":  field(column, graphs.Poisson(y)),
		"the trials must have shape (..., 5); got (5, 1)":  field(y, graphs.Binomial(y, column)),
		"the log density must have shape (..., 5); got ()": field(y, ofResiduals(func(r *ops.Expr) *ops.Expr { return ops.Sum(r) })(y)),
		"got float64 and float32":                          field(y, graphs.Poisson(variable(g, make([]float32, 5), 5))),
		"the precision must have a row and a column":       square,
	} {
		if _, err := model.Laplace(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one that says %q", err, want)
		}
	}
}
