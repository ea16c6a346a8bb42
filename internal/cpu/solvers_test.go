package cpu

import (
	"errors"
	"math"
	"math/cmplx"
	"runtime"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

var (
	everyOp       = []backend.Op{backend.Plain, backend.Transpose, backend.Conjugate, backend.Adjoint}
	everyTriangle = []backend.Triangle{backend.Lower, backend.Upper, backend.Lower | backend.Strict, backend.Upper | backend.Strict}
	notANumber    = cmplx.NaN()
)

// eachSize runs body around the edges of the register tile and of tiny blocks,
// and at the real blocking past the strides that make operands be copied.
func eachSize(t *testing.T, body func(r rig, n, k int)) {
	for name, c := range map[string]struct {
		blocking
		sizes [][2]int
	}{
		"tiny": {tinyBlocking, [][2]int{
			{1, 1}, {2, 3}, {3, 17}, {4, 2}, {5, 8}, {6, 1}, {7, 9}, {8, 4}, {9, 33}, {12, 5}, {13, 1},
			{15, 16}, {16, 7}, {17, 130}, {20, 2}, {21, 65}, {31, 3}, {33, 12}, {65, 1},
		}},
		"real": {cacheBlocking, [][2]int{{14, 260}, {48, 4}, {129, 3}, {131, 35}}},
	} {
		t.Run(name, func(t *testing.T) {
			eachRig(t, c.blocking, func(r rig) {
				for _, s := range c.sizes {
					body(r, s[0], s[1])
				}
			})
		})
	}
}

func TestTriangularSolve(t *testing.T) {
	eachSize(t, func(r rig, n, k int) {
		a, b := r.dominant(n), r.random(n, k)
		for _, part := range everyTriangle {
			stored, meant := r.array(a.part(part, notANumber)), a.part(part, 0)
			if part.IsStrict() {
				meant = meant.plus(1, eye(n))
			}
			for _, op := range everyOp {
				r.solves(meant.op(op), r.matrix(r.TriangularSolve(stored, r.array(b), part, op, true)), b, n, k, part, op)
			}
		}
	})
}

func TestSolve(t *testing.T) {
	eachSize(t, func(r rig, n, k int) {
		a, b := r.random(n, n), r.random(n, k)
		lu := r.must(r.LU(r.array(a)))
		for _, op := range everyOp {
			r.solves(a.op(op), r.matrix(r.Solve(lu, r.array(b), op, true)), b, n, k, op)
		}
	})
}

// TestSolveForTheIdentity covers the path that skips its zeros.
func TestSolveForTheIdentity(t *testing.T) {
	eachSize(t, func(r rig, n, _ int) {
		a := r.random(n, n)
		lu := r.must(r.LU(r.array(a)))
		for _, op := range everyOp {
			r.solves(a.op(op), r.matrix(r.Solve(lu, r.array(eye(n)), op, true)), eye(n), n, op)
		}
	})
}

func TestCholesky(t *testing.T) {
	eachSize(t, func(r rig, n, _ int) {
		a, g := r.definite(n), r.random(n, n)
		for op, part := range map[backend.Op]backend.Triangle{backend.Plain: backend.Lower, backend.Adjoint: backend.Upper} {
			stored := a.part(part, notANumber)
			if r.typ.IsComplex() {
				stored = stored.plus(3i, eye(n))
			}
			factor := r.must(r.Cholesky(r.array(stored), part.IsUpper(), true))
			l := r.matrix(factor, nil).op(op)
			r.near(l, l.part(backend.Lower, 0), 0, "zeros", n, part)
			r.near(l.times(l.op(backend.Adjoint)), a, a.norm(), "factor", n, part)

			// Lᴴ·X·L is the Hermitian part of Φ(Lᴴ·tril(G)).
			x := r.matrix(r.CholeskyGrad(factor, r.array(g.part(backend.Lower, notANumber).op(op)), part.IsUpper()))
			r.near(x, x.op(backend.Adjoint), 0, "symmetry", n, part)
			p := l.op(backend.Adjoint).times(g.part(backend.Lower, 0)).scaled(0.25)
			p = p.part(backend.Lower, 0).plus(1, p.part(backend.Lower|backend.Strict, 0))
			r.near(l.op(backend.Adjoint).times(x).times(l), p.plus(1, p.op(backend.Adjoint)), a.norm()*x.norm(), "gradient", n, part)
		}
	})
}

func TestQR(t *testing.T) {
	eachSize(t, func(r rig, n, k int) {
		m := n + k - 1
		a, b := r.random(m, n), r.random(m, k)
		qr := r.must(r.QR(r.array(a)))
		q, upper := r.matrix(r.ApplyQ(qr, r.array(eye(n)), false)), r.matrix(r.R(qr, false))
		r.near(upper, upper.part(backend.Upper, 0), 0, "zeros", m, n)
		r.near(q.times(upper), a, a.norm(), "product", m, n)
		r.near(q.op(backend.Adjoint).times(q), eye(n), float64(m), "orthogonality", m, n)
		r.near(r.matrix(r.ApplyQ(qr, r.array(b), true)), q.op(backend.Adjoint).times(b), b.norm(), "adjoint", m, n)
		if m > 1 && real(upper.at(0, 0))*real(a.at(0, 0)) > 0 || imag(upper.at(n-1, n-1)) != 0 {
			r.Fatalf("%d×%d: R has diagonal %v … %v", m, n, upper.at(0, 0), upper.at(n-1, n-1))
		}
	})
}

func TestRankIsRevealed(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		a := tabulate(20, 9, func(int, int) complex128 { return complex(float64(r.rng.IntN(19)-9), 0) })
		scaled := tabulate(20, 9, func(i, j int) complex128 { return a.at(i, j) * complex(math.Ldexp(1, -9*j), 0) })
		sum := tabulate(20, 9, a.at)
		cancelled := tabulate(20, 9, a.at)
		for i := range a.m {
			sum.data[i*9+6] = a.at(i, 1) + a.at(i, 4)
			cancelled.data[i*9+1] = 300*a.at(i, 0) + a.at(i, 7)
		}
		for i, upper := range r.members(r.R(r.must(r.QR(r.stack([]int{3}, scaled, sum, cancelled))), true)) {
			zero := slices.Index(tabulate(1, 9, func(_, j int) complex128 { return upper.at(j, j) }).data, 0)
			if want := []int{-1, 6, 7}[i]; zero != want {
				r.Errorf("member %d: first zero at %d, want %d", i, zero, want)
			}
		}
	})
}

// expansion is the determinant by cofactors, exact for small integers.
func expansion(a dense) (det complex128) {
	if a.n == 0 {
		return 1
	}
	for j := range a.n {
		det += a.at(0, j) * cofactor(a, 0, j)
	}
	return det
}

func cofactor(a dense, row, col int) complex128 {
	skip := func(i, gone int) int { return i + min(1, (i+1)/(gone+1)) }
	minor := tabulate(a.n-1, a.n-1, func(i, j int) complex128 { return a.at(skip(i, row), skip(j, col)) })
	return complex(float64(1-(row+col)%2*2), 0) * expansion(minor)
}

func TestDetAndAdjugate(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		values := []complex128{0, 0, 0, 0, 1, -1, 2}
		if r.typ.IsComplex() {
			values[4] = 1i
		}
		for trial := range 300 { // sparse enough to meet every pattern of zero pivots
			n := 1 + trial%5
			a := tabulate(n, n, func(int, int) complex128 { return values[r.rng.IntN(len(values))] })
			lu, det := r.must(r.LU(r.array(a))), expansion(a)
			scale := math.Pow(max(1, a.norm()), float64(n))
			r.near(square(r.elements(r.Det(lu, backend.DetValue))...), square(det), scale, "det", a)
			sign, log := r.elements(r.Det(lu, backend.DetSign))[0], r.elements(r.Det(lu, backend.DetLogAbs))[0]
			r.near(square(sign*complex(math.Exp(real(log)), 0)), square(det), scale, "sign and logarithm", a)
			r.near(r.matrix(r.Adjugate(lu)), tabulate(n, n, func(i, j int) complex128 { return cofactor(a, j, i) }), scale, "adjugate", a)
		}
	})
}

// extremes returns a power of two near overflow, and a subnormal one.
func (r rig) extremes() (huge, tiny complex128) {
	if r.typ.Real() == backend.Float32 {
		return 0x1p124, 0x1p-136
	}
	return 0x1p1020, 0x1p-1040
}

func TestExtremeScales(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		huge, tiny := r.extremes()
		a, l, x := square(4, 2, 2, 5), square(2, 0, 1, 2), square(1, 0.5, -1, 0.25)
		if r.typ.IsComplex() {
			a, l = square(4, -2i, 2i, 5), square(2, 0, 1i, 2)
		}
		for _, s := range []complex128{huge, tiny} {
			turned := s
			if r.typ.IsComplex() {
				turned *= 1 + 1i
			}
			lu := r.must(r.LU(r.array(a.scaled(turned))))
			r.near(r.matrix(r.Solve(lu, r.array(a.times(x).scaled(turned)), backend.Plain, true)), x, 1, "Solve", s)
			r.near(r.matrix(r.TriangularSolve(r.array(l.scaled(turned)), r.array(l.times(x).scaled(turned)), backend.Lower, backend.Plain, true)), x, 1, "TriangularSolve", s)
			r.near(r.matrix(r.Cholesky(r.array(a.scaled(s)), false, true)).scaled(1/cmplx.Sqrt(s)), l, 1, "Cholesky", s)
			log := math.Log(16) + 2*math.Ln2*math.Log2(cmplx.Abs(turned/s)) + 2*math.Ln2*math.Log2(real(s))
			r.near(square(r.elements(r.Det(lu, backend.DetLogAbs))...), square(complex(log, 0)), math.Abs(log), "log det", s)
			qr := r.must(r.QR(r.array(square(3, 4, 4, -3).scaled(s))))
			r.near(r.matrix(r.ApplyQ(qr, r.array(eye(2)), false)), square(-0.6, -0.8, -0.8, 0.6), 1, "Q", s)
		}
		adjugate := r.matrix(r.Adjugate(r.must(r.LU(r.array(square(1, 0, 0, tiny))))))
		r.near(adjugate, square(tiny, 0, 0, 1), 0, "adjugate of a matrix whose inverse overflows")
	})
}

func TestBadPivots(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		for _, n := range []int{3, 11, 37} {
			for _, bad := range []complex128{0, notANumber, complex(math.Inf(1), 0)} {
				pivot, good, broken := n-2, r.definite(n), eye(n)
				broken.data[pivot*(n+1)] = bad
				a, b := r.stack([]int{4}, good, broken, good, broken), r.array(r.random(n, 2))
				for name, call := range map[string]func(bool) (backend.Array, error){
					"Solve":    func(check bool) (backend.Array, error) { return r.Solve(r.must(r.LU(a)), b, backend.Adjoint, check) },
					"Cholesky": func(check bool) (backend.Array, error) { return r.Cholesky(a, false, check) },
					"TriangularSolve": func(check bool) (backend.Array, error) {
						return r.TriangularSolve(a, b, backend.Upper, backend.Plain, check)
					},
				} {
					_, err := call(true)
					if got, ok := errors.AsType[*backend.PivotError](err); !ok || *got != (backend.PivotError{Member: 1, Pivot: pivot}) {
						r.Fatalf("%s, n = %d, %v: got %v", name, n, bad, err)
					}
					x := r.members(call(false))
					r.near(x[0], x[2], 0, name, n, bad)
					if slices.ContainsFunc(x[3].data, func(x complex128) bool { return !cmplx.IsNaN(x) }) {
						r.Fatalf("%s, n = %d, %v: the bad member is not all NaN", name, n, bad)
					}
				}
			}
		}
	})
}

var broadcasts = [][2][]int{{{}, {70}}, {{3}, {}}, {{2, 1}, {2, 5}}, {{3}, {7, 1}}, {{1, 2, 1}, {3, 1, 4}}, {{1}, {}}}

func TestSolvesBroadcast(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		for _, batches := range broadcasts {
			for _, size := range [][2]int{{1, 1}, {7, 1}, {14, 3}, {3, 70}} {
				n, k := size[0], size[1]
				a, as := r.randoms(batches[0], n, n)
				b, bs := r.randoms(batches[1], n, k)
				over, _ := shape.Broadcast(batches[0], batches[1])
				loop := shape.NewLoop(over, batches[0], batches[1])
				for i, x := range r.members(r.Solve(r.must(r.LU(a)), b, backend.Transpose, true)) {
					r.solves(as[loop.Offset(0, i)].op(backend.Transpose), x, bs[loop.Offset(1, i)], batches, n, k, i)
				}
			}
		}
	})
}

func TestEqualMembersGiveEqualResults(t *testing.T) {
	eachRig(t, cacheBlocking, func(r rig) {
		for _, count := range []int{3, 65, 131} {
			const n = 140
			a, b := r.array(r.random(n, n)), r.stack([]int{count}, slices.Repeat([]dense{r.random(n, 1)}, count)...)
			for _, x := range [][]dense{
				r.members(r.Solve(r.must(r.LU(a)), b, backend.Adjoint, true)),
				r.members(r.Product(backend.Product{Scale: 1, Shape: b.Shape}, a, b)),
			} {
				for i := range x {
					r.near(x[i], x[0], 0, count, i)
				}
			}
		}
	})
}

func TestThreadsChangeNoBit(t *testing.T) {
	const n, k = 331, 150
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	eachResult := func(r rig) (results []dense) {
		a, b := r.array(r.definite(n)), r.array(r.random(n, k))
		factor, qr := r.must(r.Cholesky(a, false, true)), r.must(r.QR(b))
		x := r.must(r.Solve(r.must(r.LU(a)), b, backend.Adjoint, true))
		r.solves(r.matrix(a, nil), r.matrix(x, nil), r.matrix(b, nil), "Solve")
		for _, result := range []backend.Array{
			x, factor, r.must(r.CholeskyGrad(factor, a, false)), r.must(r.ApplyQ(qr, b, true)),
			r.must(r.Product(backend.Product{B: backend.Adjoint, Scale: 1, Mask: backend.Lower, Shape: a.Shape}, b, x)),
		} {
			results = append(results, r.matrix(result, nil))
		}
		return results
	}
	for _, typ := range []backend.Type{backend.Float64, backend.Complex64} {
		var want []dense
		for _, threads := range []int{1, 3, 64} {
			runtime.GOMAXPROCS(threads)
			r := newRig(t, New(kernel.Sets()[0]).byType[typ], typ)
			got := eachResult(r)
			for i := range want {
				r.near(got[i], want[i], 0, typ, threads, "threads, result", i)
			}
			want = got
		}
	}
}
