package dense

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// eachLaneRig runs body on each rig that has lanes, with the one that works a matrix at a time.
func eachLaneRig(t *testing.T, body func(r rig, plain typed)) {
	for _, set := range kernel.Sets() {
		for typ, e := range New(set).byType {
			if set.Lanes(backend.Type(typ)) != nil {
				t.Run(fmt.Sprint(set, "/", backend.Type(typ)), func(t *testing.T) {
					body(newRig(t, e, backend.Type(typ)), New(kernel.Portable).byType[typ])
				})
			}
		}
	}
}

// agree holds the lanes' result of call to the blocked algorithms', for well conditioned input.
func (r rig) agree(plain typed, call func(typed) (backend.Array, error), what ...any) {
	r.Helper()
	a, b := r.Must(call(r.typed)), r.Must(call(plain))
	if a.Type != b.Type || !slices.Equal(a.Shape, b.Shape) {
		r.Fatalf("%v: got %v %v, want %v %v", what, a.Type, a.Shape, b.Type, b.Shape)
	}
	got, want := ref.Of([]int{1, a.Size()}, r.Read(a, nil).Data...), ref.Of([]int{1, a.Size()}, r.Read(b, nil).Data...)
	r.Near(got, want, max(1, want.Norm()), what...)
}

// TestLanesAgree crosses every border between the two ways of computing.
func TestLanesAgree(t *testing.T) {
	const members = 35
	eachLaneRig(t, func(r rig, plain typed) {
		for _, n := range []int{1, 3, 6} {
			var squares, talls, definite []ref.Array
			for i := range members {
				a := r.Dominant(n, n)
				squares = append(squares, ref.Matrix(n, n, func(row, j int) complex128 { return a.At((row+i)%n, j) }))
				talls = append(talls, ref.Of([]int{n + 2, n}, append(a.Data, r.Normal(2, n).Scaled(0.25).Data...)...))
				definite = append(definite, r.Definite(n))
			}
			a, tall, p := r.Stacked([]int{members}, squares...), r.Stacked([]int{members}, talls...), r.Stacked([]int{members}, definite...)
			if _, ok := r.Must(r.LU(a)).Handle.(interface{ Pivots(int, []int) }); !ok {
				r.Fatalf("%d matrices of order %d did not go to the lanes", members, n)
			}
			check := func(name string, call func(typed) (backend.Array, error)) { r.agree(plain, call, name, n) }
			for _, part := range []backend.DetPart{backend.DetValue, backend.DetSign, backend.DetLogAbs} {
				check("Det", func(e typed) (backend.Array, error) { return e.Det(r.Must(e.LU(a)), part) })
			}
			check("Adjugate", func(e typed) (backend.Array, error) { return e.Adjugate(r.Must(e.LU(a))) })
			check("R", func(e typed) (backend.Array, error) { return e.R(r.Must(e.QR(tall)), true) })
			check("CholeskyGrad", func(e typed) (backend.Array, error) {
				return e.CholeskyGrad(r.Must(e.Cholesky(p, true, true)), a, true)
			})
			for _, s := range [][]int{{members, 1}, {2}, {1, members, 3}, {2, 1, 2}, {700}} {
				batch, k := s[:len(s)-1], s[len(s)-1]
				b, _ := r.Randoms(batch, n, k)
				long, _ := r.Randoms(batch, n+2, k)
				over, _ := shape.Broadcast([]int{members}, batch)
				for name, call := range map[string]func(typed) (backend.Array, error){
					"Solve": func(e typed) (backend.Array, error) { return e.Solve(r.Must(e.LU(a)), b, backend.Adjoint, true) },
					"TriangularSolve": func(e typed) (backend.Array, error) {
						return e.TriangularSolve(p, b, backend.Upper, backend.Conjugate, true)
					},
					"Q":  func(e typed) (backend.Array, error) { return e.ApplyQ(r.Must(e.QR(tall)), b, false) },
					"Qᴴ": func(e typed) (backend.Array, error) { return e.ApplyQ(r.Must(e.QR(tall)), long, true) },
					"Product": func(e typed) (backend.Array, error) {
						return e.Product(backend.Product{A: backend.Adjoint, Scale: 2, Shape: shape.Join(over, n, k)}, a, b)
					},
					"summed Product": func(e typed) (backend.Array, error) {
						return e.Product(backend.Product{Scale: 1, Shape: []int{members, n, k}}, a, b)
					},
				} {
					r.agree(plain, call, name, n, s)
				}
			}
		}
	})
}

func TestLanesKeepSingularMembers(t *testing.T) {
	eachLaneRig(t, func(r rig, plain typed) {
		members := slices.Repeat([]ref.Array{ref.Square(1, 2, 4, 4)}, 35)
		members[19] = ref.Square(1, 2, 2, 4)
		a := r.Stacked([]int{35}, members...)
		r.agree(plain, func(e typed) (backend.Array, error) { return e.Det(r.Must(e.LU(a)), backend.DetSign) })
		r.agree(plain, func(e typed) (backend.Array, error) { return e.Adjugate(r.Must(e.LU(a))) })
		if upper := r.Read(r.R(r.Must(r.QR(a)), true)).Members(); upper[19].At(1, 1) != 0 || upper[18].At(1, 1) == 0 {
			r.Errorf("R is %v for full rank and %v for rank 1", upper[18], upper[19])
		}
		for _, batch := range [][]int{{35}, {2, 35}} {
			b, _ := r.Randoms(batch, 2, 1)
			_, err := r.Solve(r.Must(r.LU(a)), b, backend.Plain, true)
			if got, ok := errors.AsType[*backend.PivotError](err); !ok || *got != (backend.PivotError{Member: 19, Pivot: 1}) {
				r.Errorf("right-hand sides %v: got %v", batch, err)
			}
		}
	})
}

// A reflector's sign follows that of the column's head, even where it is zero.
func TestLanesKeepNegativeZero(t *testing.T) {
	eachLaneRig(t, func(r rig, plain typed) {
		a := r.Stacked([]int{35}, slices.Repeat([]ref.Array{ref.Square(complex(math.Copysign(0, -1), 0), -1, -2, -3)}, 35)...)
		r.agree(plain, func(e typed) (backend.Array, error) { return e.R(r.Must(e.QR(a)), false) })
	})
}

func (e *engine[T]) limits() *solverOrders { return e.most }

func TestLanesAtTheirLargest(t *testing.T) {
	eachLaneRig(t, func(r rig, _ typed) {
		most := r.typed.(interface{ limits() *solverOrders }).limits()
		many := func(a ref.Array) backend.Array { return r.Stacked([]int{33}, slices.Repeat([]ref.Array{a}, 33)...) }
		n := most.lu[r.Type]
		a, b := r.Normal(n, n), r.Normal(n, 1)
		r.Solves(a, r.Read(r.Solve(r.Must(r.LU(many(a))), r.Host(b), backend.Plain, true)).Members()[32], b, "Solve")

		g := r.Definite(most.cholesky[r.Type])
		l := r.Read(r.Cholesky(many(g), false, true)).Members()[32]
		r.Near(l.Times(l.Op(backend.Adjoint)), g, g.Norm(), "Cholesky")

		n = most.vector[r.Type]
		l, b = r.Read(r.Cholesky(r.Host(r.Definite(n)), false, true)).Members()[0], r.Normal(n, 1)
		for _, op := range []backend.Op{backend.Plain, backend.Adjoint} {
			r.Solves(l.Op(op), r.Read(r.TriangularSolve(many(l), many(b), backend.Lower, op, true)).Members()[32], b, "TriangularSolve", op)
		}
	})
}
