package cpu

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// This file applies a backend.Screen to one matrix at a time.

// A finding is what a screen makes of some factors.
type finding uint8

const (
	sound    finding = iota
	doubtful         // the probe failed
	grown
)

// peaks holds those of a matrix's rows and columns, each as the greater part of a number.
type peaks[T backend.Number] struct{ rows, cols []T }

// greaterPart returns the greater of |Re x| and |Im x|.
func greaterPart[T backend.Number](x T) float64 {
	size := math.Abs(scalar.Real(x))
	if im := math.Abs(scalar.Imag(x)); scalar.IsComplex[T]() && im > size {
		return im
	}
	return size
}

// A screening holds the peaks of A and of U, and the probe.
type screening[T backend.Number] struct {
	backend.Screen
	a, u  peaks[T]
	probe []T
}

// screeningRoom is the number of elements that a screening of order n takes.
func (e *blocked[T]) screeningRoom(n int) int { return 5 * roundUp(n, e.kernels.Lanes) }

// start clears room, which has screeningRoom elements, and shares it out.
func (s *screening[T]) start(room []T, n int) {
	clear(room)
	each := len(room) / 5
	s.a.rows, s.a.cols, s.probe = room[:n], room[each:][:n], room[2*each:][:n]
	s.u.rows, s.u.cols = room[3*each:][:n], room[4*each:][:n]
}

// grew compares the peaks, once A's rows are in the order of U's.
func (s *screening[T]) grew() bool {
	for i, peak := range s.u.rows {
		if scalar.Real(peak) > backend.RowSlack*s.Growth*scalar.Real(s.a.rows[i]) || greaterPart(s.u.cols[i]) > s.Growth*greaterPart(s.a.cols[i]) {
			return true
		}
	}
	return false
}

// bounded reports whether the probe would pass even if each row of U were its peak throughout and nothing
// cancelled. That spares most small matrices a chain of divisions.
func (s *screening[T]) bounded(u mat[T]) bool {
	parts := 1.0 // |Re x| + |Im x| is at most this many times the greater part.
	if scalar.IsComplex[T]() {
		parts = 2
	}
	var sum float64
	for i, peak := range s.u.rows {
		y := (sum + greaterPart(s.a.cols[i])) * (parts / greaterPart(*u.at(i, i)))
		if !(y < s.Probe) {
			return false
		}
		sum += y * parts * scalar.Real(peak)
	}
	return true
}

// advance finds elements [lo, hi) of the probe, from rows of U that are cut off at hi or after reach elements.
// It reports whether they pass.
func (s *screening[T]) advance(u mat[T], lo, hi, reach int) bool {
	for i := lo; i < hi; i++ {
		row, t := u.from(i, i).row(0, min(hi-i, reach+1)), s.probe[i]
		y := quotient(t+scalar.New[T](math.Copysign(greaterPart(s.a.cols[i]), scalar.Real(t)), 0), row[0])
		if !(math.Abs(scalar.Real(y))+math.Abs(scalar.Imag(y)) < s.Probe) {
			return false
		}
		s.probe[i] = y
		subtractMultiple(s.probe[i+1:], y, row[1:])
	}
	return true
}

// factorScreened is factorLU, and screens the factors.
func (e *blocked[T]) factorScreened(f luFactor[T], a mat[T], limits backend.Screen, room []T, workers int) finding {
	n, s := len(f.pivots), screening[T]{Screen: limits}
	s.start(room, n)
	e.loadLU(f, a, workers)
	e.kernels.Peaks(n, f.at(0, 0), f.down, 0, &s.a.rows[0], &s.a.cols[0])
	e.factorLoaded(f, workers)
	e.kernels.Peaks(n, f.at(0, 0), f.down, 1, &s.u.rows[0], &s.u.cols[0])
	for i, pivot := range f.pivots {
		s.a.rows[i], s.a.rows[pivot] = s.a.rows[pivot], s.a.rows[i]
	}
	switch {
	case s.grew():
		return grown
	case *f.bad != noPivot:
		return doubtful
	case s.bounded(f.mat):
		return sound
	}
	y := rowMajor(s.probe, 0, n)
	for lo := 0; lo < n; lo += probeRows {
		hi := min(lo+probeRows, n)
		if !s.advance(f.mat, lo, hi, n) {
			return doubtful
		}
		e.subtractSmall(1, n-hi, hi-lo, y.from(0, hi), y.from(0, lo), f.from(lo, hi), 0)
	}
	return sound
}

// probeRows is the number of rows of U that one product takes into the probe.
const probeRows = 8

// raise takes the elements of a into the peaks.
func (p peaks[T]) raise(a bandMatrix[T]) {
	for i := range a.Order {
		first, row := a.inside(i)
		peak, cols := 0.0, p.cols[first:][:len(row)]
		for j, x := range row {
			size := greaterPart(x)
			peak, cols[j] = max(peak, size), scalar.New[T](max(size, scalar.Real(cols[j])), 0)
		}
		p.rows[i] = scalar.New[T](peak, 0)
	}
}

// factorScreened is factor, and screens the factors.
func (f bandLU[T]) factorScreened(room []T) (bad int, _ finding) {
	n, s := f.Order, screening[T]{Screen: f.Screen(backend.TypeOf[T]())}
	s.start(room, n)
	s.a.raise(bandMatrix[T]{f.matrix(), f.Band})
	if bad = f.factor(); bad != noPivot {
		return bad, doubtful
	}
	s.u.raise(bandMatrix[T]{f.matrix(), backend.Band{Order: n, Above: f.Reach()}})
	for i, below := range f.pivots {
		s.a.rows[i], s.a.rows[i+int(below)] = s.a.rows[i+int(below)], s.a.rows[i]
	}
	switch {
	case s.grew():
		return noPivot, grown
	case !s.advance(f.matrix(), 0, n, f.Reach()):
		return noPivot, doubtful
	}
	return noPivot, sound
}
