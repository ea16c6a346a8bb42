package fit_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize/functions"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/fit"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/iterative"
	"github.com/backsolve/backsolve/ops/solve"
)

type expr = *ops.Expr

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func build(f func(in []expr) expr, in ...*G.Node) *G.Node { return must(ops.Build("Test", f, in...)) }

// lossOf returns a loss of one vector, which shares x.
func lossOf[T ops.Number](x []T, f func(x expr) expr) (*G.Node, G.Nodes) {
	p := must(bs.Input(G.NewGraph(), "x", x))
	return build(func(in []expr) expr { return f(in[0]) }, p), G.Nodes{p}
}

func minimize[T ops.Number](x []T, f func(x expr) expr) (*fit.Result, error) {
	loss, params := lossOf(x, f)
	return fit.Minimize(context.Background(), loss, params, fit.Config{})
}

func at(x expr, i int) expr { return ops.Index(x, 0, i) }

func squares(x expr) expr { return ops.Sum(ops.Abs2(x)) }

func rosenbrock(x expr) expr {
	return ops.Add(ops.Scale(squares(ops.Sub(at(x, 1), ops.Abs2(at(x, 0)))), 100), squares(ops.Shift(at(x, 0), -1)))
}

// near compares each element, relative to the one that is wanted.
func near(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if !floats.EqualFunc(got, want, func(g, w float64) bool { return math.Abs(g-w) <= tolerance*math.Abs(w) }) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestParametersOfAnyShapeTypeAndLayout(t *testing.T) {
	g := G.NewGraph()
	cube, single, whirl, transposed, whole, unused := make([]float64, 4), make([]float32, 2), make([]complex128, 2), make([]float64, 6), make([]float64, 6), []float64{7}
	columnMajor := tensor.New(tensor.WithShape(3, 2), tensor.WithBacking(transposed))
	must(0, columnMajor.T())
	view := must(tensor.New(tensor.WithShape(3, 2), tensor.WithBacking(whole)).Slice(nil, G.S(1)))
	params := G.Nodes{
		must(bs.Scalar(g, "ours", 0.0)), G.NewScalar(g, tensor.Float64, G.WithName("theirs"), G.WithValue(0.0)),
		must(bs.Input(g, "cube", cube, 2, 1, 2)), must(bs.Input(g, "single", single)), must(bs.Input(g, "complex", whirl)),
		G.NewMatrix(g, tensor.Float64, G.WithName("transposed"), G.WithValue(columnMajor)), G.NewVector(g, tensor.Float64, G.WithName("view"), G.WithValue(view)),
		must(bs.Input(g, "empty", []float64{})), must(bs.Input(g, "unused", unused)),
	}
	loss := build(func(in []expr) expr {
		sum := squares(ops.Sub(in[4], ops.Literal([]complex128{1 + 2i, 3 - 4i})))
		for _, p := range slices.Concat(in[:4], in[5:8]) {
			ranks := ops.CumSum(ops.BroadcastTo(ops.Constant(ops.Float64, 1), p.Size()), 0)
			sum = ops.Add(sum, squares(ops.Sub(ops.Cast(p, ops.Float64), ranks.As(p.Shape()...))))
		}
		return sum
	}, params...)
	nodes := len(g.AllNodes())
	result := must(fit.Minimize(t.Context(), loss, params, fit.Config{}))
	got := slices.Concat([]float64{params[0].Value().Data().(float64), params[1].Value().Data().(float64)}, cube,
		[]float64{float64(single[0]), float64(single[1]), real(whirl[0]), imag(whirl[0]), real(whirl[1]), imag(whirl[1])}, transposed, whole, unused)
	near(t, "the values", got, []float64{1, 1, 1, 2, 3, 4, 1, 2, 1, 2, 3, -4, 1, 4, 2, 5, 3, 6, 0, 1, 0, 2, 0, 3, 7}, 1e-6)
	if result.Loss > 1e-12 || len(g.AllNodes()) != nodes {
		t.Errorf("the loss is %g, and the graph has %d more nodes", result.Loss, len(g.AllNodes())-nodes)
	}
}

// The graph has Gorgonia's own ops, a layer, and gradients that are bound for a solver.
func TestGorgoniasGraph(t *testing.T) {
	g := G.NewGraph()
	x, y := must(bs.Input(g, "x", []float64{1, 0, 1, 1, 1, 2}, 3, 2)), must(bs.Input(g, "y", []float64{1, 2, 6}))
	w := G.NewVector(g, tensor.Float64, G.WithName("w"), G.WithShape(2), G.WithInit(G.Zeroes()))
	loss := must(G.Mean(must(G.Square(must(G.Sub(must(G.Mul(must(G.Dropout(x, 0.5)), w)), y))))))
	must(G.Grad(loss, w))
	must(0, G.NewTapeMachine(g, G.BindDualValues(w)).RunAll())
	result := must(fit.Minimize(t.Context(), loss, G.Nodes{w}, fit.Config{}))
	near(t, "w and the loss", append(w.Value().Data().([]float64), result.Loss), []float64{0.5, 2.5, 0.5}, 1e-5)
}

func TestSinglePrecision(t *testing.T) {
	x := []float32{-1.2, 1}
	if _, err := minimize(x, func(x expr) expr { return ops.Shift(rosenbrock(x), 3) }); err != nil || math.Abs(float64(x[1])-1) > 1e-3 {
		t.Errorf("ended at %v: %v", x, err)
	}
}

// The parameters are a covariance matrix's own elements, so some trials have no Cholesky factor.
func TestAFailedFactorizationIsAStepTooLong(t *testing.T) {
	x, sample := []float64{1, 0, 1}, ops.Literal([]float64{0.01, 0.029, 0.029, 0.09}, 2, 2)
	must(minimize(x, func(x expr) expr {
		cov := ops.Take(x, 0, ops.Literal([]int{0, 1, 1, 2})).As(2, 2)
		return ops.Add(cholesky.LogDet(cholesky.Factor(cov)), ops.Sum(ops.Diagonal(solve.Solve(cov, sample))))
	}))
	near(t, "the covariance", x, []float64{0.01, 0.029, 0.09}, 1e-5)
}

// The loss is 1 + ‖u − 0.3‖², where (diag(exp x) + a Laplacian)·u = 1 is solved only roughly.
func TestAnInnerIterationsNoise(t *testing.T) {
	fitted := func(tolerance float64) (*fit.Result, []float64) {
		x, ones := make([]float64, 2), ops.Literal(slices.Repeat([]float64{1}, 40))
		return must(minimize(x, func(x expr) expr {
			diagonal, zero := ops.Shift(ops.Exp(ops.Take(x, 0, ops.Literal(slices.Repeat([]int{0, 0, 0, 1, 1}, 8)))), 2), ops.Literal([]float64{0})
			u := iterative.ConjugateGradients(func(v expr) expr {
				return ops.Sub(ops.Mul(diagonal, v), ops.Add(ops.Concat(0, zero, ops.Slice(v, 0, 0, 39)), ops.Concat(0, ops.Slice(v, 0, 1, 40), zero)))
			}, ones, iterative.Config{Tolerance: tolerance})
			return ops.Shift(squares(ops.Shift(u, -0.3)), 1)
		})), x
	}
	exact, want := fitted(1e-13)
	for _, tolerance := range []float64{1e-8, 1e-6, 1e-4} {
		result, x := fitted(tolerance)
		near(t, fmt.Sprint("the minimum at ", tolerance), x, want, max(1e-4, 10*tolerance))
		if result.Evaluations > 3*exact.Evaluations {
			t.Errorf("%d evaluations at %g, against %d", result.Evaluations, tolerance, exact.Evaluations)
		}
	}
}

func TestEndingEarlyLeavesTheBestPoint(t *testing.T) {
	for _, cancelAt := range []int{-1, 0, 5} {
		x, ctx := []float64{-1.2, 1}, t.Context()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		loss, params := lossOf(x, rosenbrock)
		var losses []float64
		result, err := fit.Minimize(ctx, loss, params, fit.Config{MaxSteps: 8, Progress: func(step int, loss float64) {
			near(t, "the step and its loss", []float64{float64(step), loss}, []float64{float64(len(losses)), functions.ExtendedRosenbrock{}.Func(x)}, 1e-12)
			if losses = append(losses, loss); step == cancelAt {
				cancel()
			}
		}})
		limit, _ := errors.AsType[*fit.StepLimitError](err)
		canceled, _ := errors.AsType[*fit.CanceledError](err)
		if cancelAt < 0 && (limit == nil || limit.Steps != 8) || cancelAt >= 0 && (canceled == nil || canceled.Steps != cancelAt || !errors.Is(err, context.Canceled)) {
			t.Fatalf("cancelled at %d: %v", cancelAt, err)
		}
		if result.Steps != len(losses)-1 || result.Loss != slices.Min(losses) || result.Evaluations < len(losses) || must(result.Estimates(loss))[0] != result.Loss {
			t.Errorf("cancelled at %d: got %+v after %v", cancelAt, result, losses)
		}
		near(t, "the best point", x, must(result.Estimates(params[0])), 0)
		must(fit.Minimize(t.Context(), loss, params, fit.Config{}))
		near(t, "the second fit", x, []float64{1, 1}, 1e-6)
	}
}

func TestAContextThatHasEnded(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	x := []float64{-1.2, 1}
	loss, params := lossOf(x, rosenbrock)
	if result, err := fit.Minimize(ctx, loss, params, fit.Config{}); !errors.Is(err, context.DeadlineExceeded) || result.Evaluations != 0 || x[0] != -1.2 {
		t.Errorf("got %+v at %v: %v", result, x, err)
	}
}

// own is the identity as a custom op, with a gradient that is scaled, and a run that fails below 2.
func own(scale float64, failure error) func(expr) expr {
	op := &ops.Custom[float64]{
		Name:   "Own",
		Shapes: func(in []expr) [][]int { return [][]int{in[0].Shape()} },
		Forward: func(in, out []ops.Array[float64]) error {
			if copy(out[0].Data, in[0].Data); in[0].Data[0] < 2 {
				return failure
			}
			return nil
		},
		VJP: func(_, _, g []expr) []expr { return []expr{ops.Scale(g[0], scale)} },
	}
	return func(x expr) expr { return squares(op.Apply(x)[0]) }
}

func TestFailuresNameTheirCause(t *testing.T) {
	broken := errors.New("the disk is full")
	logDet := func(x expr) expr { return cholesky.LogDet(cholesky.Factor(x.As(1, 1))) }
	for _, c := range []struct {
		start []float64
		loss  func(expr) expr
		is    func(error) bool
		want  string
	}{
		{[]float64{1, -1}, func(x expr) expr { return ops.Sum(ops.Log(x)) }, is[*fit.StartError], "the loss is NaN"},
		{[]float64{1, 0}, func(x expr) expr { return ops.Sum(ops.Sqrt(x)) }, is[*fit.StartError], "the gradient in x[1] is not finite"},
		{[]float64{1, math.NaN()}, func(x expr) expr { return squares(at(x, 0)) }, is[*fit.StartError], "x[1] is not finite"},
		{[]float64{-1}, logDet, is[*bs.NotPositiveDefiniteError], "cannot start"},
		{[]float64{1, 1}, func(x expr) expr { return ops.Add(squares(at(x, 0)), at(x, 1)) }, is[*fit.NoMinimumError], "falls without end along x[1]"},
		{[]float64{1}, logDet, is[*bs.NotPositiveDefiniteError], "falls along x[0] until it has no value"},
		// This is a normal likelihood whose mean fits exactly.
		{[]float64{0}, func(x expr) expr { return ops.Sum(ops.Add(x, ops.Scale(ops.Exp(ops.Neg(x)), 0))) }, is[*fit.NoMinimumError], "falls along x[0] until it has no value"},
		{[]float64{5}, own(-1, nil), is[*fit.NoMinimumError], "its gradient is wrong"},
		{[]float64{5}, own(1, broken), func(err error) bool { return errors.Is(err, broken) }, "Own"},
	} {
		x := slices.Clone(c.start)
		result, err := minimize(x, c.loss)
		if !c.is(err) || !strings.Contains(err.Error(), c.want) || strings.Count(err.Error(), "backsolve:") != 1 {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if start := is[*fit.StartError](err); start != (result == nil) || start && !floats.Same(x, c.start) {
			t.Errorf("%s: got %+v at %v", c.want, result, x)
		}
	}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func TestRefusals(t *testing.T) {
	loss, params := lossOf([]float64{0, 0}, rosenbrock)
	x, g := params[0], loss.Graph()
	_, foreign := lossOf([]float64{0, 0}, rosenbrock)
	unbound := G.NewScalar(g, tensor.Float64, G.WithName("unbound"))
	threshold := must(bs.Scalar(g, "threshold", 0.0))
	step := build(func(in []expr) expr { return ops.Add(in[0], ops.Less(in[1], ops.Constant(ops.Float64, 0.01))) }, loss, threshold)
	for want, c := range map[string]struct {
		loss   *G.Node
		params G.Nodes
		config fit.Config
	}{
		"need a loss":                  {params: params},
		"at least one parameter":       {loss: loss},
		"must be a real scalar":        {loss: x, params: params},
		"parameter 2 is nil":           {loss: loss, params: G.Nodes{x, nil}},
		"not in the graph":             {loss: loss, params: foreign},
		"is not an input":              {loss: loss, params: G.Nodes{must(bs.Exp(x))}},
		"x is listed twice":            {loss: loss, params: G.Nodes{x, x}},
		"indices has type int":         {loss: loss, params: G.Nodes{must(bs.Input(g, "indices", []int{1}))}},
		"no value is bound to unbound": {loss: must(bs.Add(loss, unbound)), params: params},
		"does not depend on any":       {loss: loss, params: G.Nodes{threshold}},
		"no derivative in threshold":   {loss: step, params: G.Nodes{x, threshold}},
		"got -1 and 0":                 {loss, params, fit.Config{MaxSteps: -1}},
		"got 0 and NaN":                {loss, params, fit.Config{Tolerance: math.NaN()}},
		"cannot compute on":            {loss, params, fit.Config{Engine: tensor.Float64Engine{}}},
	} {
		result, err := fit.Minimize(t.Context(), c.loss, c.params, c.config)
		if result != nil || err == nil || !strings.HasPrefix(err.Error(), "backsolve: Minimize: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The parameters and the loss are float64, but the way between them is not, and its rounding hides the curvature from short steps.
func TestSinglePrecisionOnTheWay(t *testing.T) {
	x, yes, _ := visits()
	year := ops.Slice(x, 1, 1, 2)
	loss := glm(ops.Concat(1, x, ops.Abs2(year)), yes, ops.Softplus)
	want := must(minimize(make([]float64, 5), loss))
	got := must(minimize(make([]float64, 5), func(beta expr) expr { return ops.Cast(loss(ops.Cast(beta, ops.Float32)), ops.Float64) }))
	near(t, "the loss", []float64{got.Loss}, []float64{want.Loss}, 1e-3)
}
