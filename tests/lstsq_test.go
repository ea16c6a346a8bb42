package tests

import (
	"encoding/csv"
	"math"
	"math/big"
	"math/cmplx"
	"strconv"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/backsolve/backsolve/internal/dataset"
	"github.com/backsolve/backsolve/internal/ref"
)

func TestLeastSquares(t *testing.T) { onEachCPU(t, runLeastSquares) }

func runLeastSquares(t *testing.T, tg target) {
	for _, batch := range [][]int{nil, {19}} {
		solve := func(a, b array) array {
			x := must(sample{op: row("Lstsq"), dt: f64}.forward(t, tg, false, []array{a.Repeated(batch), b}))[0]
			return vector(x.Data[:a.Shape[1]]...)
		}
		testLongley(t, solve)
		testPolynomials(t, solve)
	}
}

func testLongley(t *testing.T, solve func(a, b array) array) {
	records := must(csv.NewReader(strings.NewReader(dataset.Longley)).ReadAll())[1:]
	a := ref.Tabulate(dims(len(records), 7), func(i []int) complex128 { return complex(must(strconv.ParseFloat(records[i[0]][i[1]], 64)), 0) })
	b := ref.Tabulate(dims(len(records)), func(i []int) complex128 { return a.At(i[0], 0) })
	x := solve(a.Entries(func(_, j int, x complex128) complex128 { return when(j == 0, 1, x) }), b)
	digits := math.Inf(1)
	for i, certified := range []complex128{ // NIST StRD
		-3482258.63459582, 15.0618722713733, -0.0358191792925910, -2.02022980381683, -1.03322686717359, -0.0511041056535807, 1829.15146461355,
	} {
		digits = min(digits, -math.Log10(cmplx.Abs(x.Data[i]/certified-1)))
	}
	if t.Logf("Longley: %.1f correct digits", digits); !(digits >= 10) {
		t.Fail()
	}
}

type polynomialFit struct{ a, b, exact array }

// polynomialFits have condition numbers from 1e14 to 4e15.
var polynomialFits = sync.OnceValue(func() (fits []polynomialFit) {
	for m := 60; m < 140; m += 2 {
		n := 20 + m%3
		a := ref.Tabulate(dims(m, n), func(i []int) complex128 { return complex(math.Pow(float64(i[0])/float64(m-1), float64(i[1])), 0) })
		b := ref.Zip(a, newSource(f64, uint64(m)).Normal(n).Plus(filled(complex(float64(m%4), 0))), mul).Sum(1)
		fits = append(fits, polynomialFit{a, b, exactLeastSquares(a, b)})
	}
	return fits
})

// testPolynomials compares geometric means, since any one error is luck.
func testPolynomials(t *testing.T, solve func(a, b array) array) {
	logRatio := 0.0
	for _, f := range polynomialFits() {
		n, gram := f.a.Shape[1], backingOf(f.a.Adjoint().Times(f.a), f64).([]float64)
		if _, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: gram}); ok {
			t.Fatalf("the normal equations do not fail at size %v", f.a.Shape)
		}
		logRatio += math.Log(solve(f.a, f.b).Minus(f.exact).Largest() / lapackLeastSquares(f.a, f.b).Minus(f.exact).Largest())
	}
	ratio := math.Exp(logRatio / float64(len(polynomialFits())))
	if t.Logf("polynomials: the error is %.2f times LAPACK's", ratio); !(ratio < 2) {
		t.Fail()
	}
}

func lapackLeastSquares(a, b array) array {
	m, n := a.Shape[0], a.Shape[1]
	x, work := backingOf(b, f64).([]float64), make([]float64, 64*m)
	lapack64.Gels(blas.NoTrans, blas64.General{Rows: m, Cols: n, Stride: n, Data: backingOf(a, f64).([]float64)},
		blas64.General{Rows: m, Cols: 1, Stride: 1, Data: x}, work, len(work))
	return ref.Tabulate(dims(n), func(i []int) complex128 { return complex(x[i[0]], 0) })
}

// exactLeastSquares solves the normal equations with 300 bits.
func exactLeastSquares(a, b array) array {
	n := a.Shape[1]
	number := func(x complex128) *big.Float { return big.NewFloat(real(x)).SetPrec(300) }
	rows := make([][]*big.Float, n)
	for i := range rows {
		for j := range n + 1 {
			sum := number(0)
			for k, y := range b.Data {
				term := number(when(j < n, a.At(k, j), y))
				sum.Add(sum, term.Mul(term, number(a.At(k, i))))
			}
			rows[i] = append(rows[i], sum)
		}
	}
	for k, pivotRow := range rows {
		for i, row := range rows {
			factor := number(0).Quo(row[k], pivotRow[k])
			for j := k; j <= n && i != k; j++ {
				row[j].Sub(row[j], number(0).Mul(factor, pivotRow[j]))
			}
		}
	}
	return ref.Tabulate(dims(n), func(i []int) complex128 {
		x, _ := number(0).Quo(rows[i[0]][n], rows[i[0]][i[0]]).Float64()
		return complex(x, 0)
	})
}
