// Package linalg is the back end that computes on a GPU.
//
// Each routine has several forms. At the smallest orders a thread takes a matrix, and up to order 32
// a group of lanes does, in registers. Above that a block takes one in shared memory, and then
// cuBLAS or cuSOLVER does. The table in switches.go says where one form gives way to the next.
package linalg

import (
	"errors"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/nvidia"
)

// Backend implements backend.Backend. Every array's Handle is a *device.Buffer.
type Backend struct{ Device *device.Device }

var _ backend.Backend = Backend{}

type ptr = nvidia.Ptr

// A run is a session that works on one element type.
type run struct {
	*device.Session
	t backend.Type
}

// compute runs f in a session, and returns its buffer as an array of the given shape.
func (b Backend) compute(t backend.Type, s []int, f func(run) *device.Buffer) (backend.Array, error) {
	var result *device.Buffer
	if err := b.Device.Do(func(s *device.Session) { result = f(run{s, t}) }); err != nil {
		return backend.Array{}, err
	}
	return backend.Array{Type: t, Shape: s, Handle: result}, nil
}

// fill allocates an array of the given shape, and has f queue the work that writes it.
func (b Backend) fill(t backend.Type, s []int, f func(r run, out ptr)) (backend.Array, error) {
	return b.compute(t, s, func(r run) *device.Buffer {
		buffer, out := r.Alloc(r.bytes(backend.Array{Shape: s}.Size()))
		f(r, out)
		return buffer
	})
}

func (r run) bytes(elements int) int { return elements * r.t.Size() }

// at returns the address of element i of the array at p.
func (r run) at(p ptr, i int) ptr { return p.Plus(r.bytes(i)) }

func (r run) temporary(elements int) ptr { return r.Scratch(r.bytes(elements)) }

var errNotOnDevice = errors.New("backsolve: cuda: an operand is not in device memory")

func (r run) address(a backend.Array) ptr {
	buffer, ok := a.Handle.(*device.Buffer)
	if !ok {
		r.Fail(errNotOnDevice)
		return 0
	}
	return r.Address(buffer)
}

// checked calls queue with the address at which kernels report bad pivots, and fails with the first that they report.
// Without check, the address is null and nothing waits for the device.
func (r run) checked(check bool, n int, queue func(status ptr)) {
	if !check {
		queue(0)
	} else if first, found := r.Least(queue); found {
		r.Fail(&backend.PivotError{Member: first / n, Pivot: first % n})
	}
}

// unmarked returns count 64-bit words with every bit set. Kernels record a least value in one with atomicMin.
func (r run) unmarked(count int) ptr {
	words := r.Scratch(8 * count)
	r.Fill(words, 0xff, 8*count)
	return words
}

// OnDevice implements backend.Memory.
func (Backend) OnDevice() bool { return true }

// CountFallback implements backend.FallbackCounter.
func (b Backend) CountFallback() { b.Device.CountFallback() }

// Upload implements backend.Memory.
func (b Backend) Upload(x backend.Array) (backend.Array, error) {
	return b.fill(x.Type, x.Shape, func(r run, out ptr) { r.Upload(out, x.Host[:r.bytes(x.Size())]) })
}

// Download implements backend.Memory.
func (b Backend) Download(x backend.Array) (backend.Array, error) {
	host, transfers, err := prepareDownloads(x)
	if err == nil {
		err = b.Device.Do(func(s *device.Session) { s.DownloadAll(transfers) })
	}
	if err != nil {
		return backend.Array{}, err
	}
	return host[0], nil
}

// prepareDownloads returns new host arrays, and the transfers that fill them.
func prepareDownloads(arrays ...backend.Array) ([]backend.Array, []device.Transfer, error) {
	host, transfers := make([]backend.Array, len(arrays)), make([]device.Transfer, len(arrays), len(arrays)+1)
	for i, x := range arrays {
		buffer, ok := x.Handle.(*device.Buffer)
		if !ok {
			return nil, nil, errNotOnDevice
		}
		host[i] = backend.Array{Type: x.Type, Shape: x.Shape, Host: make([]byte, x.Size()*x.Type.Size())}
		transfers[i] = device.Transfer{To: host[i].Host, From: buffer}
	}
	return host, transfers, nil
}

// Deferring implements backend.Deferrer.
func (b Backend) Deferring() backend.Deferred { return Backend{b.Device.Deferring()} }

// Immediate implements backend.Deferred.
func (b Backend) Immediate() backend.Backend { return Backend{b.Device.Immediate()} }

// Together implements backend.Deferred, on the result of Deferring.
func (b Backend) Together(run func() ([]backend.Array, error)) (host []backend.Array, err error) {
	err = b.Device.Together(func() (transfers []device.Transfer, err error) {
		results, err := run()
		if err == nil {
			host, transfers, err = prepareDownloads(results...)
		}
		return transfers, err
	})
	return host, err
}

// Free implements backend.Memory.
func (b Backend) Free(x backend.Array) {
	if buffer, ok := x.Handle.(*device.Buffer); ok {
		b.Device.Free(buffer)
	}
}
