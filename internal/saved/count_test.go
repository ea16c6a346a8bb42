package saved

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mathext"
)

// The reference integrates the Poisson distribution over the mean's logarithm in fine steps.
func TestCountIntervalsAreQuantiles(t *testing.T) {
	for _, mean := range []float64{-3, 0, 1, 3, 7, 12} {
		for _, deviation := range []float64{0, 0.01, 0.1, 0.4, 1, 2} {
			atMost := func(k float64) (sum float64) {
				const step = 0.004
				for z := -6.0; z < 6 && k >= 0; z += step {
					sum += step * math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) * mathext.GammaIncRegComp(k+1, math.Exp(mean+z*deviation))
				}
				return sum
			}
			for p, z := range map[float64]float64{tail: -band, 1 - tail: band} {
				if k := (count{mean, deviation}).quantile(p, z); !(atMost(k) > p-2e-4 && atMost(k-1) < p+2e-4) {
					t.Errorf("at %v ± %v the quantile at %v is %v, where the distribution steps from %v to %v", mean, deviation, p, k, atMost(k-1), atMost(k))
				}
			}
		}
	}
}
