package tests

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mathext"
	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

func init() {
	special := func(name string, f func(*G.Node) (*G.Node, error), want func(float64) float64) op {
		o := elementwise(name, f, nil).onReals()
		o.miss = func(in, out []array, _ options) float64 { // Two of them have a zero among the arguments.
			return missLog(out[0], in[0].Apply(func(x complex128) complex128 { return complex(want(real(x)), 0) }))
		}
		return o
	}
	table = append(table,
		special("Lgamma", bs.Lgamma, func(x float64) float64 { return math.Log(math.Gamma(x)) }),
		special("Digamma", bs.Digamma, func(x float64) float64 { // gonum's has all its digits only far from 0.
			psi := mathext.Digamma(x + 30)
			for k := range 30 {
				psi -= 1 / (x + float64(k))
			}
			return psi
		}).thrice(),
		special("Erf", bs.Erf, math.Erf),
		special("Erfc", bs.Erfc, math.Erfc),
		special("LogNormalCDF", bs.LogNormalCDF, func(x float64) float64 { return math.Log(math.Erfc(-x/math.Sqrt2) / 2) }).thrice(),
		elementwise2("Atan2", bs.Atan2, func(y, x complex128) complex128 { return complex(math.Atan2(real(y), real(x)), 0) }).onReals(),
	)

	// These are the zeros of log Γ and ψ, the ends of the kernels' pieces, and where the normal tails underflow.
	gamma := []float64{1.4616321449683622, 1.4616, 1.9999999, 2.0000002, 2.457, 0.2, 0.26, 1.194, 0.7, 4.3, 6.5, 7.999999, 8, 9.99, 10, 14.9}
	normal := []float64{0.3, 0.501, 0.8, 1.5, 2.6, 3.9, 5.1, 5.9, 6.1, 9.3, 10.01, 13.1, 14.2, 26.4, 27.1, 37.4, 38.3, 40}
	offPoles := func(x, _ float64) bool { return x > 0 || x != math.Floor(x) }
	sweeps = append(sweeps,
		sweep{name: "Lgamma", want: func(x, _ number) number { return x.Lgamma() }, takes: offPoles, more: gamma, floor: reflected(0)},
		sweep{name: "Digamma", want: func(x, _ number) number { return x.Digamma() }, takes: offPoles, more: gamma, floor: reflected(1)},
		sweep{name: "Erf", want: func(x, _ number) number { return unity.Sub(x.Erfc()) }, more: normal, floor: underflowing},
		sweep{name: "Erfc", want: func(x, _ number) number { return x.Erfc() }, more: normal, floor: underflowing},
		sweep{name: "LogNormalCDF", want: func(x, _ number) number { return x.LogNormalCDF() }, more: normal, floor: underflowing},
		sweep{name: "Atan2", want: number.Atan2, slack: func(order int, y, x complex128, normal float64) float64 {
			return max(quotientSlack(order, x, y, normal), quotientSlack(order, y, x, normal))
		}},
	)
}

// reflected is the floor of the derivatives of log Γ, from the given one on. Below 0 each is
// a difference, and has the absolute error of its terms.
func reflected(from int) func(int, float64, float64, float64) float64 {
	return func(order int, x, _, _ float64) float64 {
		if x > 0 {
			return 0
		}
		log, _ := math.Lgamma(1 - x)
		return [...]float64{1 + math.Abs(log), 1 + math.Abs(mathext.Digamma(1-x)), 0, 16}[from+order]
	}
}

// underflowing is the floor of a second derivative that is x times a density, which may be subnormal.
func underflowing(order int, x, _, normal float64) float64 {
	return float64(order/2) * min(math.Abs(x), 40) * normal
}

func TestSpecialValues(t *testing.T) { onEachCPU(t, testSpecialValues) }

func testSpecialValues(t *testing.T, tg target) {
	inf, nan, minusZero := infinity, ref.NaN, complex(math.Copysign(0, -1), 0)
	ofY := func(x float64) func(*G.Node) (*G.Node, error) {
		return func(y *G.Node) (*G.Node, error) { return bs.Atan2(y, must(bs.Constant(y.Graph(), y.Dtype(), x))) }
	}
	type list = []complex128
	for name, c := range map[string]struct {
		f               func(*G.Node) (*G.Node, error)
		x, value, slope list
	}{
		"Lgamma":  {bs.Lgamma, list{0, -3, inf, -inf, nan}, list{inf, inf, inf, inf, nan}, list{-inf, nan, inf, nan, nan}},
		"Digamma": {bs.Digamma, list{0, minusZero, -3, inf, -inf, nan}, list{-inf, inf, nan, inf, nan, nan}, list{inf, inf, inf, 0, nan, nan}},
		"Erf":     {bs.Erf, list{inf, -inf, nan}, list{1, -1, nan}, list{0, 0, nan}},
		"Erfc":    {bs.Erfc, list{inf, -inf, nan}, list{0, 2, nan}, list{0, 0, nan}},
		"LogNormalCDF": {
			bs.LogNormalCDF, list{-40, 10, inf, -inf, nan},
			list{-804.6084420137538, -7.619853024160525e-24, 0, -inf, nan}, list{40.02496884720726, 7.694598626706419e-23, 0, inf, nan},
		},
		"Atan2 at 0":    {ofY(0), list{0, 2, inf, nan}, list{0, math.Pi / 2, math.Pi / 2, nan}, list{0, 0, 0, nan}},
		"Atan2 at -2":   {ofY(-2), list{0, minusZero, -inf}, list{math.Pi, -math.Pi, -math.Pi / 2}, list{-0.5, -0.5, 0}},
		"Atan2 at -Inf": {ofY(math.Inf(-1)), list{-1, inf}, list{-math.Pi, 3 * math.Pi / 4}, list{0, 0}},
	} {
		for _, dt := range dtypes[:2] {
			g := newGraph(dt)
			x := g.input(vector(c.x...))
			y := must(c.f(x))
			out := G.Nodes{y, gradOfSum(y, x)}
			g.run(t, tg.option())
			got := values(t, out)
			within(t, name, dt, got[0], vector(c.value...), 4)
			within(t, "the slope of "+name, dt, got[1], vector(c.slope...), 4)
		}
	}
}

// TestSpecialHighOrders has the third, fourth and fifth derivatives, as mpmath gives them at 100 digits.
func TestSpecialHighOrders(t *testing.T) { onEachCPU(t, testSpecialHighOrders) }

func testSpecialHighOrders(t *testing.T, tg target) {
	for _, c := range []struct {
		name string
		f    func(*G.Node) (*G.Node, error)
		at   map[float64][3]float64
	}{
		{"Digamma", bs.Digamma, map[float64][3]float64{
			-2.3:  {768.9350646661, 9738.671736569, 165660.0536117},
			0.01:  {600000006.2511, -240000000023.7, 1.200000000001e+14},
			3:     {0.1189394022668, -0.1362661234409, 0.2061674381339},
			1e+06: {2.000003000002e-18, -6.00001200001e-24, 2.400006000006e-29},
		}},
		{"Erf", bs.Erf, map[float64][3]float64{
			-0.25: {-1.855024726408, -3.047540621956, 9.606378047471},
			12:    {1.874828546918e-60, -4.468232495094e-59, 1.061126827541e-57},
		}},
		{"LogNormalCDF", bs.LogNormalCDF, map[float64][3]float64{
			-100000: {1.9999999976e-15, 5.999999988e-20, 2.3999999928e-24},
			-40:     {3.101744039649e-05, 2.314770043892e-06, 2.300436787763e-07},
			-3:      {0.03147067283084, 0.01893054710208, 0.01357868184773},
			-1:      {0.116931195406, 0.07917498368075, 0.04877908047077},
			-0.25:   {0.1895378684536, 0.1117761954548, 0.02582368762155},
			2:       {0.1843948150325, -0.1878546856116, -0.03109190219518},
			30:      {1.324807875256e-193, -3.965581748958e-192, 1.185700101062e-190},
		}},
		{"Atan2", func(y *G.Node) (*G.Node, error) { return bs.Atan2(y, must(bs.Constant(y.Graph(), y.Dtype(), -1.5))) }, map[float64][3]float64{
			-0.2: {0.5321014117009, 0.5786058772908, -2.384038225653},
			1.25: {-0.1319581815218, -0.1464353086244, 0.7994363972475},
		}},
	} {
		var points []complex128
		for x := range c.at {
			points = append(points, complex(x, 0))
		}
		g := newGraph(dtypes[1])
		x := g.input(vector(points...))
		orders := G.Nodes{must(c.f(x))}
		for range 5 {
			orders = append(orders, gradOfSum(orders[len(orders)-1], x))
		}
		g.run(t, tg.option())
		for i, got := range values(t, orders[3:]) {
			for j, x := range points {
				if want := c.at[real(x)][i]; !(math.Abs(real(got.Data[j])-want) <= 1e-11*math.Abs(want)) {
					t.Errorf("derivative %d of %s at %v is %v, want %v", 3+i, c.name, real(x), real(got.Data[j]), want)
				}
			}
		}
	}
}
