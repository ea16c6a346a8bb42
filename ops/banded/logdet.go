package banded

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/matrix"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// LogDet returns the real log det A of a positive definite banded A, given its lower band: that of [Solve] up to the
// diagonal, which so is the last column. An element off the diagonal stands for its mirror image too, and its gradient
// counts both. A matrix that is not positive definite is an [ops.NotPositiveDefiniteError].
//
// Options: NoCheck.
func LogDet(band *ops.Expr, options ...ops.Option) *ops.Expr {
	defer formula.In("banded.LogDet")
	batch, _, _ := outline(band)
	result := formula.Spec{Type: backend.Type(band.Type().Real()), Shape: batch}
	return formula.New(logDet{system.Parse("BandedLogDet", options, ops.NoCheck).Check}, result, factorLDL([]*ops.Expr{band}), band)
}

type logDet struct{ check system.Check }

func (logDet) Traits() formula.Traits {
	return formula.Traits{Name: "BandLogDet", Roles: []formula.Role{formula.Saved, formula.Unread}}
}

func (d logDet) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return d.check.Definite(backend.On(env, out, in, func(b backend.BandDeterminer, in []backend.Array) (backend.Array, error) {
		return b.BandLogDet(in[0], d.check.On)
	}), in[0])
}

// Rule is g times the band of A⁻¹, doubled off the diagonal (Takahashi, Fagan and Chen, 1973).
func (logDet) Rule(in, out, gs []*ops.Expr) []*ops.Expr {
	g := ops.After(gs[0], out[0])
	g = matrix.Convert(g.As(shape.Join(g.Shape(), 1, 1)...), in[1].Type())
	return []*ops.Expr{nil, ops.Chain(g, selectedInverseOf(in[0], in[1:]))}
}

// factorLDL factors the first of some bands, and differentiates the factors along each of the others.
func factorLDL(bands []*ops.Expr) *ops.Expr {
	return formula.New(ldl{}, formula.SpecOf(bands[0]), bands...)
}

type ldl struct{}

func (ldl) Traits() formula.Traits {
	return formula.Traits{Name: "BandLDL", Opaque: true, NoGradient: true}
}

func (ldl) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return backend.On(env, out, in, func(b backend.BandDeterminer, in []backend.Array) (backend.Array, error) {
		return b.BandLDL(in[0], in[1:])
	})
}

// selectedInverseOf returns LogDet's gradient at the first band, differentiated along each of the others.
func selectedInverseOf(factors *ops.Expr, bands []*ops.Expr) *ops.Expr {
	return formula.New(selectedInverse{len(bands)}, formula.SpecOf(factors), append([]*ops.Expr{factors}, bands...)...)
}

type selectedInverse struct{ bands int }

func (s selectedInverse) Traits() formula.Traits {
	return formula.Traits{Name: "BandLogDetGrad", Roles: append([]formula.Role{formula.Saved}, slices.Repeat([]formula.Role{formula.Unread}, s.bands)...)}
}

func (selectedInverse) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return backend.On(env, out, in, func(b backend.BandDeterminer, in []backend.Array) (backend.Array, error) {
		return b.BandLogDetGrad(in[0])
	})
}

// Rule uses that derivatives are symmetric in their directions. So the cotangent of a direction is the
// primitive with G in its place, and that of the first band is the primitive with G as one direction more.
func (selectedInverse) Rule(in, _, g []*ops.Expr) []*ops.Expr {
	cotangents := make([]*ops.Expr, len(in))
	for i := 1; i < len(in); i++ {
		others := slices.Concat(in[1:max(i, 2)], in[i+1:], g)
		cotangents[i] = selectedInverseOf(factorLDL(others), others)
	}
	return cotangents
}
