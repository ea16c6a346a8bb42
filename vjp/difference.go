package vjp

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/machine"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/ops"
)

// A reader runs a graph and returns copies of some nodes' values.
type reader struct {
	machine *machine.Machine
	nodes   G.Nodes
}

func (c Checker) newReader(nodes ...*G.Node) *reader {
	engine, evaluation := node.Settings(c.Options)
	mode := machine.Frozen
	if evaluation {
		mode = machine.Evaluation
	}
	return &reader{machine.New(nodes[0].Graph(), nodes, nil, value.EngineIn(engine), mode), nodes}
}

func (r *reader) close() { _ = r.machine.Close() } // It cannot fail.

func (r *reader) read() ([]reals, error) {
	if err := r.machine.RunAll(); err != nil {
		return nil, fmt.Errorf("backsolve: CheckGrad: %w", err)
	}
	values := make([]reals, len(r.nodes))
	for i, n := range r.nodes {
		a := formula.Must(value.ArrayOf(n.Value()))
		a.Host = slices.Clone(a.Host)
		values[i] = realsOf(a)
	}
	return values, nil
}

// repeats refuses an output that is random, since differences of it mean nothing.
func (r *reader) repeats() error {
	first, err := r.read()
	if err != nil {
		return err
	}
	second, err := r.read()
	for i := 0; err == nil && i < first[0].len(); i++ {
		if cmp.Compare(first[0].at(i), second[0].at(i)) != 0 {
			ops.Failf("the output differs from run to run; if that is from Dropout, give the checker the option gorgonia.EvalMode()")
		}
	}
	return err
}

// A function is the weighted sum of a node's elements.
type function struct {
	*reader
	weights reals
	epsilon float64 // the precision of the node
}

// A line is a function as its input x moves in one direction.
type line struct {
	f       *function
	x       reals
	d       direction
	epsilon float64
}

// An estimate is a derivative and a bound on its error.
type estimate struct{ slope, uncertainty float64 }

// difference returns the central difference with step h, and its rounding error. At the edge of the function's
// domain, such as a penalty of 0, it extrapolates from two steps to the side that runs, which is of second order too.
func (l line) difference(h float64) (estimate, error) {
	e, err := l.secant(h, -h)
	if err == nil {
		return e, nil
	}
	for _, step := range [2]float64{h, -h} {
		if far, err := l.secant(2*step, 0); err == nil {
			near, err := l.secant(step, 0)
			return estimate{2*near.slope - far.slope, 2*near.uncertainty + far.uncertainty}, err
		}
	}
	return e, err
}

// secant returns the slope between two steps along the line, and its rounding error.
func (l line) secant(to, from float64) (e estimate, err error) {
	first, mirror := l.x.at(l.d.first), l.x.at(l.d.mirror)
	defer l.x.set(l.d.first, first)
	defer l.x.set(l.d.mirror, mirror)
	var sides [2]reals
	var ends [2]float64 // as the input's type rounds them
	for i, step := range [2]float64{to, from} {
		l.x.set(l.d.mirror, mirror+l.d.sign*step)
		l.x.set(l.d.first, first+step)
		values, err := l.f.read()
		if err != nil {
			return estimate{math.NaN(), math.NaN()}, err
		}
		sides[i], ends[i] = values[0], l.x.at(l.d.first)
	}
	width := math.Copysign(cmp.Or(magnitude(ends[0]-ends[1]), to-from), to-from)
	for i := range l.f.weights.len() {
		w, above, below := l.f.weights.at(i)/width, sides[0].at(i), sides[1].at(i)
		e.slope += w * (above - below)
		e.uncertainty += 2 * l.epsilon * math.Abs(w) * (math.Abs(above) + math.Abs(below))
	}
	return e, nil
}

// search returns a difference that confirms the claimed derivative to within allowed, or
// else the most certain of all. No one step suits every function: a short one drowns in
// rounding, and a long one feels the curvature or leaves the domain.
func (l line) search(typical, claimed, allowed float64) (estimate, error) {
	confirms := func(e estimate) bool { return math.Abs(e.slope-claimed)+e.uncertainty <= allowed }
	size := cmp.Or(magnitude(l.x.at(l.d.first)), typical, 1)
	best, err := l.difference(math.Cbrt(l.epsilon) * max(size, typical))
	if confirms(best) {
		return best, nil
	}
	var ladder []estimate
	for h := max(size*math.Pow(l.epsilon, 2./3), 0x1p-1022); h <= max(size, typical, 1); h *= 4 {
		e, _ := l.difference(h) // a failed run gives NaN
		if confirms(e) {
			return e, nil
		}
		ladder = append(ladder, e)
	}
	best.uncertainty = math.Inf(1)
	for i := 1; i+1 < len(ladder); i++ {
		// The shorter step shows rounding that the function's value hides, and the longer has 16 times the truncation error.
		e := ladder[i]
		e.uncertainty += max(math.Abs(e.slope-ladder[i-1].slope), math.Abs(e.slope-ladder[i+1].slope)/4)
		if e.uncertainty < best.uncertainty {
			best, err = e, nil
		}
	}
	return best, err
}
