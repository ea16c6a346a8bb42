// A = L·Lᴴ with one block for each matrix, laid out as in lu_block.cu.

struct Args {
  const T* a;
  T* l;
  Status* status;
  Strides strides;  // exchanged for the upper triangle
  Index n, members;
};

KERNEL {
  const int thread = threadIdx.x, lane = thread % WARP, warp = thread / WARP, warps = blockDim.x / WARP;
  const int n = int(p.n), ld = n | 1;
  T* const w = SHARED;
  // Where the stored element (r, c) lies in w, or −1 if it is in the other triangle.
  auto place = [&](int r, int c) { return p.strides.row == 1 ? (r <= c ? r * ld + c : -1) : (c <= r ? c * ld + r : -1); };

  EACH_BLOCK(member, p.members) {
    for (int r = warp; r < n; r += warps)
      for (int c = lane; c < n; c += WARP)
        if (const int k = place(r, c); k >= 0) w[k] = p.a[(member * n + r) * n + c];
    __syncthreads();

    int j = 0;
    for (; j < n; j++) {
      T* const column = w + j * ld;
      const R square = real(column[j]), pivot = sqrt(square);
      if (badSquare(square)) break;  // in every thread, for all read the same value
      for (int i = j + 1 + thread; i < n; i += blockDim.x) column[i] = column[i] / pivot;
      __syncthreads();

      if (thread == 0) column[j] = number(pivot);
      for (int i = j + 1 + lane; i < n; i += WARP) {
        const T l = -column[i];
        for (int c = j + 1 + warp; c <= i; c += warps) w[c * ld + i] = mulAdd(l, conj(column[c]), w[c * ld + i]);
      }
      __syncthreads();
    }

    if (j < n && thread == 0) report(p.status, member, n, j);
    for (int r = warp; r < n; r += warps)
      for (int c = lane; c < n; c += WARP) {
        const int k = place(r, c);
        p.l[(member * n + r) * n + c] = j < n ? invalid() : k < 0 ? T{} : w[k];
      }
    __syncthreads();
  }
}
