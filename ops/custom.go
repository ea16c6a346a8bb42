package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// A Custom is an op of your own, whose results, and operands other than indices, have elements of type T.
// It computes in Go, so on a GPU its operands are copied to the CPU, which the engine counts as a fallback.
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
	// IndexOperands lists the operands, counted from 0, that have type [Int]. Forward finds their elements
	// in Indices and must check their range. Their cotangents are nil.
	IndexOperands []int
}

// An Array holds elements in row-major order.
type Array[T Number] struct {
	Data  []T
	Shape []int
	// Indices takes the place of Data for an operand of type [Int].
	Indices []int
}

// Apply returns the op's results.
func (c *Custom[T]) Apply(operands ...*Expr) []*Expr {
	if c.Shapes == nil || c.Forward == nil {
		Failf("%s: a custom op needs Shapes and Forward", c.Name)
	}
	t := backend.TypeOf[T]()
	var roles []formula.Role
	for i, x := range operands {
		if isIndex := slices.Contains(c.IndexOperands, i); isIndex && x.Type() != Int {
			Failf("%s: operand %d has type %v, but the op takes indices there", c.Name, i+1, x.Type())
		} else if !isIndex && x.Type() != Type(t) {
			Failf("%s: operand %d has type %v, but the op is defined on %v", c.Name, i+1, x.Type(), t)
		}
		roles = append(roles, formula.RoleOf(x))
	}
	var specs []formula.Spec
	for _, s := range c.Shapes(slices.Clone(operands)) {
		specs = append(specs, formula.Spec{Type: t, Shape: slices.Clone(s)})
	}
	if specs == nil {
		Failf("%s: Shapes gave no result", c.Name)
	}
	return formula.NewAll(custom[T]{c, specs, roles}, specs, operands...)
}

// custom is the primitive of a Custom.
type custom[T Number] struct {
	*Custom[T]
	results []formula.Spec
	roles   []formula.Role
}

func (c custom[T]) Traits() formula.Traits {
	return formula.Traits{Name: c.Name, Roles: c.roles, TakesEmpty: true}
}

func (c custom[T]) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return env.ComputeAll(out, in, func(in []backend.Array) ([]backend.Array, error) {
		return env.OnHost(in, func(in []backend.Array) ([]backend.Array, error) { return c.forward(env.Host, in) })
	})
}

func (c custom[T]) forward(host backend.Backend, operands []backend.Array) (results []backend.Array, err error) {
	defer formula.Catch(c.Name, &err)
	var in, out []Array[T]
	for _, a := range operands {
		if a.Type == backend.Int {
			in = append(in, Array[T]{Indices: backend.Slice[int](a), Shape: slices.Clone(a.Shape)})
		} else {
			in = append(in, Array[T]{Data: backend.Slice[T](a), Shape: slices.Clone(a.Shape)})
		}
	}
	for _, s := range c.results {
		a := formula.Must(backend.Zeros(host, s.Type, s.Shape))
		results, out = append(results, a), append(out, Array[T]{Data: backend.Slice[T](a), Shape: slices.Clone(s.Shape)})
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
