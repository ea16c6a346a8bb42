package graphs_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
)

// at returns F, Q, H or R at one time. A part that is longer than one matrix has one for each.
func (s series) at(part, t int) []float64 {
	size := s.shapes()[part][0] * s.shapes()[part][1]
	return s.parts[part][t*size%len(s.parts[part]):][:size]
}

// exactly returns the log likelihood and what Filter and Smooth should. It conditions
// the joint normal of all the states on one observed value at a time, with digits to spare. R must be diagonal.
func (s series) exactly() (logDensity float64, all [4][]float64) {
	number := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(400) }
	float := func(x *big.Float) float64 { v, _ := x.Float64(); return v }
	addProduct := func(sum, a, b *big.Float) { sum.Add(sum, new(big.Float).Mul(a, b)) }
	n, size := s.n, s.n*s.steps()
	a := make([][]*big.Float, size) // holds the covariance, and then the mean as a last column
	for i := range a {
		for range size + 1 {
			a[i] = append(a[i], number(0))
		}
		at, own := i/n*n, s.at(2, max(i/n-1, 0))
		if i < n {
			a[i][size], own = number(s.parts[5][i]), s.parts[6]
		}
		for j := range size + 1 {
			for k := 0; k < n && i >= n && (j < at || j == size); k++ {
				addProduct(a[i][j], number(s.at(1, i/n-1)[i%n*n+k]), a[at-n+k][j])
			}
		}
		for j := at; j <= i; j++ {
			a[i][j] = number(own[i%n*n+j%n])
			for k := 0; k < n && i >= n; k++ {
				addProduct(a[i][j], number(s.at(1, i/n-1)[j%n*n+k]), a[i][at-n+k])
			}
		}
		for j := range i {
			a[j][i].Set(a[i][j])
		}
	}
	record := func(which, t int) {
		for _, row := range a[t*n:][:n] {
			all[which] = append(all[which], float(row[size]))
			for _, v := range row[t*n:][:n] {
				all[which+1] = append(all[which+1], float(v))
			}
		}
	}
	for i, y := range s.parts[0] {
		if t, j := i/s.p, i%s.p; !math.IsNaN(y) {
			cross, variance := make([]*big.Float, size+1), number(s.at(4, t)[j*s.p+j])
			for c := range cross {
				cross[c] = number(0)
				for k, h := range s.at(3, t)[j*n:][:n] {
					addProduct(cross[c], number(h), a[t*n+k][c])
				}
			}
			for k, h := range s.at(3, t)[j*n:][:n] {
				addProduct(variance, number(h), cross[t*n+k])
			}
			residual := float(cross[size].Sub(cross[size], number(y)))
			logDensity -= (residual*residual/float(variance) + math.Log(2*math.Pi*float(variance))) / 2
			for r := range a {
				gain := new(big.Float).Quo(cross[r], variance)
				gain.Neg(gain)
				for c := range cross {
					addProduct(a[r][c], gain, cross[c])
				}
			}
		}
		if i%s.p == s.p-1 {
			record(0, i/s.p)
		}
	}
	for t := range s.steps() {
		record(2, t)
	}
	return logDensity, all
}

// The first observations come long after the start. Nothing moves meanwhile, so the likelihood is that of the rest alone.
func TestVagueStartsThatLastAreAccurateOrRefused(t *testing.T) {
	for variance, refused := range map[float64]bool{1e8: false, 1e15: true} {
		s := series{2, 1, [7][]float64{{0.3, 1, -0.4}, {1, 0, 0, 1}, {0, 0, 0, 0}, {1, 0.7}, {1}, {0, 0}, {variance, 0, 0, variance}}}
		want, _ := s.exactly()
		s.parts[0] = append(slices.Repeat([]float64{missing}, 1000), s.parts[0]...)
		in := s.nodes(backend.Float64)
		likelihood := G.Must(stateSpace(in).LogLikelihood(in[0]))
		if err := runError(t, likelihood); refused != (err != nil) {
			t.Errorf("from %g: got %v", variance, err)
		} else if !refused {
			expect(t, "the likelihood", elements(likelihood.Value()), []float64{want}, 1e-7)
		}
	}
}

// However vague the start, each result has six digits or is refused, and a start that is vague enough for any use is not refused.
func TestVagueStartsAreAccurateOrRefused(t *testing.T) {
	y := uniform(-2, 2).draw(rand.New(rand.NewPCG(1, 2)), 10)
	late := slices.Concat([]float64{missing, missing, missing}, y[3:])
	trend := func(y []float64, q ...float64) [7][]float64 {
		return [7][]float64{y, {1, 1, 0, 1}, q, {1, 0}, {1}, {0, 0}, {1, 0, 0, 1}}
	}
	for name, c := range map[string]struct {
		series
		accepted float64 // is the greatest initial variance that must be.
	}{
		"a level":        {series{1, 1, [7][]float64{late, {1}, {0.3}, {1.1}, {1}, {0}, {1}}}, 1e24},
		"two sensors":    {series{1, 2, [7][]float64{y, {1}, {0.3}, {1, 0.7}, {1, 0, 0, 2}, {0}, {1}}}, 1e8},
		"a trend":        {series{2, 1, trend(y, 0.3, 0, 0, 0.01)}, 1e8},
		"a late line":    {series{2, 1, trend(late, 0, 0, 0, 0)}, 1e8},
		"two levels":     {series{2, 1, [7][]float64{y, {1, 0, 0, 1}, {0.3, 0, 0, 0.1}, {1, 0.7}, {1}, {0, 0}, {1, 0, 0, 1}}}, 1e8},
		"a graded cycle": {series{2, 1, [7][]float64{late, {0.6, 0.8, -0.8, 0.6}, {0.1, 0, 0, 0.1}, {1, 0}, {1}, {0, 0}, {1, 0, 0, 1e-7}}}, 1e8},
		"ARMA":           {series{2, 1, [7][]float64{y, {0.5, 1, 0, 0}, {1, 0.5, 0.5, 0.25}, {1, 0}, {0}, {0, 0}, {1, 0, 0, 1}}}, 1e8},
		"seasons": {series{4, 1, [7][]float64{
			y, {1, 1, 0, 0, 0, 1, 0, 0, 0, 0, -1, -1, 0, 0, 1, 0}, {0.3, 0, 0, 0, 0, 0.01, 0, 0, 0, 0, 0.1, 0, 0, 0, 0, 0},
			{1, 0, 1, 0}, {1}, {0, 0, 0, 0}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1},
		}}, 1e8},
	} {
		in, unit := c.nodes(backend.Float64), slices.Clone(c.parts[6])
		likelihood, got := G.Must(stateSpace(in).LogLikelihood(in[0])), moments(in)
		for _, variance := range []float64{1e8, 1e9, 3e9, 1e10, 3e10, 1e12, 1e15, 1e24, 1e30} {
			for i, v := range unit {
				c.parts[6][i] = v * variance
			}
			copy(in[6].Value().Data().([]float64), c.parts[6])
			answered := func(out *G.Node) bool {
				err := runError(t, out)
				if err != nil && (variance <= c.accepted || !strings.Contains(err.Error(), "lower InitialCov")) {
					t.Errorf("%s from %g: %v", name, variance, err)
				}
				return err == nil
			}
			logDensity, want := c.exactly()
			if answered(likelihood) {
				expect(t, fmt.Sprintf("%s from %g", name, variance), elements(likelihood.Value()), []float64{logDensity}, 1e-6)
			}
			for i := range want {
				if !answered(got[i]) {
					continue
				}
				// Each step is judged alone, since an early variance would hide the errors of the rest.
				size, values := len(want[i])/c.steps(), elements(got[i].Value())
				for step := range c.steps() {
					withUnit := func(x []float64) []float64 { return slices.Concat(x[step*size:][:size], []float64{1}) }
					expect(t, fmt.Sprintf("%s from %g, %s %d", name, variance, momentNames[i], step), withUnit(values), withUnit(want[i]), 1e-6)
				}
			}
		}
	}
}
