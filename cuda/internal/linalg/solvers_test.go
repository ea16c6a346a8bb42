package linalg

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/ref"
)

// factored runs f on the LU or QR factorization of the first operand.
func factored(factor func(backend.Backend, array) (array, error), f func(b backend.Backend, factors array, rest []array) (array, error)) call {
	return func(b backend.Backend, in []array) (array, error) {
		factors, err := factor(b, in[0])
		if err != nil {
			return factors, err
		}
		return f(b, factors, in[1:])
	}
}

func solve(op backend.Op, check bool) call {
	return factored(backend.Backend.LU, func(b backend.Backend, lu array, in []array) (array, error) { return b.Solve(lu, in[0], op, check) })
}

func det(part backend.DetPart) call {
	return factored(backend.Backend.LU, func(b backend.Backend, lu array, _ []array) (array, error) { return b.Det(lu, part) })
}

var adjugate = factored(backend.Backend.LU, func(b backend.Backend, lu array, _ []array) (array, error) { return b.Adjugate(lu) })

func qrR(revealRank bool) call {
	return factored(backend.Backend.QR, func(b backend.Backend, qr array, _ []array) (array, error) { return b.R(qr, revealRank) })
}

func applyQ(adjoint bool) call {
	return factored(backend.Backend.QR, func(b backend.Backend, qr array, in []array) (array, error) { return b.ApplyQ(qr, in[0], adjoint) })
}

func trsm(t backend.Triangle, op backend.Op, check bool) call {
	return func(b backend.Backend, in []array) (array, error) {
		return b.TriangularSolve(in[0], in[1], t, op, check)
	}
}

func cholesky(upper, check bool) call {
	return func(b backend.Backend, in []array) (array, error) { return b.Cholesky(in[0], upper, check) }
}

func choleskyGrad(upper bool) call {
	return func(b backend.Backend, in []array) (array, error) { return b.CholeskyGrad(in[0], in[1], upper) }
}

func TestSolve(t *testing.T) {
	eachType(t, func(r rig) {
		for _, s := range r.sizes() {
			a := r.Shuffled(r.Dominant(s.count, s.n, s.n))
			for i, op := range ref.Ops {
				r.agree(op, s.n, solve(op, true), a, r.Uniform(s.count, s.n, []int{1, 5, 2, 4}[i]))
			}
		}
	})
}

// Unlike dominant matrices, these fail without the right pivots.
func TestSolveResidual(t *testing.T) {
	eachType(t, func(r rig) {
		for _, s := range r.sizes() {
			n, a, b := s.n, r.Uniform(s.count, s.n, s.n), r.Uniform(s.count, s.n, 1)
			x, rounded, rhs := r.Read(r.on(r.gpu, solve(backend.Plain, true), a, b)).Data, a.Data, b.Data
			for member := range s.count {
				var residual, normA, normX float64
				for i := member * n; i < (member+1)*n; i++ {
					sum, row := rhs[i], 0.0
					for j, v := range rounded[i*n:][:n] {
						sum, row = sum-v*x[member*n+j], row+cmplx.Abs(v)
					}
					residual, normA, normX = max(residual, cmplx.Abs(sum)), max(normA, row), max(normX, cmplx.Abs(x[i]))
				}
				if ratio := residual / (normA * normX * r.Type.Epsilon()); !(ratio < 30) {
					r.Errorf("%v, member %d: the ratio is %g", s, member, ratio)
				}
			}
		}
	})
}

func TestTriangularSolve(t *testing.T) {
	eachType(t, func(r rig) {
		for _, s := range r.sizes() {
			a, b := r.Dominant(s.count, s.n, s.n), r.Uniform(s.count, s.n, 1+s.n%6)
			for _, part := range ref.Triangles {
				for _, op := range ref.Ops {
					r.agree([]any{part, op}, s.n, trsm(part, op, true), a.Part(part, ref.NaN), b)
				}
			}
		}
	})
}

func TestBatchesBroadcast(t *testing.T) {
	eachType(t, func(r rig) {
		for _, n := range []int{3, 35, r.overflowing(2)} {
			for _, batches := range [][2][]int{{{}, {7}}, {{2}, {}}, {{2, 1}, {3}}, {{1, 2, 1}, {2, 1, 3}}, {{1, 1}, {}}} {
				a, b := r.Dominant(append(batches[0], n, n)...), r.Uniform(append(batches[1], n, 1+len(batches[0])%2)...)
				r.agree("trsm", n, trsm(backend.Upper, backend.Adjoint, true), a, b)
				r.agree("solve", n, solve(backend.Op(len(batches[1])%2), true), r.Shuffled(a), b)
				r.agree("Q", n, applyQ(true), a, b)
			}
		}
	})
}

func TestDetAndAdjugate(t *testing.T) {
	eachType(t, func(r rig) {
		for _, s := range r.sizes() {
			a := r.Shuffled(r.Dominant(s.count, s.n, s.n))
			r.agree("value", s.n, det(backend.DetValue), a)
			r.agree("sign", s.n, det(backend.DetSign), a)
			r.agree("adjugate", s.n, adjugate, a)
			huge := a.Edit(func(_, _, _ int, v complex128) complex128 { return v * 1e30 })
			r.agree("logarithm", s.n, det(backend.DetLogAbs), huge)
		}
	})
}

func TestAdjugateOfSingularMatrices(t *testing.T) {
	eachSideAndType(t, toSolves, func(r rig) {
		for _, c := range []struct{ a, adjugate []complex128 }{
			{[]complex128{1, 2, 2, 4}, []complex128{4, -2, -2, 1}},
			{[]complex128{0, 1, 0, 0}, []complex128{0, -1, 0, 0}},
			{[]complex128{0, 2, 5, 0, 0, 3, 0, 0, 0}, []complex128{0, 0, 6, 0, 0, 0, 0, 0, 0}},
			{[]complex128{1, 1, 1, 1, 1, 1, 1, 1, 1}, make([]complex128, 9)},
			{[]complex128{0x1p-140, 0, 0, 4}, []complex128{4, 0, 0, 0x1p-140}},
			{[]complex128{2, 1, 3, 0, 0x1p-100, 1, 0, 0, 0}, []complex128{0, 0, 1, 0, 0, -2, 0, 0, 0x1p-99}},
			{[]complex128{0}, []complex128{1}},
		} {
			n := int(math.Sqrt(float64(len(c.a))))
			if got := r.agree("singular", n, adjugate, ref.Of([]int{n, n}, c.a...)); !slices.Equal(got, c.adjugate) {
				r.Errorf("adj %v is %v", c.a, got)
			}
		}
	})
}

func TestCholesky(t *testing.T) {
	eachType(t, func(r rig) {
		for _, s := range r.sizes() {
			for _, part := range ref.Triangles[:2] {
				n, upper := s.n, part.IsUpper()
				a := r.Dominant(s.count, n, n).Part(part, ref.NaN)
				l := ref.Of(a.Shape, r.agree(part, n, cholesky(upper, true), a)...)
				grad := r.agree("gradient", n, choleskyGrad(upper), l, r.Uniform(a.Shape...).Part(part, ref.NaN))
				l.Edit(func(member, i, j int, v complex128) complex128 {
					if i != j && (i < j) != upper && v != 0 {
						r.Fatalf("%v: the factor has %v at %d, %d", s, v, i, j)
					}
					if grad[(member*n+i)*n+j] != cmplx.Conj(grad[(member*n+j)*n+i]) {
						r.Fatalf("%v: the gradient is not Hermitian at %d, %d", s, i, j)
					}
					return v
				})
			}
		}
	})
}

func TestQR(t *testing.T) {
	eachType(t, func(r rig) {
		big := r.overflowing(2)
		for _, s := range [][]int{{3, 1, 1}, {101, 3, 2}, {9, 7, 7}, {5, 32, 9}, {5, 33, 1}, {4, 70, 3}, {2, 50, 37}, {2, big + 9, big}} {
			a, m, n := r.Dominant(s...), s[1], s[2]
			r.agree("R", m, qrR(false), a)
			r.agree("R of full rank", m, qrR(true), a)
			r.agree("Q", m, applyQ(false), a, r.Uniform(s[0], n, 3))
			r.agree("Qᴴ", m, applyQ(true), a, r.Uniform(s[0], m, 2))
		}
		for _, scale := range []complex128{0, 1e-30, 1e30} {
			r.agree(scale, 5, qrR(true), r.Dominant(2, 5, 3).Edit(func(_, _, _ int, v complex128) complex128 { return v * scale }))
		}
	})
}

func TestRankIsRevealed(t *testing.T) {
	eachSideAndType(t, toSolves, func(r rig) {
		// Whole numbers keep the dependence exact. Member 2 shows it only through cancellation.
		const m, n = 40, 5
		a := r.Uniform(3, m, n).Edit(func(_, _, _ int, v complex128) complex128 {
			return complex(math.Round(9*real(v)), math.Round(9*imag(v)))
		})
		for i := range m {
			row := a.Data[(m+i)*n:]
			row[2], row[4] = row[0]-3*row[1], row[1]
			row = a.Data[(2*m+i)*n:]
			row[0] *= 256
			row[1] = row[0] + row[3]
		}
		got := r.Read(r.on(r.gpu, qrR(true), a)).Data
		for member, first := range []int{n, 2, 3} {
			for j := range min(first+1, n) {
				row := got[(member*n+j)*n:]
				if (row[j] == 0) != (j == first) || slices.ContainsFunc(row[:j], func(v complex128) bool { return v != 0 }) {
					r.Errorf("member %d, row %d: %v", member, j, row[:n])
				}
			}
		}
	})
}

func TestBadPivots(t *testing.T) {
	eachType(t, func(r rig) {
		for _, s := range []size{{70, 3}, {4, 20}, {4, 40}, {3, r.overflowing(1)}, {3, r.overflowing(3)}} {
			for _, bad := range []complex128{0, complex(math.NaN(), 0), complex(math.Inf(1), 0)} {
				// The last member fails sooner in its matrix than member 1, which is the one to name.
				n, pivot := s.n, s.n-2
				a := r.Dominant(s.count, n, n).Edit(func(member, i, j int, v complex128) complex128 {
					at := map[int]int{1: pivot + 1, s.count - 1: 1}[member] - 1
					if i == at && j == at {
						return bad
					} else if j == at {
						return 0
					}
					return v
				})
				b := r.Uniform(2, s.count, n, 1)
				for name, f := range map[string]func(check bool) call{
					"solve":    func(check bool) call { return solve(backend.Transpose, check) },
					"trsm":     func(check bool) call { return trsm(backend.Upper, backend.Plain, check) },
					"cholesky": func(check bool) call { return cholesky(false, check) },
				} {
					_, err := r.on(r.gpu, f(true), a, b)
					if e, ok := errors.AsType[*backend.PivotError](err); !ok || *e != (backend.PivotError{Member: 1, Pivot: pivot}) {
						r.Errorf("%s, %v, pivot %v: got %v", name, s, bad, err)
					}
					r.agree(fmt.Sprint(name, bad), n, f(false), a, b)
				}
				doubled := a.Edit(func(_, _, _ int, v complex128) complex128 { return v + v }) // moves the logarithm away from 0
				r.agree(fmt.Sprint("value", bad), n, det(backend.DetValue), a)
				r.agree(fmt.Sprint("sign", bad), n, det(backend.DetSign), a)
				r.agree(fmt.Sprint("logarithm", bad), n, det(backend.DetLogAbs), doubled)
				r.agree(fmt.Sprint("adjugate", bad), n, adjugate, a)
			}
		}
	})
}

func TestEqualMembersGiveEqualResults(t *testing.T) {
	eachType(t, func(r rig) {
		for _, s := range []size{{37, 3}, {5, 20}, {5, 40}, {2, r.overflowing(2) | 1}} {
			repeat := func(x ref.Array) ref.Array {
				return ref.Of([]int{s.count, x.Shape[0], x.Shape[1]}, slices.Repeat(x.Data, s.count)...)
			}
			one := r.Dominant(s.n, s.n)
			a := repeat(one)
			for i, f := range []call{solve(backend.Plain, true), cholesky(false, true), choleskyGrad(false), applyQ(true)} {
				got := r.Read(r.on(r.gpu, f, a, a)).Data
				if !slices.Equal(got, slices.Repeat(got[:s.n*s.n], s.count)) {
					r.Errorf("call %d, %v: members differ", i, s)
				}
			}
			got := r.Read(r.on(r.gpu, solve(backend.Plain, true), one, repeat(r.Uniform(s.n, 3)))).Data
			if !slices.Equal(got, slices.Repeat(got[:s.n*3], s.count)) {
				r.Errorf("%v: members that share a matrix differ", s)
			}
		}
	})
}

// Above 48 KB a block has to ask for its shared memory.
func TestRoomyDevice(t *testing.T) {
	r := newRig(t, backend.Complex128, cudatest.Emulator(t), device.Options{Ordinal: cudatest.Roomy})
	for _, n := range []int{32, r.overflowing(1) - 2} {
		a, b := r.Dominant(5, n, n), r.Uniform(5, n, 2)
		r.agree("solve", n, solve(backend.Plain, true), r.Shuffled(a), b)
		l := r.agree("cholesky", n, cholesky(true, true), a)
		r.agree("gradient", n, choleskyGrad(true), ref.Of(a.Shape, l...), a)
	}
}
