package device

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/backsolve/backsolve/internal/nvidia"
)

// BLAS is cuBLAS with a handle on the device's stream.
type BLAS struct {
	*nvidia.BLAS
	Handle nvidia.Handle
}

// Solver is cuSOLVER with a handle on the device's stream.
type Solver struct {
	*nvidia.Solver
	Handle, Params nvidia.Handle
}

// BLAS loads cuBLAS on first need. The result is usable only if the session is OK.
func (s *Session) BLAS() BLAS {
	d := s.Device
	if d.blas.BLAS != nil || !s.OK() {
		return d.blas
	}
	lib, err := d.loader.BLAS()
	s.Fail(err)
	h := s.create("cublasCreate", func(h *nvidia.Handle) int32 { return lib.Create(h) }, func(h nvidia.Handle) { lib.Destroy(h) })
	if s.OK() && s.succeeded("cublasSetStream", lib.SetStream(h, d.stream)) {
		d.blas = BLAS{lib, h}
	}
	return d.blas
}

// Solver loads cuSOLVER on first need. The result is usable only if the session is OK.
func (s *Session) Solver() Solver {
	d := s.Device
	if d.solver.Solver != nil || !s.OK() {
		return d.solver
	}
	lib, err := d.loader.Solver()
	s.Fail(err)
	h := s.create("cusolverDnCreate", func(h *nvidia.Handle) int32 { return lib.Create(h) }, func(h nvidia.Handle) { lib.Destroy(h) })
	params := s.create("cusolverDnCreateParams",
		func(h *nvidia.Handle) int32 { return lib.CreateParams(h) }, func(h nvidia.Handle) { lib.DestroyParams(h) })
	if s.OK() && s.succeeded("cusolverDnSetStream", lib.SetStream(h, d.stream)) {
		d.solver = Solver{lib, h, params}
	}
	return d.solver
}

// create makes a library's handle, which takes device memory from outside the pool.
func (s *Session) create(name string, create func(*nvidia.Handle) int32, destroy func(nvidia.Handle)) (h nvidia.Handle) {
	if !s.OK() {
		return 0
	}
	if s.trim(); s.succeeded(name, create(&h)) {
		s.onClose(func() { destroy(h) })
	}
	return h
}

func (s *Session) succeeded(name string, status int32) bool {
	outOfMemory := int32(nvidia.SolverOutOfMemory)
	if strings.HasPrefix(name, "cublas") {
		outOfMemory = nvidia.BLASOutOfMemory
	}
	switch status {
	case 0:
	case outOfMemory:
		s.collect() // so that the next try finds any garbage spare
		s.pool.roomy = false
		s.Fail(fmt.Errorf("%w: in %s", ErrOutOfMemory, name))
	default:
		s.Fail(fmt.Errorf("backsolve: cuda: %s failed with status %d", name, status))
	}
	return status == 0
}

// Call queues a routine of cuBLAS or cuSOLVER, which returns its status.
func (s *Session) Call(name string, routine func() int32) {
	if s.makeRoom(); s.OK() && s.succeeded(name, routine()) {
		s.stats.Launches++
		s.routines[name] = true
	}
}

// A Workspace is the memory that a cuSOLVER factorization asks for.
type Workspace struct {
	Device      nvidia.Ptr
	DeviceBytes uint64
	Host        unsafe.Pointer
	HostBytes   uint64
}

// hostWork holds the host workspaces that queued calls may still use, so that Go's collector does not free them.
type hostWork struct {
	held  [][]byte
	bytes int
}

func (h *hostWork) add(bytes int) unsafe.Pointer {
	memory := make([]byte, bytes)
	h.held, h.bytes = append(h.held, memory), h.bytes+bytes
	return unsafe.Pointer(&memory[0])
}

// maxHostWork is the most bytes of host workspace to hold before waiting for their users.
const maxHostWork = 256 << 20

// Factor asks size for a workspace, and calls routine with it for each of count matrices.
// The stream does not order uses of host memory, so each call has its own, until the next wait.
func (s *Session) Factor(name string, count int, size func(device, host *uint64) int32, routine func(i int, w Workspace) int32) {
	var w Workspace
	if !s.OK() || !s.succeeded(name, size(&w.DeviceBytes, &w.HostBytes)) {
		return
	}
	w.Device = s.Scratch(int(w.DeviceBytes))
	for i := 0; i < count && s.OK(); i++ {
		if w.HostBytes > 0 {
			if s.hostWork.bytes > maxHostWork {
				s.Sync()
			}
			w.Host = s.hostWork.add(int(w.HostBytes))
		}
		s.Call(name, func() int32 { return routine(i, w) })
	}
}
