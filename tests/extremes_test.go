package tests

import (
	"flag"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"sync"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/exact"
)

type number = exact.Number

var unity = exact.Constant(1)

// A sweep holds a function, of x or of x and y, and its first two derivatives to a reference.
type sweep struct {
	name string // of its row in the table
	want func(x, y number) number
	// takes, if set, says where the real function is defined and smooth.
	takes func(x, y float64) bool
	// slack, if set, multiplies the error allowed in the derivative of an order. It is infinite
	// where the manual promises nothing. Normal is the type's least normal number.
	slack func(order int, x, y complex128, normal float64) float64
	// floor, if set, is the least size in whose last places the error of a real function is measured.
	floor func(order int, x, y, normal float64) float64
	more  []float64 // arguments to take beside the extremes
	row   *op       // if set, stands in for the table's
}

func (s sweep) op() *op {
	if s.row != nil {
		return s.row
	}
	return row(s.name)
}

func positive(x, _ float64) bool { return x > 0 }

func distinct(x, y float64) bool { return x != y }

// winding allows for package math, whose sine of a huge angle has a small absolute error, not a small relative one.
func winding(angleOf func(complex128) float64) func(int, complex128, complex128, float64) float64 {
	return func(_ int, x, _ complex128, _ float64) float64 {
		if angle := angleOf(x); math.Abs(angle) >= 1<<29 {
			return 1 / min(math.Abs(math.Sin(angle)), math.Abs(math.Cos(angle)))
		}
		return 1
	}
}

// powerSlack is the condition number. Second derivatives need xʸ and x^(y−2) to be in range.
func powerSlack(order int, x, y complex128, normal float64) float64 {
	e := scalar.Exponent(x)
	log := cmplx.Log(scalar.Ldexp(x, -e)) + complex(float64(e)*math.Ln2, 0)
	if order == 2 && max(math.Abs(real(y*log)), real((y-2)*log)) > -math.Log(normal) {
		return math.Inf(1)
	}
	condition := (1 + cmplx.Abs(y)) * (1 + cmplx.Abs(log))
	if order == 2 { // The mixed derivative, x^(y−1)·(1 + y·log x), has a zero.
		condition /= min(1, cmplx.Abs(1+y*log))
	}
	return condition
}

// quotientSlack allows the derivatives, which start from x/y, no more digits than a subnormal x has.
func quotientSlack(order int, x, _ complex128, normal float64) float64 {
	return max(1, float64(min(order, 1))*normal/cmplx.Abs(x))
}

// modulusSlack allows for the curvature Im(x)²/|x|³, which is found from the sine of x's angle, squared.
func modulusSlack(order int, x, _ complex128, normal float64) float64 {
	if sine := imag(x) / cmplx.Abs(x); order == 2 && imag(x) != 0 {
		return max(1, normal/(sine*sine))
	}
	return 1
}

// pick returns the greater of x and y if sign is 1, and the lesser if it is −1.
func pick(sign float64) func(x, y number) number {
	return func(x, y number) number {
		if sign*real(x.Value()) > sign*real(y.Value()) {
			return x
		}
		return y
	}
}

var sweeps = []sweep{
	{name: "Exp", want: func(x, _ number) number { return x.Exp() }},
	{name: "Expm1", want: func(x, _ number) number { return x.Exp().Shift(-1) }},
	{name: "Log", want: func(x, _ number) number { return x.Log() }, takes: positive},
	{name: "Log1p", want: func(x, _ number) number { return x.Shift(1).Log() }, takes: func(x, _ float64) bool { return x > -1 }},
	{name: "Sqrt", want: func(x, _ number) number { return x.Sqrt() }, takes: positive},
	{name: "Sin", want: func(x, _ number) number { return x.Sin() }, slack: winding(func(x complex128) float64 { return real(x) })},
	{name: "Cos", want: func(x, _ number) number { return x.Cos() }, slack: winding(func(x complex128) float64 { return real(x) })},
	{
		name: "Tanh", want: func(x, _ number) number { return unity.Sub(exact.Constant(2).Div(x.Scale(2).Exp().Shift(1))) },
		slack: winding(func(x complex128) float64 { return imag(x) }),
	},
	{
		name: "Sigmoid", want: func(x, _ number) number { return unity.Div(x.Scale(-1).Exp().Shift(1)) },
		slack: winding(func(x complex128) float64 { return imag(x) / 2 }),
	},
	{name: "Softplus", want: func(x, _ number) number {
		if real(x.Value()) > 1e5 { // The reference's exponential ends not far above.
			return x
		}
		return x.Exp().Shift(1).Log()
	}},
	{name: "Abs", want: func(x, _ number) number { return x.Abs() }, slack: modulusSlack},
	{name: "Abs2", want: func(x, _ number) number { return x.Mul(x.Conj()) }},
	{name: "Neg", want: func(x, _ number) number { return x.Scale(-1) }},
	{name: "Scale", want: func(x, _ number) number { return x.Scale(-1.5) }},
	{name: "Conj", want: func(x, _ number) number { return x.Conj() }},
	{name: "Real", want: func(x, _ number) number { return x.Add(x.Conj()).Scale(0.5) }},
	{name: "Add", want: number.Add},
	{name: "Sub", want: number.Sub},
	{name: "Mul", want: number.Mul},
	{name: "Div", want: number.Div, slack: quotientSlack},
	{name: "Maximum", want: pick(1), takes: distinct},
	{name: "Minimum", want: pick(-1), takes: distinct},
	{name: "Pow", want: number.Pow, takes: positive, slack: powerSlack},
}

var sweepSeed = flag.Uint64("extremes.seed", 1, "the seed of TestExtremes' arguments")

// sweepUlps is the most that a well-conditioned result may be off.
const sweepUlps = 8

// arguments draws n columns of extremes with either sign, and of a complex type with an imaginary part
// that is an ordinary number or another extreme. Half of the second column nearly equals the first.
func (s sweep) arguments(dt tensor.Dtype, n int) (columns []array) {
	t, r := typeOf(dt), rand.New(rand.NewPCG(*sweepSeed, uint64(len(s.name))))
	draw := func() (xs []float64) {
		for _, x := range append(exact.Extremes(t, r, 12), s.more...) {
			xs = append(xs, x, -x)
		}
		r.Shuffle(len(xs), func(i, j int) { xs[i], xs[j] = xs[j], xs[i] })
		return xs
	}
	var all [2][]complex128
	xs, ys, xi, yi := draw(), draw(), draw(), draw()
	for i := range xs {
		x, y := complex(xs[i], [...]float64{xi[i], r.NormFloat64()}[i%2]), complex(ys[i], yi[i])
		for _, y := range []complex128{y, [...]complex128{x * complex(1-t.Epsilon(), 0), complex(3*r.NormFloat64(), r.NormFloat64())}[i/2%2]}[:n] {
			if pair := vector(x, y).Rounded(t).Data; t.IsComplex() || s.takes == nil || s.takes(real(pair[0]), real(pair[1])) {
				all[0], all[1] = append(all[0], pair[0]), append(all[1], pair[1])
			}
		}
	}
	return []array{vector(all[0]...), vector(all[1]...)}[:n]
}

// A derivative is taken along the real part of one argument, and then of another.
type derivative struct{ first, second int }

var derivatives = [][]derivative{1: {{0, 0}}, 2: {{0, 0}, {0, 1}, {1, 0}, {1, 1}}}

type sweepKey struct {
	name string
	dt   tensor.Dtype
	derivative
}

var references sync.Map // Every back end is held to the same ones.

// reference returns the function's values, its first derivatives and its second.
func (s sweep) reference(dt tensor.Dtype, in []array, d derivative) (want [3][]complex128) {
	if known, ok := references.Load(sweepKey{s.name, dt, d}); ok {
		return known.([3][]complex128)
	}
	for i := range in[0].Data {
		var x [2]number
		for j, a := range in {
			x[j] = exact.Variable(a.Data[i], when(j == d.first, 1, 0), when(j == d.second, 1, 0))
		}
		f := s.want(x[0], x[1])
		want = [3][]complex128{append(want[0], f.Value()), append(want[1], f.First()), append(want[2], f.Second())}
	}
	references.Store(sweepKey{s.name, dt, d}, want)
	return want
}

func TestExtremes(t *testing.T) { onEachCPU(t, runExtremes) }

func runExtremes(t *testing.T, tg target) {
	if tg.maxOrder > 0 {
		t.Skip("the emulator would compile hundreds of kernels; TestMapFunctions holds its functions to the CPU's")
	}
	for i, s := range sweeps {
		for j, dt := range s.op().takes(dtypes...) {
			if !testing.Short() || (i+j)%4 == 0 {
				t.Run(s.name+"/"+dt.String(), func(t *testing.T) { s.check(t, tg, dt) })
			}
		}
	}
}

func (s sweep) check(t *testing.T, tg target, dt tensor.Dtype) {
	o := s.op()
	in := s.arguments(dt, len(sample{o, dt, size{n: 1, k: 1}, nil}.draw()))
	least, _ := exact.Range(typeOf(dt))
	normal := least / typeOf(dt).Epsilon()
	for _, d := range derivatives[len(in)] {
		g := newGraph(dt)
		x := g.inputs(in...)
		// For a holomorphic f, the gradient of Re f is the conjugate of f′.
		slope := func(f *G.Node, along int) *G.Node { return must(bs.Conj(gradOfSum(must(bs.Real(f)), x[along]))) }
		value := must(o.build(x, nil))[0]
		first := slope(value, d.first)
		results := G.Nodes{value, first, slope(first, d.second)}
		if s.name == "Abs" || s.name == "Abs2" || s.name == "Conj" || s.name == "Real" {
			results[1], results[2] = must(bs.Real(results[1])), must(bs.Real(results[2]))
		}
		g.run(t, tg.option())
		got, want := values(t, results), s.reference(dt, in, d)
		for i, x := range in[0].Data {
			for order := range got {
				y, allowed := in[len(in)-1].Data[i], float64(sweepUlps)
				if s.slack != nil {
					allowed *= s.slack(order, x, y, normal)
				}
				got, want := got[order].Data[i], want[order][i]
				if !typeOf(dt).IsComplex() {
					want = realPart(want)
				}
				if s.floor != nil {
					allowed *= max(1, s.floor(order, real(x), real(y), normal)/max(cmplx.Abs(want), normal))
				}
				if ulps := exact.Ulps(typeOf(dt), got, want); ulps > allowed {
					t.Errorf("derivative %d %v at %.9g, %.9g is %.9g, want %.9g: %.3g ulps", order, d, x, y, got, want, ulps)
				}
			}
		}
	}
}
