package nvidia

import "unsafe"

// DataType is a cudaDataType.
type DataType int32

// DataTypes is indexed by backend.Type.
var DataTypes = [4]DataType{0, 1, 4, 5}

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

	GeqrfSize func(h, params Handle, m, n int64, t DataType, a Ptr, lda int64, tauType DataType, tau Ptr, compute DataType,
		deviceBytes, hostBytes *uint64) int32 `c:"cusolverDnXgeqrf_bufferSize"`
	Geqrf func(h, params Handle, m, n int64, t DataType, a Ptr, lda int64, tauType DataType, tau Ptr, compute DataType,
		device Ptr, deviceBytes uint64, host unsafe.Pointer, hostBytes uint64, info Ptr) int32 `c:"cusolverDnXgeqrf"`

	OrmqrSize [4]func(h Handle, side int32, op Operation, m, n, k int32, a Ptr, lda int32, tau, c Ptr, ldc int32,
		elements *int32) int32 `c:"cusolverDnSormqr_bufferSize cusolverDnDormqr_bufferSize cusolverDnCunmqr_bufferSize cusolverDnZunmqr_bufferSize"`
	Ormqr [4]func(h Handle, side int32, op Operation, m, n, k int32, a Ptr, lda int32, tau, c Ptr, ldc int32,
		work Ptr, elements int32, info Ptr) int32 `c:"cusolverDnSormqr cusolverDnDormqr cusolverDnCunmqr cusolverDnZunmqr"`
}

// Solver loads cuSOLVER, whose version is one less than CUDA's.
func (l Loader) Solver() (*Solver, error) {
	return load[Solver](l, files{
		linux:   [2]string{"libcusolver.so.12", "libcusolver.so.11"},
		windows: [2]string{"cusolver64_12.dll", "cusolver64_11.dll"},
	}, toolkitRemedy("cuSOLVER, which large matrices need"))
}
