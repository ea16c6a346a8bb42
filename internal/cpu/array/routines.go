// Package array maps, reduces and rearranges arrays on the CPU.
package array

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/elementwise"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// Routines implements backend.Structure apart from products, and Indexer, Caster and RowNormalizer.
// It hands work that depends on the operands' type to the engine for that type.
type Routines struct {
	set    kernel.Set
	byType [4]typed
}

// New returns the routines for a set that this CPU can run.
func New(set kernel.Set) *Routines {
	return &Routines{set, [...]typed{engine[float32]{set}, engine[float64]{set}, engine[complex64]{set}, engine[complex128]{set}}}
}

// typed is what an engine offers, whatever its element type.
type typed interface {
	runProgram(p *backend.Program, result backend.Array, operands []backend.Array)
	gatherView(out, x backend.Array, v backend.View)
	addToView(out, x backend.Array, v backend.View)
	small() backend.SmallArrays
}

// An engine runs the routines for one element type.
type engine[T backend.Number] struct{ set kernel.Set }

// Small returns the kernels for small placed arrays of one type.
func (b *Routines) Small(t backend.Type) backend.SmallArrays { return b.byType[t].small() }

// small prepares kernels that have resolved their addresses. Its methods are in the files named after the general routines.
type small[T backend.Number] struct {
	kernels   kernel.Blocks[T]
	fns       *elementwise.Table[T]
	scratch   host.Scratch[T]
	constants map[constant][]T
}

func (e engine[T]) small() backend.SmallArrays {
	return &small[T]{kernels: kernel.BlocksOf[T](e.set), fns: elementwise.For[T](e.set)}
}
