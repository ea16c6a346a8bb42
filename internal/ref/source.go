package ref

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// A Source draws arrays whose elements its Type holds exactly.
type Source struct {
	*rand.Rand
	Type backend.Type
}

// NewSource returns a source that draws the same numbers on every run.
func NewSource(t backend.Type, seed uint64) Source {
	return Source{rand.New(rand.NewPCG(seed, 1)), t}
}

func (r Source) fill(s []int, element func() complex128) Array {
	a, round := Zeros(s...), rounding(r.Type)
	for i := range a.Data {
		a.Data[i] = round(element())
	}
	return a
}

func (r Source) normal() complex128 { return complex(r.NormFloat64(), r.NormFloat64()) }

// Normal returns numbers whose parts are standard normal.
func (r Source) Normal(s ...int) Array { return r.fill(s, r.normal) }

type stream struct {
	t    backend.Type
	seed uint64
}

// drawn holds the longest start of each stream that Normals has drawn.
var drawn = struct {
	sync.Mutex
	starts map[stream][]complex128
}{starts: map[stream][]complex128{}}

// Normals returns what Normal would of a new source, in memory that all callers share and none may change.
func Normals(t backend.Type, seed uint64, s ...int) Array {
	drawn.Lock()
	defer drawn.Unlock()
	key, n := stream{t, seed}, shape.Size(s)
	if len(drawn.starts[key]) < n {
		drawn.starts[key] = NewSource(t, seed).Normal(n + n/2).Data
	}
	return Array{s, drawn.starts[key][:n:n]}
}

// Uniform returns numbers whose parts are between −1 and 1.
func (r Source) Uniform(s ...int) Array {
	return r.fill(s, func() complex128 { return complex(2*r.Float64()-1, 2*r.Float64()-1) })
}

// Positive returns numbers away from zero and from the logarithm's branch cut.
func (r Source) Positive(s ...int) Array {
	return r.fill(s, func() complex128 { return complex(0.5+r.Float64(), r.Float64()-0.5) })
}

// Unit returns a number of magnitude between 1 and 2, of any sign or phase.
func (r Source) Unit() complex128 {
	x := rounding(r.Type)(r.normal())
	return x * complex((1+r.Float64())/cmplx.Abs(x), 0)
}

// Dominant returns matrices near the identity. They and their triangles are well conditioned,
// and their determinants stay in range.
func (r Source) Dominant(s ...int) Array {
	return r.Uniform(s...).Scaled(0.25 / math.Sqrt(float64(s[len(s)-1]))).Entries(func(i, j int, x complex128) complex128 {
		if i == j {
			return x + 1
		}
		return x
	}).Rounded(r.Type)
}

// Definite returns a well-conditioned Hermitian positive definite matrix.
func (r Source) Definite(n int) Array {
	a := r.Normal(n, n)
	return a.Times(a.Adjoint()).Plus(Identity(n).Scaled(float64(n))).Rounded(r.Type)
}

// General returns well-conditioned matrices, each of which needs its own row exchanges.
// Their determinants stay in range.
func (r Source) General(batch []int, rows, cols int) Array {
	a := r.Normal(shape.Join(batch, rows, cols)...).Scaled(0.2 / math.Sqrt(float64(max(rows, cols, 1))))
	for _, member := range a.Members() {
		down, across := r.Perm(rows), r.Perm(cols)
		for k := range min(rows, cols) {
			member.Row(down[k])[across[k]] += r.Unit() / 1.47
		}
	}
	return a.Rounded(r.Type)
}

// Shuffled permutes each member's rows, so that it needs pivoting.
func (r Source) Shuffled(a Array) Array {
	orders := convert(a.Members(), func(Array) []int { return r.Perm(a.Rows()) })
	return a.Edit(func(member, i, j int, _ complex128) complex128 { return a.Row(member*a.Rows() + orders[member][i])[j] })
}
