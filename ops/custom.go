package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// A Custom is an op of your own, whose operands and results have elements of type T. It computes
// in Go, so on a GPU its operands are copied to the CPU, which the engine counts as a fallback.
//
// Two uses merge only if they have the same operands and the same *Custom, whatever its name.
// Do not change one after its first use.
type Custom[T Number] struct {
	// Name stands in errors.
	Name string
	// Shapes returns the shape of each result. It may refuse the operands with [Failf].
	Shapes func(in []*Expr) [][]int
	// Forward fills out, which starts as zeros. It must not change in, nor keep either,
	// and its results must depend on in alone. Many goroutines may call it at once.
	Forward func(in, out []Array[T]) error
	// VJP returns the cotangent of each operand, given the cotangents g of the results. Nil stands
	// for zero. It is a formula, so the op has as many derivatives as the ops that VJP uses.
	// Without it, differentiating through the op is an error.
	VJP func(in, out, g []*Expr) []*Expr
}

// An Array holds elements in row-major order.
type Array[T Number] struct {
	Data  []T
	Shape []int
}

// Apply returns the op's results.
func (c *Custom[T]) Apply(operands ...*Expr) []*Expr {
	if c.Shapes == nil || c.Forward == nil {
		Failf("%s: a custom op needs Shapes and Forward", c.Name)
	}
	t := backend.TypeOf[T]()
	for i, x := range operands {
		if x.Type() != Type(t) {
			Failf("%s: operand %d has type %v, but the op is defined on %v", c.Name, i+1, x.Type(), t)
		}
	}
	var specs []formula.Spec
	for _, s := range c.Shapes(slices.Clone(operands)) {
		specs = append(specs, formula.Spec{Type: t, Shape: slices.Clone(s)})
	}
	if specs == nil {
		Failf("%s: Shapes gave no result", c.Name)
	}
	return formula.NewAll(custom[T]{c, specs}, specs, operands...)
}

// custom is the primitive of a Custom.
type custom[T Number] struct {
	*Custom[T]
	results []formula.Spec
}

func (c custom[T]) Traits() formula.Traits { return formula.Traits{Name: c.Name, TakesEmpty: true} }

func (c custom[T]) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return env.ComputeAll(out, in, func(in []backend.Array) ([]backend.Array, error) {
		return env.OnHost(in, func(in []backend.Array) ([]backend.Array, error) { return c.forward(env.Host, in) })
	})
}

func (c custom[T]) forward(host backend.Backend, operands []backend.Array) (results []backend.Array, err error) {
	defer formula.Catch(c.Name, &err)
	var in, out []Array[T]
	for _, a := range operands {
		in = append(in, Array[T]{backend.Slice[T](a), slices.Clone(a.Shape)})
	}
	for _, s := range c.results {
		a := formula.Must(backend.Zeros(host, s.Type, s.Shape))
		results, out = append(results, a), append(out, Array[T]{backend.Slice[T](a), slices.Clone(s.Shape)})
	}
	formula.Check(c.Forward(in, out))
	for i, a := range results {
		if len(out[i].Data) != a.Size() || a.Size() > 0 && &out[i].Data[0] != &backend.Slice[T](a)[0] {
			Failf("Forward replaced the Data of result %d; it must fill the slice that it is given", i+1)
		}
	}
	return results, nil
}

func (c custom[T]) Rule(in, out, g []*Expr) []*Expr {
	if c.VJP == nil {
		Failf("cannot differentiate %s: it has no VJP", c.Name)
	}
	var cotangents []*Expr
	formula.Trace(func() { cotangents = c.VJP(formula.Aliases(in), out, formula.OrZeros(slices.Clone(g), out)) })
	if len(cotangents) != len(in) {
		Failf("the VJP of %s gave %d cotangents for %d operands", c.Name, len(cotangents), len(in))
	}
	for i, d := range cotangents {
		if d != nil && (d.Type() != in[i].Type() || !slices.Equal(d.Shape(), in[i].Shape())) {
			Failf("the VJP of %s gave %v %v for operand %d, which is %v %v", c.Name, d.Type(), d, i+1, in[i].Type(), in[i])
		}
	}
	return cotangents
}
