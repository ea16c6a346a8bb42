package nvidia

import "unsafe"

// Operation is a cublasOperation_t.
type Operation int32

// The operations.
const (
	OpN Operation = iota
	OpT
	OpC
)

// Fill is a cublasFillMode_t.
type Fill int32

// The triangles of a column-major matrix.
const (
	FillLower Fill = iota
	FillUpper
)

// Diag is a cublasDiagType_t.
type Diag int32

// The kinds of diagonal.
const (
	DiagNonUnit Diag = iota
	DiagUnit
)

// SideLeft is the only cublasSideMode_t in use.
const SideLeft = 0

// BLASOutOfMemory is CUBLAS_STATUS_ALLOC_FAILED.
const BLASOutOfMemory = 3

// BLAS is cuBLAS. Its functions return 0 on success. A new
// handle takes scalars from the host, and uses neither TF32 nor atomics.
type BLAS struct {
	Create    func(h *Handle) int32        `c:"cublasCreate_v2"`
	Destroy   func(h Handle) int32         `c:"cublasDestroy_v2"`
	SetStream func(h, stream Handle) int32 `c:"cublasSetStream_v2"`

	Gemm [4]func(h Handle, opA, opB Operation, m, n, k int64, alpha unsafe.Pointer,
		a Ptr, lda, strideA int64, b Ptr, ldb, strideB int64, beta unsafe.Pointer,
		c Ptr, ldc, strideC, count int64) int32 `c:"cublasSgemmStridedBatched_64 cublasDgemmStridedBatched_64 cublasCgemmStridedBatched_64 cublasZgemmStridedBatched_64"`

	Trsm [4]func(h Handle, side int32, fill Fill, op Operation, diag Diag, m, n int64, alpha unsafe.Pointer,
		a Ptr, lda int64, b Ptr, ldb int64) int32 `c:"cublasStrsm_v2_64 cublasDtrsm_v2_64 cublasCtrsm_v2_64 cublasZtrsm_v2_64"`

	// The batched routines take arrays of pointers, in device memory.
	TrsmBatched [4]func(h Handle, side int32, fill Fill, op Operation, diag Diag, m, n int32, alpha unsafe.Pointer,
		a Ptr, lda int32, b Ptr, ldb, count int32) int32 `c:"cublasStrsmBatched cublasDtrsmBatched cublasCtrsmBatched cublasZtrsmBatched"`
	GetrfBatched [4]func(h Handle, n int32, a Ptr, lda int32, pivots, info Ptr,
		count int32) int32 `c:"cublasSgetrfBatched cublasDgetrfBatched cublasCgetrfBatched cublasZgetrfBatched"`
}

// BLAS loads cuBLAS.
func (l Loader) BLAS() (*BLAS, error) {
	return load[BLAS](l, files{
		linux:   [2]string{"libcublas.so.13", "libcublas.so.12"},
		windows: [2]string{"cublas64_13.dll", "cublas64_12.dll"},
		needs:   []string{"libcublasLt.so.#"},
	}, toolkitRemedy("cuBLAS, which large matrices need"))
}
