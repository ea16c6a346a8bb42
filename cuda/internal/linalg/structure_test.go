package linalg

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/exact"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

func TestProduct(t *testing.T) {
	eachType(t, func(r rig) {
		// Enough for cuBLAS, with the cramped emulator's few multiprocessors or a real device's many.
		large := int(math.Cbrt(float64(1000*toGemm.limit*r.gpu.Device.Limits.Multiprocessors))) + 1
		for _, c := range []struct {
			a, b, out []int
			m, n, k   int
		}{
			{nil, nil, nil, 1, 1, 1},
			{[]int{50}, []int{50}, []int{50}, 4, 4, 1},
			{[]int{2, 1}, []int{3}, []int{2, 3}, 3, 5, 2},
			{[]int{300}, []int{300}, []int{1}, 3, 3, 2},
			{[]int{2, 3, 2}, []int{3, 1}, []int{3, 1}, 2, 2, 70},
			{[]int{3}, []int{3}, []int{3}, 25, 25, 17},
			{[]int{2, 3}, []int{3}, []int{2, 1}, 131, 131, 2},
			{[]int{300}, []int{300}, nil, 33, 33, 2},
			{nil, []int{70}, []int{70}, 40, 1, 40},
			{[]int{3, 1}, []int{9}, []int{3, 9}, 11, 3, 5},
			{nil, nil, nil, large, large, large + 1},
			{[]int{2}, nil, []int{2}, large, large + 2, large/2 + 1},
			{[]int{large}, []int{large}, nil, large, large, 1},
			{nil, []int{large}, []int{large}, large, 1, large + 1},
		} {
			for i := range 16 {
				p := backend.Product{A: ref.Ops[i%4], B: ref.Ops[i/4], Scale: -0.5, Shape: shape.Join(c.out, c.m, c.n)}
				if !r.Type.IsComplex() && (p.A | p.B).Conjugates() && c.m == large {
					continue
				}
				if c.m == c.n && i%5 > 0 {
					p.Mask = ref.Triangles[i%5-1]
				}
				aRows, aCols := p.A.Dims(c.m, c.k)
				bRows, bCols := p.B.Dims(c.k, c.n)
				var factors []ref.Array
				for range 1 + (i%4+i/4)%2 {
					factors = append(factors, r.Uniform(shape.Join(c.a, aRows, aCols)...), r.Uniform(shape.Join(c.b, bRows, bCols)...))
				}
				r.agree(p, c.k, func(b backend.Backend, in []array) (array, error) { return b.Product(p, in...) }, factors...)
			}
		}
	})
}

func (r rig) program(over, result []int, steps ...backend.Step) call {
	p := &backend.Program{Type: r.Type, Steps: steps, Over: over, Shape: result}
	return func(b backend.Backend, in []array) (array, error) { return b.Map(p, in...) }
}

func step(fn backend.Fn, args ...int) (s backend.Step) {
	s.Fn = fn
	copy(s.Args[:], args)
	return s
}

func TestMapFunctions(t *testing.T) {
	eachType(t, func(r rig) {
		special := []float64{0, math.Copysign(0, -1), 1, -2, 0.75, math.Inf(1), math.Inf(-1), math.NaN()}
		var values []complex128
		for _, re := range special {
			for _, im := range special[:1+flag(r.Type.IsComplex())*(len(special)-1)] {
				values = append(values, complex(re, im))
			}
		}
		n := len(values)
		for _, fn := range backend.Functions(r.Type) {
			over := []int{n, n}
			f := r.program(over, over, step(backend.Load, 0), step(backend.Load, 1), step(fn, 0, 1, 0))
			r.agree(fn, 1, f, r.Uniform(n, 1), r.Uniform(n))
			r.agree(fn, 1, f, ref.Of([]int{n, 1}, values...), ref.Of([]int{n}, values...))
			r.agreeAtExtremes(fn)
		}
	})
}

// agreeAtExtremes holds each element to the CPU's in its own last places. Angles stay
// below 2²⁹, beyond which the CPU's sine has only a small absolute error.
func (r rig) agreeAtExtremes(fn backend.Fn) {
	r.Helper()
	random := rand.New(rand.NewPCG(uint64(fn), 1))
	draw := func(angle bool) (xs []float64) {
		for _, x := range exact.Extremes(r.Type, random, 30) {
			if angle && x >= 1<<29 {
				x = 1
			}
			xs = append(xs, x*float64(1-2*random.IntN(2)))
		}
		return xs
	}
	var in [2]ref.Array
	for i := range in {
		re, im := draw(fn == backend.Sin || fn == backend.Cos), draw(fn.Costly() && fn != backend.Sqrt && fn != backend.Log)
		in[i] = ref.Tabulate([]int{len(re), len(im)}, func(at []int) complex128 { return complex(re[at[i]], im[at[1-i]]) }).Rounded(r.Type)
	}
	f := r.program(in[0].Shape, in[0].Shape, step(backend.Load, 0), step(backend.Load, 1), step(fn, 0, 1, 0))
	wanted, gotten := r.Read(r.on(host, f, in[:]...)), r.Read(r.on(r.gpu, f, in[:]...))
	for i, want := range wanted.Data {
		got, x, y, allowed := gotten.Data[i], in[0].Data[i], in[1].Data[i], 8.0
		if fn == backend.Pow {
			allowed *= (1 + cmplx.Abs(y)) * (4 + math.Abs(float64(scalar.Exponent(x))))
		}
		if (fn == backend.Lgamma || fn == backend.Digamma) && real(x) < 0 { // The reflection is a difference of terms of about this size.
			allowed *= max(1, 4/cmplx.Abs(want))
		}
		if bothLost := !scalar.IsFinite(got) && !scalar.IsFinite(want); !bothLost && exact.Ulps(r.Type, got, want) > allowed {
			r.Fatalf("%v(%v, %v) is %v, want %v", fn, x, y, got, want)
		}
	}
}

func TestMapSums(t *testing.T) {
	eachType(t, func(r rig) {
		steps := []backend.Step{
			step(backend.Load, 1), {Fn: backend.Const, Value: 3}, step(backend.Load, 0), step(backend.Add, 0, 1), step(backend.Mul, 3, 2),
		}
		for _, c := range [][4][]int{ // over, result, operands
			{{}, {}, {}, {}},
			{{2, 3, 4, 5}, {2, 3, 4, 5}, {2, 1, 4, 1}, {3, 1, 5}},
			{{2, 3, 4, 5}, {3, 1, 5}, {2, 1, 4, 1}, {3, 1, 5}},
			{{7, 100}, {7, 1}, {7, 100}, {100}},
			{{5000, 3}, {3}, {5000, 3}, {}},
			{{300_001}, {}, {300_001}, {1}},
		} {
			positive := r.Uniform(c[2]...)
			for i := range positive.Data {
				positive.Data[i]++
			}
			r.agree(c, 1, r.program(c[0], c[1], steps...), positive, r.Uniform(c[3]...))
			if !r.Type.IsComplex() {
				p := &backend.Program{Type: r.Type, Steps: steps, Over: c[0], Shape: c[1], Greatest: true}
				r.agree(p, 1, func(b backend.Backend, in []array) (array, error) { return b.Map(p, in...) }, r.Uniform(c[2]...), r.Uniform(c[3]...))
			}
		}
		r.agree("no operand", 1, r.program([]int{40, 2}, []int{2}, steps[1]))

		every := []backend.Step{step(backend.Load, 0)}
		operands := []ref.Array{r.Uniform(2, 3)}
		for i := 1; i < backend.MaxOperands; i++ {
			every = append(every, step(backend.Load, i), step(backend.Sub, len(every), len(every)-1))
			operands = append(operands, r.Uniform(1+i%2, 3))
		}
		r.agree("every operand", 1, r.program([]int{2, 3}, []int{2, 3}, every...), operands...)
	})
}

func TestViews(t *testing.T) {
	eachType(t, func(r rig) {
		x := r.Uniform(3, 20, 30)
		for _, v := range []backend.View{
			{Offset: 7},
			{Offset: 1, Shape: []int{3, 20}, Strides: []int{600, 31}},
			{Shape: []int{30, 3, 20}, Strides: []int{1, 600, 30}},
		} {
			part := r.Uniform(v.Shape...)
			r.agree(v, 0, func(b backend.Backend, in []array) (array, error) { return b.Gather(in[0], v) }, x)
			r.agree(v, 0, func(b backend.Backend, in []array) (array, error) { return b.Scatter(in[0], in[1], v) }, x, part)
			r.agree(v, 0, func(b backend.Backend, in []array) (array, error) {
				return b.Scatter(array{Type: r.Type, Shape: x.Shape}, in[0], v)
			}, part)
		}
		for _, band := range [][2]int{{-30, -1}, {0, 0}, {3, 99}, {1, 0}} {
			r.agree(band, 0, func(b backend.Backend, in []array) (array, error) { return b.Band(in[0], band[0], band[1]) }, x.Part(backend.Upper, ref.NaN))
		}
		r.agree("convert", 0, func(b backend.Backend, in []array) (array, error) { return b.Convert(in[0], r.Type^backend.Complex64) }, x)
	})
}
