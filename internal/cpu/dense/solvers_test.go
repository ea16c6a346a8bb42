package dense

import (
	"errors"
	"math"
	"math/cmplx"
	"runtime"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// eachSize runs body around the edges of the register tile and of tiny blocks,
// and at the real blocking past the strides that make operands be copied.
func eachSize(t *testing.T, body func(r rig, n, k int)) {
	for name, c := range map[string]struct {
		Blocking
		sizes [][2]int
	}{
		"tiny": {tinyBlocking, [][2]int{
			{1, 1}, {2, 3}, {3, 17}, {4, 2}, {5, 8}, {6, 1}, {7, 9}, {8, 4}, {9, 33}, {12, 5}, {13, 1},
			{15, 16}, {16, 7}, {17, 130}, {20, 2}, {21, 65}, {31, 3}, {33, 12}, {65, 1},
		}},
		"real": {CacheBlocking, [][2]int{{14, 260}, {48, 4}, {129, 3}, {131, 35}}},
	} {
		t.Run(name, func(t *testing.T) {
			eachRig(t, c.Blocking, func(r rig) {
				for _, s := range c.sizes {
					body(r, s[0], s[1])
				}
			})
		})
	}
}

func TestTriangularSolve(t *testing.T) {
	eachSize(t, func(r rig, n, k int) {
		a, b := r.Dominant(n, n), r.Normal(n, k)
		for _, part := range ref.Triangles {
			stored, meant := r.Host(a.Part(part, ref.NaN)), a.Part(part, 0)
			if part.IsStrict() {
				meant = meant.Plus(ref.Identity(n))
			}
			for _, op := range ref.Ops {
				r.Solves(meant.Op(op), r.Read(r.TriangularSolve(stored, r.Host(b), part, op, true)), b, n, k, part, op)
			}
		}
	})
}

func TestSolve(t *testing.T) {
	eachSize(t, func(r rig, n, k int) {
		a, b := r.Normal(n, n), r.Normal(n, k)
		lu := r.Must(r.LU(r.Host(a)))
		for _, op := range ref.Ops {
			r.Solves(a.Op(op), r.Read(r.Solve(lu, r.Host(b), op, true)), b, n, k, op)
		}
	})
}

// TestSolveForTheIdentity covers the path that skips its zeros.
func TestSolveForTheIdentity(t *testing.T) {
	eachSize(t, func(r rig, n, _ int) {
		a := r.Normal(n, n)
		lu := r.Must(r.LU(r.Host(a)))
		for _, op := range ref.Ops {
			r.Solves(a.Op(op), r.Read(r.Solve(lu, r.Host(ref.Identity(n)), op, true)), ref.Identity(n), n, op)
		}
	})
}

func TestCholesky(t *testing.T) {
	eachSize(t, func(r rig, n, _ int) {
		a, g := r.Definite(n), r.Normal(n, n)
		for op, part := range map[backend.Op]backend.Triangle{backend.Plain: backend.Lower, backend.Adjoint: backend.Upper} {
			stored := a.Part(part, ref.NaN)
			if r.Type.IsComplex() {
				stored = stored.Plus(ref.Identity(n).Turned(3i))
			}
			factor := r.Must(r.Cholesky(r.Host(stored), part.IsUpper(), true))
			l := r.Read(factor, nil).Op(op)
			r.Near(l, l.Part(backend.Lower, 0), 0, "zeros", n, part)
			r.Near(l.Times(l.Op(backend.Adjoint)), a, a.Norm(), "factor", n, part)

			// Lᴴ·X·L is the Hermitian part of Φ(Lᴴ·tril(G)).
			x := r.Read(r.CholeskyGrad(factor, r.Host(g.Part(backend.Lower, ref.NaN).Op(op)), part.IsUpper()))
			r.Near(x, x.Op(backend.Adjoint), 0, "symmetry", n, part)
			p := l.Op(backend.Adjoint).Times(g.Part(backend.Lower, 0)).Scaled(0.25)
			p = p.Part(backend.Lower, 0).Plus(p.Part(backend.Lower|backend.Strict, 0))
			r.Near(l.Op(backend.Adjoint).Times(x).Times(l), p.Plus(p.Op(backend.Adjoint)), a.Norm()*x.Norm(), "gradient", n, part)
		}
	})
}

func TestQR(t *testing.T) {
	eachSize(t, func(r rig, n, k int) {
		m := n + k - 1
		a, b := r.Normal(m, n), r.Normal(m, k)
		qr := r.Must(r.QR(r.Host(a)))
		q, upper := r.Read(r.ApplyQ(qr, r.Host(ref.Identity(n)), false)), r.Read(r.R(qr, false))
		r.Near(upper, upper.Part(backend.Upper, 0), 0, "zeros", m, n)
		r.Near(q.Times(upper), a, a.Norm(), "product", m, n)
		r.Near(q.Op(backend.Adjoint).Times(q), ref.Identity(n), float64(m), "orthogonality", m, n)
		r.Near(r.Read(r.ApplyQ(qr, r.Host(b), true)), q.Op(backend.Adjoint).Times(b), b.Norm(), "adjoint", m, n)
		if m > 1 && real(upper.At(0, 0))*real(a.At(0, 0)) > 0 || imag(upper.At(n-1, n-1)) != 0 {
			r.Fatalf("%d×%d: R has diagonal %v … %v", m, n, upper.At(0, 0), upper.At(n-1, n-1))
		}
	})
}

func TestRankIsRevealed(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		a := ref.Matrix(20, 9, func(int, int) complex128 { return complex(float64(r.IntN(19)-9), 0) })
		scaled := ref.Matrix(20, 9, func(i, j int) complex128 { return a.At(i, j) * complex(math.Ldexp(1, -9*j), 0) })
		sum := a.Scaled(1)
		cancelled := a.Scaled(1)
		for i := range a.Rows() {
			sum.Data[i*9+6] = a.At(i, 1) + a.At(i, 4)
			cancelled.Data[i*9+1] = 300*a.At(i, 0) + a.At(i, 7)
		}
		for i, upper := range r.Read(r.R(r.Must(r.QR(r.Stacked([]int{3}, scaled, sum, cancelled))), true)).Members() {
			zero := slices.Index(ref.Matrix(1, 9, func(_, j int) complex128 { return upper.At(j, j) }).Data, 0)
			if want := []int{-1, 6, 7}[i]; zero != want {
				r.Errorf("member %d: first zero at %d, want %d", i, zero, want)
			}
		}
	})
}

// expansion is the determinant by cofactors, exact for small integers.
func expansion(a ref.Array) (det complex128) {
	if a.Cols() == 0 {
		return 1
	}
	for j := range a.Cols() {
		det += a.At(0, j) * cofactor(a, 0, j)
	}
	return det
}

func cofactor(a ref.Array, row, col int) complex128 {
	skip := func(i, gone int) int { return i + min(1, (i+1)/(gone+1)) }
	minor := ref.Matrix(a.Cols()-1, a.Cols()-1, func(i, j int) complex128 { return a.At(skip(i, row), skip(j, col)) })
	return complex(float64(1-(row+col)%2*2), 0) * expansion(minor)
}

func TestDetAndAdjugate(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		values := []complex128{0, 0, 0, 0, 1, -1, 2}
		if r.Type.IsComplex() {
			values[4] = 1i
		}
		for trial := range 300 { // sparse enough to meet every pattern of zero pivots
			n := 1 + trial%5
			a := ref.Matrix(n, n, func(int, int) complex128 { return values[r.IntN(len(values))] })
			lu, det := r.Must(r.LU(r.Host(a))), expansion(a)
			scale := math.Pow(max(1, a.Norm()), float64(n))
			r.Near(ref.Square(r.Read(r.Det(lu, backend.DetValue)).Data...), ref.Square(det), scale, "det", a)
			sign, log := r.Read(r.Det(lu, backend.DetSign)).Data[0], r.Read(r.Det(lu, backend.DetLogAbs)).Data[0]
			r.Near(ref.Square(sign*complex(math.Exp(real(log)), 0)), ref.Square(det), scale, "sign and logarithm", a)
			r.Near(r.Read(r.Adjugate(lu)), ref.Matrix(n, n, func(i, j int) complex128 { return cofactor(a, j, i) }), scale, "adjugate", a)
		}
	})
}

// extremes returns a power of two near overflow, and a subnormal one.
func (r rig) extremes() (huge, tiny complex128) {
	if r.Type.Real() == backend.Float32 {
		return 0x1p124, 0x1p-136
	}
	return 0x1p1020, 0x1p-1040
}

func TestExtremeScales(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		huge, tiny := r.extremes()
		a, l, x := ref.Square(4, 2, 2, 5), ref.Square(2, 0, 1, 2), ref.Square(1, 0.5, -1, 0.25)
		if r.Type.IsComplex() {
			a, l = ref.Square(4, -2i, 2i, 5), ref.Square(2, 0, 1i, 2)
		}
		for _, s := range []complex128{huge, tiny} {
			turned := s
			if r.Type.IsComplex() {
				turned *= 1 + 1i
			}
			lu := r.Must(r.LU(r.Host(a.Turned(turned))))
			r.Near(r.Read(r.Solve(lu, r.Host(a.Times(x).Turned(turned)), backend.Plain, true)), x, 1, "Solve", s)
			r.Near(r.Read(r.TriangularSolve(r.Host(l.Turned(turned)), r.Host(l.Times(x).Turned(turned)), backend.Lower, backend.Plain, true)), x, 1, "TriangularSolve", s)
			r.Near(r.Read(r.Cholesky(r.Host(a.Turned(s)), false, true)).Turned(1/cmplx.Sqrt(s)), l, 1, "Cholesky", s)
			log := math.Log(16) + 2*math.Ln2*math.Log2(cmplx.Abs(turned/s)) + 2*math.Ln2*math.Log2(real(s))
			r.Near(ref.Square(r.Read(r.Det(lu, backend.DetLogAbs)).Data...), ref.Square(complex(log, 0)), math.Abs(log), "log det", s)
			qr := r.Must(r.QR(r.Host(ref.Square(3, 4, 4, -3).Turned(s))))
			r.Near(r.Read(r.ApplyQ(qr, r.Host(ref.Identity(2)), false)), ref.Square(-0.6, -0.8, -0.8, 0.6), 1, "Q", s)
		}
		adjugate := r.Read(r.Adjugate(r.Must(r.LU(r.Host(ref.Square(1, 0, 0, tiny))))))
		r.Near(adjugate, ref.Square(tiny, 0, 0, 1), 0, "adjugate of a matrix whose inverse overflows")
	})
}

func TestBadPivots(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		for _, n := range []int{3, 11, 37} {
			for _, bad := range []complex128{0, ref.NaN, complex(math.Inf(1), 0)} {
				pivot, good, broken := n-2, r.Definite(n), ref.Identity(n)
				broken.Data[pivot*(n+1)] = bad
				a, b := r.Stacked([]int{4}, good, broken, good, broken), r.Host(r.Normal(n, 2))
				for name, call := range map[string]func(bool) (backend.Array, error){
					"Solve":    func(check bool) (backend.Array, error) { return r.Solve(r.Must(r.LU(a)), b, backend.Adjoint, check) },
					"Cholesky": func(check bool) (backend.Array, error) { return r.Cholesky(a, false, check) },
					"TriangularSolve": func(check bool) (backend.Array, error) {
						return r.TriangularSolve(a, b, backend.Upper, backend.Plain, check)
					},
				} {
					_, err := call(true)
					if got, ok := errors.AsType[*backend.PivotError](err); !ok || *got != (backend.PivotError{Member: 1, Pivot: pivot}) {
						r.Fatalf("%s, n = %d, %v: got %v", name, n, bad, err)
					}
					x := r.Read(call(false)).Members()
					r.Near(x[0], x[2], 0, name, n, bad)
					if slices.ContainsFunc(x[3].Data, func(x complex128) bool { return !cmplx.IsNaN(x) }) {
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
				a, as := r.Randoms(batches[0], n, n)
				b, bs := r.Randoms(batches[1], n, k)
				over, _ := shape.Broadcast(batches[0], batches[1])
				loop := shape.NewLoop(over, batches[0], batches[1])
				for i, x := range r.Read(r.Solve(r.Must(r.LU(a)), b, backend.Transpose, true)).Members() {
					r.Solves(as[loop.Offset(0, i)].Op(backend.Transpose), x, bs[loop.Offset(1, i)], batches, n, k, i)
				}
			}
		}
	})
}

func TestEqualMembersGiveEqualResults(t *testing.T) {
	eachRig(t, CacheBlocking, func(r rig) {
		for _, count := range []int{3, 65, 131} {
			const n = 140
			a, b := r.Host(r.Normal(n, n)), r.Stacked([]int{count}, slices.Repeat([]ref.Array{r.Normal(n, 1)}, count)...)
			for _, x := range [][]ref.Array{
				r.Read(r.Solve(r.Must(r.LU(a)), b, backend.Adjoint, true)).Members(),
				r.Read(r.Product(backend.Product{Scale: 1, Shape: b.Shape}, a, b)).Members(),
			} {
				for i := range x {
					r.Near(x[i], x[0], 0, count, i)
				}
			}
		}
	})
}

func TestThreadsChangeNoBit(t *testing.T) {
	const n, k = 331, 150
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	eachResult := func(r rig) (results []ref.Array) {
		a, b := r.Host(r.Definite(n)), r.Host(r.Normal(n, k))
		factor, qr := r.Must(r.Cholesky(a, false, true)), r.Must(r.QR(b))
		x := r.Must(r.Solve(r.Must(r.LU(a)), b, backend.Adjoint, true))
		r.Solves(r.Read(a, nil), r.Read(x, nil), r.Read(b, nil), "Solve")
		for _, result := range []backend.Array{
			x, factor, r.Must(r.CholeskyGrad(factor, a, false)), r.Must(r.ApplyQ(qr, b, true)),
			r.Must(r.Product(backend.Product{B: backend.Adjoint, Scale: 1, Mask: backend.Lower, Shape: a.Shape}, b, x)),
		} {
			results = append(results, r.Read(result, nil))
		}
		return results
	}
	for _, typ := range []backend.Type{backend.Float64, backend.Complex64} {
		var want []ref.Array
		for _, threads := range []int{1, 3, 64} {
			runtime.GOMAXPROCS(threads)
			r := newRig(t, New(kernel.Sets()[0]).byType[typ], typ)
			got := eachResult(r)
			for i := range want {
				r.Near(got[i], want[i], 0, typ, threads, "threads, result", i)
			}
			want = got
		}
	}
}
