package dense

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// This file applies a backend.Screen to one matrix at a time.

// A Finding is the outcome of screening some factors.
type Finding uint8

// The findings.
const (
	Sound    Finding = iota
	Doubtful         // the probe failed
	Grown            // the elements of U grew too much
)

// peaks holds the greatest magnitude in each row and column of a matrix. Each is read with scalar.GreaterPart.
type peaks[T backend.Number] struct{ rows, cols []T }

// A screening holds the peaks of A and of U, and the probe.
type screening[T backend.Number] struct {
	backend.Screen
	a, u  peaks[T]
	probe []T
}

// ScreeningRoom is the number of elements that a screening of order n takes.
func (e *Blocked[T]) ScreeningRoom(n int) int { return 5 * scalar.RoundUp(n, e.Kernels.Lanes) }

// start clears room, which has ScreeningRoom elements, and shares it out.
func (s *screening[T]) start(room []T, n int) {
	clear(room)
	each := len(room) / 5
	s.a.rows, s.a.cols, s.probe = room[:n], room[each:][:n], room[2*each:][:n]
	s.u.rows, s.u.cols = room[3*each:][:n], room[4*each:][:n]
}

// grew compares the peaks, once A's rows are in the order of U's.
func (s *screening[T]) grew() bool {
	for i, peak := range s.u.rows {
		if scalar.Real(peak) > backend.RowSlack*s.Growth*scalar.Real(s.a.rows[i]) || scalar.GreaterPart(s.u.cols[i]) > s.Growth*scalar.GreaterPart(s.a.cols[i]) {
			return true
		}
	}
	return false
}

// bounded reports whether the probe would pass even if each row of U were its peak throughout and nothing
// cancelled. That spares most small matrices a chain of divisions.
func (s *screening[T]) bounded(u Mat[T]) bool {
	parts := 1.0 // |Re x| + |Im x| is at most this many times the greater part.
	if scalar.IsComplex[T]() {
		parts = 2
	}
	var sum float64
	for i, peak := range s.u.rows {
		y := (sum + scalar.GreaterPart(s.a.cols[i])) * (parts / scalar.GreaterPart(*u.At(i, i)))
		if !(y < s.Probe) {
			return false
		}
		sum += y * parts * scalar.Real(peak)
	}
	return true
}

// advance finds elements [lo, hi) of the probe, from rows of U that are cut off at hi or after reach elements.
// It reports whether they pass.
func (s *screening[T]) advance(u Mat[T], lo, hi, reach int) bool {
	for i := lo; i < hi; i++ {
		row, t := u.From(i, i).Row(0, min(hi-i, reach+1)), s.probe[i]
		y := scalar.Quotient(t+scalar.New[T](math.Copysign(scalar.GreaterPart(s.a.cols[i]), scalar.Real(t)), 0), row[0])
		if !(math.Abs(scalar.Real(y))+math.Abs(scalar.Imag(y)) < s.Probe) {
			return false
		}
		s.probe[i] = y
		scalar.SubtractMultiple(s.probe[i+1:], y, row[1:])
	}
	return true
}

// FactorScreened is factorLU, and screens the factors.
func (e *Blocked[T]) factorScreened(f luFactor[T], a Mat[T], limits backend.Screen, room []T, workers int) Finding {
	n, s := len(f.pivots), screening[T]{Screen: limits}
	s.start(room, n)
	e.loadLU(f, a, workers)
	e.Kernels.Peaks(n, f.At(0, 0), f.Down, 0, &s.a.rows[0], &s.a.cols[0])
	e.factorLoaded(f, workers)
	e.Kernels.Peaks(n, f.At(0, 0), f.Down, 1, &s.u.rows[0], &s.u.cols[0])
	for i, pivot := range f.pivots {
		s.a.rows[i], s.a.rows[pivot] = s.a.rows[pivot], s.a.rows[i]
	}
	switch {
	case s.grew():
		return Grown
	case *f.bad != NoPivot:
		return Doubtful
	case s.bounded(f.Mat):
		return Sound
	}
	y := RowMajor(s.probe, 0, n)
	for lo := 0; lo < n; lo += probeRows {
		hi := min(lo+probeRows, n)
		if !s.advance(f.Mat, lo, hi, n) {
			return Doubtful
		}
		e.SubtractSmall(1, n-hi, hi-lo, y.From(0, hi), y.From(0, lo), f.From(lo, hi), 0)
	}
	return Sound
}

// probeRows is the number of rows of U that one product takes into the probe.
const probeRows = 8

// raise takes the elements of a into the peaks. Magnitudes are ranked by their bits, which needs no branch for NaN.
func (p peaks[T]) raise(a BandMatrix[T]) {
	for i := range a.Order {
		first, row := a.inside(i)
		peak, cols := uint64(0), p.cols[first:][:len(row)]
		for j, x := range row {
			size := math.Float64bits(math.Abs(scalar.Real(x)))
			if scalar.IsComplex[T]() {
				size = math.Float64bits(scalar.GreaterPart(x))
			}
			peak, cols[j] = max(peak, size), scalar.New[T](math.Float64frombits(max(size, math.Float64bits(scalar.Real(cols[j])))), 0)
		}
		p.rows[i] = scalar.New[T](math.Float64frombits(peak), 0)
	}
}

// ScreenBand calls factor, which overwrites a with its LU factors and returns their bad pivot, and screens them.
// Factor also sets each pivots[j] to how far below row j its pivot lay. Room has ScreeningRoom elements.
func ScreenBand[T backend.Number](a BandMatrix[T], pivots []int32, limits backend.Screen, room []T, factor func() int) (bad int, _ Finding) {
	n, s := a.Order, screening[T]{Screen: limits}
	s.start(room, n)
	s.a.raise(a)
	if bad = factor(); bad != NoPivot {
		return bad, Doubtful
	}
	s.u.raise(BandMatrix[T]{a.Mat, backend.Band{Order: n, Above: a.Reach()}})
	for i, below := range pivots {
		s.a.rows[i], s.a.rows[i+int(below)] = s.a.rows[i+int(below)], s.a.rows[i]
	}
	switch {
	case s.grew():
		return NoPivot, Grown
	case !s.advance(a.Mat, 0, n, a.Reach()):
		return NoPivot, Doubtful
	}
	return NoPivot, Sound
}
