package tests

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/ref"
)

func TestSpectralAnswers(t *testing.T) { onEachCPU(t, testSpectralAnswers) }

func testSpectralAnswers(t *testing.T, tg target) {
	half, design := complex(math.Sqrt(0.5), 0), ref.Of(dims(4, 3), 1, 1, 0, 1, 1, 0, 1, 0, 1, 1, 0, 1)
	for i, c := range []struct {
		row       string
		in, want  []array
		roundoffs float64
	}{
		{"Eigh", []array{matrix(2, 1, 1, 2)}, []array{vector(1, 3), matrix(half, half, -half, half)}, 30},
		{"SVD", []array{matrix(0, -2, 3, 0)}, []array{matrix(0, 1, 1, 0), vector(3, 2), matrix(1, 0, 0, -1)}, 30},
		{"NearestRotation", []array{diag(3, 2, -1)}, []array{diag(1, 1, 1)}, 30},
		{"NearestRotation", []array{diag(-3, 2, 1)}, []array{diag(-1, 1, -1)}, 30},
		{"Polar", []array{diag(-3, 2)}, []array{diag(-1, 1), diag(3, 2)}, 30},
		{"Lstsq/MinNorm", []array{design, vector(1, 3, 6, 8)}, []array{vector(3, -1, 4)}, 30},
		{"Pinv", []array{ones}, []array{ones.Scaled(0.25)}, 30},
		{"Pinv", []array{ref.Zeros(2, 3)}, []array{ref.Zeros(3, 2)}, 0},
		{"HermitianSqrt", []array{ref.Square(1, 2, 2, 2, 4, 4, 2, 4, 4)}, []array{ref.Square(1, 2, 2, 2, 4, 4, 2, 4, 4).Scaled(1. / 3)}, 30},
		{"HermitianSqrt", []array{diag(4, -1e-17)}, []array{diag(2, 0)}, 0},
		{"HermitianSqrt", []array{diag(0, 0)}, []array{diag(0, 0)}, 0},
		{"Expm", []array{matrix(-1000, 1000, 1000, -1000)}, []array{ones.Scaled(0.5)}, 2 * 2000}, // Its condition number is 2000.
	} {
		for _, dt := range []tensor.Dtype{f32, f64} {
			for j, got := range must(sample{op: row(c.row), dt: dt}.forward(t, tg, false, c.in)) {
				near(t, fmt.Sprint("case ", i, ", ", c.row, ", ", dt), got, c.want[j], c.roundoffs*epsilon(dt))
			}
		}
	}
}

func TestPinvTolerance(t *testing.T) {
	g := newGraph(f64)
	a := g.input(diag(8, 2, 1))
	results := G.Nodes{must(bs.Pinv(a, 0.12)), must(bs.Pinv(a, 0.125)), must(bs.Pinv(a, 1))}
	g.run(t)
	for i, want := range []array{diag(.125, .5, 1), diag(.125, .5, 0), diag(0, 0, 0)} {
		near(t, fmt.Sprint("result ", i), read(t, results[i].Value()), want, 0)
	}
}

// TestSpectralScales wants a function and its gradient to scale as they should, far from 1.
func TestSpectralScales(t *testing.T) {
	for name, degree := range map[string]float64{"Eigh": 0, "SVD": 1, "Polar": 1, "NearestRotation": 0, "HermitianSqrt": 0.5} {
		for dt, scale := range map[tensor.Dtype]float64{f32: 0x1p100, f64: 0x1p1000} {
			s := sample{row(name), dt, size{3, 1, nil, nil}, nil}
			at := func(scale float64) (out, grad array) {
				g := newGraph(dt)
				in := g.inputs(s.draw()[0].Scaled(scale))
				results := must(s.op.build(in, nil))
				last := results[min(1, len(results)-1):][:1]
				grad = routes[0].run(t, g, g.linearCost(last), in, cpuTargets()[0].option())[0]
				return values(t, last)[0].Scaled(math.Pow(scale, -degree)), grad.Scaled(math.Pow(scale, 1-degree))
			}
			want, wantGrad := at(1)
			for _, scale := range []float64{scale, 1 / scale} {
				out, grad := at(scale)
				near(t, fmt.Sprint(name, " at ", scale), out, want, 30*epsilon(dt))
				near(t, fmt.Sprint(name, "'s gradient at ", scale), grad, wantGrad, 30*epsilon(dt))
			}
		}
	}
}

func TestSpectralErrors(t *testing.T) { onEachCPU(t, testSpectralErrors) }

// testSpectralErrors spoils members [1 2] and [1 19] of a batch.
func testSpectralErrors(t *testing.T, tg target) {
	check := func(o *op, dt tensor.Dtype, bad complex128, want error) {
		in := []array{diag(1, 2).Repeated(dims(2, 20)), vector(1, 1)}[:len(sample{o, dt, size{n: 2}, nil}.draw())]
		good := must(sample{op: o, dt: dt}.forward(t, tg, false, in))
		in[0].Member(dims(1, 2)).Data[3], in[0].Member(dims(1, 19)).Data[0] = bad, bad
		if _, err := (sample{op: o, dt: dt}).forward(t, tg, false, in); !errorIs(err, want) {
			t.Errorf("%s of %v: got %v, want %v", o.name, bad, err, want)
		}
		for i, got := range must(sample{op: o, dt: dt, options: options{bs.NoCheck}}.forward(t, tg, false, in)) {
			each := dims(40, 1, len(got.Data)/40)
			want := good[i].As(each...).Edit(func(member, _, _ int, x complex128) complex128 { return when(member == 22 || member == 39, ref.NaN, x) })
			if !got.As(each...).Identical(want) {
				t.Errorf("%s of %v under NoCheck: result %d is not NaN in just the bad members", o.name, bad, i)
			}
		}
	}
	for i, o := range spectralRows() {
		call, _, _ := strings.Cut(o.name, "/")
		dt := o.takes(dtypes...)[i%len(o.takes(dtypes...))]
		if call != "QR" {
			check(&o, dt, []complex128{ref.NaN, complex(math.Inf(-1), 0)}[i%2], &bs.SpectralError{Op: call, Batch: dims(1, 2), NotFinite: true})
		}
		if indefinite := (&bs.NotPositiveDefiniteError{Op: call, Batch: dims(1, 2)}); strings.HasPrefix(call, "Hermitian") {
			check(&o, dt, -1e-5, indefinite)
			if call != "HermitianSqrt" {
				check(&o, dt, 0, indefinite)
			}
		}
	}
}

// errorIs reports whether err wraps an error of want's type that equals it.
func errorIs(err, want error) bool {
	got := reflect.New(reflect.TypeOf(want))
	return errors.As(err, got.Interface()) && reflect.DeepEqual(got.Elem().Interface(), want)
}

func TestSpectralRefusals(t *testing.T) {
	g := newGraph(f64)
	square, wide, complexes := g.declare(f64, 2, 2), g.declare(f64, 2, 3), g.declare(c128, 2, 2)
	failure := func(_ *G.Node, err error) error { return err }
	for want, err := range map[string]error{
		"Eigvalsh: need a square":                   failure(bs.Eigvalsh(wide)),
		"Expm: need a square":                       failure(bs.Expm(wide)),
		"NearestRotation: need a square":            failure(bs.NearestRotation(wide)),
		"NearestRotation: need float32 or float64":  failure(bs.NearestRotation(complexes)),
		"HermitianLog: option Right does not apply": failure(bs.HermitianLog(square, bs.Right)),
		"Solve: option MinNorm does not apply":      failure(bs.Solve(square, square, bs.MinNorm)),
		"not negative; got -1":                      failure(bs.Pinv(square, -1)),
		"not negative; got NaN":                     failure(bs.Pinv(square, math.NaN())),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// vectorCounter counts the decompositions that find vectors, and those that do not.
type vectorCounter struct {
	*cpu.Backend
	calls map[bool]int
}

func (c vectorCounter) Eigh(a backend.Array, upper, vectors, check bool) ([]backend.Array, error) {
	c.calls[vectors]++
	return c.Backend.Eigh(a, upper, vectors, check)
}

func (c vectorCounter) SVD(a backend.Array, vectors, check bool) ([]backend.Array, error) {
	c.calls[vectors]++
	return c.Backend.SVD(a, vectors, check)
}

func TestValuesFindVectorsOnlyForAGradient(t *testing.T) {
	for _, name := range []string{"Eigvalsh", "SVDVals"} {
		for _, r := range routes[:2] {
			counter := &vectorCounter{cpu.New(kernel.Sets()[0]), map[bool]int{}}
			tg, s := target{engine: value.NewEngine(counter, false)}, sample{row(name), f64, size{n: 3}, nil}
			must(s.forward(t, tg, false, s.draw()))
			s.differentiate(t, tg, r, valuesOf(f64, s.draw())...)
			if counter.calls[false] != 1 || counter.calls[true] != 1 {
				t.Errorf("%s, %s: a forward run and a step made the calls %v", name, r.name, counter.calls)
			}
		}
	}
}
