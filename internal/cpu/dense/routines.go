// Package dense multiplies, factors and solves dense matrices on the CPU. [Routines] serves whole batches, and sends those
// of small matrices to package lanes. [Blocked] has the building blocks, which work on one [Mat] and serve the other families too.
package dense

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
)

// Routines implements backend.Solvers, Updater, Minors and Exponentials, and products. It hands each call to the engine for the operands' type.
type Routines struct{ byType [4]typed }

// New returns the routines for a set that this CPU can run.
func New(set kernel.Set) *Routines { return newRoutines(set, set, CacheBlocking) }

// newRoutines uses no lanes if laneSet has none.
func newRoutines(set, laneSet kernel.Set, b Blocking) *Routines {
	return &Routines{[...]typed{
		newEngine[float32](set, laneSet, b), newEngine[float64](set, laneSet, b),
		newEngine[complex64](set, laneSet, b), newEngine[complex128](set, laneSet, b),
	}}
}

// typed is what an engine offers, whatever its element type.
type typed interface {
	backend.Solvers
	backend.Updater
	backend.Exponentials
	Product(p backend.Product, factors ...backend.Array) (backend.Array, error)
	diagonalize(out, a backend.Array, member, n int)
	productsWithout(out, d backend.Array, member, n int)
	small() backend.SmallMatrices
}

// An engine runs the routines for one element type. A method named blockedX is X without lanes.
type engine[T backend.Number] struct {
	Blocked[T]
	lanes *lanes.Solver // is nil if the set has none
	most  *solverOrders
}

func newEngine[T backend.Number](set, laneSet kernel.Set, b Blocking) typed {
	return &engine[T]{*NewBlocked[T](set, b), lanes.New(laneSet, backend.TypeOf[T]()), solverOrdersFor(laneSet)}
}

// LU implements backend.Solvers.
func (c *Routines) LU(a backend.Array) (backend.Array, error) {
	return c.byType[a.Type].LU(a)
}

// Solve implements backend.Solvers.
func (c *Routines) Solve(lu, b backend.Array, op backend.Op, check bool) (backend.Array, error) {
	return SolveReviewed(c.byType[lu.Type].Solve, lu, b, op, check)
}

// Det implements backend.Solvers.
func (c *Routines) Det(lu backend.Array, part backend.DetPart) (backend.Array, error) {
	out, err := c.byType[lu.Type].Det(lu, part)
	if err == nil {
		lu.Handle.(reviewed).amendDet(out, part)
	}
	return out, err
}

// Adjugate implements backend.Solvers.
func (c *Routines) Adjugate(lu backend.Array) (backend.Array, error) {
	out, err := c.byType[lu.Type].Adjugate(lu)
	if err == nil {
		lu.Handle.(reviewed).amendAdjugate(out)
	}
	return out, err
}

// TriangularSolve implements backend.Solvers.
func (c *Routines) TriangularSolve(a, b backend.Array, t backend.Triangle, op backend.Op, check bool) (backend.Array, error) {
	return c.byType[a.Type].TriangularSolve(a, b, t, op, check)
}

// Cholesky implements backend.Solvers.
func (c *Routines) Cholesky(a backend.Array, upper, check bool) (backend.Array, error) {
	return c.byType[a.Type].Cholesky(a, upper, check)
}

// CholeskyGrad implements backend.Solvers.
func (c *Routines) CholeskyGrad(factor, cotangent backend.Array, upper bool) (backend.Array, error) {
	return c.byType[factor.Type].CholeskyGrad(factor, cotangent, upper)
}

// QR implements backend.Solvers.
func (c *Routines) QR(a backend.Array) (backend.Array, error) {
	return c.byType[a.Type].QR(a)
}

// R implements backend.Solvers.
func (c *Routines) R(qr backend.Array, revealRank bool) (backend.Array, error) {
	return c.byType[qr.Type].R(qr, revealRank)
}

// ApplyQ implements backend.Solvers.
func (c *Routines) ApplyQ(qr, b backend.Array, adjoint bool) (backend.Array, error) {
	return c.byType[qr.Type].ApplyQ(qr, b, adjoint)
}

// Product implements backend.Structure.
func (c *Routines) Product(p backend.Product, factors ...backend.Array) (backend.Array, error) {
	return c.byType[factors[0].Type].Product(p, factors...)
}

// CholeskyUpdate implements backend.Updater.
func (c *Routines) CholeskyUpdate(factor, v backend.Array, down, check bool) ([]backend.Array, error) {
	return c.byType[v.Type].CholeskyUpdate(factor, v, down, check)
}

// CholeskyUpdateGrad implements backend.Updater.
func (c *Routines) CholeskyUpdateGrad(updated, rotations, cotangent backend.Array, down bool) ([]backend.Array, error) {
	return c.byType[updated.Type].CholeskyUpdateGrad(updated, rotations, cotangent, down)
}

// Expm implements backend.Exponentials.
func (c *Routines) Expm(operands []backend.Array, check bool) (backend.Array, error) {
	return c.byType[operands[0].Type].Expm(operands, check)
}
