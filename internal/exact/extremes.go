package exact

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/backsolve/backsolve/internal/backend"
)

// Range returns the least and the greatest positive number of t's precision.
func Range(t backend.Type) (least, greatest float64) {
	if t.Real() == backend.Float32 {
		return math.SmallestNonzeroFloat32, math.MaxFloat32
	}
	return math.SmallestNonzeroFloat64, math.MaxFloat64
}

// Extremes returns positive numbers of t's precision, in random order: the ends of the range,
// where squares and exponentials leave it, the neighbours of 1, and some more of every size.
func Extremes(t backend.Type, r *rand.Rand, more int) []float64 {
	least, greatest := Range(t)
	eps, high := t.Epsilon(), math.Log(greatest)
	normal := least / eps
	low := math.Log(normal) + math.Log(eps)
	xs := []float64{
		least, 1000 * least, normal / 2, normal, math.Sqrt(least), math.Sqrt(normal), eps / 8, eps, math.Sqrt(eps),
		0.5, 1 - eps/2, 1, 1 + eps, 1 - math.Sqrt(eps), 2, 3, -math.Log(eps) / 2, -math.Log(eps),
		high / 2, -low/2 - 3, high - 0.08, high + 0.2, -low - 5, -low + 2,
		1 << 16, 1 / eps, math.Sqrt(greatest) * 1.5, greatest / 2, greatest,
	}
	for i := range more {
		power := [...]float64{low + r.Float64()*(high-low-1), 8 * r.NormFloat64(), r.NormFloat64()}[i%3]
		xs = append(xs, math.Exp(power))
	}
	for i, x := range xs {
		if t.Real() == backend.Float32 {
			xs[i] = float64(float32(x))
		}
	}
	r.Shuffle(len(xs), func(i, j int) { xs[i], xs[j] = xs[j], xs[i] })
	return xs
}

// Ulps is the error of got in units of the last place, in t, of want's larger part, which
// below the normal numbers is the least of all. Where want overflows, got must not be finite.
func Ulps(t backend.Type, got, want complex128) float64 {
	least, greatest := Range(t)
	size := max(math.Abs(real(want)), math.Abs(imag(want)))
	switch {
	case cmplx.IsInf(got) && size > greatest*(1-4*t.Epsilon()) && (t.IsComplex() || real(got)*real(want) > 0):
		return 0
	case cmplx.IsNaN(got) && size > greatest && t.IsComplex(): // complex arithmetic turns ∞ into NaN
		return 0
	}
	if ulps := cmplx.Abs(got-want) / max(size*t.Epsilon(), least); !math.IsNaN(ulps) {
		return ulps
	}
	return math.Inf(1)
}
