package descent

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// scipy holds the evaluations and the last loss of SciPy 1.18.1's minimize(method="L-BFGS-B", jac=True), with its defaults.
// It called these same Go functions through a pipe, and reported success on every one.
var scipy = map[string]struct {
	evaluations int
	loss        float64
}{
	"Beale":                        {16, 1.948385057156e-15},
	"Beale, hard":                  {251, 0.4534736114991},
	"BiggsEXP2":                    {14, 1.337300440103e-12},
	"BiggsEXP3":                    {23, 1.728829026199e-12},
	"BiggsEXP4":                    {34, 8.039400956019e-10},
	"BiggsEXP5":                    {55, 0.002649987850799},
	"BiggsEXP6":                    {42, 0.005655649930279},
	"Box3D":                        {38, 7.759693866322e-13},
	"BrownBadlyScaled":             {25, 2.061537090937e-15},
	"BrownAndDennis":               {19, 85822.20162965},
	"PowellSingular 4":             {36, 6.21130266019e-10},
	"PowellSingular 100":           {29, 1.681621216802e-07},
	"Rosenbrock 2":                 {44, 2.807649871036e-12},
	"Rosenbrock 10":                {88, 1.044719067383e-11},
	"Rosenbrock 100":               {630, 3.202742890359e-10},
	"Gaussian":                     {4, 1.17672147197e-08},
	"Gulf":                         {57, 2.130149831072e-13},
	"HelicalValley":                {32, 1.907816625582e-11},
	"PenaltyI 4":                   {15, 2.424166231942e-05},
	"PenaltyI 10":                  {20, 7.446644216739e-05},
	"PenaltyII 4":                  {18, 9.733558536472e-06},
	"PenaltyII 10":                 {20, 0.0002938939723517},
	"PowellBadlyScaled":            {4, 0.1351881730535},
	"Sphere":                       {4, 5.916456789158e-30},
	"Trigonometric":                {29, 2.795092104698e-05},
	"VariablyDimensioned":          {20, 7.660834254231e-24},
	"Watson 6":                     {55, 0.002287670055506},
	"Watson 9":                     {66, 3.839121650861e-05},
	"Watson 12":                    {68, 1.353798905103e-05},
	"Wood":                         {20, 7.876954987901},
	"MinimalSurface":               {20, 1.420393271751},
	"logistic 4":                   {6, 200.7032409083},
	"logistic 10":                  {8, 182.0938424337},
	"Poisson 6":                    {13, 114.3497499182},
	"logistic, raw units":          {31, 195.93332632},
	"Poisson, raw units":           {3, 300},
	"Poisson on the year":          {3, 300},
	"logistic on the year squared": {13, 202.1208841483},
	"Poisson, extreme units":       {3, 300},
	"components 3":                 {13, 3036.124666127},
	"components 5":                 {27, 3042.767580762},
	"components, large units":      {42, 25168.30965279},
	"components, small units":      {30, -20933.74812608},
	"components, one 0":            {46, 2950.626073191},
	"components, two 0":            {29, 2783.372819683},
	"slopes 3":                     {8, 119.9676531994},
	"slopes 6":                     {15, 263.8550583335},
	"slopes 10":                    {15, 250.1681421874},
}

// minima holds those that gonum gives for the standard problems, where they are not 0. BiggsEXP6's and Trigonometric's
// are local. So is BiggsEXP5's, where SciPy ends.
var minima = map[string]float64{
	"BiggsEXP5": 0.0026499877315, "BiggsEXP6": 0.005655649925499929, "BrownAndDennis": 85822.20162635634, "Gaussian": 1.12793276961912e-08,
	"PenaltyI 4": 2.2499775008999372e-05, "PenaltyI 10": 7.087651467090369e-05,
	"PenaltyII 4": 9.376293007355449e-06, "PenaltyII 10": 0.00029366053745674594, "Trigonometric": 2.795056121876575e-05,
	"Watson 6": 0.0022876700535523838, "Watson 9": 1.399760138096796e-06, "Watson 12": 4.72239e-10,
	"Beale, hard": math.Inf(1), "MinimalSurface": math.Inf(1), // The first slides to an asymptote, and the second has no figure.
}

// TestAgainstSciPy wants a loss as low as SciPy's on every problem, and the known minimum on the standard ones.
// It compares the evaluations where SciPy found four digits of that loss, or came within 10⁻⁶ of a minimum of 0.
func TestAgainstSciPy(t *testing.T) {
	for set, problems := range [][]problem{standard(), likelihoods()} {
		var ratios []float64
		for _, p := range problems {
			o, peer := p.minimize(double), scipy[p.name]
			reached := func(minimum float64) bool { return o.Loss <= minimum+1e-10*math.Abs(minimum)+1e-11 }
			if o.Reason != Converged || !reached(peer.loss) || set == 0 && !reached(minima[p.name]) {
				t.Errorf("%s: ended with reason %d at %g; SciPy has %g", p.name, o.Reason, o.Loss, peer.loss)
			}
			if gap := peer.loss - o.Loss; gap < 1e-4*min(1, math.Abs(o.Loss)) || math.Abs(o.Loss) < 1e-12 && gap < 1e-6 {
				ratios = append(ratios, float64(o.evaluations)/float64(peer.evaluations))
			}
		}
		mean := stat.GeometricMean(ratios, nil)
		t.Logf("%.2f times SciPy's evaluations, on the %d of %d problems that it solves", mean, len(ratios), len(problems))
		if !(mean <= 1.5) {
			t.Errorf("%.2f times SciPy's evaluations, from %.2f", mean, ratios)
		}
	}
}

// TestUnitsDoNotMatter fits regressions whose columns span the same space as standard ones.
func TestUnitsDoNotMatter(t *testing.T) {
	standardized := func(z []float64) []float64 { return []float64{z[0], z[1], z[0] * z[0]} }
	for name, columns := range map[string]func(z []float64) []float64{
		"raw": func(z []float64) []float64 {
			return []float64{2000 + 10*z[0], 5e4 + 2e4*z[1], square(2000 + 10*z[0])}
		},
		"extreme":   func(z []float64) []float64 { return []float64{1e9 * z[0], 1e-9 * z[1], z[0] * z[0]} },
		"collinear": func(z []float64) []float64 { return append(standardized(z), z[0]-3*z[1], 1) },
		"nearly":    func(z []float64) []float64 { return []float64{z[0], z[0] + 1e-5*z[1], z[0] * z[0]} },
	} {
		for seed := range uint64(10) {
			want := regression("", seed, seed%2 == 0, 100, standardized).minimize(double)
			o := regression("", seed, seed%2 == 0, 100, columns).minimize(double)
			if o.Reason != Converged || math.Abs(o.Loss-want.Loss) > 1e-8 || name == "collinear" && floats.Norm(o.X, 2) > 100 {
				t.Errorf("%s, seed %d: ended with reason %d at %v, where the loss is %g too high", name, seed, o.Reason, o.X, o.Loss-want.Loss)
			}
		}
	}
}

// What a pair of nearly equal columns can gain hides among thirty others in mixed units, even from a loose tolerance.
func TestManyColumns(t *testing.T) {
	loose := double
	loose.Tolerance = 1e-4
	with := func(unit, apart float64) problem {
		return regression("", 1, false, 200, func(z []float64) (columns []float64) {
			for k := range 30 {
				columns = append(columns, (math.Sin(float64(7+3*k)*z[3+k%7])+float64(k%5))*math.Pow(unit, float64(k%7-3)))
			}
			return append(columns, z[0], z[0]+apart*z[1])
		})
	}
	if o, want := with(10, 1e-5).minimize(loose), with(1, 1).minimize(double); o.Reason != Converged || o.Loss > want.Loss+1e-3 {
		t.Errorf("ended with reason %d at %g, not %g", o.Reason, o.Loss, want.Loss)
	}
}
