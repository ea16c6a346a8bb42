package sparse

import (
	"math"
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// A backwardError compares the residual of S·x = b with |S|·|x| + |b|. Both of its numbers are NaN if x is not finite.
type backwardError struct {
	worst    float64 // the greatest ratio in a row, which no scaling changes (Oettli and Prager, 1964)
	normwise float64 // the ratio of the greatest elements
}

// residual sets r = b − S·x.
func (s *luSystem[T]) residual(r, b, x []T) backwardError {
	var all struct {
		sync.Mutex
		ratio, residual, size float64
	}
	floor := leastNormal[T]() / backend.TypeOf[T]().Epsilon() // Smaller numbers have lost digits to underflow.
	eachRow(s.rows, 1, 2, func(_, lo, hi int) {
		var ratio, residual, size float64
		for i := lo; i < hi; i++ {
			row, entries := s.rows.Row(i), s.entries[s.rows.Start[i]:]
			r[i] = b[i] - dotAt(entries, x, row)
			left, whole := scalar.GreaterPart(r[i]), sizeAt(entries, x, row)+scalar.GreaterPart(b[i])+floor
			ratio, residual, size = max(ratio, left/whole), max(residual, left), max(size, whole)
		}
		all.Lock()
		defer all.Unlock()
		all.ratio, all.residual, all.size = max(all.ratio, ratio), max(all.residual, residual), max(all.size, size)
	})
	return backwardError{all.ratio, all.residual / all.size}
}

// sizeAt is dotAt for the sizes of the elements.
func sizeAt[T backend.Number](a, x []T, at []int32) (sum float64) {
	a = a[:len(at)]
	for e, j := range at {
		if scalar.IsComplex[T]() {
			sum += scalar.GreaterPart(a[e]) * scalar.GreaterPart(x[j])
		} else { // This is inlined.
			sum += math.Abs(scalar.Real(a[e]) * scalar.Real(x[j]))
		}
	}
	return sum
}

// refine improves each solution x[c] of S·x = b[c] until its backward error is within a tolerance, in units of ε, or stops falling (Arioli, Demmel
// and Duff, "Solving sparse linear systems with sparse backward error", 1989). It returns the errors. No column depends on another.
func (s *luSystem[T]) refine(x, b [][]T, tolerance float64) []backwardError {
	const mostSteps = 20
	n, eps := len(s.order), backend.TypeOf[T]().Epsilon()
	memory, errors := pool.Get[T](n*len(x)), make([]backwardError, len(x))
	defer pool.Put(memory)
	active := make([]int, len(x))
	for c := range x {
		active[c], errors[c] = c, backwardError{math.Inf(1), math.Inf(1)}
	}
	for step := 0; ; step++ {
		var residuals [][]T
		for _, c := range active {
			r, last := memory[c*n:][:n], errors[c]
			now := s.residual(r, b[c], x[c])
			falling := now.worst < last.worst/2 || now.normwise > eps && now.normwise < last.normwise/2
			if errors[c] = now; now.worst > tolerance*eps && falling && step < mostSteps {
				active[len(residuals)], residuals = c, append(residuals, r)
			}
		}
		if active = active[:len(residuals)]; len(active) == 0 {
			return errors
		}
		s.substitute(residuals...)
		for at, c := range active {
			for i, d := range residuals[at] {
				x[c][i] += d
			}
		}
	}
}

// solve sets X ← op(A)⁻¹·X for k columns, where A⁻¹ = C·S⁻¹·R for the scaled S = R·A·C. It reports whether their backward errors are small.
func (s *luSystem[T]) solve(conjugate bool, k int, x dense.Mat[T]) (ok bool) {
	n, before, after := len(s.order), s.scaling.rows, s.scaling.cols
	if s.side == byColumn {
		before, after = after, before
	}
	memory := pool.Get[T](2 * n * k)
	defer pool.Put(memory)
	b, y, shifts := make([][]T, k), make([][]T, k), make([]int, k)
	for c := range k {
		b[c], y[c], shifts[c] = memory[2*c*n:][:n], memory[(2*c+1)*n:][:n], dense.Centre(x.From(0, c), before, after)
		for i, scale := range before {
			b[c][i] = dense.TimesPower(*x.At(i, c), scale-shifts[c])
		}
		conjugateIf(conjugate, b[c])
		copy(y[c], b[c])
	}
	s.substitute(y...)
	ok = true
	if s.lost == none { // Refinement cannot help a singular matrix.
		for _, e := range s.refine(y, b, stableError/4) {
			ok = ok && !(e.normwise > stableError*backend.TypeOf[T]().Epsilon())
		}
	}
	for c := range k {
		conjugateIf(conjugate, y[c])
		for i, scale := range after {
			*x.At(i, c) = dense.TimesPower(y[c][i], scale+shifts[c])
		}
	}
	return ok
}

func conjugateIf[T backend.Number](yes bool, x []T) {
	if yes {
		dense.RowMajor(x, 0, len(x)).Conjugate(1, len(x))
	}
}
