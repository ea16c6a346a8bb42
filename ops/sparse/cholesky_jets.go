package sparse

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// A point is a factored matrix, and some directions in which its values may move. The primitives here are differentiated
// once along each direction, which closes them under their own rules. Their operands are the factors, the values, any others,
// and then the directions.
type point struct {
	factors, values *ops.Expr
	directions      []*ops.Expr
	check           system.Check // Derivatives keep it, since a program may compute them alone.
}

// pointOf returns the point of a primitive with so many other operands.
func pointOf(in []*ops.Expr, others int, check system.Check) point {
	return point{in[0], in[1], in[2+others:], check}
}

func (p point) operands(others ...*ops.Expr) []*ops.Expr {
	return slices.Concat([]*ops.Expr{p.factors, p.values}, others, p.directions)
}

// along returns p with one direction more.
func (p point) along(direction *ops.Expr) point {
	return point{p.factors, p.values, append(slices.Clip(p.directions), direction), p.check}
}

// cotangents returns those of the operands, given the others', for a cost that is some function of the values, differentiated along p's
// directions. Derivatives are symmetric in their directions, so the cotangent of one is that function's gradient without it.
func (p point) cotangents(own int, gradient func(p point) *ops.Expr, others ...*ops.Expr) []*ops.Expr {
	cotangents := append([]*ops.Expr{nil, gradient(p)}, others...)
	for i := range own {
		cotangents = append(cotangents, gradient(point{p.factors, p.values, slices.Concat(p.directions[:i], p.directions[i+1:]), p.check}))
	}
	return cotangents
}

// A selectedInverse is the primitive for the gradient of the log determinant.
type selectedInverse struct {
	checked bool
	call    string `key:"-"` // So InverseDiagonal and the gradient of LogDet share one, and an error names either.
}

func (s selectedInverse) check() system.Check { return system.Check{On: s.checked, Call: s.call} }

func (p point) selectedInverse() *ops.Expr {
	return formula.New(selectedInverse{p.check.On, p.check.Call}, formula.SpecOf(p.values), p.operands()...)
}

func (selectedInverse) Traits() formula.Traits { return onFactors("SparseLogDetGrad") }

func (s selectedInverse) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return withFactors(env, out, in, s.check(), func(f backend.SparseFactors, in []backend.Array) (backend.Array, error) {
		return f.LogDetGrad(in, s.checked)
	})
}

// Rule uses that the cost is the log determinant, differentiated along G too.
func (s selectedInverse) Rule(in, _, g []*ops.Expr) []*ops.Expr {
	p := pointOf(in, 0, s.check())
	return p.along(g[0]).cotangents(len(p.directions), point.selectedInverse)
}

// A sweep is the primitive for R⁻¹·B or R⁻ᴴ·B, where A = Rᴴ·R. B has the result's shape.
type sweep struct {
	which backend.Sweeps
	check system.Check
}

func (p point) sweep(which backend.Sweeps, b *ops.Expr) *ops.Expr {
	return formula.New(sweep{which, p.check}, formula.SpecOf(b), p.operands(b)...)
}

func (sweep) Traits() formula.Traits { return onFactors("SparseSweep") }

func (s sweep) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return withFactors(env, out, in, s.check, func(f backend.SparseFactors, in []backend.Array) (backend.Array, error) {
		return f.Substitute(in[0], s.which, in[1:], s.check.On)
	})
}

// Rule uses that the sweeps are each other's adjoints. The cost is Re⟨G, R⁻¹·B⟩, or that with B and G exchanged.
func (s sweep) Rule(in, _, gs []*ops.Expr) []*ops.Expr {
	p, b, g := pointOf(in, 1, s.check), in[2], gs[0]
	dB := p.sweep(s.which^(backend.Forward|backend.Backward), g)
	if s.which == backend.Forward {
		b, g = g, b
	}
	return p.cotangents(len(p.directions), func(p point) *ops.Expr { return p.sweepGrad(b, g) }, dB)
}

// A sweepGrad is the primitive for the gradient of Re⟨G, R⁻¹·B⟩ in the values.
type sweepGrad struct{ check system.Check }

func (p point) sweepGrad(b, g *ops.Expr) *ops.Expr {
	return formula.New(sweepGrad{p.check}, formula.SpecOf(p.values), p.operands(b, g)...)
}

func (sweepGrad) Traits() formula.Traits { return onFactors("SparseSweepGrad") }

func (s sweepGrad) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return withFactors(env, out, in, s.check, func(f backend.SparseFactors, in []backend.Array) (backend.Array, error) {
		return f.BackwardGrad(in[0], in[1], in[2:], s.check.On)
	})
}

// Rule uses that the cost is Re⟨G, R⁻¹·B⟩, differentiated along the cotangent too.
func (s sweepGrad) Rule(in, _, cotangent []*ops.Expr) []*ops.Expr {
	p, b, g := pointOf(in, 2, s.check), in[2], in[3]
	further := p.along(cotangent[0])
	return further.cotangents(len(p.directions), func(p point) *ops.Expr { return p.sweepGrad(b, g) },
		further.sweep(backend.Forward, g), further.sweep(backend.Backward, b))
}
