// Package spectral finds Hermitian eigendecompositions and singular value decompositions on the CPU.
package spectral

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/divide"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/shape"
)

// Routines implements backend.Spectral and SpectralGrads. It hands each call to the engine for the operands' type.
type Routines struct{ byType [4]typed }

// New returns the routines for a set that this CPU can run.
func New(set kernel.Set) *Routines { return newRoutines(set, set, dense.CacheBlocking) }

// newRoutines uses no lanes if laneSet has none.
func newRoutines(set, laneSet kernel.Set, b dense.Blocking) *Routines {
	return &Routines{[...]typed{
		newEngine[float32](set, laneSet, b), newEngine[float64](set, laneSet, b),
		newEngine[complex64](set, laneSet, b), newEngine[complex128](set, laneSet, b),
	}}
}

// typed is what an engine offers, whatever its element type. The results of eigh and svd have been allocated:
// the values, and any vectors. For a member that has none, they fill those with NaN and call fail.
type typed interface {
	eigh(results []backend.Array, a backend.Array, upper bool, fail func(member int, fault backend.Fault))
	svd(results []backend.Array, a backend.Array, fail func(member int, fault backend.Fault))
	grad(rule gradRule, g backend.SpectralCotangents) (backend.Array, error)
}

// An engine runs the routines for one element type. A method named blockedX is X without lanes.
type engine[T backend.Number] struct {
	dense.Blocked[T]
	lanes  *lanes.Solver // is nil if the set has none
	passes kernel.Passes[T]
	divide *divide.Solver
}

func newEngine[T backend.Number](set, laneSet kernel.Set, b dense.Blocking) typed {
	t := backend.TypeOf[T]()
	return &engine[T]{*dense.NewBlocked[T](set, b), lanes.New(laneSet, t), kernel.PassesOf[T](set), divide.New(set, t.Epsilon())}
}

// Eigh implements backend.Spectral.
func (c *Routines) Eigh(a backend.Array, upper, vectors, check bool) ([]backend.Array, error) {
	batch, n, _ := shape.Split(a.Shape)
	shapes := [][]int{shape.Join(batch, n)}
	if vectors {
		shapes = append(shapes, a.Shape)
	}
	return decompose(a, shapes, check, func(results []backend.Array, fail func(int, backend.Fault)) {
		c.byType[a.Type].eigh(results, a, upper, fail)
	})
}

// SVD implements backend.Spectral.
func (c *Routines) SVD(a backend.Array, vectors, check bool) ([]backend.Array, error) {
	batch, m, n := shape.Split(a.Shape)
	k := min(m, n)
	shapes := [][]int{shape.Join(batch, k)}
	if vectors {
		shapes = append(shapes, shape.Join(batch, m, k), shape.Join(batch, k, n))
	}
	return decompose(a, shapes, check, func(results []backend.Array, fail func(int, backend.Fault)) {
		c.byType[a.Type].svd(results, a, fail)
	})
}

// EighGrad implements backend.SpectralGrads.
func (c *Routines) EighGrad(g backend.SpectralCotangents) (backend.Array, error) {
	return c.byType[g.U.Type].grad((*lanes.Solver).EighGrad, g)
}

// SVDGrad implements backend.SpectralGrads.
func (c *Routines) SVDGrad(g backend.SpectralCotangents) (backend.Array, error) {
	return c.byType[g.U.Type].grad((*lanes.Solver).SVDGrad, g)
}
