package tests

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

func TestOps(t *testing.T) { runTable(t, cpuTargets()...) }

// runTable runs everything in the table that depends on the back end.
func runTable(t *testing.T, targets ...target) {
	t.Run("results", func(t *testing.T) { eachOp(t, func(t *testing.T, o *op) { testResults(t, targets, o) }) })
	for _, part := range []struct {
		name string
		test func(*testing.T, target, *op)
	}{{"layouts", testLayouts}, {"pivots", testBadPivots}, {"empty", testEmpty}, {"members", testMembers}} {
		for _, tg := range targets {
			t.Run(part.name+"/"+tg.name, func(t *testing.T) { eachOp(t, func(t *testing.T, o *op) { part.test(t, tg, o) }) })
		}
	}
}

// broadcasts pairs the batch axes of two operands. Those of 19 and more fill a vector's lanes and leave a tail.
var broadcasts = [][2][]int{
	{nil, nil}, {{3}, {3}}, {{19}, {19}}, {nil, {5}}, {{21}, nil}, {{1}, {4}}, {{2, 1}, {1, 3}},
	{{2, 1, 2}, {3, 1}}, {{2, 1, 2, 1, 1}, {2, 1, 3}}, {{35}, {2, 35}},
}

// edges lie around the vector widths, the micro-tiles and the block sizes of the back ends.
var edges = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 15, 16, 17, 23, 24, 25, 31, 32, 33, 47, 48, 49, 63, 64, 65, 95, 96, 97, 127, 128, 129, 193, 257}

// samples takes every combination of options at a small size, and every size with some
// combination, in every type. Whatever is not being swept goes round at a pace of its own.
func (o *op) samples() (all []sample) {
	combinations := o.combinations()
	for d, dt := range o.takes(dtypes...) {
		for i := range max(len(combinations), len(broadcasts)) {
			b := broadcasts[(i+3*d)%len(broadcasts)]
			all = append(all, sample{o, dt, size{2 + (i+d)%3, 1 + (i/3+d)%3, b[0], b[1]}, combinations[i%len(combinations)]})
		}
		for i, n := range edges {
			z := size{n: n, k: []int{1, 2, 7, 1, 17, 33, 3}[(i+d)%7]}
			if n <= 33 {
				z.a, z.b = dims(19), dims(19)
			} else if n <= 65 {
				z.a, z.b = broadcasts[1+(i+d)%2*2][0], broadcasts[1+(i+d)%2*2][1]
			}
			if (o.blocked || i%8 == d) && (n < 190 || i%2 == d%2) && (!o.sparing || n <= 17) {
				all = append(all, sample{o, dt, z, combinations[(7*i+5*d)%len(combinations)]})
			}
		}
	}
	return all
}

// testResults has the targets innermost, so that they share the work of the references.
func testResults(t *testing.T, targets []target, o *op) {
	limits := targets[0] // Targets that run together have the same.
	thinning := max(limits.thinning, 1)
	if testing.Short() || o.sparing {
		thinning *= 3
	}
	for i, s := range o.samples() {
		if i%thinning == 0 && (limits.maxOrder == 0 || s.size.n <= limits.maxOrder) {
			t.Run(s.String(), func(t *testing.T) {
				trial := newTrial(t, s)
				for _, tg := range targets {
					trial.check(t, tg, i/thinning)
				}
			})
		}
	}
}

// forward returns the results of s on in, or the error under the VM's wrapper.
func (s sample) forward(t tester, tg target, lisp bool, in []array) ([]array, error) {
	t.Helper()
	g := newGraph(s.dt)
	results := must(s.op.build(g.inputs(in...), s.options))
	var vm G.VM
	if lisp {
		vm = G.NewLispMachine(g.ExprGraph, tg.option(), G.ExecuteFwdOnly())
	} else {
		vm = G.NewTapeMachine(g.ExprGraph, tg.option())
	}
	if err := vm.RunAll(); err != nil {
		return nil, bs.Cause(err)
	}
	return values(t, results), nil
}

// batchOrders reach the code for small, mid-size and blocked matrices.
func (tg target) batchOrders() []int {
	return slices.DeleteFunc([]int{3, 17, 40, 70}, func(n int) bool { return tg.maxOrder > 0 && n > tg.maxOrder })
}

// testBadPivots spoils two members of a batch that B extends by an axis of its own.
func testBadPivots(t *testing.T, tg target, o *op) {
	if o.spoil == nil {
		return
	}
	for d, dt := range dtypes {
		for i, n := range tg.batchOrders() {
			s := sample{o, dt, size{n, 2, dims(2, 1+400/(n*n+20)), dims(2, 1, 1)}, nil}
			in, first, later := s.draw(), dims(1, 0), dims(1, s.size.a[1]-1)
			good := must(s.forward(t, tg, false, in))[0]
			o.spoil(in[0].Member(later), n-1)
			o.spoil(in[0].Member(first), n-2)

			_, err := s.forward(t, tg, (i+d)%2 == 0, in)
			got, _ := errors.AsType[*bs.SingularError](err)
			if e, ok := errors.AsType[*bs.NotPositiveDefiniteError](err); ok && o.symmetric {
				got = (*bs.SingularError)(e)
			} else if o.symmetric {
				got = nil
			}
			if got == nil || got.Op != o.name || !slices.Equal(got.Batch, first) || got.Pivot != n-2 {
				t.Errorf("%v: got %v, want %s to fail in matrix %v at pivot %d", s, err, o.name, first, n-2)
			}

			s.options = options{bs.NoCheck}
			unchecked := must(s.forward(t, tg, false, in))[0]
			ref.EachIndex(func(index []int) {
				want, own := good.Member(index), index[len(index)-2:]
				if slices.Equal(own, first) || slices.Equal(own, later) {
					want = want.Apply(func(complex128) complex128 { return ref.NaN })
				}
				if !unchecked.Member(index).Identical(want) {
					t.Errorf("%v: member %v is wrong", s, index)
				}
			}, good)
		}
	}
}

// testMembers fills a batch with one matrix, but for a member of NaN and one of Inf.
func testMembers(t *testing.T, tg target, o *op) {
	if !o.blocked {
		return
	}
	for _, dt := range o.takes(dtypes...) {
		for _, n := range tg.batchOrders() {
			count := 5 + 4000/(n*n+100)
			s := sample{o, dt, size{n, 2, nil, nil}, nil}
			if o.options != nil {
				s.options = options{bs.NoCheck}
			}
			in := s.draw()
			for i, a := range in {
				in[i] = a.Plus(ref.Zeros(count, 1, 1))
				in[i].Member(dims(1)).Data[0], in[i].Member(dims(2)).Data[0] = ref.NaN, cmplx.Inf()
			}
			out, grads := s.differentiate(t, tg, routes[0], valuesOf(dt, in)...)
			again, gradsAgain := s.differentiate(t, tg, routes[0], valuesOf(dt, in)...)
			if !slices.EqualFunc(slices.Concat(out, grads), slices.Concat(again, gradsAgain), array.Identical) {
				t.Errorf("%v: two runs differ", s)
			}
			for i, a := range slices.Concat(out, grads) {
				rows := a.As(count, 1, len(a.Data)/count)
				for m := 3; m < count; m++ {
					if member := rows.Member(dims(m)); !(member.Largest() < math.Inf(1)) || i < len(out) && !member.Identical(rows.Member(dims(0))) {
						t.Fatalf("%v: member %d of array %d is spoilt, or differs from its equal", s, m, i)
					}
				}
			}
		}
	}
}

// testEmpty gives each op an axis of length zero. Gradients are then zero, or empty.
func testEmpty(t *testing.T, tg target, o *op) {
	for i, z := range []size{{3, 2, dims(0), dims(0)}, {3, 2, nil, dims(0)}, {3, 2, dims(2, 0), nil}, {3, 0, dims(2), nil}, {0, 2, dims(2), nil}, {0, 0, nil, nil}} {
		types := o.takes(dtypes...)
		s := sample{o, types[i%len(types)], z, nil}
		for _, r := range routes[:2] {
			in := s.draw()
			out, grads := s.differentiate(t, tg, r, valuesOf(s.dt, in)...)
			if miss := o.miss(in, out, nil) / epsilon(s.dt); !(miss < 30) {
				t.Errorf("%v: the test ratio is %v", s, miss)
			}
			for i, grad := range grads {
				if !slices.Equal(grad.Shape, in[i].Shape) || len(out[0].Data) == 0 && grad.Largest() != 0 {
					t.Errorf("%v, %s: gradient %d is %v", s, r.name, i, grad)
				}
			}
			if len(out) > 1 || o.forks {
				break // G.Grad would join the two gradients with Gorgonia's Add, which panics on empty tensors
			}
		}
	}
}
