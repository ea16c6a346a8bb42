package tests

import (
	"errors"
	"math"
	"math/cmplx"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/cholesky"
	"github.com/backsolve/backsolve/ops/iterative"
	"github.com/backsolve/backsolve/vjp"
)

// byGradients solves with the Hermitian part of a dense matrix. The preconditioner factors a nearby one.
func byGradients(config iterative.Config, precondition bool) builder {
	return func(in G.Nodes, _ options) (G.Nodes, error) {
		return one(ops.Build("ConjugateGradients", func(in []*ops.Expr) *ops.Expr {
			formula.CheckNumbers(in[1])
			config, a := config, ops.Scale(ops.Add(in[0], ops.ConjTranspose(in[0])), 0.5)
			b := ops.BroadcastTo(in[1], ops.MatMul(a, in[1]).Shape()...)
			config.BatchAxes = b.Rank() - 2
			if config.Tolerance == 0 {
				config.Tolerance = b.Type().Epsilon()
			}
			if precondition {
				config.Preconditioner = func(r *ops.Expr) *ops.Expr {
					return cholesky.Solve(cholesky.Factor(ops.AddDiagonal(a, ops.Constant(a.Type(), 1))), r, ops.Matrix)
				}
			}
			return iterative.ConjugateGradients(func(v *ops.Expr) *ops.Expr { return ops.MatMul(a, v) }, b, config)
		}, in[0], in[1]))
	}
}

func init() {
	for i, name := range []string{"ConjugateGradients", "ConjugateGradients/preconditioned"} {
		table = append(table, op{
			name: name, forks: true, sparing: true, build: byGradients(iterative.Config{MaxIterations: 100}, i == 1),
			draw: func(r source, z size, _ options) []array {
				a := r.Dominant(shape.Join(z.a, z.n, z.n)...)
				return z.system(r, a.Plus(a.Adjoint()).Rounded(typeOf(r.dt)), options{bs.Matrix})
			},
			miss: func(in, out []array, _ options) float64 { return options{bs.Matrix}.residual(in[0], in[1], out[0]) },
		})
	}
}

func solveByGradients(t *testing.T, dt tensor.Dtype, config iterative.Config, in ...array) (array, error) {
	out, err := sample{op: &op{build: byGradients(config, false)}, dt: dt}.forward(t, cpuTargets()[0], false, in)
	if err != nil {
		return array{}, err
	}
	return out[0], nil
}

func TestConjugateGradientsAtAnyScale(t *testing.T) {
	for _, scale := range []float64{1e-25, 1e30, 1e-39, 0} {
		x := must(solveByGradients(t, f32, iterative.Config{Tolerance: 1e-5}, matrix(4, 1, 1, 3), vector(6, 7).Scaled(scale).As(2, 1)))
		if want := vector(1, 2).Scaled(scale).As(2, 1); !(gap(x, want) < 1e-5) {
			t.Errorf("got %v, want %v", x, want)
		}
	}
}

func TestConjugateGradientsFailLoudly(t *testing.T) {
	good, b := ref.Identity(2).Scaled(2), vector(1, 1).As(2, 1)
	for name, c := range map[string]struct {
		a    array
		want iterative.NotConvergedError
	}{
		"slow":       {matrix(1, 0, 0, 3), iterative.NotConvergedError{Iterations: 1, Residual: 0.5}},
		"indefinite": {matrix(1, 0, 0, -3), iterative.NotConvergedError{Residual: 1, BrokeDown: true}},
		"singular":   {matrix(1, -1, -1, 1), iterative.NotConvergedError{Residual: 1, BrokeDown: true}},
		"NaN":        {matrix(1, 0, 0, ref.NaN), iterative.NotConvergedError{Residual: 1, BrokeDown: true}},
	} {
		for _, dt := range dtypes {
			config, a := iterative.Config{MaxIterations: 1}, stacked(good, c.a, c.a)
			_, err := solveByGradients(t, dt, config, a, b)
			got, ok := errors.AsType[*iterative.NotConvergedError](err)
			if !ok || !slices.Equal(got.Batch, dims(1)) || got.Iterations != c.want.Iterations || got.Residual != c.want.Residual || got.BrokeDown != c.want.BrokeDown {
				t.Errorf("%s, %v: got %v", name, dt, err)
			}
			config.NoCheck = true
			if x := must(solveByGradients(t, dt, config, a, b)); !slices.Equal(x.Data[:2], vector(.5, .5).Data) || !cmplx.IsNaN(x.Data[2]) {
				t.Errorf("%s, %v: NoCheck gives %v", name, dt, x)
			}
		}
	}
	for _, bad := range []complex128{ref.NaN, complex(math.Inf(1), 0)} {
		_, err := solveByGradients(t, f64, iterative.Config{}, good, vector(1, bad).As(2, 1))
		wantError(t, err, "the system has not converged", "b finite")
	}
}

func TestConjugateGradientsRefuseBadCalls(t *testing.T) {
	b, same := newGraph(f64).declare(f64, 3, 2), func(v *ops.Expr) *ops.Expr { return v }
	refuses := func(a func(*ops.Expr) *ops.Expr, config iterative.Config, words string) {
		_, err := ops.Build("Mine", func(in []*ops.Expr) *ops.Expr { return iterative.ConjugateGradients(a, in[0], config) }, b)
		wantError(t, err, "iterative.ConjugateGradients", words)
	}
	refuses(nil, iterative.Config{}, "nil")
	refuses(func(*ops.Expr) *ops.Expr { return nil }, iterative.Config{}, "nil")
	refuses(ops.MatrixTranspose, iterative.Config{}, "(2, 3)")
	refuses(same, iterative.Config{Preconditioner: ops.Complex}, "complex128")
	refuses(same, iterative.Config{BatchAxes: 3}, "BatchAxes")
	refuses(same, iterative.Config{Tolerance: math.NaN()}, "Tolerance")
}

// poisson returns the function from a field log κ on an n×n grid to Σu and its gradient, where −∇·(κ∇u) = 1 and u is 0
// round the grid. With fast, the exact inverse for κ = 1, which sine transforms give, preconditions the iteration.
func poisson(n int, fast bool, config iterative.Config) *ops.Func {
	sines, values := make([]float64, n*n), make([]float64, n*n)
	angle := math.Pi / float64(n+1)
	for at := range sines {
		i, j := float64(at/n+1), float64(at%n+1)
		sines[at], values[at] = math.Sqrt(2/float64(n+1))*math.Sin(i*j*angle), 4-2*math.Cos(i*angle)-2*math.Cos(j*angle)
	}
	return ops.Compile("Poisson", func(in []*ops.Expr) []*ops.Expr {
		kappa, zero := ops.Exp(in[0]), ops.Constant(ops.Float64, 0)
		difference := func(x *ops.Expr, axis int) *ops.Expr {
			return ops.Sub(ops.Slice(x, axis, 1, x.Dim(axis)), ops.Slice(x, axis, 0, x.Dim(axis)-1))
		}
		outflow := func(u *ops.Expr, axis int) *ops.Expr {
			last := ops.Slice(kappa, axis, n-1, n)
			edge := ops.BroadcastTo(zero, last.Shape()...)
			return difference(ops.Mul(ops.Concat(axis, kappa, last), difference(ops.Concat(axis, edge, u, edge), axis)), axis)
		}
		if s := ops.Literal(sines, n, n); fast {
			transform := func(x *ops.Expr) *ops.Expr { return ops.MatMul(s, ops.MatMul(x, s)) }
			config.Preconditioner = func(r *ops.Expr) *ops.Expr { return transform(ops.Div(transform(r), ops.Literal(values, n, n))) }
		}
		total := ops.Sum(iterative.ConjugateGradients(func(u *ops.Expr) *ops.Expr {
			return ops.Neg(ops.Add(outflow(u, 0), outflow(u, 1)))
		}, ops.BroadcastTo(ops.Constant(ops.Float64, 1), n, n), config))
		return append(vjp.Pullback(total, ops.Constant(ops.Float64, 1), in[0]), total)
	})
}

func wave(n int, height, across float64) array {
	return ref.Matrix(n, n, func(i, j int) complex128 {
		return complex(height*math.Sin(across*float64(i)/float64(n))*math.Cos(across*float64(j)/float64(n)), 0)
	})
}

func TestConjugateGradientsOnAPoissonProblem(t *testing.T) {
	n := 500
	if testing.Short() || len(cpuTargets()) == 1 {
		n = 50
	}
	f := poisson(n, true, iterative.Config{Tolerance: 1e-6}) // Σu is the energy, whose error is that squared.
	at := func(field array) (total float64, gradient array) {
		out := must(f.Call(valueOf(field, f64)))
		return real(read(t, out[1]).Data[0]), read(t, out[0])
	}
	// For κ = 1, the mean of u over a unit square is 0.0351442537, from its Fourier series.
	if total, _ := at(ref.Zeros(n, n)); math.Abs(total/math.Pow(float64(n+1), 4)/0.0351442537-1) > 4/float64(n*n) {
		t.Errorf("the mean for a uniform medium is %v", total/math.Pow(float64(n+1), 4))
	}
	const h = 1e-4
	field, tangent := wave(n, 0.2, 7), wave(n, 1, 2)
	_, gradient := at(field)
	above, _ := at(field.Plus(tangent.Scaled(h)))
	below, _ := at(field.Minus(tangent.Scaled(h)))
	if got, want := gradient.Dot(tangent), (above-below)/(2*h); !(math.Abs(got/want-1) < 1e-6) {
		t.Errorf("the slope is %v, but a central difference gives %v", got, want)
	}
}

// The heap is measured from inside A, early and late in both solves. An unrolled loop would keep several vectors for each iteration.
func TestConjugateGradientsKeepNothingForAnIteration(t *testing.T) {
	const n, iterations = 250_000, 40
	const probes, each = 3, 3 + iterations + 1 // are the calls that start a solve, and all of its calls.
	var calls int
	var vectors []float64
	gauge := &ops.Custom[float64]{
		Name:   "Gauge",
		Shapes: func(in []*ops.Expr) [][]int { return [][]int{in[0].Shape()} },
		Forward: func(in, out []ops.Array[float64]) error {
			if copy(out[0].Data, in[0].Data); calls%each == probes+3 || calls%each == probes+iterations-1 {
				var m runtime.MemStats
				runtime.GC()
				runtime.GC() // which empties the pools
				runtime.ReadMemStats(&m)
				vectors = append(vectors, float64(m.HeapAlloc)/(8*n))
			}
			calls++
			return nil
		},
		VJP: func(_, _, g []*ops.Expr) []*ops.Expr { return g },
	}
	must(ops.Compile("Diagonal", func(in []*ops.Expr) []*ops.Expr {
		a := func(v *ops.Expr) *ops.Expr { return ops.Mul(in[0], gauge.Apply(v)[0]) }
		x := iterative.ConjugateGradients(a, in[0], iterative.Config{MaxIterations: iterations, NoCheck: true})
		return vjp.Pullback(x, ops.Sqrt(in[0]), in[0])
	}).Call(tensor.New(tensor.WithBacking(floats.Span(make([]float64, n), 1, 1e6)))))
	if len(vectors) != 4 || vectors[1] > vectors[0]+1 || vectors[3] > vectors[2]+1 {
		t.Errorf("the heap held %.1f vectors", vectors)
	}
}
