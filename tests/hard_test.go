package tests

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

func TestHardNumbers(t *testing.T) { onEachCPU(t, runHardNumbers) }

func runHardNumbers(t *testing.T, tg target) {
	for name, test := range map[string]func(*testing.T, target, tensor.Dtype, []int){
		"Hilbert": testHilbert, "Wilkinson": testWilkinson, "scales": testScales,
		"subnormal pivot": testSubnormalPivot, "determinant in range": testDeterminantInRange,
	} {
		for _, dt := range dtypes {
			for _, batch := range [][]int{nil, {19}} {
				t.Run(fmt.Sprint(name, ",", dt, batch), func(t *testing.T) { test(t, tg, dt, batch) })
			}
		}
	}
}

// holds runs a row of the table on the given operands and holds it to LAPACK's threshold.
func holds(t *testing.T, tg target, name string, dt tensor.Dtype, in ...array) []array {
	t.Helper()
	for i := range in {
		in[i] = in[i].Rounded(typeOf(dt))
	}
	out, err := sample{op: row(name), dt: dt}.forward(t, tg, false, in)
	if err != nil {
		t.Fatal(err)
	}
	if miss := row(name).miss(in, out, nil) / epsilon(dt); !(miss < 30) {
		t.Errorf("%s: the test ratio is %.3g", name, miss)
	}
	return out
}

func testHilbert(t *testing.T, tg target, dt tensor.Dtype, batch []int) {
	n := 11 // the condition number is about 1/(10ε)
	if dt != double(dt) {
		n = 5
	}
	a := ref.Zeros(n, n).Entries(func(i, j int, _ complex128) complex128 { return complex(1/float64(i+j+1), 0) }).Repeated(batch)
	b := newSource(dt, 1).Normal(n, 2)
	holds(t, tg, "Solve", dt, a, b)
	holds(t, tg, "Inv", dt, a)
	holds(t, tg, "QR", dt, a)
	l := holds(t, tg, "Cholesky", dt, a)[0]
	holds(t, tg, "TriangularSolve", dt, l, b)
	holds(t, tg, "CholeskySolve", dt, l, b)
}

// testWilkinson uses his tridiagonal matrix, which has a zero on its diagonal, and the one on
// which partial pivoting doubles the last column at every step. That is exact while it fits.
func testWilkinson(t *testing.T, tg target, dt tensor.Dtype, batch []int) {
	const n = 21
	tridiagonal := ref.Zeros(n, n).Entries(func(i, j int, _ complex128) complex128 {
		return when(i == j, complex(math.Abs(float64(i-n/2)), 0), when(i == j+1 || j == i+1, 1, 0))
	})
	holds(t, tg, "Solve", dt, tridiagonal.Repeated(batch), newSource(dt, 1).Normal(n, 2))
	growth := ref.Zeros(n, n).Entries(func(i, j int, _ complex128) complex128 { return when(i == j || j == n-1, 1, when(j < i, -1, 0)) })
	holds(t, tg, "Solve", dt, growth.Repeated(batch), growth.Times(filled(1, n, 2)))
	det := holds(t, tg, "Det", dt, growth.Repeated(batch))[0]
	if det.Data[0] != 1<<(n-1) {
		t.Errorf("the determinant is %v", det.Data[0])
	}
}

// maxExponent is the largest power of two that dt holds.
func maxExponent(dt tensor.Dtype) int {
	if dt == double(dt) {
		return 1023
	}
	return 127
}

// testScales moves every operand close to overflow, or as close to underflow as leaves it
// all its digits. Scaling by a power of two must scale the results and do little else.
func testScales(t *testing.T, tg target, dt tensor.Dtype, batch []int) {
	for name, power := range map[string]int{"Solve": 0, "TriangularSolve": 0, "Lstsq": 0, "Lstsq/wide": 0, "Cholesky": 1, "QR": 2} {
		for _, n := range tg.batchOrders()[:min(3, len(tg.batchOrders()))] {
			s := sample{row(name), dt, size{n, 2, batch, batch}, nil}
			in := s.draw()
			want := must(s.forward(t, tg, false, in))
			for _, exponent := range []int{(maxExponent(dt) - 7) / 2, -(maxExponent(dt) - 25) / 2} {
				scaled := slices.Clone(in)
				for i, a := range in {
					scaled[i] = a.Scaled(math.Ldexp(1, 2*exponent))
				}
				got, err := s.forward(t, tg, false, scaled)
				if err != nil {
					t.Fatalf("%s, %v, at 2^%d: %v", name, s, 2*exponent, err)
				}
				last := len(got) - 1
				near(t, fmt.Sprintf("%s, %v, at 2^%d", name, s, 2*exponent), got[last].Scaled(math.Ldexp(1, -power*exponent)), want[last], 30*epsilon(dt))
			}
		}
	}
}

// testSubnormalPivot has a pivot whose reciprocal overflows.
func testSubnormalPivot(t *testing.T, tg target, dt tensor.Dtype, batch []int) {
	tiny := complex(math.Ldexp(1, -maxExponent(dt)-9), 0)
	for _, n := range tg.batchOrders() {
		a, b := ref.Identity(n), filled(1, n, 2)
		a.Data[n+1], a.Data[2*n+1] = tiny, tiny/2
		b.Data[2], b.Data[3] = tiny, tiny
		for _, name := range []string{"Solve", "TriangularSolve"} {
			got, err := sample{op: row(name), dt: dt}.forward(t, tg, false, []array{a.Repeated(batch), b})
			if err != nil {
				t.Fatal(err)
			}
			near(t, name, got[0], filled(1, n, 2).Repeated(batch), 30*epsilon(dt))
		}
		a.Data[2*n+1] = 0
		l := must(sample{op: row("Cholesky"), dt: dt}.forward(t, tg, false, []array{a.Repeated(batch)}))[0]
		near(t, "the root of the pivot", ref.Of(nil, l.Data[n+1]), ref.Of(nil, complex(math.Sqrt(real(tiny)), 0)), 30*epsilon(dt))
	}
}

// testDeterminantInRange has a determinant of 1 whose partial products overflow.
func testDeterminantInRange(t *testing.T, tg target, dt tensor.Dtype, batch []int) {
	a := ref.Identity(6).Entries(func(i, _ int, x complex128) complex128 {
		return x * complex(math.Ldexp(1, (1-i/3*2)*(maxExponent(dt)-10)), 0)
	})
	for _, det := range must(sample{op: row("Det"), dt: dt}.forward(t, tg, false, []array{a.Repeated(batch)}))[0].Data {
		if det != 1 {
			t.Fatalf("the determinant is %v", det)
		}
	}
}

func TestRankDeficiencyIsAnError(t *testing.T) { onEachCPU(t, runRankDeficiency) }

func runRankDeficiency(t *testing.T, tg target) {
	// After a column of ones come two made from x, of which the second depends on the rest.
	for name, columns := range map[string]func(x int) (int, int){
		"zero":             func(x int) (int, int) { return x, 0 },
		"duplicate":        func(x int) (int, int) { return x, x },
		"sum":              func(x int) (int, int) { return x, 1 + 3*x },
		"year and its age": func(x int) (int, int) { return 1947 + x, x },
		"both indicators":  func(x int) (int, int) { return x % 2, 1 - x%2 },
		"rare indicator":   func(x int) (int, int) { return min(x, 1), 1 - min(x, 1) },
	} {
		for _, dt := range dtypes {
			for _, m := range []int{5, 16, 50, 130, 1000} {
				a := ref.Tabulate(dims(m, 4), func(i []int) complex128 {
					first, second := columns(i[0] * 7 % 23)
					return complex(float64(dims(1, first, second, i[0]*i[0]%5)[i[1]]), 0)
				})
				for _, in := range [][]array{{a, filled(1, m)}, {a.Repeated(dims(19)), filled(1, m)}, {a.Transposed(), filled(1, 4)}} {
					_, err := sample{op: row("Lstsq"), dt: dt}.forward(t, tg, false, in)
					if e, ok := errors.AsType[*bs.SingularError](err); !ok || e.Op != "Lstsq" || e.Pivot != 2 {
						t.Errorf("%s, %v %v: got %v, want an error at column 2", name, dt, in[0].Shape, err)
					}
				}
			}
		}
	}
}

// TestFusedSums covers the loop orders of a sum: short and long runs, narrow and wide columns.
func TestFusedSums(t *testing.T) {
	onEachCPU(t, func(t *testing.T, tg target) {
		for _, s := range [][]int{{70000}, {3, 5000}, {5000, 3}, {4200, 33}, {70, 1100}, {7, 130, 40}, {40, 3, 2, 50}} {
			for _, dt := range []tensor.Dtype{f32, c128} {
				g, x := newGraph(dt), newSource(dt, 1).Positive(s...)
				in, sums := g.input(x), G.Nodes{}
				for axis := range s {
					sums = append(sums, must(bs.Sum(in, axis)))
				}
				g.run(t, tg.option())
				for axis, got := range values(t, sums) {
					if miss := gap(got, x.Sum(axis)) / epsilon(dt); !(miss < 30) {
						t.Errorf("%v %v along %d: the test ratio is %.3g", dt, s, axis, miss)
					}
				}
			}
		}
	})
}
