package vjp

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
)

// reals reads and writes a host array as real numbers, two to a complex element.
type reals struct {
	single []float32
	double []float64
	parts  int
}

func realsOf(a backend.Array) reals {
	r := reals{parts: a.Type.Size() / a.Type.Real().Size()}
	if a.Type.Real() == backend.Float32 {
		r.single = backend.Slice[float32](a)
	} else {
		r.double = backend.Slice[float64](a)
	}
	return r
}

func (r reals) len() int { return len(r.single) + len(r.double) }

func (r reals) at(i int) float64 {
	if r.single != nil {
		return float64(r.single[i])
	}
	return r.double[i]
}

func (r reals) set(i int, x float64) {
	if r.single != nil {
		r.single[i] = float32(x)
	} else {
		r.double[i] = x
	}
}

// magnitude is |x|, or 0 for the NaN or Inf that may fill an unread triangle.
func magnitude(x float64) float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return 0
	}
	return math.Abs(x)
}

// magnitudes returns the greatest and the mean magnitude.
func (r reals) magnitudes() (largest, mean float64) {
	for i := range r.len() {
		x := magnitude(r.at(i))
		largest, mean = max(largest, x), mean+x/float64(r.len())
	}
	return largest, mean
}

// A direction moves one real number, and with it, times sign, its mirror image.
type direction struct {
	first, mirror int
	sign          float64 // 0 if it moves alone
}

func (d direction) dot(grad reals) float64 {
	if d.sign == 0 {
		return grad.at(d.first)
	}
	return grad.at(d.first) + d.sign*grad.at(d.mirror)
}

// directions returns a basis of the ways in which a can change.
func directions(a backend.Array, symmetric bool) (basis []direction) {
	x := realsOf(a)
	for i := range x.len() {
		d := direction{first: i, mirror: i}
		if symmetric {
			n, element, imaginary := a.Shape[len(a.Shape)-1], i/x.parts, i%x.parts
			row, col := element/n%n, element%n
			if col > row || col == row && imaginary == 1 {
				continue
			}
			if col < row {
				d.mirror, d.sign = i+(col-row)*(n-1)*x.parts, float64(1-2*imaginary)
			}
		}
		basis = append(basis, d)
	}
	return basis
}

func isHermitian(a backend.Array) bool {
	r := len(a.Shape)
	if r < 2 || a.Shape[r-1] != a.Shape[r-2] || a.Shape[r-1] < 2 {
		return false
	}
	x := realsOf(a)
	for _, d := range directions(a, true) {
		if d.sign != 0 && x.at(d.mirror) != d.sign*x.at(d.first) {
			return false
		}
	}
	return true
}
