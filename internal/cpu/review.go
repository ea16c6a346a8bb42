package cpu

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// A review holds what a second look found of the members of a batch that failed their backend.Screen.
// The batch's own factors stay as they are. Each op runs on all of them, and the review then amends its result.
type review[T backend.Number] struct {
	e       *blocked[T]
	refused *backend.PivotError // for the first member that is singular to working precision
	redone  []*redone[T]
}

// reviewed is the handle of a factorization that has a review.
type reviewed interface {
	refusal(check bool) error
	amendSolve(x backend.Array, batch []int, b backend.Array, op backend.Op)
	amendDet(out backend.Array, part backend.DetPart)
	amendAdjugate(out backend.Array)
}

// A redone is a member that was scaled and factored again.
type redone[T backend.Number] struct {
	member int
	scaling
	factors[T]               // of the scaled matrix
	scaled     bandMatrix[T] // is kept if it has zeros, for refinement
	lost       int           // the pivot to report if it is singular to working precision, or noPivot
}

// factors solves with a matrix.
type factors[T backend.Number] interface {
	// solve sets X ← op(A)⁻¹·X, for an X of k columns.
	solve(e *blocked[T], op backend.Op, k int, x mat[T], workers int)
}

// newReview calls redo for each suspect, which takes about cost nanoseconds. If redo finds
// no factors, it returns only a lost pivot.
func (e *blocked[T]) newReview(suspects []lanes.Suspect, cost int, redo func(member, workers int) redone[T]) review[T] {
	r := review[T]{e: e}
	all := make([]redone[T], len(suspects))
	eachMember(len(suspects), cost, func(i, workers int) { all[i] = redo(suspects[i].Member, workers) })
	for i, s := range suspects {
		again := &all[i]
		if again.member = s.Member; again.lost != noPivot && s.Pivot != noPivot {
			again.factors, again.lost = nil, s.Pivot // An exact zero says more than noise does.
		}
		if again.lost != noPivot && r.refused == nil {
			r.refused = &backend.PivotError{Member: s.Member, Pivot: again.lost}
		}
		if again.factors != nil {
			r.redone = append(r.redone, again)
		}
	}
	return r
}

func (r *review[T]) refusal(check bool) error {
	if check && r.refused != nil {
		return r.refused
	}
	return nil
}

// solveReviewed calls solve on a batch's own factors. The review, and not their bad pivots, says what is refused.
func solveReviewed(solve func(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error),
	lu, b backend.Array, op backend.Op, check bool,
) (backend.Array, error) {
	r := lu.Handle.(reviewed)
	if err := r.refusal(check); err != nil {
		return backend.Array{}, err
	}
	x, err := solve(lu, b, op, false)
	if err == nil {
		r.amendSolve(x, lu.Shape[:len(lu.Shape)-2], b, op)
	}
	return x, err
}

// amendSolve solves again for the redone members of a batch.
func (r *review[T]) amendSolve(x backend.Array, batch []int, b backend.Array, op backend.Op) {
	if len(r.redone) == 0 {
		return
	}
	batchB, n, k := shape.Split(b.Shape)
	g := newGrouping(batch, batchB, x.Shape[:len(x.Shape)-2])
	w := columnWork[T]{
		e: r.e, rows: n, unit: 1, chunks: 1,
		in: sides[T]{g, ofInput, backend.Slice[T](b), n, k}, to: sides[T]{g, ofOutput, backend.Slice[T](x), n, k},
		apply: func(member, k int, x mat[T], workers int) int {
			i, _ := slices.BinarySearchFunc(r.redone, member, func(a *redone[T], member int) int { return a.member - member })
			r.redone[i].solveScaled(r.e, op, k, x, workers)
			return noPivot
		},
	}
	eachMember(len(r.redone), 200+20*n*k*g.each, func(i, workers int) { w.do(r.redone[i].member, workers, nil) })
}

// solveScaled sets X ← op(A)⁻¹·X, where A⁻¹ = C·S⁻¹·R for the scaled S = R·A·C.
// Each column is also scaled as a whole, to the middle of the range.
func (r *redone[T]) solveScaled(e *blocked[T], op backend.Op, k int, x mat[T], workers int) {
	before, after := r.rows, r.cols
	if op.Transposes() {
		before, after = after, before
	}
	ceiling := 960 // leaves room for S⁻¹ under the greatest exponent
	if backend.TypeOf[T]().Real() == backend.Float32 {
		ceiling = 96
	}
	shifts := make([]int, k)
	for j := range shifts {
		least, greatest := -ofZero, ofZero
		for i, scale := range before {
			if v := *x.at(i, j); v != 0 {
				least, greatest = min(least, exponent(v)+scale), max(greatest, exponent(v)+scale)
			}
		}
		shifts[j] = max((least+greatest)/2, greatest-ceiling)
	}
	scale := func(exponents []int, sign int) {
		for i, scale := range exponents {
			for j, v := range x.row(i, k) {
				*x.at(i, j) = timesPower(v, scale+sign*shifts[j])
			}
		}
	}
	scale(before, -1)
	if r.scaled.base != nil && r.lost == noPivot {
		r.solveAndRefine(e, op, k, x, workers)
	} else {
		r.solve(e, op, k, x, workers)
	}
	scale(after, 1)
}

// solveAndRefine is solve with iterative refinement. Many scalings suit a matrix with zeros equally well, and
// refinement makes the error small in all of them (Skeel, "Iterative refinement implies numerical stability
// for Gaussian elimination", 1980). The steps are a fixed number, so that no column depends on the others.
func (r *redone[T]) solveAndRefine(e *blocked[T], op backend.Op, k int, x mat[T], workers int) {
	const steps = 2
	a, n := r.scaled, r.scaled.Order
	if op.Transposes() {
		a.mat, a.Below, a.Above = a.transposed(), a.Above, a.Below
	}
	buffer := pool.Get[T](2 * n * k)
	defer pool.Put(buffer)
	b, residual := rowMajor(buffer, 0, k), rowMajor(buffer, n*k, k)
	e.copy(n, k, b, x)
	r.solve(e, op, k, x, workers)
	for range steps {
		e.copy(n, k, residual, b)
		for i := range n {
			lo, hi := max(0, i-a.Below), min(n, i+a.Above+1)
			e.subtractSmall(1, k, hi-lo, residual.from(i, 0), a.from(i, lo), x.from(lo, 0), conjIf(op.Conjugates(), kernel.ConjA))
		}
		r.solve(e, op, k, residual, workers)
		for i := range n {
			subtractMultiple(x.row(i, k), -1, residual.row(i, k))
		}
	}
}

// radius estimates ρ(|A⁻¹|·|A|) by the power method from both sides. A product with |A⁻¹| is stood in for by a
// solve, in which the phases of the other side's vector keep the terms from cancelling. That is exact where A⁻¹ is
// near to rank 1, as it is when the radius is large. The result is NaN if a solve overflows.
func (e *blocked[T]) radius(a bandMatrix[T], f factors[T], workers int) float64 {
	n := a.Order
	vectors, weights := make([]T, 2*n), make([]float64, 3*n)
	z, y, az, ay, previous := vectors[:n], vectors[n:], weights[:n], weights[n:2*n], weights[2*n:]
	for i := range n {
		_, spread := math.Modf(float64(i+1) * float64(i+1) * math.Phi)
		y[i], az[i], ay[i] = scalar.New[T](spread-0.5, 0), 1+spread, 1
	}
	// step sets x = op(A)⁻¹·b, where b has the given phases and sizes. It first brings the greatest size to 1.
	step := func(x []T, op backend.Op, phases []T, sizes []float64) {
		greatest := slices.Max(sizes)
		for i, v := range phases {
			sizes[i] /= greatest
			if x[i] = scalar.New[T](sizes[i], 0); v != 0 {
				size := scalar.Abs(v)
				x[i] = scalar.New[T](scalar.Real(v)/size*sizes[i], scalar.Imag(v)/size*sizes[i])
			}
		}
		f.solve(e, op.On(backend.TypeOf[T]()), 1, rowMajor(x, 0, 1), workers)
	}
	for round := 0; ; round++ {
		step(z, backend.Plain, y, az)
		copy(previous, az)
		a.weigh(az, z, false)
		if round == 2 {
			break
		}
		if round > 0 {
			a.weigh(ay, y, true)
		}
		step(y, backend.Adjoint, z, ay)
	}
	var after, before float64
	for i, v := range y {
		after, before = after+scalar.Abs(v)*az[i], before+scalar.Abs(v)*previous[i]
	}
	if math.IsInf(after/before, 0) {
		return math.NaN()
	}
	return after / before
}

// weigh sets sums to |A|·|x|, or to |A|ᵀ·|x|. A is scaled, so its elements can be squared.
func (a bandMatrix[T]) weigh(sums []float64, x []T, transposed bool) {
	sizes := make([]float64, len(x))
	for i, v := range x {
		sizes[i] = scalar.Abs(v)
	}
	clear(sums)
	for i := range a.Order {
		first, row := a.inside(i)
		for j, v := range row {
			size := math.Abs(scalar.Real(v))
			if im := scalar.Imag(v); im != 0 {
				size = math.Sqrt(size*size + im*im)
			}
			if transposed {
				sums[first+j] += size * sizes[i]
			} else {
				sums[i] += size * sizes[first+j]
			}
		}
	}
}

// judge returns the least pivot of u if a is singular to working precision, and whether it is sure of the answer.
func (e *blocked[T]) judge(a bandMatrix[T], f factors[T], u mat[T], workers int) (lost int, sure bool) {
	radius := e.radius(a, f, workers)
	if !(radius*backend.TypeOf[T]().Epsilon() >= 1) {
		return noPivot, !math.IsNaN(radius)
	}
	for i := range a.Order {
		if greaterPart(*u.at(i, i)) <= greaterPart(*u.at(lost, lost)) {
			lost = i
		}
	}
	return lost, true
}

// startRedo equilibrates a. If it cannot, it returns only a lost pivot.
func startRedo[T backend.Number](a bandMatrix[T]) redone[T] {
	if j := a.find(func(x T) bool { return !scalar.IsFinite(x) }); j != noPivot {
		return redone[T]{lost: j}
	}
	s, ok := equilibrate(a)
	if !ok {
		return redone[T]{lost: a.Order - 1}
	}
	return redone[T]{scaling: s, lost: noPivot}
}
