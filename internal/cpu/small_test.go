package cpu

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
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
	a, b := r.must(call(r.typed)), r.must(call(plain))
	if a.Type != b.Type || !slices.Equal(a.Shape, b.Shape) {
		r.Fatalf("%v: got %v %v, want %v %v", what, a.Type, a.Shape, b.Type, b.Shape)
	}
	got, want := dense{1, a.Size(), r.elements(a, nil)}, dense{1, a.Size(), r.elements(b, nil)}
	r.near(got, want, max(1, want.norm()), what...)
}

// TestLanesAgree crosses every border between the two ways of computing.
func TestLanesAgree(t *testing.T) {
	const members = 35
	eachLaneRig(t, func(r rig, plain typed) {
		for _, n := range []int{1, 3, 6} {
			var squares, talls, definite []dense
			for i := range members {
				a := r.dominant(n)
				squares = append(squares, tabulate(n, n, func(row, j int) complex128 { return a.at((row+i)%n, j) }))
				talls = append(talls, dense{n + 2, n, append(a.data, r.random(2, n).scaled(0.25).data...)})
				definite = append(definite, r.definite(n))
			}
			a, tall, p := r.stack([]int{members}, squares...), r.stack([]int{members}, talls...), r.stack([]int{members}, definite...)
			if _, ok := r.must(r.LU(a)).Handle.(*lanes.LU); !ok {
				r.Fatalf("%d matrices of order %d did not go to the lanes", members, n)
			}
			check := func(name string, call func(typed) (backend.Array, error)) { r.agree(plain, call, name, n) }
			for _, part := range []backend.DetPart{backend.DetValue, backend.DetSign, backend.DetLogAbs} {
				check("Det", func(e typed) (backend.Array, error) { return e.Det(r.must(e.LU(a)), part) })
			}
			check("Adjugate", func(e typed) (backend.Array, error) { return e.Adjugate(r.must(e.LU(a))) })
			check("R", func(e typed) (backend.Array, error) { return e.R(r.must(e.QR(tall)), true) })
			check("CholeskyGrad", func(e typed) (backend.Array, error) {
				return e.CholeskyGrad(r.must(e.Cholesky(p, true, true)), a, true)
			})
			for _, s := range [][]int{{members, 1}, {2}, {1, members, 3}, {2, 1, 2}, {700}} {
				batch, k := s[:len(s)-1], s[len(s)-1]
				b, _ := r.randoms(batch, n, k)
				long, _ := r.randoms(batch, n+2, k)
				over, _ := shape.Broadcast([]int{members}, batch)
				for name, call := range map[string]func(typed) (backend.Array, error){
					"Solve": func(e typed) (backend.Array, error) { return e.Solve(r.must(e.LU(a)), b, backend.Adjoint, true) },
					"TriangularSolve": func(e typed) (backend.Array, error) {
						return e.TriangularSolve(p, b, backend.Upper, backend.Conjugate, true)
					},
					"Q":  func(e typed) (backend.Array, error) { return e.ApplyQ(r.must(e.QR(tall)), b, false) },
					"Qᴴ": func(e typed) (backend.Array, error) { return e.ApplyQ(r.must(e.QR(tall)), long, true) },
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
		members := slices.Repeat([]dense{square(1, 2, 4, 4)}, 35)
		members[19] = square(1, 2, 2, 4)
		a := r.stack([]int{35}, members...)
		r.agree(plain, func(e typed) (backend.Array, error) { return e.Det(r.must(e.LU(a)), backend.DetSign) })
		r.agree(plain, func(e typed) (backend.Array, error) { return e.Adjugate(r.must(e.LU(a))) })
		if upper := r.members(r.R(r.must(r.QR(a)), true)); upper[19].at(1, 1) != 0 || upper[18].at(1, 1) == 0 {
			r.Errorf("R is %v for full rank and %v for rank 1", upper[18], upper[19])
		}
		for _, batch := range [][]int{{35}, {2, 35}} {
			b, _ := r.randoms(batch, 2, 1)
			_, err := r.Solve(r.must(r.LU(a)), b, backend.Plain, true)
			if got, ok := errors.AsType[*backend.PivotError](err); !ok || *got != (backend.PivotError{Member: 19, Pivot: 1}) {
				r.Errorf("right-hand sides %v: got %v", batch, err)
			}
		}
	})
}

// A reflector's sign follows that of the column's head, even where it is zero.
func TestLanesKeepNegativeZero(t *testing.T) {
	eachLaneRig(t, func(r rig, plain typed) {
		a := r.stack([]int{35}, slices.Repeat([]dense{square(complex(math.Copysign(0, -1), 0), -1, -2, -3)}, 35)...)
		r.agree(plain, func(e typed) (backend.Array, error) { return e.R(r.must(e.QR(a)), false) })
	})
}

func TestLanesAtTheirLargest(t *testing.T) {
	eachLaneRig(t, func(r rig, _ typed) {
		many := func(a dense) backend.Array { return r.stack([]int{33}, slices.Repeat([]dense{a}, 33)...) }
		n := luOrders[r.typ]
		a, b := r.random(n, n), r.random(n, 1)
		r.solves(a, r.members(r.Solve(r.must(r.LU(many(a))), r.array(b), backend.Plain, true))[32], b, "Solve")

		g := r.definite(choleskyOrders[r.typ])
		l := r.members(r.Cholesky(many(g), false, true))[32]
		r.near(l.times(l.op(backend.Adjoint)), g, g.norm(), "Cholesky")

		l, b = r.members(r.Cholesky(r.array(r.definite(vectorOrder)), false, true))[0], r.random(vectorOrder, 1)
		for _, op := range []backend.Op{backend.Plain, backend.Adjoint} {
			r.solves(l.op(op), r.members(r.TriangularSolve(many(l), many(b), backend.Lower, op, true))[32], b, "TriangularSolve", op)
		}
	})
}
