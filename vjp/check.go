package vjp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/internal/gorgonia/builtin"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// Checker compares gradients with central differences. Its zero value is ready to use.
type Checker struct {
	// Symmetric lists the inputs that must stay symmetric or Hermitian, such as the
	// operand of Cholesky. Their elements are moved in mirrored pairs.
	Symmetric G.Nodes
	// Grads are the gradients to check, one for each input, of a scalar output: those
	// of G.Grad, for instance. If it is nil, those of backsolve.Grad are checked.
	Grads G.Nodes
	// Tolerance is the error allowed, relative to the largest element of an input's
	// gradient, beyond the differences' own. The default is 1e-6, or 1e-2 in single precision.
	Tolerance float64
	// Options choose the engine, by G.WithEngine, and the mode of layers, by G.EvalMode.
	Options []G.VMOpt
}

// GradError names the element whose gradient is furthest from central differences.
type GradError struct {
	Input             string // the node's name
	Index             []int
	Imaginary         bool // the derivative is along the element's imaginary part
	Analytic, Numeric float64

	excess float64 // error over allowance
	hint   string
}

func (e *GradError) Error() string {
	part := ""
	if e.Imaginary {
		part = "the imaginary part of "
	}
	return fmt.Sprintf("backsolve: CheckGrad: the derivative along %s%s%v is %.9g, but central differences give %.9g%s",
		part, e.Input, e.Index, e.Analytic, e.Numeric, e.hint)
}

// Check compares the gradient of out with respect to every element of the inputs wrt, at
// their bound values. An out that is not a real scalar is weighted by fixed random numbers
// and summed, so a gradient can be checked in its turn. A disagreement is a *GradError.
// If rounding is so large that a wrong gradient would pass, that is an error too.
//
// It checks what backsolve.NewMachine runs, on a copy of the graph and of its layers, with
// at least two runs for each real number in wrt.
func (c Checker) Check(out *G.Node, wrt ...*G.Node) (err error) {
	defer formula.Catch("CheckGrad", &err)
	f, inputs := c.forward(out, wrt)
	defer f.close()
	if err := f.repeats(); err != nil {
		return err
	}
	grads, err := c.gradients(out, wrt)
	if err != nil {
		return err
	}
	var worst *GradError
	for i, input := range inputs {
		e, err := c.compare(f, input, grads[i], slices.Contains(c.Symmetric, wrt[i]))
		if err != nil {
			return err
		}
		if e != nil && (worst == nil || e.excess > worst.excess) {
			worst = e
		}
	}
	if worst != nil {
		return worst
	}
	return nil
}

func (c Checker) validate(out *G.Node, wrt G.Nodes) error {
	switch {
	case len(wrt) == 0:
		return errors.New("no inputs to check")
	case c.Grads != nil && (len(c.Grads) != len(wrt) || slices.Contains(c.Grads, nil) || !out.IsScalar()):
		return errors.New("the field Grads needs a scalar output and one gradient for each input")
	case !(c.Tolerance >= 0):
		return errors.New("the tolerance must not be negative")
	}
	for i, n := range wrt {
		s := n.Shape()
		switch {
		case !n.IsVar():
			return fmt.Errorf("%s is not an input", n.Name())
		case slices.Contains(c.Symmetric, n) && (len(s) < 2 || s[len(s)-1] != s[len(s)-2]):
			return fmt.Errorf("%s has shape %v and cannot be symmetric", n.Name(), s)
		case c.Grads != nil && (c.Grads[i].Dtype() != n.Dtype() || c.Grads[i].DataSize() != n.DataSize()):
			return fmt.Errorf("%s is %v %v but its gradient is %v %v", n.Name(), n.Dtype(), s, c.Grads[i].Dtype(), c.Grads[i].Shape())
		}
	}
	return nil
}

// forward returns out as a scalar function in a graph of its own, with the inputs there.
func (c Checker) forward(out *G.Node, wrt G.Nodes) (*function, G.Nodes) {
	nodes := build.Extract(append(G.Nodes{out}, wrt...)...)
	formula.Check(c.validate(out, wrt))
	t, ok := value.TypeOf(out.Dtype())
	if !ok || t == backend.Int {
		ops.Failf("%s has type %v; need float32, float64, complex64 or complex128", out.Name(), out.Dtype())
	}
	return &function{c.newReader(nodes[0]), realsOf(randomWeights(t, out.Shape())), t.Epsilon()}, nodes[1:]
}

// gradients returns the gradients of forward's function, computed in another graph.
func (c Checker) gradients(out *G.Node, wrt G.Nodes) ([]reals, error) {
	nodes := build.Extract(slices.Concat(G.Nodes{out}, wrt, c.Grads)...)
	grads := nodes[1+len(wrt):]
	if len(grads) == 0 {
		var err error
		grads, err = builtin.Differentiate("CheckGrad", func(in []*ops.Expr) []*ops.Expr {
			return Pullback(in[0], formula.Literal[ops.Expr](randomWeights(backend.Type(in[0].Type()), in[0].Shape())), in[1:]...)
		}, nodes...)
		if err != nil {
			return nil, err
		}
	}
	r := c.newReader(grads...)
	defer r.close()
	return r.read()
}

// randomWeights are of size 1 or so, and exactly 1 for a real scalar.
func randomWeights(t backend.Type, s []int) backend.Array {
	a := backend.Array{Type: t, Shape: s, Host: make([]byte, shape.Size(s)*t.Size())}
	w, random := realsOf(a), rand.New(rand.NewPCG(1, 2))
	for i := range w.len() {
		w.set(i, math.Copysign(0.5+random.Float64(), random.NormFloat64()))
	}
	if w.len() == 1 {
		w.set(0, 1)
	}
	return a
}

// compare returns the worst disagreement for one input, or nil.
func (c Checker) compare(f *function, input *G.Node, grad reals, symmetric bool) (*GradError, error) {
	a, err := value.ArrayOf(input.Value()) // This is the copy's own memory.
	if err != nil {
		return nil, fmt.Errorf("backsolve: CheckGrad: %s: %w", input.Name(), err)
	}
	x, eps := realsOf(a), max(a.Type.Epsilon(), f.epsilon)
	tolerance := cmp.Or(c.Tolerance, 1e-6)
	if eps > backend.Float64.Epsilon() {
		tolerance = cmp.Or(c.Tolerance, 1e-2)
	}
	largest, _ := grad.magnitudes()
	_, typical := x.magnitudes()

	var worst *GradError
	var unresolved error
	for _, d := range directions(a, symmetric) {
		analytic, allowed := d.dot(grad), tolerance*largest
		best, err := line{f, x, d, eps}.search(typical, analytic, allowed)
		if err != nil {
			return nil, err
		}
		e := &GradError{
			Input: input.Name(), Index: shape.Unravel(d.first/x.parts, a.Shape), Imaginary: d.first%x.parts == 1,
			Analytic: analytic, Numeric: best.slope, excess: math.Abs(best.slope-analytic) / (allowed + best.uncertainty),
		}
		switch {
		case largest <= 64*eps && math.Abs(analytic) <= largest && math.Abs(best.slope) <= min(16*best.uncertainty, largest+math.Sqrt(eps)):
			// Both sides are rounding noise: a zero that came by cancellation.
		case best.slope == analytic && !math.IsInf(analytic, 0) || e.excess <= 1:
			if best.uncertainty > largest/2 && largest > 0 {
				unresolved = fmt.Errorf("backsolve: CheckGrad: cannot tell: the derivative along %s%v is %.3g, and central differences give %.3g ± %.3g; use float64, or a smaller cost",
					e.Input, e.Index, analytic, best.slope, best.uncertainty)
			}
		case math.IsNaN(e.excess):
			e.excess, worst = math.Inf(1), e
		case worst == nil || e.excess > worst.excess:
			worst = e
		}
	}
	if worst == nil {
		return nil, unresolved
	}
	if !symmetric && isHermitian(a) {
		worst.hint = "; if the matrix must stay symmetric, as for Cholesky, list it in GradChecker.Symmetric"
	}
	return worst, nil
}
