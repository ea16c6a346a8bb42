package formula

import (
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
)

// A Primitive is one computation on a back end, with any number of results. Its fields are its
// parameters: terms merge if they have equal primitives and operands. One that is a pointer
// equals only itself, and a field with the tag key:"-" is not compared.
//
// Unless its traits say NoGradient, it must also be [Differentiable].
type Primitive interface {
	Traits() Traits
	// Prepare returns the kernel that computes out from in. An operand that is not read is nil,
	// and so is a result that is not needed, if there are several.
	Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel
}

// Differentiable is a primitive with a derivative.
type Differentiable[E Alike] interface {
	// Rule returns the cotangent of each operand, given those of the results, g. Nil stands for
	// zero, which not all of g are. A rule must be linear in g.
	Rule(in, out, g []*E) []*E
}

// Selective takes the place of [Differentiable] where a cotangent that is not wanted
// would cost something, or be refused.
type Selective[E Alike] interface {
	// RuleFor is Rule for the operands that are wanted.
	RuleFor(wanted []bool, in, out, g []*E) []*E
}

// An Absorber is a primitive that can do the work of its operands' primitives too, for less.
type Absorber[E Alike] interface {
	// Absorb returns a cheaper formula for the primitive on these operands, or nil.
	// [Simplify] calls it, and [Absorbable] tells it what it may take in.
	Absorb(in []*E) *E
}

// A Pruner is a primitive that does less when only some of its results are needed.
type Pruner interface {
	// Prune returns the primitive for those, and the operands that it reads, or nil for the usual ones.
	Prune(needed []bool) (pruned Primitive, reads []bool)
}

// A Router is a primitive whose results do not each depend on every operand.
type Router interface {
	// Flows marks the operands to which the cotangent of a result can flow.
	Flows(result int) []bool
}

// A Slicer is a primitive whose result may be a run of its one operand's elements, which a program need not copy.
type Slicer interface {
	// Contiguous reports whether it is, and the position of the first.
	Contiguous() (first int, ok bool)
}

// A Linker is a primitive that can be a link of a [backend.ChainSpec].
type Linker interface {
	// Routine returns what its kernel computes, given its result's type and shape, or nil if no routine says that.
	Routine(result Spec) backend.Routine
}

// A Nester is a primitive that runs a program of its own.
type Nester interface {
	// Workspace is the number of bytes that it needs besides its operands and results.
	Workspace() float64
}

// Traits are what the planner and the reverse pass must know of a primitive.
type Traits struct {
	Name string
	// Roles holds the roles of the first operands. The rest are Ordinary.
	Roles []Role
	// Empty is every element of the results when an operand has none.
	Empty float64
	// TakesEmpty has the kernel prepared even then.
	TakesEmpty bool
	// NoGradient marks results that are constants to every derivative.
	NoGradient bool
	// Opaque marks a factorization, which only the back end can read.
	Opaque bool
	// Impure marks a result that depends on something besides the operands, and so is never taken for a constant.
	Impure bool
	// Identity marks a copy of the first operand, which a program need not make.
	Identity bool
	// Moves marks a result whose elements are copies of the operands'. They may then be of type backend.Int,
	// and the kernel is prepared as [backend.Env.Ints] describes.
	Moves bool
}

// Role is how a primitive uses an operand.
type Role uint8

// The roles. A solve reads the Saved factorization of its Unread matrix.
const (
	Ordinary Role = 0
	Unread   Role = 1         // differentiable, but the kernel does not get it
	Saved    Role = 2         // read, but not differentiable
	Indices  Role = 4 | Saved // of type backend.Int, and in Go memory whatever the back end
)

// Role returns the role of an operand.
func (t *Traits) Role(operand int) Role {
	if operand < len(t.Roles) {
		return t.Roles[operand]
	}
	return Ordinary
}

// Reads reports whether the kernel gets an operand's value.
func (t *Traits) Reads(operand int) bool { return t.Role(operand)&Unread == 0 }

// Differentiable reports whether cotangents flow to an operand.
func (t *Traits) Differentiable(operand int) bool { return !t.NoGradient && t.Role(operand)&Saved == 0 }

// A definition is a primitive as its terms hold it.
type definition struct {
	Traits
	primitive Primitive
	methods   methods
	results   []Spec            // is set if there are several
	reword    func(error) error // is set by Reworded
}

// methods calls those of a primitive's methods that are written on some [Alike].
type methods interface {
	rule(p Primitive, wanted []bool, in, out, g []*Expr) []*Expr
	absorb(p Primitive, in []*Expr) *Expr
}

type methodsOn[E Alike] struct{}

func (methodsOn[E]) rule(p Primitive, wanted []bool, in, out, g []*Expr) []*Expr {
	if s, ok := p.(Selective[E]); ok {
		return UnwrapAll(s.RuleFor(wanted, WrapAll[E](in), WrapAll[E](out), WrapAll[E](g)))
	}
	return UnwrapAll(p.(Differentiable[E]).Rule(WrapAll[E](in), WrapAll[E](out), WrapAll[E](g)))
}

func (methodsOn[E]) absorb(p Primitive, in []*Expr) *Expr {
	if a, ok := p.(Absorber[E]); ok {
		return Unwrap(a.Absorb(WrapAll[E](in)))
	}
	return nil
}

// New returns the result of p on operands.
func New[E Alike](p Primitive, result Spec, operands ...*E) *E {
	CheckShape(result.Shape)
	result.Shape = slices.Clone(result.Shape)
	d := define(p, operands)
	d.NoGradient = d.NoGradient || result.Type == backend.Int
	return Wrap[E](newTerm(d, result, slices.Clone(UnwrapAll(operands))).Expr())
}

func define[E Alike](p Primitive, operands []*E) *definition {
	d := &definition{Traits: p.Traits(), primitive: p, methods: methodsOn[E]{}}
	_, differentiable := p.(Differentiable[E])
	if _, selective := p.(Selective[E]); !differentiable && !selective && !d.NoGradient {
		panic(fmt.Sprintf("the primitive %T has no rule", p))
	}
	for i, x := range operands {
		if d.Reads(i) && d.Role(i)&Indices != Indices && !d.Moves {
			CheckNumbers(x)
		}
	}
	return d
}

// Pull returns the cotangents of t's operands, given those of its results. Nil is zero in both.
// Those that are not wanted may be left out, and a wanted of nil means all.
func (t *Term) Pull(wanted []bool, g ...*Expr) []*Expr { return t.PullAt(t.Results(), wanted, g...) }

// PullAt is Pull with out in place of t's results.
func (t *Term) PullAt(out []*Expr, wanted []bool, g ...*Expr) []*Expr {
	in := t.Operands()
	if wanted == nil {
		wanted = make([]bool, len(in))
		for i := range wanted {
			wanted[i] = t.Differentiable(i)
		}
	}
	return t.methods.rule(t.primitive, wanted, slices.Clone(in), slices.Clone(out), g)
}

// Prepare returns the kernel of t's primitive, or of p, which [Pruner.Prune] has made of it.
// It answers for the primitive if there is nothing to compute, so back ends meet no empty array.
func (t *Term) Prepare(p Primitive, env *backend.Env, out, in []*backend.Array) backend.Kernel {
	filled := func(a *backend.Array) bool { return a != nil && a.Size() > 0 }
	empty := func(a *backend.Array) bool { return a != nil && a.Size() == 0 }
	numbers := func(a *backend.Array) bool { return a != nil && a.Type != backend.Int }
	switch {
	case slices.ContainsFunc(out, filled) && (t.TakesEmpty || !slices.ContainsFunc(in, empty)):
		var kernel backend.Kernel
		if t.typ == backend.Int && !slices.ContainsFunc(in, numbers) {
			kernel = env.Ints(t.Moves, out, in, p.Prepare)
		} else {
			kernel = p.Prepare(env, out, in)
		}
		if t.reword != nil {
			return backend.Rewording(kernel, t.reword)
		}
		return kernel
	default:
		var fills []backend.Kernel
		for _, a := range out {
			if filled(a) {
				fills = append(fills, env.Fill(a, t.Empty))
			}
		}
		return func() (err error) {
			for i := 0; i < len(fills) && err == nil; i++ {
				err = fills[i]()
			}
			return err
		}
	}
}

// Reworded returns f(), in which the errors of the primitives that f applies pass through reword.
func Reworded[E Alike](reword func(error) error, f func() *E) *E {
	start := Mark()
	results := []*E{f()}
	CheckResults(results)
	copies := map[*Term]*Expr{}
	result := rewrite(UnwrapAll(results), copies, func(t *Term) bool { return !t.Before(start) })[0]
	for _, c := range copies {
		d, inner := *c.term.definition, c.term.reword
		if d.reword = reword; inner != nil {
			d.reword = func(err error) error { return reword(inner(err)) }
		}
		c.term.definition = &d
	}
	return Wrap[E](result)
}
