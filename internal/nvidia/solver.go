package nvidia

import "unsafe"

// DataType is a cudaDataType.
type DataType int32

// DataTypes is indexed by backend.Type.
var DataTypes = [4]DataType{0, 1, 4, 5}

// EigMode is a cusolverEigMode_t.
type EigMode int32

// What syevd computes.
const (
	EigValues EigMode = iota
	EigVectors
)

// SolverOutOfMemory is CUSOLVER_STATUS_ALLOC_FAILED.
const SolverOutOfMemory = 2

// Solver is the dense part of cuSOLVER. Its functions return 0 on success.
type Solver struct {
	Create        func(h *Handle) int32        `c:"cusolverDnCreate"`
	Destroy       func(h Handle) int32         `c:"cusolverDnDestroy"`
	SetStream     func(h, stream Handle) int32 `c:"cusolverDnSetStream"`
	CreateParams  func(params *Handle) int32   `c:"cusolverDnCreateParams"`
	DestroyParams func(params Handle) int32    `c:"cusolverDnDestroyParams"`

	GetrfSize func(h, params Handle, m, n int64, t DataType, a Ptr, lda int64, compute DataType,
		deviceBytes, hostBytes *uint64) int32 `c:"cusolverDnXgetrf_bufferSize"`
	Getrf func(h, params Handle, m, n int64, t DataType, a Ptr, lda int64, pivots Ptr, compute DataType,
		device Ptr, deviceBytes uint64, host unsafe.Pointer, hostBytes uint64, info Ptr) int32 `c:"cusolverDnXgetrf"`

	PotrfSize func(h, params Handle, fill Fill, n int64, t DataType, a Ptr, lda int64, compute DataType,
		deviceBytes, hostBytes *uint64) int32 `c:"cusolverDnXpotrf_bufferSize"`
	Potrf func(h, params Handle, fill Fill, n int64, t DataType, a Ptr, lda int64, compute DataType,
		device Ptr, deviceBytes uint64, host unsafe.Pointer, hostBytes uint64, info Ptr) int32 `c:"cusolverDnXpotrf"`
	PotrfBatched [4]func(h Handle, fill Fill, n int32, a Ptr, lda int32, info Ptr,
		count int32) int32 `c:"cusolverDnSpotrfBatched cusolverDnDpotrfBatched cusolverDnCpotrfBatched cusolverDnZpotrfBatched"`

	GeqrfSize func(h, params Handle, m, n int64, t DataType, a Ptr, lda int64, tauType DataType, tau Ptr, compute DataType,
		deviceBytes, hostBytes *uint64) int32 `c:"cusolverDnXgeqrf_bufferSize"`
	Geqrf func(h, params Handle, m, n int64, t DataType, a Ptr, lda int64, tauType DataType, tau Ptr, compute DataType,
		device Ptr, deviceBytes uint64, host unsafe.Pointer, hostBytes uint64, info Ptr) int32 `c:"cusolverDnXgeqrf"`

	SyevdSize func(h, params Handle, job EigMode, fill Fill, n int64, t DataType, a Ptr, lda int64, wType DataType, w Ptr, compute DataType,
		deviceBytes, hostBytes *uint64) int32 `c:"cusolverDnXsyevd_bufferSize"`
	Syevd func(h, params Handle, job EigMode, fill Fill, n int64, t DataType, a Ptr, lda int64, wType DataType, w Ptr, compute DataType,
		device Ptr, deviceBytes uint64, host unsafe.Pointer, hostBytes uint64, info Ptr) int32 `c:"cusolverDnXsyevd"`

	GesvdSize func(h, params Handle, jobU, jobV int8, m, n int64, t DataType, a Ptr, lda int64, sType DataType, s Ptr,
		uType DataType, u Ptr, ldu int64, vType DataType, vh Ptr, ldv int64, compute DataType,
		deviceBytes, hostBytes *uint64) int32 `c:"cusolverDnXgesvd_bufferSize"`
	Gesvd func(h, params Handle, jobU, jobV int8, m, n int64, t DataType, a Ptr, lda int64, sType DataType, s Ptr,
		uType DataType, u Ptr, ldu int64, vType DataType, vh Ptr, ldv int64, compute DataType,
		device Ptr, deviceBytes uint64, host unsafe.Pointer, hostBytes uint64, info Ptr) int32 `c:"cusolverDnXgesvd"`
}

// Solver loads cuSOLVER, whose version is one less than CUDA's.
func (l Loader) Solver() (*Solver, error) {
	return load[Solver](l, files{
		linux:   [2]string{"libcusolver.so.12", "libcusolver.so.11"},
		windows: [2]string{"cusolver64_12.dll", "cusolver64_11.dll"},
		needs:   []string{"libcublasLt.so.#", "libcublas.so.#", "libnvJitLink.so.#", "libcusparse.so.12"},
	}, toolkitRemedy("cuSOLVER, which large matrices need"))
}
