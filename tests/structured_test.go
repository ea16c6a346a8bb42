package tests

import (
	"fmt"
	"math"
	"math/cmplx"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/banded"
)

// results returns what an op makes of some arrays, and then the gradients of its linearCost.
func results(t *testing.T, dt tensor.Dtype, build builder, o options, in ...array) (array, []array) {
	t.Helper()
	out, grads := sample{op: &op{build: build}, dt: dt, options: o}.differentiate(t, cpuTargets()[0], routes[0], valuesOf(dt, in)...)
	return out[0], grads
}

func unreadAsZero(band array) array {
	return band.Apply(func(x complex128) complex128 { return when(cmplx.IsNaN(x), 0, x) })
}

// outlines lists an order and the diagonals below and above, up to and past the whole matrix.
var outlines = [][3]int{{1, 0, 0}, {1, 1, 1}, {2, 1, 1}, {9, 1, 1}, {6, 0, 0}, {6, 0, 3}, {6, 2, 0}, {12, 3, 2}, {5, 4, 4}, {4, 6, 5}}

func TestBandsAgreeWithDenseOps(t *testing.T) {
	for d, dt := range dtypes {
		for i, outline := range outlines {
			n, below, above := outline[0], outline[1], outline[2]
			r, o, tolerance := newSource(dt, uint64(i)), []options{{bs.Matrix}, {bs.Matrix, bs.Transpose}, {bs.Matrix, bs.Adjoint}}[(i+d)%3], 100*epsilon(dt)
			agree := func(what string, got, want array) {
				near(t, fmt.Sprintf("%s, %v, %v, %v", what, dt, outline, o), got, want, tolerance*max(1, want.Largest()))
			}
			for _, batch := range [][]int{nil, {33}} {
				a, b := r.needsExchanges(batch, n, below, above), r.Normal(n, 2)
				want, wanted := results(t, dt, solver(bs.Solve), o, a, b)
				got, grads := results(t, dt, bandedSolver(below), o, bandOf(a, below, above), b)
				agree("X", got, want)
				agree("dA", grads[0], unreadAsZero(bandOf(wanted[0], below, above)))
				agree("dB", grads[1], wanted[1])
				if below == 1 && above == 1 {
					got, grads = results(t, dt, row("TridiagonalSolve").build, o, diagonalOf(a, -1), diagonalOf(a, 0), diagonalOf(a, 1), b)
					agree("tridiagonal X", got, want)
					for k := range 3 {
						agree("a diagonal's gradient", grads[k], diagonalOf(wanted[0], k-1))
					}
				}
			}

			band := bandOf(r.Definite(n), below, 0)
			want, wanted := results(t, dt, unary(func(a *G.Node) (*G.Node, error) { return bs.CholeskyLogDet(must(bs.Cholesky(a))) }), nil, fromBand(band, below))
			got, grads := results(t, dt, factorer(bs.BandedLogDet), nil, band)
			agree("log det", got, want)
			agree("its gradient", grads[0], unreadAsZero(bandOf(wanted[0].Plus(wanted[0].Entries(func(i, j int, x complex128) complex128 {
				return when(i == j, 0, x)
			})), below, 0)))
		}
	}
}

// A program without gradients factors and solves in one step.
func TestBandSolveByItself(t *testing.T) {
	solve := ops.Compile("Solve", func(in []*ops.Expr) []*ops.Expr {
		return []*ops.Expr{banded.TridiagonalSolve(in[0], in[1], in[2], in[3], ops.Matrix, ops.Adjoint)}
	})
	for _, dt := range dtypes {
		for _, z := range []size{{1, 1, dims(40), nil}, {7, 2, dims(40), dims(40)}, {7, 1, nil, dims(3)}, {0, 1, nil, nil}} {
			s := sample{row("TridiagonalSolve"), dt, z, options{bs.Matrix, bs.Adjoint}}
			in := s.draw()
			if got := read(t, must(solve.Call(valuesOf(dt, in)...))[0]); !got.Identical(must(s.forward(t, cpuTargets()[0], false, in))[0]) {
				t.Errorf("%v: the result is not TapeMachine's", s)
			}
		}
	}
	_, err := solve.Call(valuesOf(f64, []array{vector(1), stacked(vector(2, 2), vector(1, 1)), vector(1), caseB.As(2, 1)})...)
	wantError(t, err, "TridiagonalSolve: matrix [1] is singular or not finite at pivot 1")
}

func TestTridiagonalNeedsPivoting(t *testing.T) {
	x, _ := results(t, f64, row("TridiagonalSolve").build, nil, vector(2, 1), vector(0, 0, 3), vector(2, 1), vector(4, 5, 11))
	near(t, "x", x, vector(1, 2, 3), 0)
}

func TestStructuredFailuresNameTheMemberAndThePivot(t *testing.T) {
	twice := func(good, bad array) array { return stacked(good, bad, bad) }
	for name, c := range map[string]struct {
		in   []array
		want error
	}{
		"TridiagonalSolve": {[]array{vector(1, 0), twice(vector(2, 2, 2), vector(1, 1, 5)), vector(1, 7), vector(1, 2, 3)}, &bs.SingularError{}},
		"BandedLogDet":     {[]array{twice(matrix(0, 1, 1, 2), matrix(0, 1, 2, 3))}, &bs.NotPositiveDefiniteError{}},
		"CholeskyDowndate": {[]array{caseL, twice(vector(1, 1), vector(0, 2)).As(3, 2, 1)}, &bs.NotPositiveDefiniteError{}},
		"CholeskyUpdate":   {[]array{twice(caseL, matrix(2, 0, ref.NaN, 2)), caseB}, &bs.NotPositiveDefiniteError{}},
	} {
		where := bs.SingularError{Op: name, Batch: dims(1), Pivot: 1}
		want := reflect.ValueOf(&where).Convert(reflect.TypeOf(c.want)).Interface()
		for _, dt := range dtypes {
			if _, err := (sample{op: row(name), dt: dt}).forward(t, cpuTargets()[0], false, c.in); !reflect.DeepEqual(err, want) {
				t.Errorf("%v: got %v, want %v", dt, err, want)
			}
		}
		if name != "BandedLogDet" {
			x := must(sample{op: row(name), dt: f64, options: options{bs.NoCheck}}.forward(t, cpuTargets()[0], false, c.in))[0]
			if third := len(x.Data) / 3; slices.ContainsFunc(x.Data[:third], cmplx.IsNaN) || !cmplx.IsNaN(x.Data[third]) {
				t.Errorf("%s under NoCheck: got %v", name, x)
			}
		}
	}
}

func TestBadBands(t *testing.T) {
	g := newGraph(f64)
	of := func(s ...int) *G.Node { return g.declare(f64, s...) }
	refuses := func(words string) func(*G.Node, error) {
		return func(_ *G.Node, err error) { wantError(t, err, words) }
	}
	refuses("below must be from 0 to 2; got 3")(bs.BandedSolve(of(5, 3), 3, of(5)))
	refuses("below must be from 0 to 2; got -1")(bs.BandedSolve(of(5, 3), -1, of(5)))
	refuses("must be (..., 5)")(bs.BandedSolve(of(5, 3), 1, of(3)))
	refuses("(..., n, diagonals)")(bs.BandedLogDet(of(5)))
	refuses("(..., n − 1)")(bs.TridiagonalSolve(of(5), of(5), of(5), of(5)))
	refuses("must broadcast")(bs.TridiagonalSolve(of(2, 4), of(5), of(3, 4), of(5)))
}

// TestBandsTakeLinearMemory would need 80 GB for one n×n array.
func TestBandsTakeLinearMemory(t *testing.T) {
	const n = 100_000
	g := newGraph(f64)
	band := g.bind(tensor.New(tensor.WithShape(n, 3), tensor.WithBacking(slices.Repeat([]float64{-1, -1, 6}, n))))
	b := g.bind(tensor.New(tensor.WithBacking(slices.Repeat([]float64{1}, n))))
	cost := must(bs.Add(must(bs.Sum(must(bs.BandedSolve(band, 2, b)))), must(bs.BandedLogDet(band))))
	second := must(bs.Grad(must(bs.Sum(must(bs.Grad(cost, band))[0])), b))[0]
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	g.run(t)
	runtime.ReadMemStats(&after)
	if words := (after.TotalAlloc - before.TotalAlloc) / 8 / n; words > 100 {
		t.Errorf("the run allocated %d numbers for each unknown", words)
	}
	// Far from the ends every row of A sums to 4, so x = ¼, dA = −1/16 on three diagonals, and its sum has slope −3/16 in each bᵢ.
	if got := second.Value().Data().([]float64)[n/2]; math.Abs(got+3./16) > 1e-14 {
		t.Errorf("the second derivative is %v", got)
	}
}

// lapackMatrices returns the families on which LAPACK tests its own estimate, and some that are known to be hard.
func lapackMatrices(t *testing.T, r source, n int) map[string]array {
	eps := epsilon(r.dt)
	unitary := func() array {
		return must(sample{op: row("QR"), dt: double(r.dt)}.forward(t, cpuTargets()[0], false, []array{r.Normal(n, n)}))[0]
	}
	left, right := unitary(), unitary()
	// withValues has singular values that fall from 1 to 1/cond, in one of DLATMS's modes.
	withValues := func(cond float64, mode func(x float64) float64) array {
		return left.Entries(func(_, j int, x complex128) complex128 {
			return x * complex(math.Pow(cond, -mode(float64(j)/float64(max(1, n-1)))), 0)
		}).Times(right)
	}
	geometric := func(x float64) float64 { return x }
	small := map[bool]float64{true: 0x1p-126, false: 0x1p-1022}[eps > 1e-10] / eps / 4
	mild := withValues(2, geometric)
	return map[string]array{
		"diagonal":        mild.Entries(func(i, j int, _ complex128) complex128 { return when(i == j, r.Unit(), 0) }),
		"upper":           options{bs.Upper}.triangle(r.triangular(nil, n, options{bs.Upper})),
		"lower":           options{}.triangle(r.triangular(nil, n, nil)),
		"condition 2":     mild,
		"condition √":     withValues(math.Sqrt(0.1/eps), geometric),
		"condition 0.1/ε": withValues(0.1/eps, geometric),
		"one small":       withValues(0.01/eps, math.Floor),
		"one large":       withValues(0.01/eps, math.Ceil),
		"near underflow":  mild.Scaled(small),
		"near overflow":   mild.Scaled(1 / small),
		"Gaussian":        r.Normal(n, n),
		"bidiagonal":      ref.Matrix(n, n, func(i, j int) complex128 { return when(j == i || j == i+1, 1, 0) }),
	}
}

func TestRcondOnLAPACKsMatrices(t *testing.T) {
	worst := 1.0
	for _, dt := range dtypes {
		for _, n := range dims(1, 2, 3, 5, 10, 16, 50) {
			for name, a := range lapackMatrices(t, newSource(dt, uint64(n)), n) {
				a = a.Rounded(typeOf(dt))
				got, grads := results(t, dt, unary(bs.Rcond), nil, a)
				ratio := real(got.Data[0]) / trueRcond(a)
				if worst = max(worst, ratio, 1/ratio); !(0.5 < ratio && ratio < 3) || grads[0].Largest() != 0 {
					t.Errorf("%v, %s of order %d: the estimate is %.3g times the true value", dt, name, n, ratio)
				}
			}
		}
		a := stacked(matrix(0, 1, 0, 2), matrix(1, 0, 2, 0), matrix(0, 0, 0, 0), matrix(1, ref.NaN, 0, 1), matrix(4, 0, 0, 1))
		if got, _ := results(t, dt, unary(bs.Rcond), nil, a); !slices.Equal(got.Data[:3], vector(0, 0, 0).Data) || !cmplx.IsNaN(got.Data[3]) || got.Data[4] != 0.25 {
			t.Errorf("%v: got %v", dt, got)
		}
	}
	t.Logf("the worst factor is %.2f", worst)
}

func TestStructuredOpsFactorOnce(t *testing.T) {
	g := newGraph(f64)
	a, band, b := g.declare(f64, 4, 4), g.declare(f64, 4, 3), g.declare(f64, 4)
	cost := g.linearCost(G.Nodes{
		must(bs.Solve(a, b)), must(bs.Rcond(a)),
		must(bs.BandedSolve(band, 1, b)), must(bs.BandedSolve(band, 1, b, bs.Transpose)), must(bs.BandedLogDet(band)),
	})
	must(bs.Grad(cost, a, band, b))
	counts := map[string]int{}
	for _, n := range g.AllNodes() {
		if n.Op() != nil {
			counts[regexp.MustCompile(`^\w*`).FindString(n.Op().String())]++
		}
	}
	if counts["LU"] != 1 || counts["BandLU"] != 1 || counts["BandLDL"] != 1 {
		t.Error(counts)
	}
}
