package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
)

// ArgMax returns the position of the greatest element along an axis, which the result lacks. It has type [Int],
// and x is real or has that type too. The first of equal elements wins, and NaN counts as larger than any number.
func ArgMax(x *Expr, axis int) *Expr {
	defer formula.In("ops.ArgMax")
	return argExtreme(x, axis, "ArgMax", false)
}

// ArgMin is [ArgMax] for the least element. So it picks a NaN only where there is nothing else.
func ArgMin(x *Expr, axis int) *Expr {
	defer formula.In("ops.ArgMin")
	return argExtreme(x, axis, "ArgMin", true)
}

func argExtreme(x *Expr, axis int, name string, least bool) *Expr {
	c := comparing(x, axis, name)
	if x.Dim(axis) == 0 {
		Failf("there is no element to pick along axis %d, in shape %v", c.axis, x)
	}
	return formula.New(extremum{c, least}, formula.Spec{Type: backend.Int, Shape: slices.Delete(x.Shape(), c.axis, c.axis+1)}, x)
}

// ArgSort returns the positions that put x in ascending order along an axis, for [TakeAlong].
// Equal elements keep their order, and NaN comes last. The types are those of [ArgMax].
func ArgSort(x *Expr, axis int) *Expr {
	defer formula.In("ops.ArgSort")
	return formula.New(sorting{comparing(x, axis, "ArgSort")}, formula.Spec{Type: backend.Int, Shape: x.Shape()}, x)
}

// A comparison is what the primitives that order elements along an axis share.
type comparison struct {
	name string
	axis int
	role formula.Role
}

func comparing(x *Expr, axis int, name string) comparison {
	if x.Type().IsComplex() {
		Failf("need real numbers or integers; got %v", x.Type())
	}
	return comparison{name, formula.Axis(x, axis), formula.RoleOf(x)}
}

func (c comparison) Traits() formula.Traits {
	return formula.Traits{Name: c.name, Roles: []formula.Role{c.role}, NoGradient: true}
}

type extremum struct {
	comparison
	least bool
}

func (e extremum) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Sorter, in []backend.Array) (backend.Array, error) {
		return b.ArgExtreme(in[0], e.axis, e.least)
	})
}

type sorting struct{ comparison }

func (s sorting) Prepare(env *backend.Env, out, in arrays) backend.Kernel {
	return backend.On(env, out, in, func(b backend.Sorter, in []backend.Array) (backend.Array, error) { return b.ArgSort(in[0], s.axis) })
}
