package lanes

import (
	"bytes"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/guard"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/shape"
)

// A batch under test repeats this many distinct members, so that each meets every lane.
// The first of each is checked against the definition, and the others against the first.
const distinct = 5

var (
	types  = []backend.Type{backend.Float32, backend.Float64, backend.Complex64, backend.Complex128}
	ops    = []backend.Op{backend.Plain, backend.Transpose, backend.Conjugate, backend.Adjoint}
	orders = []int{1, 2, 3, 4, 5, 7, 8, 9, 16, 19, 32}
	nan    = complex(math.NaN(), math.NaN())
)

// A trial is a test of one solver.
type trial struct {
	*testing.T
	*Solver
	rng   *rand.Rand
	count int // members in a batch
	side  guard.Side
}

// eachSolver runs body on batches that end in a full block, and in one that is not.
func eachSolver(t *testing.T, body func(trial)) {
	t.Helper()
	if len(kernel.Sets()) == 1 {
		t.Skip("no vector kernels here")
	}
	for _, set := range kernel.Sets() {
		for _, typ := range types {
			if e := New(set, typ); e != nil {
				t.Run(fmt.Sprint(set, "/", typ), func(t *testing.T) {
					rng := rand.New(rand.NewPCG(1, uint64(typ)))
					body(trial{t, e, rng, 3 * e.width, guard.After})
					body(trial{t, e, rng, 2*e.width + 1, guard.After})
					body(trial{t, e, rng, 2*e.width - 1, guard.Before})
				})
			}
		}
	}
}

// A matrix is the reference form of a member.
type matrix [][]complex128

func build(rows, cols int, element func(i, j int) complex128) matrix {
	a := make(matrix, rows)
	for i := range a {
		a[i] = make([]complex128, cols)
		for j := range a[i] {
			a[i][j] = element(i, j)
		}
	}
	return a
}

func (a matrix) apply(f func(i, j int, x complex128) complex128) matrix {
	return build(len(a), len(a[0]), func(i, j int) complex128 { return f(i, j, a[i][j]) })
}

func identity(n int) matrix {
	a := build(n, n, func(_, _ int) complex128 { return 0 })
	for i := range a {
		a[i][i] = 1
	}
	return a
}

func (a matrix) scale(s float64) matrix {
	return a.apply(func(_, _ int, x complex128) complex128 { return complex(real(x)*s, imag(x)*s) })
}

func (a matrix) plus(b matrix) matrix {
	return a.apply(func(i, j int, x complex128) complex128 { return x + b[i][j] })
}

// times is most of the tests' work, so the race detector is kept out of it.
//
//go:norace
func (a matrix) times(b matrix) matrix {
	c := make(matrix, len(a))
	for i, row := range a {
		c[i] = make([]complex128, len(b[0]))
		for p, x := range row {
			for j, y := range b[p] {
				c[i][j] += x * y
			}
		}
	}
	return c
}

func (a matrix) op(op backend.Op) matrix {
	if op.Conjugates() {
		a = a.apply(func(_, _ int, x complex128) complex128 { return cmplx.Conj(x) })
	}
	if op.Transposes() {
		return build(len(a[0]), len(a), func(i, j int) complex128 { return a[j][i] })
	}
	return a
}

// part has the given value outside t.
func (a matrix) part(t backend.Triangle, outside complex128) matrix {
	lo, hi := t.Band(len(a) + len(a[0]))
	return a.apply(func(i, j int, x complex128) complex128 {
		if j-i < lo || j-i > hi {
			return outside
		}
		return x
	})
}

// norm is the 1-norm, with |Re| + |Im| for an element's size.
func (a matrix) norm() (norm float64) {
	for j := range a[0] {
		sum := 0.0
		for _, row := range a {
			sum += math.Abs(real(row[j])) + math.Abs(imag(row[j]))
		}
		norm = max(norm, sum)
	}
	return norm
}

// random has elements that every type holds exactly.
func (t trial) random(rows, cols int) matrix {
	draw := func() float64 { return float64(float32(t.rng.NormFloat64())) }
	return build(rows, cols, func(_, _ int) complex128 {
		if t.typ.IsComplex() {
			return complex(draw(), draw())
		}
		return complex(draw(), 0)
	})
}

func (t trial) randoms(rows, cols int) []matrix {
	return several(func(int) matrix { return t.random(rows, cols) })
}

func several(member func(i int) matrix) []matrix {
	members := make([]matrix, distinct)
	for i := range members {
		members[i] = member(i)
	}
	return members
}

// empty returns a guarded batch that is full of NaN.
func (t trial) empty(s ...int) backend.Array {
	host := bytes.Repeat([]byte{0xff}, shape.Size(s)*t.typ.Size())
	return backend.Array{Type: t.typ, Shape: s, Host: guard.Copy(t, t.side, host)}
}

// batch repeats members until there are t.count.
func (t trial) batch(members []matrix) backend.Array { return t.array([]int{t.count}, members) }

func (t trial) array(batch []int, members []matrix) backend.Array {
	rows, cols := len(members[0]), len(members[0][0])
	a := t.empty(shape.Join(batch, rows, cols)...)
	first := min(a.Size(), len(members)*rows*cols)
	for p := range first {
		switch x := members[p/(rows*cols)][p/cols%rows][p%cols]; t.typ {
		case backend.Float32:
			backend.Slice[float32](a)[p] = float32(real(x))
		case backend.Float64:
			backend.Slice[float64](a)[p] = real(x)
		case backend.Complex64:
			backend.Slice[complex64](a)[p] = complex64(x)
		case backend.Complex128:
			backend.Slice[complex128](a)[p] = x
		}
	}
	for done := first * t.typ.Size(); done < len(a.Host); done *= 2 {
		copy(a.Host[done:], a.Host[:done])
	}
	return a
}

func member(a backend.Array, index int) matrix {
	_, rows, cols := shape.Split(a.Shape)
	return build(rows, cols, func(i, j int) complex128 {
		switch p := (index*rows+i)*cols + j; a.Type {
		case backend.Float32:
			return complex(float64(backend.Slice[float32](a)[p]), 0)
		case backend.Float64:
			return complex(backend.Slice[float64](a)[p], 0)
		case backend.Complex64:
			return complex128(backend.Slice[complex64](a)[p])
		default:
			return backend.Slice[complex128](a)[p]
		}
	})
}

// members returns a's distinct members, having checked that the rest repeat them bit for bit.
func (t trial) members(a backend.Array) []matrix {
	t.Helper()
	period := len(a.Host) / t.count * distinct
	if !bytes.Equal(a.Host[period:], a.Host[:len(a.Host)-period]) {
		t.Errorf("equal members gave different results in a batch of shape %v", a.Shape)
	}
	return several(func(i int) matrix { return member(a, i) })
}

// near checks LAPACK's ratio ‖got − want‖/(scale·ε).
func (t trial) near(got, want matrix, scale float64, what ...any) {
	t.Helper()
	if distance := got.plus(want.scale(-1)).norm(); !(distance <= 30*scale*t.typ.Epsilon()) {
		t.Fatalf("%v: ratio %g in a batch of %d", what, distance/scale/t.typ.Epsilon(), t.count)
	}
}

func (t trial) solves(a, x, b matrix, what ...any) {
	t.Helper()
	t.near(a.times(x), b, a.norm()*x.norm(), what...)
}

func (t trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
