package banded

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/prim"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// LogDet is backsolve.BandedLogDet.
func LogDet(band *ops.Expr, options ...ops.Option) *ops.Expr {
	batch, _, _ := outline(band)
	bandShape, check := band.Shape(), system.Parse("BandedLogDet", options, ops.NoCheck).Check
	return formula.New(&formula.Primitive{
		Name: "BandLogDet", Params: check, Roles: []formula.Role{formula.Saved, formula.Unread},
		Run: formula.On(func(be backend.BandDeterminer, in []backend.Array) (backend.Array, error) {
			log, err := be.BandLogDet(in[0], check.On)
			return log, formula.NotPositiveDefinite(err, check.Call, bandShape)
		}),
		Rule: func(in []*ops.Expr, _, g *ops.Expr) []*ops.Expr {
			return []*ops.Expr{nil, ops.Mul(prim.Convert(g.As(shape.Join(batch, 1, 1)...), in[1].Type()), gradient(in[0], in[1:]))}
		},
	}, band.Type().Real(), batch, ldl([]*ops.Expr{band}), band)
}

// ldl factors the first of some bands, and differentiates the factors along each of the others.
func ldl(bands []*ops.Expr) *ops.Expr {
	return formula.New(&formula.Primitive{
		Name: "BandLDL", Opaque: true,
		Run: formula.On(func(be backend.BandDeterminer, in []backend.Array) (backend.Array, error) {
			return be.BandLDL(in[0], in[1:])
		}),
	}, bands[0].Type(), bands[0].Shape(), bands...)
}

// gradient returns LogDet's gradient at the first band, differentiated along each of the others. The gradient itself
// is the band of A⁻¹, doubled off the diagonal (Takahashi, Fagan and Chen, 1973).
//
// Derivatives are symmetric in their directions. So the cotangent of a direction is this with G in its place,
// and that of the first band is this with G as one direction more.
func gradient(factors *ops.Expr, bands []*ops.Expr) *ops.Expr {
	return formula.New(&formula.Primitive{
		Name: "BandLogDetGrad", Roles: append([]formula.Role{formula.Saved}, slices.Repeat([]formula.Role{formula.Unread}, len(bands))...),
		Run: formula.On(func(be backend.BandDeterminer, in []backend.Array) (backend.Array, error) {
			return be.BandLogDetGrad(in[0])
		}),
		Rule: func(in []*ops.Expr, _, g *ops.Expr) []*ops.Expr {
			cotangents := make([]*ops.Expr, len(in))
			for i := 1; i < len(in); i++ {
				others := slices.Concat(in[1:max(i, 2)], in[i+1:], []*ops.Expr{g})
				cotangents[i] = gradient(ldl(others), others)
			}
			return cotangents
		},
	}, factors.Type(), factors.Shape(), append([]*ops.Expr{factors}, bands...)...)
}
