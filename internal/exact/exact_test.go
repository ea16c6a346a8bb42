package exact

import (
	"math"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
)

// The values are mpmath's, at 700 digits.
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
