// R·A·C = D by elimination with complete pivoting, with a block of one warp for each matrix.

struct Args {
  const T* a;
  T* out;  // R, Cᵀ and the matrix being reduced
  Index n, members;
};

// rotate exchanges two lines of n elements and negates one, which leaves a determinant as it was.
DEVICE void rotate(T* first, T* second, Index stride, Index n) {
  for (Index i = threadIdx.x * stride; i < n * stride && first != second; i += WARP * stride) {
    const T held = first[i];
    first[i] = second[i];
    second[i] = -held;
  }
}

KERNEL {
  const Index n = p.n, lane = threadIdx.x;
  EACH_BLOCK(member, p.members) {
    T *const r = p.out + member * 3 * n * n, *const ct = r + n * n, *const w = ct + n * n;
    for (Index i = lane; i < n * n; i += WARP) r[i] = ct[i] = number(i / n == i % n), w[i] = p.a[member * n * n + i];
    __syncthreads();

    for (Index k = 0; k < n - 1; k++) {
      R score = -1;
      int place = 0;
      for (Index i = k; i < n; i++)
        for (Index j = k + lane; j < n; j += WARP)
          if (const R m = merit(w[i * n + j]); m > score) score = m, place = int(i * n + j);
      place = best(score, place, WARP);
      __syncthreads();

      const Index row = place / n, col = place % n;
      rotate(w + k * n, w + row * n, 1, n);
      rotate(r + k * n, r + row * n, 1, n);
      rotate(ct + k * n, ct + col * n, 1, n);
      __syncthreads();
      rotate(w + k, w + col, n, n);
      __syncthreads();

      // Row k and column k are only read here.
      const T pivot = w[k * n + k];
      for (Index i = k + 1; i < n && !isZero(pivot); i++) {
        const T l = -divide(w[i * n + k], pivot), u = -divide(w[k * n + i], pivot);
        for (Index j = lane; j < n; j += WARP) {
          if (j > k) w[i * n + j] = mulAdd(l, w[k * n + j], w[i * n + j]);
          r[i * n + j] = mulAdd(l, r[k * n + j], r[i * n + j]);
          ct[i * n + j] = mulAdd(u, ct[k * n + j], ct[i * n + j]);
        }
      }
      __syncthreads();
    }
  }
}
