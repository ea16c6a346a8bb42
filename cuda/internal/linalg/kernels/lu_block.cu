// P·A = L·U with one block for each matrix, which lies column-major in shared memory.
// Lanes take rows and warps columns.

struct Args {
  const T* a;
  T* lu;
  int* pivots;  // as LAPACK's: the row exchanged with each, counted from 1
  Index n, members;
};

KERNEL {
  const int thread = threadIdx.x, lane = thread % WARP, warp = thread / WARP, warps = blockDim.x / WARP;
  const int n = int(p.n), ld = n | 1;
  int* const chosen = (int*)SHARED;
  T* const w = SHARED + 1;
  EACH_BLOCK(member, p.members) {
    for (int i = warp; i < n; i += warps)
      for (int c = lane; c < n; c += WARP) w[c * ld + i] = p.a[(member * n + i) * n + c];
    __syncthreads();

    for (int j = 0; j < n; j++) {
      T* const column = w + j * ld;
      if (warp == 0) {
        R score = -1;
        int row = j;
        for (int i = j + lane; i < n; i += WARP)
          if (const R m = merit(column[i]); m > score) score = m, row = i;
        row = best(score, row, WARP);
        if (lane == 0) *chosen = row, p.pivots[member * n + j] = row + 1;
      }
      __syncthreads();

      const int row = *chosen;
      for (int c = thread; c < n && row != j; c += blockDim.x) {
        const T held = w[c * ld + j];
        w[c * ld + j] = w[c * ld + row];
        w[c * ld + row] = held;
      }
      __syncthreads();

      const T pivot = column[j];
      for (int i = j + 1 + thread; i < n && !isZero(pivot); i += blockDim.x) column[i] = divide(column[i], pivot);
      __syncthreads();

      for (int i = j + 1 + lane; i < n; i += WARP) {
        const T l = -column[i];
        for (int c = j + 1 + warp; c < n; c += warps) w[c * ld + i] = mulAdd(l, w[c * ld + j], w[c * ld + i]);
      }
      __syncthreads();
    }

    for (int c = warp; c < n; c += warps)
      for (int i = lane; i < n; i += WARP) p.lu[(member * n + c) * n + i] = w[c * ld + i];
    __syncthreads();
  }
}
