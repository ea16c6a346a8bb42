package vjp

import (
	"fmt"
	"math"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/node"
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

// A reader runs a graph and returns copies of some nodes' values, which no later op overwrites.
type reader struct {
	vm    G.VM
	nodes G.Nodes
}

func newReader(options []G.VMOpt, nodes ...*G.Node) (*reader, error) {
	copies, err := node.BuildAll("CheckGrad", nil, func(s *node.Scope, in []*node.Expr) []*node.Expr {
		t := newTape(s)
		for _, x := range in {
			t.record(x.Term()) // for the pins, without which a built-in can overwrite an input
		}
		return s.PinAfter(in)
	}, nodes...)
	if err != nil {
		return nil, err
	}
	return &reader{G.NewTapeMachine(copies[0].Graph(), options...), copies}, nil
}

func (r *reader) read() ([]reals, error) {
	defer r.vm.Reset()
	if err := r.vm.RunAll(); err != nil {
		return nil, fmt.Errorf("backsolve: CheckGrad: %w", node.Cause(err))
	}
	values := make([]reals, len(r.nodes))
	for i, n := range r.nodes {
		a, err := node.ArrayOf(n.Value())
		if err != nil {
			return nil, fmt.Errorf("backsolve: CheckGrad: %w", err)
		}
		values[i] = realsOf(a)
	}
	return values, nil
}

// A function is the weighted sum of a node's elements.
type function struct {
	*reader
	weights reals
	epsilon float64 // the precision of the node
}

// slope returns the central difference along d with step h, and the size of the
// values that it subtracted, over h, which scales its rounding error.
func (f *function) slope(x reals, d direction, h float64) (slope, noise float64, err error) {
	first, mirror := x.at(d.first), x.at(d.mirror)
	defer x.set(d.first, first)
	defer x.set(d.mirror, mirror)
	var sides [2]reals
	for i, step := range [2]float64{h, -h} {
		x.set(d.mirror, mirror+d.sign*step)
		x.set(d.first, first+step)
		values, err := f.read()
		if err != nil {
			return 0, 0, err
		}
		sides[i] = values[0]
	}
	for i := range f.weights.len() {
		w, above, below := f.weights.at(i)/(2*h), sides[0].at(i), sides[1].at(i)
		slope, noise = slope+w*(above-below), noise+math.Abs(w)*(math.Abs(above)+math.Abs(below))
	}
	return slope, noise, nil
}
