package linalg

import (
	"errors"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

var (
	eighSmallKernel = newKernel("eigh_small.cu", "tile.cuh", "scaled.cuh", "jacobi.cuh")
	svdSmallKernel  = newKernel("svd_small.cu", "tile.cuh", "scaled.cuh", "jacobi.cuh")
)

var _ backend.Spectral = Backend{}

// Eigh implements backend.Spectral.
func (b Backend) Eigh(a backend.Array, upper, vectors, check bool) ([]backend.Array, error) {
	count, n, _ := members(a.Shape)
	if n > maxSpectralOrder {
		return nil, errors.ErrUnsupported
	}
	var shapes [][]int
	if vectors {
		shapes = [][]int{a.Shape}
	}
	return b.spectrum(a, shapes, check, func(r run, out [3]ptr, status ptr) {
		if n > warp {
			s := r.largeEigh(spectrum{values: out[0], u: out[1], status: status, m: n, k: n, n: n, members: count}, r.address(a), upper)
			r.redoLost(s, r.address(a), func(member backend.Array) ([]backend.Array, error) { return host.Eigh(member, upper, vectors, true) })
			r.finishSpectrum(s)
			return
		}
		launchGroups(r, eighSmallKernel, n, count, 2, struct {
			a, w, v, status   ptr
			n, members, upper int
		}{r.address(a), out[0], out[1], status, n, count, flag(upper)})
	})
}

// SVD implements backend.Spectral.
func (b Backend) SVD(a backend.Array, vectors, check bool) ([]backend.Array, error) {
	batch, m, n := shape.Split(a.Shape)
	count, k := shape.Size(batch), min(m, n)
	if k > maxSpectralOrder {
		return nil, errors.ErrUnsupported
	}
	var shapes [][]int
	if vectors {
		shapes = [][]int{shape.Join(batch, m, k), shape.Join(batch, k, n)}
	}
	return b.spectrum(a, shapes, check, func(r run, out [3]ptr, status ptr) {
		if max(m, n) > warp {
			s := r.largeSVD(spectrum{values: out[0], u: out[1], vh: out[2], status: status, m: m, k: k, n: n, members: count}, r.address(a))
			r.redoLost(s, r.address(a), func(member backend.Array) ([]backend.Array, error) { return host.SVD(member, vectors, true) })
			r.finishSpectrum(s)
		} else {
			r.jacobiSVD(r.address(a), out, status, m, n, count)
		}
	})
}

func (r run) jacobiSVD(a ptr, out [3]ptr, status ptr, m, n, count int) {
	launchGroups(r, svdSmallKernel, max(m, n), count, 2, struct {
		a, s, u, vh, status ptr
		rows, cols, members int
	}{a, out[0], out[1], out[2], status, m, n, count})
}

// spectrum allocates a's eigenvalues or singular values, and arrays of vectors with the given shapes, and has
// queue fill them. The address of an array that is not wanted is null.
func (b Backend) spectrum(a backend.Array, vectors [][]int, check bool, queue func(r run, out [3]ptr, status ptr)) ([]backend.Array, error) {
	batch, m, n := shape.Split(a.Shape)
	results := []backend.Array{{Type: a.Type.Real(), Shape: shape.Join(batch, min(m, n))}}
	for _, s := range vectors {
		results = append(results, backend.Array{Type: a.Type, Shape: s})
	}
	err := b.Device.Do(func(s *device.Session) {
		r := run{s, a.Type}
		var out [3]ptr
		for i, x := range results {
			results[i].Handle, out[i] = r.Alloc(x.Size() * x.Type.Size())
		}
		r.checkedFaults(check, func(status ptr) { queue(r, out, status) })
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// checkedFaults is checked for kernels that report a backend.Fault in place of a pivot.
func (r run) checkedFaults(check bool, queue func(status ptr)) {
	const faults = int(backend.NoConvergence) + 1
	if !check {
		queue(0)
	} else if first, found := r.Least(queue); found {
		r.Fail(&backend.MemberError{Member: first / faults, Fault: backend.Fault(first % faults)})
	}
}
