// Package cpu is the back end that computes in Go's memory. It joins the routines of the packages under it.
package cpu

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/array"
	"github.com/backsolve/backsolve/internal/cpu/band"
	"github.com/backsolve/backsolve/internal/cpu/chain"
	"github.com/backsolve/backsolve/internal/cpu/dense"
	"github.com/backsolve/backsolve/internal/cpu/equation"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/schur"
	"github.com/backsolve/backsolve/internal/cpu/sparse"
	"github.com/backsolve/backsolve/internal/cpu/spectral"
)

// The aliases give the embedded fields names of their own.
type (
	arrayRoutines    = array.Routines
	bandRoutines     = band.Routines
	chainRoutines    = chain.Routines
	denseRoutines    = dense.Routines
	equationRoutines = equation.Routines
	schurRoutines    = schur.Routines
	spectralRoutines = spectral.Routines
)

// Backend implements backend.Backend, and every capability, on one set of kernels.
type Backend struct {
	*arrayRoutines
	*bandRoutines
	*chainRoutines
	*denseRoutines
	*equationRoutines
	*schurRoutines
	*spectralRoutines
	*sparse.LUSolver
	*sparse.Factorer
	sparse.Multiplier
}

// New returns the back end for a set that this CPU can run.
func New(set kernel.Set) *Backend {
	return &Backend{
		arrayRoutines:    array.New(set),
		bandRoutines:     band.New(set),
		chainRoutines:    chain.New(set),
		denseRoutines:    dense.New(set),
		equationRoutines: equation.New(set),
		schurRoutines:    schur.New(set),
		spectralRoutines: spectral.New(set),
		LUSolver:         sparse.NewLUSolver(set),
		Factorer:         sparse.NewFactorer(set),
	}
}

// OnDevice is false.
func (*Backend) OnDevice() bool { return false }

// Upload returns x.
func (*Backend) Upload(x backend.Array) (backend.Array, error) { return x, nil }

// Download returns x.
func (*Backend) Download(x backend.Array) (backend.Array, error) { return x, nil }

// Free recycles an array or factorization that this back end made. It may be called only once.
func (*Backend) Free(x backend.Array) { host.Free(x) }

// Room implements backend.Limited.
func (*Backend) Room(bytes float64) error { return host.CheckMemory(bytes) }

// Allocate implements backend.Specializer.
func (*Backend) Allocate(bytes int) []byte { return pool.Get[byte](bytes) }

// Small implements backend.Specializer.
func (b *Backend) Small(t backend.Type) backend.Small {
	return struct {
		backend.SmallArrays
		backend.SmallMatrices
	}{b.arrayRoutines.Small(t), b.denseRoutines.Small(t)}
}
