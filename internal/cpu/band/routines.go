// Package band factors and solves banded matrices on the CPU, and finds their log determinants.
package band

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
)

// Routines implements backend.BandSolver and BandDeterminer. It hands each call to the engine for the operands' type.
type Routines struct{ byType [4]typed }

// New returns the routines for a set that this CPU can run.
func New(set kernel.Set) *Routines {
	return &Routines{[...]typed{newEngine[float32](set), newEngine[float64](set), newEngine[complex64](set), newEngine[complex128](set)}}
}

// typed is what an engine offers, whatever its element type.
type typed interface {
	backend.BandSolver
	backend.BandDeterminer
}

// An engine runs the routines for one element type.
type engine[T backend.Number] struct {
	dense.Blocked[T]
	lanes *lanes.Solver // is nil if the set has none
}

func newEngine[T backend.Number](set kernel.Set) typed {
	return &engine[T]{*dense.NewBlocked[T](set, dense.CacheBlocking), lanes.New(set, backend.TypeOf[T]())}
}

// BandLU implements backend.BandSolver.
func (c *Routines) BandLU(strips []backend.Strip, arrays []backend.Array) (backend.Array, error) {
	return c.byType[arrays[0].Type].BandLU(strips, arrays)
}

// BandSolve implements backend.BandSolver.
func (c *Routines) BandSolve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	return dense.SolveReviewed(c.byType[b.Type].BandSolve, lu, b, op, check)
}

// BandSolveOnce implements backend.BandSolver.
func (c *Routines) BandSolveOnce(strips []backend.Strip, arrays []backend.Array, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	return c.byType[b.Type].BandSolveOnce(strips, arrays, b, op, check)
}

// StripOuter implements backend.BandSolver.
func (c *Routines) StripOuter(s backend.Strip, batch []int, u, v backend.Array) (backend.Array, error) {
	return c.byType[u.Type].StripOuter(s, batch, u, v)
}

// BandLDL implements backend.BandDeterminer.
func (c *Routines) BandLDL(band backend.Array, directions []backend.Array) (backend.Array, error) {
	return c.byType[band.Type].BandLDL(band, directions)
}

// BandLogDet implements backend.BandDeterminer.
func (c *Routines) BandLogDet(ldl backend.Array, check bool) (backend.Array, error) {
	return c.byType[ldl.Type].BandLogDet(ldl, check)
}

// BandLogDetGrad implements backend.BandDeterminer.
func (c *Routines) BandLogDetGrad(ldl backend.Array) (backend.Array, error) {
	return c.byType[ldl.Type].BandLogDetGrad(ldl)
}
