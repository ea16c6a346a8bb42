package lanes

import (
	"errors"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

// columns picks a number of right-hand sides: together they meet every tile, panel and padding.
func (t trial) columns() int {
	return []int{1, 1, 1, 2, 3, 7, 15, 32, 17}[t.IntN(9)]
}

func TestLU(t *testing.T) {
	eachSolver(t, func(t trial) {
		for _, n := range orders {
			as := t.randoms(n, n)
			f, packed := t.LU(t.batch(as)), t.empty(t.count, n, n)
			f.Unpack(packed)
			for i, lu := range t.members(packed) {
				rows, pivots := slices.Collect(slices.Chunk(as[i].Data, n)), make([]int, n)
				f.Pivots(i, pivots)
				for j, p := range pivots {
					rows[j], rows[p] = rows[p], rows[j]
				}
				pa := ref.Square(slices.Concat(rows...)...)
				l := lu.Part(backend.Lower|backend.Strict, 0).Plus(ref.Identity(n))
				t.Near(l.Times(lu.Part(backend.Upper, 0)), pa, float64(n)*pa.Norm(), "LU", n)
				l.Entries(func(_, _ int, x complex128) complex128 {
					if cmplx.Abs(x) > 1.42 { // √2, since pivots are chosen by |Re| + |Im|
						t.Fatalf("n = %d: a multiplier of %v", n, x)
					}
					return x
				})
			}
			for _, op := range ref.Ops {
				k := t.columns()
				bs, x := t.randoms(n, k), t.empty(t.count, n, k)
				t.must(f.Solve(x, t.batch(bs), op, true))
				for i, x := range t.members(x) {
					t.Solves(as[i].Op(op), x, bs[i], "Solve", n, k, op)
				}
			}
			f.Release()
		}
	})
}

func TestTriangularSolve(t *testing.T) {
	eachSolver(t, func(t trial) {
		for _, n := range orders {
			for _, part := range ref.Triangles {
				as := several(func(int) ref.Array { return t.Normal(n, n).Scaled(0.25).Plus(ref.Identity(n)).Part(part, ref.NaN) })
				a := t.batch(as)
				for _, op := range ref.Ops {
					k := t.columns()
					bs, x := t.randoms(n, k), t.empty(t.count, n, k)
					t.must(t.TriangularSolve(x, a, t.batch(bs), part, op, true))
					for i, x := range t.members(x) {
						a := as[i].Part(part, 0)
						if part.IsStrict() {
							a = a.Plus(ref.Identity(n))
						}
						t.Solves(a.Op(op), x, bs[i], n, k, part, op)
					}
				}
			}
		}
	})
}

// TestVectorSolve meets every shape of tile, with a bad pivot in each place in turn.
func TestVectorSolve(t *testing.T) {
	eachSolver(t, func(t trial) {
		for n := 1; n <= 3*kernel.TileReals; n++ {
			for _, part := range []backend.Triangle{backend.Lower, backend.Upper} {
				as, bs := several(func(int) ref.Array { return t.Definite(n).Part(part, ref.NaN) }), t.randoms(n, 1)
				a, b, x := t.batch(as), t.batch(bs), t.empty(t.count, n, 1)
				for _, op := range ref.Ops {
					t.must(t.TriangularSolve(x, a, b, part, op, true))
					for i, x := range t.members(x) {
						t.Solves(as[i].Part(part, 0).Op(op), x, bs[i], n, part, op)
					}
					for pivot := range n {
						want, size := backend.PivotError{Member: t.IntN(t.count), Pivot: pivot}, t.typ.Size()
						element := a.Host[(want.Member*n*n+pivot*(n+1))*size:][:size]
						saved := slices.Clone(element)
						clear(element)
						var got *backend.PivotError
						if err := t.TriangularSolve(x, a, b, part, op, true); !errors.As(err, &got) || *got != want {
							t.Fatalf("n = %d, part %d, op %d: got %v, want %v", n, part, op, err, &want)
						}
						copy(element, saved)
					}
				}
			}
		}
	})
}

func TestCholesky(t *testing.T) {
	eachSolver(t, func(t trial) {
		for _, n := range orders {
			for upper, toLower := range map[bool]backend.Op{false: backend.Plain, true: backend.Adjoint} {
				as, gs := several(func(int) ref.Array { return t.Definite(n) }), t.randoms(n, n)
				given := several(func(i int) ref.Array {
					a := as[i].Part(triangle(upper), ref.NaN)
					a.Row(0)[0] = complex(real(a.Row(0)[0]), imag(ref.NaN))
					return a
				})
				factor, grad := t.empty(t.count, n, n), t.empty(t.count, n, n)
				t.must(t.Cholesky(factor, t.batch(given), upper, true))
				cotangent := t.batch(several(func(i int) ref.Array { return gs[i].Part(triangle(upper), ref.NaN) }))
				t.CholeskyGrad(grad, factor, cotangent, upper)
				grads := t.members(grad)
				for i, stored := range t.members(factor) {
					l, s := stored.Op(toLower), grads[i]
					lh := l.Op(backend.Adjoint)
					t.Near(l, l.Part(backend.Lower, 0), 0, "zeros", n, upper)
					t.Near(l.Times(lh), as[i], float64(n)*as[i].Norm(), "factor", n, upper)

					// Lᴴ·S·L is the Hermitian part of Φ(Lᴴ·G).
					phi := lh.Times(gs[i].Op(toLower).Part(backend.Lower, 0))
					phi = phi.Part(backend.Lower, 0).Plus(phi.Part(backend.Lower|backend.Strict, 0))
					t.Near(s, s.Op(backend.Adjoint), 0, "symmetry", n, upper)
					t.Near(lh.Times(s).Times(l), phi.Plus(phi.Op(backend.Adjoint)).Scaled(0.25), lh.Norm()*s.Norm()*l.Norm(), "gradient", n, upper)
				}
			}
		}
	})
}

func (t trial) product(m, depth, n, pairs int, p backend.Product) {
	var factors []backend.Array
	want, size := several(func(int) ref.Array { return t.Normal(m, n).Scaled(0) }), 0.0
	for range pairs {
		as, bs := t.randoms(p.A.Dims(m, depth)), t.randoms(p.B.Dims(depth, n))
		factors = append(factors, t.batch(as), t.batch(bs))
		for i := range want {
			a, b := as[i].Op(p.A), bs[i].Op(p.B)
			want[i], size = want[i].Plus(a.Times(b)), max(size, a.Norm()*b.Norm())
		}
	}
	c := t.empty(t.count, m, n)
	t.Product(c, p, factors...)
	for i, c := range t.members(c) {
		t.Near(c, want[i].Scaled(p.Scale).Part(p.Mask, 0), size, m, depth, n, pairs, p)
		t.Near(c, c.Part(p.Mask, 0), 0, "zeros", m, depth, n, pairs, p)
	}
}

func TestProduct(t *testing.T) {
	masks := []backend.Triangle{backend.Full, backend.Lower, backend.Upper, backend.Lower | backend.Strict, backend.Upper | backend.Strict}
	eachSolver(t, func(t trial) {
		draw := func(mask backend.Triangle) backend.Product {
			return backend.Product{A: ref.Ops[t.IntN(4)], B: ref.Ops[t.IntN(4)], Scale: []float64{1, -1, 0.5}[t.IntN(3)], Mask: mask}
		}
		for _, n := range orders {
			for i, mask := range masks {
				t.product(n, 1, n, 1+(i+n)%2, draw(mask))
				t.product(n, 2+t.IntN(4), n, 1+t.IntN(2), draw(mask))
			}
			t.product(n, t.columns(), t.columns(), 1, draw(backend.Full))
			t.product(t.columns(), 1, n, 2, draw(backend.Full))
			t.product(n, n, 1, 2, draw(backend.Full))
		}
	})
}

// TestStreamedProduct has a result large enough to bypass the caches, in members that straddle cache lines.
func TestStreamedProduct(t *testing.T) {
	eachSolver(t, func(t trial) {
		for _, n := range []int{3, 35} {
			t := t
			t.count += streamBytes / (n * n * t.typ.Size())
			t.product(n, 1, n, 2, backend.Product{B: backend.Adjoint, Scale: -1, Mask: backend.Lower})
		}
	})
}

// checkQR factors as, whose members are about as large as scale, and checks Q and R against them.
func (t trial) checkQR(as []ref.Array, scale float64) {
	m, n := as[0].Rows(), as[0].Cols()
	f, packed, q := t.QR(t.batch(as)), t.empty(t.count, m, n), t.empty(t.count, m, n)
	defer f.Release()
	f.Unpack(packed)
	f.ApplyQ(q, t.array(nil, []ref.Array{ref.Identity(n)}), false)
	k := t.columns()
	bs, projected := t.randoms(m, k), t.empty(t.count, n, k)
	f.ApplyQ(projected, t.batch(bs), true)
	qs, xs := t.members(q), t.members(projected)
	for i, qr := range t.members(packed) {
		a, r, qh := as[i].Scaled(1/scale), ref.Square(qr.Data[:n*n]...).Part(backend.Upper, 0).Scaled(1/scale), qs[i].Op(backend.Adjoint)
		t.Near(qs[i].Times(r), a, float64(m)*a.Norm(), "QR", m, n, scale)
		t.Near(qh.Times(qs[i]), ref.Identity(n), float64(m), "orthogonality", m, n, scale)
		t.Near(xs[i], qh.Times(bs[i]), float64(m)*bs[i].Norm(), "projection", m, n, k)
		if imag(r.Row(n - 1)[n-1]) != 0 || m > 1 && real(r.Row(0)[0])*real(a.Row(0)[0]) > 0 {
			t.Fatalf("%d×%d: the diagonal is not LAPACK's in %v", m, n, r)
		}
	}
}

func TestQR(t *testing.T) {
	eachSolver(t, func(t trial) {
		for _, n := range orders {
			t.checkQR(t.randoms(n, n), 1)
			t.checkQR(t.randoms(n+1+t.IntN(9), n), 1)
		}
		t.checkQR(several(func(zero int) ref.Array {
			return t.Normal(6, distinct).Entries(func(_, j int, x complex128) complex128 {
				if j == zero {
					return 0
				}
				return x
			})
		}), 1)
	})
}

func TestBroadcast(t *testing.T) {
	eachSolver(t, func(t trial) {
		for _, n := range []int{1, 3, 8} {
			as, bs := t.randoms(n, n), t.randoms(n, 1)
			f := t.LU(t.array([]int{t.count, 3}, as))
			for _, c := range []struct {
				batch []int
				which func(position int) int
			}{
				{nil, func(int) int { return 0 }},
				{[]int{3}, func(p int) int { return p % 3 }},
				{[]int{t.count, 1}, func(p int) int { return p / 3 % distinct }},
			} {
				b, x, ab := t.array(c.batch, bs), t.empty(t.count, 3, n, 1), t.empty(t.count, 3, n, 1)
				t.must(f.Solve(x, b, backend.Plain, true))
				t.Product(ab, backend.Product{Scale: 1}, t.array([]int{t.count, 3}, as), b)
				for p := range 3 * t.count {
					a, b := as[p%distinct], bs[c.which(p)]
					t.Solves(a, member(x, p), b, "Solve", n, c.batch, p)
					t.Near(member(ab, p), a.Times(b), a.Norm()*b.Norm(), "Product", n, c.batch, p)
				}
			}
		}
	})
}

// TestLongBatch is long enough for several groups on several threads.
func TestLongBatch(t *testing.T) {
	eachSolver(t, func(t trial) {
		t.count *= 1001
		for _, n := range []int{1, 3} {
			as, bs, x := t.randoms(n, n), t.randoms(n, 1), t.empty(t.count, n, 1)
			t.must(t.LU(t.batch(as)).Solve(x, t.batch(bs), backend.Plain, true))
			for i, x := range t.members(x) {
				t.Solves(as[i], x, bs[i], n)
			}
			t.product(n, 1, n, 1, backend.Product{Scale: -1})
		}
	})
}
