package fit

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/gorgonia/vm"
	"github.com/backsolve/backsolve/internal/shape"
)

// parameters are inputs whose elements count as one vector of reals, in row-major order. A complex element is two of those.
type parameters G.Nodes

// checked refuses a loss and parameters that cannot be fitted.
func checked(loss *G.Node, params G.Nodes) parameters {
	if loss == nil || len(params) == 0 {
		formula.Failf("need a loss and at least one parameter")
	}
	if t := typeOf(loss); t.IsComplex() || shape.Size(loss.Shape()) != 1 {
		formula.Failf("the loss must be a real scalar; got %v of shape %s (see Sum, Real and Abs2)", t, shape.String(loss.Shape()))
	}
	seen := map[*G.Node]bool{}
	for i, p := range params {
		switch {
		case p == nil || p.Graph() != loss.Graph():
			formula.Failf("parameter %d is nil, or is not in the graph of the loss", i+1)
		case !p.IsVar():
			formula.Failf("parameter %d is not an input; pass the inputs that it is computed from", i+1)
		case value.IsNil(p.Value()):
			formula.Failf("no value is bound to %s", p.Name())
		case seen[p]:
			formula.Failf("%s is listed twice", p.Name())
		}
		seen[p] = true
	}
	return parameters(slices.Clone(params))
}

// typeOf returns the type of a node that holds numbers.
func typeOf(n *G.Node) backend.Type {
	if n.Type() == nil {
		formula.Failf("%s is a statement and has no value", n.Name())
	}
	t, ok := value.TypeOf(n.Dtype())
	if !ok || t == backend.Int {
		formula.Failf("%s has type %v; need float32, float64, complex64 or complex128", n.Name(), n.Dtype())
	}
	return t
}

// width returns the number of reals in n.
func width(n *G.Node) int {
	t := typeOf(n)
	return shape.Size(n.Shape()) * t.Size() / t.Real().Size()
}

// appendReals appends the value of a node, which may be on a device.
func appendReals(to []float64, n *G.Node) []float64 {
	a := formula.Must(value.HostArray(n.Value(), typeOf(n), n.Shape()))
	if a.Type, a.Shape = a.Type.Real(), []int{width(n)}; a.Type == backend.Float64 {
		return append(to, backend.Slice[float64](a)...)
	}
	for _, v := range backend.Slice[float32](a) {
		to = append(to, float64(v))
	}
	return to
}

func (ps parameters) read() (x []float64) {
	for _, p := range ps {
		x = appendReals(x, p)
	}
	return x
}

// write puts x in the parameters' own values, and rounds x to what those can hold.
func (ps parameters) write(x []float64) {
	for _, p := range ps {
		t, own := typeOf(p), x[:width(p)]
		a := backend.FromSlice(own, nil)
		if x = x[len(own):]; t.Real() == backend.Float32 {
			single := make([]float32, len(own))
			for i, v := range own {
				single[i] = float32(v)
				own[i] = float64(single[i])
			}
			a = backend.FromSlice(single, nil)
		}
		a.Type, a.Shape = t, p.Shape()
		if h, ok := p.Value().(*value.Resident); ok {
			formula.Check(G.Let(p, value.NewTemplate(t, a.Shape).Resident(formula.Must(h.Backend().Upload(a)), h.Backend())))
		} else if !value.Overwrite(p.Value(), a) {
			formula.Failf("cannot write to the value of %s", p.Name())
		}
	}
}

// locate returns the name and the index of the element that holds real i.
func (ps parameters) locate(i int) (name string, index []int) {
	for ; i >= width(ps[0]); ps = ps[1:] {
		i -= width(ps[0])
	}
	if typeOf(ps[0]).IsComplex() {
		i /= 2
	}
	return ps[0].Name(), shape.Unravel(i, ps[0].Shape())
}

// epsilon returns the machine epsilon of the coarsest type on any way from the parameters to the loss.
func (ps parameters) epsilon(loss *G.Node) float64 {
	coarsest := map[*G.Node]float64{} // is 0 for a node that no parameter reaches
	for _, p := range ps {
		coarsest[p] = typeOf(p).Epsilon()
	}
	var visit func(n *G.Node) float64
	visit = func(n *G.Node) float64 {
		eps, seen := coarsest[n]
		if seen {
			return eps
		}
		for _, child := range node.Children(n) {
			eps = max(eps, visit(child))
		}
		if o := vm.OpOf(n); eps > 0 && (o == nil || !o.Term.Opaque) {
			if t, ok := value.TypeOf(n.Dtype()); ok && t != backend.Int {
				eps = max(eps, t.Epsilon())
			}
		}
		coarsest[n] = eps
		return eps
	}
	return max(visit(loss), typeOf(loss).Epsilon())
}
