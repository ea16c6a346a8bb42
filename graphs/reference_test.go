package graphs_test

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
)

// Each model again, one batch member at a time, with gonum and from its definition.

// at returns element j of a parameter that may be one number for all features.
func at(p []float64, j int) float64 { return p[j%len(p)] }

func symmetric(cov []float64, n int) *mat.SymDense { return mat.NewSymDense(n, cov) }

// outer returns L·Lᵀ for the lower triangle L of factor.
func outer(factor []float64) []float64 {
	l, cov := mat.NewTriDense(m, mat.Lower, factor), mat.NewDense(m, m, nil)
	cov.Mul(l, l.T())
	return cov.RawMatrix().Data
}

func gonumNormal(mean, cov []float64) *distmv.Normal {
	normal, ok := distmv.NewNormal(mean, symmetric(cov, len(mean)), nil)
	if !ok {
		panic("the test's covariance is not positive definite")
	}
	return normal
}

func divergence(meanP, covP, meanQ, covQ []float64) []float64 {
	return []float64{distmv.KullbackLeibler{}.DistNormal(gonumNormal(meanP, covP), gonumNormal(meanQ, covQ))}
}

func solve(a mat.Matrix, b []float64) []float64 {
	var x mat.VecDense
	if err := x.SolveVec(a, mat.NewVecDense(len(b), b)); err != nil {
		panic(err)
	}
	return x.RawVector().Data
}

// ridgeWeights is least squares with √λ·I appended to X.
func ridgeWeights(x [][]float64, y, penalty []float64) []float64 {
	d := len(x[0])
	a := mat.NewDense(len(x)+d, d, nil)
	for i, row := range x {
		a.SetRow(i, row)
	}
	for j := range d {
		a.Set(len(x)+j, j, math.Sqrt(at(penalty, j)))
	}
	return solve(a, append(slices.Clip(y), make([]float64, d)...))
}

// leaveOneOut fits once for each row.
func leaveOneOut(x [][]float64, y []float64, predict func(x [][]float64, y, at []float64) float64) []float64 {
	sum := 0.0
	for i := range x {
		e := y[i] - predict(append(x[:i:i], x[i+1:]...), append(y[:i:i], y[i+1:]...), x[i])
		sum += e * e
	}
	return []float64{sum / float64(len(x))}
}

func radius(a, b, length []float64) float64 {
	sum := 0.0
	for j := range a {
		sum += math.Pow((a[j]-b[j])/at(length, j), 2)
	}
	return math.Sqrt(sum)
}

func rbf(a, b, length []float64) float64 { return math.Exp(-math.Pow(radius(a, b, length), 2) / 2) }

func matern(nu float64, a, b, length []float64) float64 {
	r := radius(a, b, length)
	return map[float64]float64{
		0.5: math.Exp(-r),
		1.5: (1 + math.Sqrt(3)*r) * math.Exp(-math.Sqrt(3)*r),
		2.5: (1 + math.Sqrt(5)*r + 5*r*r/3) * math.Exp(-math.Sqrt(5)*r),
	}[nu]
}

func rationalQuadratic(a, b, length []float64, alpha float64) float64 {
	return math.Pow(1+math.Pow(radius(a, b, length), 2)/(2*alpha), -alpha)
}

func periodic(a, b, length, period []float64) float64 {
	k := 1.0
	for j := range a {
		k *= math.Exp(-2 * math.Pow(math.Sin(math.Pi*(a[j]-b[j])/at(period, j))/at(length, j), 2))
	}
	return k
}

type covariance func(a, b []float64) float64

func (k covariance) matrix(a, b [][]float64) (values []float64) {
	for _, p := range a {
		for _, q := range b {
			values = append(values, k(p, q))
		}
	}
	return values
}

func (k covariance) noisy(x [][]float64, noise float64) []float64 {
	cov := k.matrix(x, x)
	for i := range x {
		cov[i*len(x)+i] += noise * noise
	}
	return cov
}

func (k covariance) predict(x [][]float64, y []float64, noise float64, points [][]float64) (mean, variance []float64) {
	for _, a := range points {
		cross := k.matrix([][]float64{a}, x)
		weights := solve(symmetric(k.noisy(x, noise), len(x)), cross)
		mean, variance = append(mean, floats.Dot(weights, y)), append(variance, k(a, a)-floats.Dot(weights, cross))
	}
	return mean, variance
}

func localLinear(x [][]float64, y, bandwidth, a []float64) float64 {
	design, target := mat.NewDense(len(x), 1+len(a), nil), make([]float64, len(x))
	for i, p := range x {
		row := append([]float64{1}, floats.SubTo(make([]float64, len(a)), p, a)...)
		root := math.Sqrt(rbf(p, a, bandwidth))
		floats.Scale(root, row)
		design.SetRow(i, row)
		target[i] = root * y[i]
	}
	return solve(design, target)[0]
}
