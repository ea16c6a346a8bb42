// (S + Sᴴ)/2 for S = L⁻ᴴ·Φ(Lᴴ·tril(G))·L⁻¹ and n ≤ WIDTH, in two tiles.
// A lane owns one column of S for the product and the first solve, and one row for the second.

struct Args {
  const T* l;
  const T* g;
  T* out;
  Strides strides;  // of all three; exchanged for the upper triangle
  Index n, members;
};

KERNEL {
  const int lane = threadIdx.x % WIDTH, n = int(p.n);
  T* const l = groupTile(0, 2);
  T* const s = groupTile(1, 2);
  EACH_TEAM(member, p.members, WIDTH) {
    const int rows = member < p.members ? n : 0;
    stage(l, p.l + member * n * n, p.strides, rows, n, -WIDTH, 0);
    stage(s, p.g + member * n * n, p.strides, rows, n, -WIDTH, 0);

    for (int i = lane; i < rows; i++) {
      T sum = {};
      for (int k = i; k < n; k++) sum = mulAdd(conj(l[k * PITCH + i]), s[k * PITCH + lane], sum);
      s[i * PITCH + lane] = i == lane ? sum * R(0.5) : sum;
    }

    // Solves Lᴴ·x = x in place, or Lᵀ·x = x, which is x·L = x for a row.
    auto solve = [&](T* x, int stride, bool conjugate) {
      for (int i = n - 1; i >= 0 && lane < rows; i--) {
        T sum = x[i * stride];
        for (int k = i + 1; k < n; k++) sum = mulAdd(-conj(l[k * PITCH + i], conjugate), x[k * stride], sum);
        const T pivot = conj(l[i * PITCH + i], conjugate);
        x[i * stride] = badPivot(pivot) ? invalid() : divide(sum, pivot);
      }
    };
    solve(s + lane, PITCH, true);
    __syncwarp();
    solve(s + lane * PITCH, 1, false);

    unstage(p.out + member * n * n, p.strides, rows,
            [&](int i, int j) { return (s[i * PITCH + j] + conj(s[j * PITCH + i])) * R(0.5); });
  }
}
