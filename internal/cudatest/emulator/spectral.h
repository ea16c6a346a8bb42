// cuSOLVER's syevd and gesvd, both by Hestenes's rotations of columns. Their
// vectors have no particular phase, and they end the stream if given NaN or Inf.
//
// The real ones are reported to return NaN, with info 0, on some singular matrices. Here a zero matrix
// gets NaN for a value, and any other whose last column is zero gets NaN in a vector, or without vectors a nonzero info.

using Column = std::vector<Wide>;

static Wide dot(const Column& x, const Column& y) {
  double re = 0, im = 0;
  for (size_t i = 0; i < x.size(); i++)
    re += x[i].real() * y[i].real() + x[i].imag() * y[i].imag(), im += x[i].real() * y[i].imag() - x[i].imag() * y[i].real();
  return {re, im};
}

static double length(const Column& x) { return sqrt(dot(x, x).real()); }

// orthogonalize replaces A with A·V, whose columns are orthogonal and ever shorter, and returns V.
static std::vector<Column> orthogonalize(std::vector<Column>& a) {
  const size_t n = a.size();
  std::vector<Column> v(n, Column(n));
  double size = 0;
  for (size_t j = 0; j < n; j++) v[j][j] = j % 3 ? 1 : -1, size = hypot(size, length(a[j]));
  for (size_t j = 0; j < n; j += 3)
    for (Wide& x : a[j]) x = -x;
  for (bool again = true; std::exchange(again, false);)
    for (size_t p = 0; p < n; p++)
      for (size_t q = p + 1; q < n; q++) {
        const double first = length(a[p]), second = length(a[q]);
        const Wide between = dot(a[p], a[q]);
        if (abs(between) <= 1e-15 * first * second || std::min(first, second) <= 1e-20 * size) continue;
        again = true;
        const double zeta = (second - first) * (second + first) / (2 * abs(between));
        const double t = copysign(1, zeta) / (fabs(zeta) + hypot(1, zeta)), c = 1 / hypot(1, t);
        const Wide s = c * t * between / abs(between);
        for (auto* x : {&a, &v})
          for (size_t i = 0; i < (*x)[p].size(); i++) {
            const Wide held = (*x)[p][i];
            (*x)[p][i] = c * held - conj(s) * (*x)[q][i], (*x)[q][i] = s * held + c * (*x)[q][i];
          }
      }
  for (size_t p = 0; p < n; p++)
    for (size_t q = p + 1; q < n; q++)
      if (length(a[q]) > length(a[p])) a[p].swap(a[q]), v[p].swap(v[q]);
  for (Column& x : v) {
    const double drift = length(x);
    for (Wide& element : x) element /= drift;
  }
  return v;
}

// columnsOf reads a matrix, which must be of moderate size: nothing promises that cuSOLVER scales one.
template <class F> static std::vector<Column> columnsOf(int64_t m, int64_t n, F element) {
  std::vector<Column> a(n, Column(m));
  for (int64_t j = 0; j < n; j++)
    for (int64_t i = 0; i < m; i++)
      if (!(abs(a[j][i] = element(i, j)) < 1e15)) fault("a matrix to decompose is huge or not finite");
  return a;
}

static cudaDataType realOf(cudaDataType t) { return t == CUDA_C_32F ? CUDA_R_32F : t == CUDA_C_64F ? CUDA_R_64F : t; }

// spoil does the reported damage to the results for the matrix a, and returns info.
template <class Values, class Vectors> static int spoil(const std::vector<Column>& a, Values values, Vectors vectors, bool wanted) {
  const auto isZero = [](const Column& x) { return x == Column(x.size()); };
  const int64_t last = a.size() - 1;
  if (std::all_of(a.begin(), a.end(), isZero)) return values.set(last, 0, NAN), 0;
  if (isZero(a[last]) && wanted) vectors.set(last, last, NAN);
  return isZero(a[last]) && !wanted;
}

// Their workspaces, of about 4n² and 6m² elements, are counted in 32 bits.
cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t h, cusolverDnParams_t, cusolverEigMode_t, cublasFillMode_t, int64_t n,
                                             cudaDataType t, const void*, int64_t, cudaDataType, const void*, cudaDataType, size_t* device,
                                             size_t* host) {
  SOLVER_NEEDS(4 * n * n <= INT32_MAX);
  return askForWork(syevdWork(n, t), device, host);
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t h, cusolverDnParams_t, cusolverEigMode_t job, cublasFillMode_t fill, int64_t n,
                                  cudaDataType t, void* a, int64_t lda, cudaDataType wType, void* w, cudaDataType compute, void* device,
                                  size_t deviceBytes, void* host, size_t hostBytes, int* info) {
  SOLVER_NEEDS(fill == CUBLAS_FILL_MODE_LOWER && wType == realOf(t) && aligned(w));
  return factor(h, n, t, a, lda, compute, syevdWork(n, t), device, deviceBytes, host, hostBytes, info, [=](auto A) {
    const Matrix<RealOf<std::remove_pointer_t<decltype(A.data)>>> W(w, 0);
    const auto original = columnsOf(n, n, [&](int64_t i, int64_t j) { return i < j ? conj(A(j, i)) : A(i, j); });
    double shift = 0;  // that makes the matrix definite, so that its singular vectors are eigenvectors
    for (const Column& x : original) shift = hypot(shift, length(x));
    auto shifted = original;
    for (int64_t j = 0; j < n; j++) shifted[j][j] -= 1.01 * shift;
    const auto v = orthogonalize(shifted);
    std::vector<double> values;
    for (int64_t j = 0; j < n; j++) {
      Column image(n);
      for (int64_t i = 0; i < n; i++) image[i] = dot(original[i], v[j]), A.set(i, j, job == CUSOLVER_EIG_MODE_VECTOR ? v[j][i] : NAN);
      values.push_back(dot(v[j], image).real());
    }
    std::sort(values.begin(), values.end());
    for (int64_t j = 0; j < n; j++) W.set(j, 0, values[j]);
    return spoil(original, W, A, job == CUSOLVER_EIG_MODE_VECTOR);
  });
}

cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t h, cusolverDnParams_t, signed char, signed char, int64_t m, int64_t n,
                                             cudaDataType t, const void*, int64_t, cudaDataType, const void*, cudaDataType, const void*,
                                             int64_t, cudaDataType, const void*, int64_t, cudaDataType, size_t* device, size_t* host) {
  SOLVER_NEEDS(m >= n && 6 * m * m <= INT32_MAX);
  return askForWork(gesvdWork(n, t), device, host);
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t h, cusolverDnParams_t, signed char jobU, signed char jobV, int64_t m, int64_t n,
                                  cudaDataType t, void* a, int64_t lda, cudaDataType sType, void* s, cudaDataType uType, void* u,
                                  int64_t ldu, cudaDataType vType, void* vh, int64_t ldv, cudaDataType compute, void* device,
                                  size_t deviceBytes, void* host, size_t hostBytes, int* info) {
  SOLVER_NEEDS(m >= n && jobU == jobV && (jobU == 'S' || jobU == 'N') && sType == realOf(t) && uType == t && vType == t);
  SOLVER_NEEDS(ldu >= m && ldv >= n && aligned(s) && aligned(u) && aligned(vh));
  return factor(h, m, t, a, lda, compute, gesvdWork(n, t), device, deviceBytes, host, hostBytes, info, [=](auto A) {
    const Matrix<RealOf<std::remove_pointer_t<decltype(A.data)>>> S(s, 0);
    const decltype(A) U(u, ldu), Vh(vh, ldv);
    const auto original = columnsOf(m, n, A);
    auto x = original;
    const auto v = orthogonalize(x);
    const double largest = length(x[0]);
    for (int64_t j = 0; j < n; j++) {
      S.set(j, 0, length(x[j]));
      if (length(x[j]) <= 1e-17 * largest) {  // any vector that the others leave free will do
        for (int64_t i = 0; i < m; i++) x[j][i] = sin(double((i + 1) * (i + j + 2) * (j + 1)));
        for (int64_t k = 0; k < 2 * j; k++) {
          const Wide part = dot(x[k % j], x[j]);
          for (int64_t i = 0; i < m; i++) x[j][i] -= part * x[k % j][i];
        }
      }
      const double norm = length(x[j]);
      for (int64_t i = 0; i < m; i++) x[j][i] /= norm, A.set(i, j, NAN);
      for (int64_t i = 0; i < m && jobU == 'S'; i++) U.set(i, j, x[j][i]);
      for (int64_t i = 0; i < n && jobV == 'S'; i++) Vh.set(j, i, conj(v[j][i]));
    }
    return spoil(original, S, Vh, jobV == 'S');
  });
}
