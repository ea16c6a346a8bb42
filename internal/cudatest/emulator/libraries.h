// cuBLAS and cuSOLVER, as the textbook loops that their documentation describes.

struct cublasContext { CUstream stream; };
struct cusolverDnContext { CUstream stream; };
struct cusolverDnParams {};

using Wide = std::complex<double>;
template <class T> constexpr bool isComplex = !std::is_floating_point_v<T>;
template <class T> using RealOf = decltype(std::real(T()));

// A Matrix is column-major device memory. Arithmetic on it is in double precision.
template <class T> struct Matrix {
  T* data;
  int64_t ld;
  Matrix(const void* p, int64_t ld) : data((T*)p), ld(ld) {}
  Wide operator()(int64_t i, int64_t j) const { return touch(data + i + j * ld, sizeof(T), false), Wide(data[i + j * ld]); }
  Wide operator()(cublasOperation_t op, int64_t i, int64_t j) const {
    return op == CUBLAS_OP_N ? (*this)(i, j) : op == CUBLAS_OP_T ? (*this)(j, i) : conj((*this)(j, i));
  }
  // rows copies op(A), or of a triangular one the elements that are wanted, so that inner loops need no checks.
  template <class F> std::vector<Wide> rows(cublasOperation_t op, int64_t m, int64_t n, F wanted) const {
    std::vector<Wide> copy(m * n);
    for (int64_t i = 0; i < m; i++)
      for (int64_t j = 0; j < n; j++)
        if (wanted(i, j)) copy[i * n + j] = (*this)(op, i, j);
    return copy;
  }
  void set(int64_t i, int64_t j, Wide v) const {
    touch(data + i + j * ld, sizeof(T), true);
    if constexpr (isComplex<T>) data[i + j * ld] = T(v); else data[i + j * ld] = T(v.real());
  }
};

static Wide times(Wide a, Wide b) { return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()}; }

#define BLAS_NEEDS(condition) NEED(!contexts.empty() && h->stream && (condition), CUBLAS_STATUS_INVALID_VALUE)
#define SOLVER_NEEDS(condition) NEED(!contexts.empty() && h->stream && (condition), CUSOLVER_STATUS_INVALID_VALUE)

// The libraries choose their kernels by the alignment of the arrays, so a routine that takes
// one matrix at a time may round equal members differently, unless all start on a 256-byte boundary.
static bool aligned(const void* p) { return uintptr_t(p) % 256 == 0; }

// A library loads code at any call.
static cublasStatus_t queue(cublasHandle_t h, std::function<void()> work) {
  LOCK;
  return roomForCode() ? (h->stream->push(work), CUBLAS_STATUS_SUCCESS) : CUBLAS_STATUS_ALLOC_FAILED;
}
static cusolverStatus_t queue(cusolverDnHandle_t h, std::function<void()> work) {
  LOCK;
  return roomForCode() ? (h->stream->push(work), CUSOLVER_STATUS_SUCCESS) : CUSOLVER_STATUS_ALLOC_FAILED;
}

cublasStatus_t cublasCreate(cublasHandle_t* h) { return *h = new cublasContext{}, CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasDestroy(cublasHandle_t h) { return delete h, CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetStream(cublasHandle_t h, cudaStream_t s) { return h->stream = s, CUBLAS_STATUS_SUCCESS; }

template <class T>
static cublasStatus_t gemm(cublasHandle_t h, cublasOperation_t opA, cublasOperation_t opB, int64_t m, int64_t n, int64_t k, Wide alpha,
                           const T* a, int64_t lda, int64_t strideA, const T* b, int64_t ldb, int64_t strideB, Wide beta, T* c,
                           int64_t ldc, int64_t strideC, int64_t count) {
  BLAS_NEEDS(lda >= (opA == CUBLAS_OP_N ? m : k) && ldb >= (opB == CUBLAS_OP_N ? k : n) && ldc >= m);
  BLAS_NEEDS(count == 1 || strideC >= ldc * n);
  return queue(h, [=] {
    for (int64_t member = 0; member < count; member++) {
      const Matrix<T> A(a + member * strideA, lda), B(b + member * strideB, ldb), C(c + member * strideC, ldc);
      const auto left = A.rows(opA, m, k, [](auto, auto) { return true; }), right = B.rows(opB, k, n, [](auto, auto) { return true; });
      for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < m; i++) {
          Wide sum = 0;
          for (int64_t l = 0; l < k; l++) sum += times(left[i * k + l], right[l * n + j]);
          C.set(i, j, alpha * sum + (beta == 0.0 ? 0 : beta * C(i, j)));
        }
    }
  });
}

// Each row is multiplied by its pivot's reciprocal, which may overflow.
template <class T>
static void substitute(cublasFillMode_t fill, cublasOperation_t op, cublasDiagType_t diag, int64_t m, int64_t n, Wide alpha, Matrix<T> A,
                       Matrix<T> B) {
  const bool forward = (fill == CUBLAS_FILL_MODE_LOWER) == (op == CUBLAS_OP_N);
  const auto a = A.rows(op, m, m, [=](int64_t i, int64_t j) { return forward ? j < i : j > i; });
  std::vector<Wide> x(m), reciprocals(m);
  for (int64_t i = 0; i < m && diag != CUBLAS_DIAG_UNIT; i++) {
    reciprocals[i] = 1.0 / A(op, i, i);
    if (abs(reciprocals[i]) > std::numeric_limits<RealOf<T>>::max()) reciprocals[i] = INFINITY;
  }
  for (int64_t j = 0; j < n; j++)
    for (int64_t step = 0; step < m; step++) {
      const int64_t i = forward ? step : m - 1 - step;
      Wide sum = alpha * B(i, j);
      for (int64_t l = forward ? 0 : i + 1; l < (forward ? i : m); l++) sum -= times(a[i * m + l], x[l]);
      B.set(i, j, diag == CUBLAS_DIAG_UNIT ? sum : times(sum, reciprocals[i]));
      x[i] = B(i, j);
    }
}

template <class T>
static cublasStatus_t trsm(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op, cublasDiagType_t diag,
                           int64_t m, int64_t n, Wide alpha, Matrix<T> A, Matrix<T> B) {
  BLAS_NEEDS(side == CUBLAS_SIDE_LEFT && A.ld >= m && B.ld >= m && aligned(A.data) && aligned(B.data));
  return queue(h, [=] { substitute(fill, op, diag, m, n, alpha, A, B); });
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* h) { return *h = new cusolverDnContext{}, CUSOLVER_STATUS_SUCCESS; }
cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t h) { return delete h, CUSOLVER_STATUS_SUCCESS; }
cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t h, cudaStream_t s) { return h->stream = s, CUSOLVER_STATUS_SUCCESS; }
cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* p) { return *p = new cusolverDnParams, CUSOLVER_STATUS_SUCCESS; }
cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t p) { return delete p, CUSOLVER_STATUS_SUCCESS; }

// The bytes of device workspace for n columns. They are a little above what cuSOLVER 12.0.4 asks for at orders from 33 to 4096.
static size_t bytesOf(cudaDataType t) { return t == CUDA_R_32F ? 4 : t == CUDA_C_64F ? 16 : 8; }
static size_t getrfWork(int64_t n) { return 1152 + 26 * n; }
static size_t potrfWork(int64_t n) { return 192 + n + n * n / 256; }
static size_t geqrfWork(int64_t n, cudaDataType t) { return (786464 + 1024 * n) * bytesOf(t); }
static size_t syevdWork(int64_t n, cudaDataType t) { return (70000 + 700 * n + 4 * n * n) * bytesOf(t); }
static size_t gesvdWork(int64_t n, cudaDataType t) { return (70000 + 300 * n + 3 * n * n) * bytesOf(t); }

// Each routine also asks for a workspace on the host, which it fills at once and reads later.
constexpr size_t HOST_WORK = 24;
static cusolverStatus_t askForWork(size_t work, size_t* device, size_t* host) { return *device = work, *host = HOST_WORK, CUSOLVER_STATUS_SUCCESS; }

// factor queues a routine on a matrix of any type. Its result is info.
template <class F>
static cusolverStatus_t factor(cusolverDnHandle_t h, int64_t m, cudaDataType t, void* a, int64_t lda, cudaDataType compute, size_t work,
                               void* device, size_t deviceBytes, void* host, size_t hostBytes, int* info, F routine) {
  SOLVER_NEEDS(lda >= m && aligned(a) && t == compute && deviceBytes >= work && hostBytes >= HOST_WORK);
  SOLVER_NEEDS(t == CUDA_R_32F || t == CUDA_R_64F || t == CUDA_C_32F || t == CUDA_C_64F);
  static std::atomic<uint64_t> calls;
  const uint64_t note = ((uint64_t*)host)[HOST_WORK / 8 - 1] = ++calls;
  return queue(h, [=] {
    if (((uint64_t*)host)[HOST_WORK / 8 - 1] != note) fault("a host workspace changed while its call was queued");
    constexpr size_t END = 128;  // Filling the whole workspace would take longer than the routine.
    for (char* end : {(char*)device, (char*)device + work - END}) touch(end, END, true), memset(end, 0xff, END);
    touch(info, sizeof *info, true);
    *info = t == CUDA_R_32F   ? routine(Matrix<float>(a, lda))
            : t == CUDA_R_64F ? routine(Matrix<double>(a, lda))
            : t == CUDA_C_32F ? routine(Matrix<std::complex<float>>(a, lda))
                              : routine(Matrix<Wide>(a, lda));
  });
}

// NaN off the diagonal leaves no trace, a column of NaN gets a pivot that is out of range,
// and a column is multiplied by its pivot's reciprocal, which may overflow.
template <class T, class Pivot> static int getrf(Matrix<T> A, int64_t m, int64_t n, Pivot* pivots) {
  int zero = 0;
  touch(pivots, std::min(m, n) * sizeof *pivots, true);
  for (int64_t j = 0; j < n; j++)
    for (int64_t i = 0; i < m; i++)
      if (A(i, j) != A(i, j) && i != j) A.set(i, j, 0);
  for (int64_t j = 0; j < std::min(m, n); j++) {
    int64_t p = j;
    double largest = -1;
    for (int64_t i = j; i < m; i++)
      if (const double size = fabs(A(i, j).real()) + fabs(A(i, j).imag()); size > largest) largest = size, p = i;
    pivots[j] = largest < 0 ? m + 7 : p + 1;
    for (int64_t c = 0; c < n; c++) std::swap(A.data[j + c * A.ld], A.data[p + c * A.ld]);
    if (largest == 0 && !zero) zero = j + 1;
    const T reciprocal = T(1) / A.data[j + j * A.ld];
    for (int64_t i = j + 1; i < m && largest != 0; i++) A.set(i, j, A(i, j) * Wide(reciprocal));
    for (int64_t c = j + 1; c < n; c++)
      for (int64_t i = j + 1; i < m; i++) A.data[i + c * A.ld] -= A.data[i + j * A.ld] * A.data[j + c * A.ld];
  }
  return zero;
}

cusolverStatus_t cusolverDnXgetrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, int64_t, int64_t n, cudaDataType, const void*, int64_t,
                                             cudaDataType, size_t* device, size_t* host) {
  return askForWork(getrfWork(n), device, host);
}

cusolverStatus_t cusolverDnXgetrf(cusolverDnHandle_t h, cusolverDnParams_t, int64_t m, int64_t n, cudaDataType t, void* a, int64_t lda,
                                  int64_t* pivots, cudaDataType compute, void* device, size_t deviceBytes, void* host, size_t hostBytes,
                                  int* info) {
  return factor(h, m, t, a, lda, compute, getrfWork(n), device, deviceBytes, host, hostBytes, info,
                [=](auto A) { return getrf(A, m, n, pivots); });
}

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cublasFillMode_t, int64_t n, cudaDataType, const void*,
                                             int64_t, cudaDataType, size_t* device, size_t* host) {
  return askForWork(potrfWork(n), device, host);
}

// NaN passes for positive, a failed pivot looks good afterwards, and the other triangle is spoiled.
template <class T> static int potrf(Matrix<T> A, int64_t n) {
  for (int64_t j = 0; j < n; j++)
    for (int64_t i = j; i < n; i++) {
      Wide sum = A(i, j);
      for (int64_t l = 0; l < j; l++) sum -= A(i, l) * conj(A(j, l));
      if (i == j && sum.real() <= 0) return A.set(j, j, 1), int(j + 1);
      A.set(j, i, NAN);
      A.set(i, j, i == j ? sqrt(sum.real()) : sum / A(j, j).real());
    }
  return 0;
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t h, cusolverDnParams_t, cublasFillMode_t fill, int64_t n, cudaDataType t, void* a,
                                  int64_t lda, cudaDataType compute, void* device, size_t deviceBytes, void* host, size_t hostBytes,
                                  int* info) {
  SOLVER_NEEDS(fill == CUBLAS_FILL_MODE_LOWER);
  return factor(h, n, t, a, lda, compute, potrfWork(n), device, deviceBytes, host, hostBytes, info, [=](auto A) { return potrf(A, n); });
}

// reflect applies I − τ·v·vᴴ, with v in column j of V, to column c of C.
template <class T> static void reflect(Matrix<T> V, int64_t m, int64_t j, Wide tau, Matrix<T> C, int64_t c) {
  Wide dot = C(j, c);
  for (int64_t i = j + 1; i < m; i++) dot += conj(V(i, j)) * C(i, c);
  for (int64_t i = j; i < m; i++) C.set(i, c, C(i, c) - tau * dot * (i == j ? 1 : V(i, j)));
}

cusolverStatus_t cusolverDnXgeqrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, int64_t, int64_t n, cudaDataType t, const void*, int64_t,
                                             cudaDataType, const void*, cudaDataType, size_t* device, size_t* host) {
  return askForWork(geqrfWork(n, t), device, host);
}

cusolverStatus_t cusolverDnXgeqrf(cusolverDnHandle_t h, cusolverDnParams_t, int64_t m, int64_t n, cudaDataType t, void* a, int64_t lda,
                                  cudaDataType tauType, void* tau, cudaDataType compute, void* device, size_t deviceBytes, void* host,
                                  size_t hostBytes, int* info) {
  SOLVER_NEEDS(tauType == t && aligned(tau));
  return factor(h, m, t, a, lda, compute, geqrfWork(n, t), device, deviceBytes, host, hostBytes, info, [=](auto A) {
    const decltype(A) taus(tau, 0);
    for (int64_t j = 0; j < std::min(m, n); j++) {
      const Wide alpha = A(j, j);
      double tail = 0;
      for (int64_t i = j + 1; i < m; i++) tail = hypot(tail, abs(A(i, j)));
      taus.set(j, 0, 0);
      if (tail == 0 && alpha.imag() == 0) continue;
      const double beta = -copysign(hypot(abs(alpha), tail), alpha.real());
      for (int64_t i = j + 1; i < m; i++) A.set(i, j, A(i, j) / (alpha - beta));
      taus.set(j, 0, (beta - alpha) / beta), A.set(j, j, beta);
      for (int64_t c = j + 1; c < n; c++) reflect(A, m, j, conj(taus(j, 0)), A, c);
    }
    return 0;
  });
}

// The batched routines find their members through an array in device memory. They count in 32 bits,
// and spread members and columns over the axes of a grid.
#define BATCH_FITS(count, elements) (count <= std::min(65535, contexts.back()->blocks) && int64_t(count) * (elements) <= INT32_MAX)

template <class T> static Matrix<T> memberOf(const void* members, int i, int ld) {
  touch((T**)members + i, sizeof(T*), false);
  return {((T**)members)[i], ld};
}

template <class T>
static cublasStatus_t trsmBatched(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op, cublasDiagType_t diag,
                                  int m, int n, Wide alpha, const void* a, int lda, const void* b, int ldb, int count) {
  BLAS_NEEDS(side == CUBLAS_SIDE_LEFT && lda >= m && ldb >= m && n <= 524280 && BATCH_FITS(count, int64_t(m) * std::max(m, n)));
  return queue(h, [=] {
    for (int i = 0; i < count; i++) substitute(fill, op, diag, m, n, alpha, memberOf<T>(a, i, lda), memberOf<T>(b, i, ldb));
  });
}

template <class T> static cublasStatus_t getrfBatched(cublasHandle_t h, int n, const void* a, int lda, int* pivots, int* info, int count) {
  BLAS_NEEDS(lda >= n && pivots && BATCH_FITS(count, int64_t(n) * n));
  return queue(h, [=] {
    touch(info, count * sizeof *info, true);
    for (int i = 0; i < count; i++) info[i] = getrf(memberOf<T>(a, i, lda), n, n, pivots + i * n);
  });
}

template <class T>
static cusolverStatus_t potrfBatched(cusolverDnHandle_t h, cublasFillMode_t fill, int n, const void* a, int lda, int* info, int count) {
  SOLVER_NEEDS(fill == CUBLAS_FILL_MODE_LOWER && lda >= n && BATCH_FITS(count, int64_t(n) * n));
  return queue(h, [=] {
    touch(info, count * sizeof *info, true);
    for (int i = 0; i < count; i++) info[i] = potrf(memberOf<T>(a, i, lda), n);
  });
}

// The routines that have a name for each type: V is NVIDIA's type and T is ours.
#define TYPED(letter, V, T)                                                                                                        \
  cublasStatus_t cublas##letter##gemmStridedBatched_64(cublasHandle_t h, cublasOperation_t opA, cublasOperation_t opB, int64_t m,  \
      int64_t n, int64_t k, const V* alpha, const V* a, int64_t lda, long long strideA, const V* b, int64_t ldb, long long strideB, \
      const V* beta, V* c, int64_t ldc, long long strideC, int64_t count) {                                                        \
    return gemm<T>(h, opA, opB, m, n, k, *(T*)alpha, (T*)a, lda, strideA, (T*)b, ldb, strideB, *(T*)beta, (T*)c, ldc, strideC, count); \
  }                                                                                                                                \
  cublasStatus_t cublas##letter##trsm_v2_64(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,  \
      cublasDiagType_t diag, int64_t m, int64_t n, const V* alpha, const V* a, int64_t lda, V* b, int64_t ldb) {                   \
    return trsm<T>(h, side, fill, op, diag, m, n, *(T*)alpha, {a, lda}, {b, ldb});                                                 \
  }                                                                                                                                \
  cublasStatus_t cublas##letter##trsmBatched(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op, \
      cublasDiagType_t diag, int m, int n, const V* alpha, const V* const a[], int lda, V* const b[], int ldb, int count) {        \
    return trsmBatched<T>(h, side, fill, op, diag, m, n, *(T*)alpha, a, lda, b, ldb, count);                                       \
  }                                                                                                                                \
  cublasStatus_t cublas##letter##getrfBatched(cublasHandle_t h, int n, V* const a[], int lda, int* pivots, int* info, int count) { \
    return getrfBatched<T>(h, n, a, lda, pivots, info, count);                                                                     \
  }                                                                                                                                \
  cusolverStatus_t cusolverDn##letter##potrfBatched(cusolverDnHandle_t h, cublasFillMode_t fill, int n, V* a[], int lda,           \
      int* info, int count) {                                                                                                      \
    return potrfBatched<T>(h, fill, n, a, lda, info, count);                                                                       \
  }
TYPED(S, float, float)
TYPED(D, double, double)
TYPED(C, cuComplex, std::complex<float>)
TYPED(Z, cuDoubleComplex, Wide)
