package tests

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/cuda"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/equation"
	"github.com/backsolve/backsolve/ops/loop"
	"github.com/backsolve/backsolve/vjp"
)

var equations = map[string]func(in []expr, options ...ops.Option) expr{
	"Sylvester":        func(in []expr, o ...ops.Option) expr { return equation.Sylvester(in[0], in[1], in[2], o...) },
	"Lyapunov":         func(in []expr, o ...ops.Option) expr { return equation.Lyapunov(in[0], in[1], o...) },
	"DiscreteLyapunov": func(in []expr, o ...ops.Option) expr { return equation.DiscreteLyapunov(in[0], in[1], o...) },
	"Riccati":          func(in []expr, o ...ops.Option) expr { return equation.Riccati(in[0], in[1], in[2], in[3], o...) },
	"DiscreteRiccati": func(in []expr, o ...ops.Option) expr {
		return equation.DiscreteRiccati(in[0], in[1], in[2], in[3], o...)
	},
}

func jordan(value complex128) array { return ref.Square(value, 1, 0, value) }

func TestEquationsGradientsAtRepeatedAndDefectiveEigenvalues(t *testing.T) {
	eye, one, last := ref.Identity(2), ref.Square(1), ref.Of(dims(2, 1), 0, 1)
	for name, cases := range map[string][][]array{
		"Sylvester":        {{jordan(1), jordan(1), eye}, {eye, eye, jordan(2)}},
		"Lyapunov":         {{jordan(-1), eye}, {jordan(1), jordan(2)}, {eye, eye}},
		"DiscreteLyapunov": {{jordan(0), eye}, {jordan(2), jordan(2)}, {eye.Scaled(0.5), eye}},
		// The closed loops are defective in the first cases, and multiples of the identity in the last.
		"Riccati":         {{jordan(0), last, diag(1, 2), one}, {eye, eye, eye, eye}},
		"DiscreteRiccati": {{ref.Square(2, -1, 1, 0), ref.Of(dims(2, 1), 1, 0), diag(0, 1), ref.Square(0)}, {eye, eye, eye, eye}},
	} {
		for i, operands := range cases {
			for _, dt := range []tensor.Dtype{f64, c128} {
				g := newGraph(dt)
				in := g.inputs(operands...)
				results := must(row(name).build(in, nil))
				for order := 1; order <= 2; order++ {
					cost := g.curvedCost(results)
					if err := (bs.GradChecker{}).Check(cost, in...); err != nil {
						t.Fatalf("%s %d, %v, order %d: %v", name, i, dt, order, err)
					}
					results = must(bs.Grad(cost, in...))
				}
			}
		}
	}
}

// Member [1 2] of each result fails, in the op and in each gradient alone. Under NoCheck only that member is NaN.
func TestEquationsNameTheMemberThatFails(t *testing.T) {
	rows := func(good, bad complex128) array { return ref.Of(dims(2, 1, 1, 1), good, bad) }
	cols := func(good, bad complex128) array { return ref.Of(dims(3, 1, 1), good, good, bad) }
	lone := func(good, bad complex128) array { return ref.Of(dims(2, 3, 1, 1), good, good, good, good, good, bad) }
	one := ref.Square(1)
	for _, c := range []struct {
		name     string
		operands []array
		fault    ops.EquationFault
	}{
		{"Sylvester", []array{rows(2, 1), cols(3, -1), one}, ops.NotUnique},
		{"Lyapunov", []array{lone(-1, 0), one}, ops.NotUnique},
		{"DiscreteLyapunov", []array{lone(0.5, ref.NaN), one}, ops.NotFinite},
		{"Riccati", []array{one, one, one, lone(1, 0)}, ops.SingularCost},
		{"DiscreteRiccati", []array{rows(0.5, 2), cols(1, 0), one, one}, ops.NotStabilizing},
	} {
		f, in := equations[c.name], valuesOf(f64, c.operands)
		for i := -1; i < len(in); i++ {
			_, err := ops.Compile("f", func(in []expr) []expr {
				if i < 0 {
					return []expr{f(in)}
				}
				return vjp.Grad(ops.Sum(f(in)), in[i])
			}).Call(in...)
			if e, ok := errors.AsType[*bs.EquationError](err); !ok || e.Op != c.name || e.Fault != c.fault || !slices.Equal(e.Batch, dims(1, 2)) {
				t.Errorf("%s, gradient %d: got error %v", c.name, i, err)
			}
		}
		x := must(ops.Compile("f", func(in []expr) []expr { return []expr{f(in, ops.NoCheck)} }).Call(in...))[0].Float64s()
		if i := slices.IndexFunc(x, math.IsNaN); i != 5 {
			t.Errorf("%s, unchecked: got %v", c.name, x)
		}
	}
}

func TestEquationsPassOnACotangentThatIsNotFinite(t *testing.T) {
	got := must(ops.Compile("f", func(in []expr) []expr {
		return vjp.Grad(ops.Sum(ops.Mul(equation.Lyapunov(in[0], in[1]), in[2])), in[1])
	}).Call(valuesOf(f64, []array{ref.Square(-0.5), filled(1, 2, 1, 1), ref.Of(dims(2, 1, 1), ref.NaN, 3)})...))
	if s := fmt.Sprintf("%.9g", got[0].Float64s()); s != "[NaN 3]" {
		t.Error("got", s)
	}
}

func TestRiccatiWithoutInputs(t *testing.T) {
	f := ops.Compile("f", func(in []expr) []expr {
		b := ops.Slice(in[0], -1, 0, 0)
		return []expr{equation.DiscreteRiccati(in[0], b, in[1], ops.Slice(b, -2, 0, 0))}
	})
	near(t, "a stable A", read(t, must(f.Call(valuesOf(f64, []array{ref.Square(0.5), ref.Square(3)})...))[0]), ref.Square(4), 1e-15)
	_, err := f.Call(valuesOf(f64, []array{ref.Square(2), ref.Square(3)})...)
	wantError(t, err, "no stabilizing solution")
}

// A Schur form is kept while its matrix is, and no longer.
func TestEquationsInALoopAndInASecondRun(t *testing.T) {
	f := ops.Compile("f", func(in []expr) []expr {
		final, _ := loop.Scan(func(q, a []expr) (next, _ []expr) {
			return []expr{equation.DiscreteLyapunov(in[0], equation.DiscreteLyapunov(a[0], q[0]))}, nil
		}, []expr{ops.Identity(ops.Float64, 1)}, in[1:])
		return append(final, vjp.Grad(ops.Sum(final[0]), in[0])...)
	})
	for _, a := range []complex128{2, 3} {
		got, want := must(f.Call(valuesOf(f64, []array{ref.Square(a), ref.Of(dims(2, 1, 1), a+2, a+3)})...)), 1/((1-a*a)*(1-a*a)*(1-(a+2)*(a+2))*(1-(a+3)*(a+3)))
		near(t, "X", read(t, got[0]), ref.Square(want), 1e-14)
		near(t, "dA", read(t, got[1]), ref.Square(want*4*a/(1-a*a)), 1e-14)
	}
}

func TestEquationsRefuseBadShapes(t *testing.T) {
	in := newGraph(f64).inputs(ref.Zeros(2, 2), ref.Zeros(3, 3), ref.Zeros(3, 2), ref.Zeros(4, 2, 2), ref.Zeros(5, 2, 2), ref.Zeros(2))
	two, three, tall, four, five, vector := in[0], in[1], in[2], in[3], in[4], in[5]
	failure := func(_ *G.Node, err error) error { return err }
	riccati := func(in ...*G.Node) error { return failure(bs.Riccati(in[0], in[1], in[2], in[3])) }
	for want, err := range map[string]error{
		"Sylvester: C must have A's rows and B's columns": failure(bs.Sylvester(two, three, tall)),
		"Sylvester: the batch axes must broadcast":        failure(bs.Sylvester(four, two, five)),
		"Lyapunov: need a square":                         failure(bs.Lyapunov(tall, three)),
		"DiscreteLyapunov: Q must have A's order":         failure(bs.DiscreteLyapunov(two, three)),
		"does not apply":                                  failure(bs.Lyapunov(two, two, bs.Upper)),
		"Riccati: need A (..., n, n), B (..., n, k)":      riccati(three, tall, three, three),
		"Riccati: need a matrix":                          riccati(two, vector, two, two),
		"Riccati: the batch axes must broadcast":          riccati(two, four, two, five),
	} {
		wantError(t, err, want)
	}
}

func TestCUDAEquationsAreCountedFallbacks(t *testing.T) {
	for name, f := range equations {
		in := valuesOf(f64, row(name).draw(newSource(f64, 1), size{n: 3, k: 2, a: dims(2)}, nil))
		gradients := func(in []expr) []expr { return vjp.Grad(ops.Sum(ops.Abs2(f(in))), in...) }
		gpu, want := openGPU(t, cuda.Config{}), must(ops.Compile(name, gradients).Call(in...))
		for i, got := range must(ops.CompileOn(gpu, name, gradients).Call(in...)) {
			near(t, name, read(t, got), read(t, want[i]), 1e-12)
		}
		if gpu.Stats().Fallbacks == 0 {
			t.Errorf("%s counted no fallback", name)
		}
	}
}
