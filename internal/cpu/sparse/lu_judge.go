package sparse

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// stableError is the greatest backward error that counts as rounding, in units of ε.
const stableError = 16

// judge returns a row if the matrix is singular to working precision, as backend.Screen defines that, and whether it is sure of
// the answer and of the factors. It solves for a random vector, and estimates the radius only if that leaves a doubt.
func (f *luFactor[T]) judge(strict bool, workers int) (lost int, sure bool) {
	n, eps, s := len(f.order), backend.TypeOf[T]().Epsilon(), f.system(false, workers)
	memory := pool.Get[T](3 * n)
	defer pool.Put(memory)
	b, x, r := memory[:n], memory[n:2*n], memory[2*n:]
	for i, state := 0, uint64(1); i < n; i++ {
		state = state*6364136223846793005 + 1442695040888963407 // Knuth's generator
		b[i] = scalar.New[T](float64(int64(state))*0x1p-63, 0)
	}
	copy(x, b)
	s.substitute(x)
	first := s.residual(r, b, x).worst
	// The radius is at most about √n·‖|S|·|x|‖, unless b is by chance almost orthogonal to a null vector.
	const chance = 1e-4
	if math.Sqrt(float64(n))*f.reach(x)*max(first, eps) < chance {
		return none, true
	}
	refined := s.refine([][]T{x}, [][]T{b}, 1)[0].worst
	radius, row := f.radius(workers)
	stable := refined <= stableError*eps
	// The factors of a singular matrix are those of a regular one, whose radius is about the reciprocal of the error that refinement leaves.
	// Its steps can lower that error some times without mending anything, since they multiply x.
	radius *= max(eps, min(refined, stableError*eps), min(first, 4*eps))
	if radius >= 1 {
		return row, strict && stable || first <= stableError*eps && radius >= stableError
	}
	return none, stable && (strict || radius < 1./stableError)
}

// reach returns ‖|S|·|x|‖∞.
func (f *luFactor[T]) reach(x []T) (greatest float64) {
	for i := range x {
		greatest = max(greatest, sizeAt(f.values[f.pattern.Start[i]:], x, f.pattern.Row(i)))
	}
	return greatest
}

// radius is dense.Radius.
func (f *luFactor[T]) radius(workers int) (radius float64, row int) {
	n, systems := len(f.order), map[bool]*luSystem[T]{false: f.system(false, workers), true: f.system(true, workers)}
	defer systems[true].release()
	return dense.Radius(n, func(x []T, op backend.Op) {
		conjugateIf(op.Conjugates(), x)
		systems[op.Transposes()].substitute(x)
		conjugateIf(op.Conjugates(), x)
	}, func(sums []float64, x []T, transposed bool) {
		s := systems[transposed]
		for i := range sums {
			sums[i] = sizeAt(s.entries[s.rows.Start[i]:], x, s.rows.Row(i))
		}
	})
}
