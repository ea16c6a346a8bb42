// Package expm holds the matrix exponential, for formulas. See package ops.
package expm

import (
	"github.com/backsolve/backsolve/internal/spectral"
	"github.com/backsolve/backsolve/internal/system"
	"github.com/backsolve/backsolve/ops"
)

// Expm is backsolve.Expm.
func Expm(a *ops.Expr, options ...ops.Option) *ops.Expr {
	return spectral.Expm(a, system.Parse("Expm", options, ops.NoCheck).Check)
}
