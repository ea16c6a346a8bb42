package dense

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// A Review holds what a second look found of the members of a batch that failed their backend.Screen.
// The batch's own factors stay as they are. Each op runs on all of them, and the review then amends its result.
type Review[T backend.Number] struct {
	e       *Blocked[T]
	refused *backend.PivotError // for the first member that is singular to working precision
	redone  []*Redone[T]
}

// reviewed is the handle of a factorization that has a review.
type reviewed interface {
	Refusal(check bool) error
	AmendSolve(x backend.Array, batch []int, b backend.Array, op backend.Op)
	amendDet(out backend.Array, part backend.DetPart)
	amendAdjugate(out backend.Array)
}

// A Redone is a member that was scaled and factored again.
type Redone[T backend.Number] struct {
	member int
	Scaling
	Factors[T]               // of the scaled matrix
	Scaled     BandMatrix[T] // is kept if it has zeros, for refinement
	Lost       int           // the pivot to report if it is singular to working precision, or NoPivot
}

// Factors solves with a matrix.
type Factors[T backend.Number] interface {
	// Solve sets X ← op(A)⁻¹·X, for an X of k columns.
	Solve(e *Blocked[T], op backend.Op, k int, x Mat[T], workers int)
}

// NewReview calls redo for each suspect, which takes about cost nanoseconds. If redo finds
// no factors, it returns only a lost pivot.
func (e *Blocked[T]) NewReview(suspects []lanes.Suspect, cost int, redo func(member, workers int) Redone[T]) Review[T] {
	r := Review[T]{e: e}
	all := make([]Redone[T], len(suspects))
	host.EachMember(len(suspects), cost, func(i, workers int) { all[i] = redo(suspects[i].Member, workers) })
	for i, s := range suspects {
		again := &all[i]
		if again.member = s.Member; again.Lost != NoPivot && s.Pivot != NoPivot {
			again.Factors, again.Lost = nil, s.Pivot // An exact zero is a better pivot to report than a merely small one.
		}
		if again.Lost != NoPivot && r.refused == nil {
			r.refused = &backend.PivotError{Member: s.Member, Pivot: again.Lost}
		}
		if again.Factors != nil {
			r.redone = append(r.redone, again)
		}
	}
	return r
}

// Refusal returns, under check, the error for the first member that is singular to working precision.
func (r *Review[T]) Refusal(check bool) error {
	if check && r.refused != nil {
		return r.refused
	}
	return nil
}

// find returns a member if it was redone, and otherwise nil.
func (r *Review[T]) find(member int) *Redone[T] {
	if len(r.redone) == 0 {
		return nil
	}
	if i, ok := slices.BinarySearchFunc(r.redone, member, func(a *Redone[T], member int) int { return a.member - member }); ok {
		return r.redone[i]
	}
	return nil
}

// SolveReviewed calls solve on a batch's own factors, and amends the result. Only the review decides which members are refused.
func SolveReviewed(solve func(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error),
	lu, b backend.Array, op backend.Op, check bool,
) (backend.Array, error) {
	r := lu.Handle.(reviewed)
	if err := r.Refusal(check); err != nil {
		return backend.Array{}, err
	}
	x, err := solve(lu, b, op, false)
	if err == nil {
		r.AmendSolve(x, lu.Shape[:len(lu.Shape)-2], b, op)
	}
	return x, err
}

// AmendSolve solves again for the redone members of a batch.
func (r *Review[T]) AmendSolve(x backend.Array, batch []int, b backend.Array, op backend.Op) {
	if len(r.redone) == 0 {
		return
	}
	batchB, n, k := shape.Split(b.Shape)
	g := host.NewGrouping(batch, batchB, x.Shape[:len(x.Shape)-2])
	w := columnWork[T]{
		e: r.e, rows: n, unit: 1, chunks: 1,
		in: sides[T]{g, ofInput, backend.Slice[T](b), n, k}, to: sides[T]{g, ofOutput, backend.Slice[T](x), n, k},
		apply: func(member, k int, x Mat[T], workers int) int {
			r.find(member).solveScaled(r.e, op, k, x, workers)
			return NoPivot
		},
	}
	host.EachMember(len(r.redone), 200+20*n*k*g.Each, func(i, workers int) { w.do(r.redone[i].member, workers, nil) })
}

// solveScaled sets X ← op(A)⁻¹·X, where A⁻¹ = C·S⁻¹·R for the scaled S = R·A·C.
// Each column is also scaled as a whole, to the middle of the range.
func (r *Redone[T]) solveScaled(e *Blocked[T], op backend.Op, k int, x Mat[T], workers int) {
	before, after := r.rows, r.cols
	if op.Transposes() {
		before, after = after, before
	}
	shifts := make([]int, k)
	for j := range shifts {
		shifts[j] = Centre(x.From(0, j), before, after)
	}
	scale := func(exponents []int, sign int) {
		for i, scale := range exponents {
			for j, v := range x.Row(i, k) {
				*x.At(i, j) = TimesPower(v, scale+sign*shifts[j])
			}
		}
	}
	scale(before, -1)
	if r.Scaled.Base != nil && r.Lost == NoPivot {
		r.solveAndRefine(e, op, k, x, workers)
	} else {
		r.Solve(e, op, k, x, workers)
	}
	scale(after, 1)
}

// solveAndRefine is solve with iterative refinement. Many scalings suit a matrix with zeros equally well, and
// refinement makes the error small in all of them (Skeel, "Iterative refinement implies numerical stability
// for Gaussian elimination", 1980). The steps are a fixed number, so that no column depends on the others.
func (r *Redone[T]) solveAndRefine(e *Blocked[T], op backend.Op, k int, x Mat[T], workers int) {
	const steps = 2
	a, n := r.Scaled, r.Scaled.Order
	if op.Transposes() {
		a.Mat, a.Below, a.Above = a.Transposed(), a.Above, a.Below
	}
	buffer := pool.Get[T](2 * n * k)
	defer pool.Put(buffer)
	b, residual := RowMajor(buffer, 0, k), RowMajor(buffer, n*k, k)
	e.Copy(n, k, b, x)
	r.Solve(e, op, k, x, workers)
	for range steps {
		e.Copy(n, k, residual, b)
		for i := range n {
			lo, hi := max(0, i-a.Below), min(n, i+a.Above+1)
			e.SubtractSmall(1, k, hi-lo, residual.From(i, 0), a.From(i, lo), x.From(lo, 0), ConjIf(op.Conjugates(), kernel.ConjA))
		}
		r.Solve(e, op, k, residual, workers)
		for i := range n {
			scalar.SubtractMultiple(x.Row(i, k), -1, residual.Row(i, k))
		}
	}
}

// Radius estimates ρ(|A⁻¹|·|A|) by the power method from both sides. A product with |A⁻¹| is stood in for by a
// solve, in which the phases of the other side's vector keep the terms from cancelling. That is exact where A⁻¹ is
// near to rank 1, as it is when the radius is large. The result is NaN if a solve overflows.
//
// Solve sets x ← op(A)⁻¹·x, and weigh is as BandMatrix's. The row is the one that adds most to the estimate.
func Radius[T backend.Number](n int, solve func(x []T, op backend.Op), weigh func(sums []float64, x []T, transposed bool)) (radius float64, row int) {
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
		solve(x, op.On(backend.TypeOf[T]()))
	}
	for round := 0; ; round++ {
		step(z, backend.Plain, y, az)
		copy(previous, az)
		weigh(az, z, false)
		if round == 2 {
			break
		}
		if round > 0 {
			weigh(ay, y, true)
		}
		step(y, backend.Adjoint, z, ay)
	}
	var after, before float64
	for i, v := range y {
		after, before = after+scalar.Abs(v)*az[i], before+scalar.Abs(v)*previous[i]
		if scalar.Abs(v)*az[i] > scalar.Abs(y[row])*az[row] {
			row = i
		}
	}
	if math.IsInf(after/before, 0) {
		return math.NaN(), row
	}
	return after / before, row
}

// weigh sets sums to |A|·|x|, or to |A|ᵀ·|x|. A is scaled, so its elements can be squared.
func (a BandMatrix[T]) weigh(sums []float64, x []T, transposed bool) {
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

// Judge returns the least pivot of u if a is singular to working precision, and whether it is sure of the answer.
func (e *Blocked[T]) Judge(a BandMatrix[T], f Factors[T], u Mat[T], workers int) (lost int, sure bool) {
	radius, _ := Radius(a.Order, func(x []T, op backend.Op) { f.Solve(e, op, 1, RowMajor(x, 0, 1), workers) }, a.weigh)
	if !(radius*backend.TypeOf[T]().Epsilon() >= 1) {
		return NoPivot, !math.IsNaN(radius)
	}
	for i := range a.Order {
		if scalar.GreaterPart(*u.At(i, i)) <= scalar.GreaterPart(*u.At(lost, lost)) {
			lost = i
		}
	}
	return lost, true
}

// StartRedo equilibrates a. If it cannot, it returns only a lost pivot.
func StartRedo[T backend.Number](a BandMatrix[T]) Redone[T] {
	if j := a.find(func(x T) bool { return !scalar.IsFinite(x) }); j != NoPivot {
		return Redone[T]{Lost: j}
	}
	s, ok := equilibrate(a)
	if !ok {
		return Redone[T]{Lost: a.Order - 1}
	}
	return Redone[T]{Scaling: s, Lost: NoPivot}
}
