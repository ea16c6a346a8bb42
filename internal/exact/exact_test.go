package exact

import (
	"math"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
)

// The values are mpmath's, at 80 to 700 digits.
func TestAgainstMpmath(t *testing.T) {
	inf := complex(math.Inf(1), 0)
	for _, c := range []struct {
		f    func(Number) Number
		x    complex128
		want [3]complex128
	}{
		{Number.Exp, 709.7, [3]complex128{1.6549840276802644e308, 1.6549840276802644e308, 1.6549840276802644e308}},
		{Number.Exp, -740, [3]complex128{4.2e-322, 4.2e-322, 4.2e-322}},
		{Number.Log, 1e-320, [3]complex128{-736.8272408909739, inf, -inf}},
		{Number.Log, -2 - 5i, [3]complex128{1.683647914993237 - 1.9513027039072615i, -0.06896551724137931 + 0.1724137931034483i, 0.02497027348394768 + 0.023781212841854936i}},
		{Number.Sin, 1e300, [3]complex128{-0.8178819121159085, -0.5753861119575491, 0.8178819121159085}},
		{Number.Cos, 3 + 700i, [3]complex128{-5.0204106199965336e303 - 7.156421786938977e302i, -7.156421786938977e302 + 5.0204106199965336e303i, 5.0204106199965336e303 + 7.156421786938977e302i}},
		{Number.Sqrt, -4 + 1e-30i, [3]complex128{2.5e-31 + 2i, 3.125e-32 - 0.25i, 1.1718750000000001e-32 - 0.03125i}},
		{func(s Number) Number { return s.Shift(1).Div(s.Exp()) }, 1e-200, [3]complex128{1, -1e-200, -1}},
		{func(x Number) Number { return x.Pow(x).Div(x.Abs()) }, 2.5, [3]complex128{3.952847075210474, 5.993665384657503, 11.301733634828981}},
		{Number.Lgamma, 2, [3]complex128{0.0, 0.42278433509846713, 0.6449340668482264}},
		{Number.Lgamma, -2.457, [3]complex128{3.7496305958099786e-05, 1.5158438230460747, 9.716851444311851}},
		{Number.Digamma, 1.4616321449683622, [3]complex128{-9.241265521729427e-17, 0.9676722454476212, -0.8855263379671844}},
		{Number.Digamma, -7.25, [3]complex128{5.189977214956288, 19.61035453929327, 124.00852603656574}},
		{Number.Erfc, -0.5, [3]complex128{1.5204998778130465, -0.8787825789354448, -0.8787825789354448}},
		{Number.Erfc, 7.25, [3]complex128{1.1466900814815012e-24, -1.6782295131593287e-23, 2.4334327940810264e-22}},
		{Number.LogNormalCDF, -40, [3]complex128{-804.6084420137538, 40.02496884720726, -0.9993773316214086}},
		{Number.LogNormalCDF, 10, [3]complex128{-7.619853024160525e-24, 7.694598626706419e-23, -7.694598626706419e-22}},
		{func(y Number) Number { return y.Atan2(Constant(-2)) }, -3, [3]complex128{-2.158798930342464, -0.15384615384615385, -0.07100591715976332}},
	} {
		y := c.f(Variable(c.x, 1, 1))
		if got := [3]complex128{y.Value(), y.First(), y.Second()}; got != c.want {
			t.Errorf("at %v: got %v, want %v", c.x, got, c.want)
		}
	}
}

func TestUlps(t *testing.T) {
	inf := math.Inf(1)
	for _, c := range [][3]float64{ // got, want, ulps
		{1 + 0x1p-22, 1, 2}, {0x1p-149, 0, 1}, {inf, 1e39, 0}, {inf, inf, 0}, {-inf, 1e39, inf}, {inf, 1e38, inf}, {1, inf, inf}, {math.NaN(), 1e39, inf},
	} {
		if got := Ulps(backend.Float32, complex(c[0], 0), complex(c[1], 0)); got != c[2] {
			t.Errorf("%v for %v is %v ulps off, want %v", c[0], c[1], got, c[2])
		}
	}
}
