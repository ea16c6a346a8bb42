// (S + Sᴴ)/2 for S = L⁻ᴴ·Φ(Lᴴ·tril(G))·L⁻¹, with one thread for each matrix.

struct Args {
  const T* l;
  const T* g;
  T* out;
  Strides strides;  // of all three; exchanged for the upper triangle
  Index n, members;
};

KERNEL {
  const int lane = threadIdx.x % WARP, n = int(p.n);
  EACH_TEAM(member, p.members, 1) {
    const Index first = member - lane;
    const Room room(n, p.members - first);
    Square l, s;
    room.load(l, p.l + first * n * n, lane, p.strides);
    room.load(s, p.g + first * n * n, lane, p.strides);

    UPTO(j, 0, n) UPTO(i, 0, n) {
      T sum = {};
      if (i >= j) UPTO(k, i, n) sum = mulAdd(conj(l[k][i]), s[k][j], sum);
      s[i][j] = i == j ? sum * R(0.5) : sum;
    }
    // Each pass replaces S with (L⁻ᴴ·S)ᴴ, so two make it L⁻ᴴ·S·L⁻¹.
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
      DOWNFROM(i, n) UPTO(j, 0, n) {
        UPTO(k, i + 1, n) s[i][j] = mulAdd(-conj(l[k][i]), s[k][j], s[i][j]);
        s[i][j] = badPivot(l[i][i]) ? invalid() : divide(s[i][j], conj(l[i][i]));
      }
      UPTO(i, 0, n) UPTO(j, 0, i + 1) {
        const T held = s[i][j];
        s[i][j] = conj(s[j][i]), s[j][i] = conj(held);
      }
    }

    room.store(p.out + first * n * n, p.strides, [&](int i, int j) { return (s[i][j] + conj(s[j][i])) * R(0.5); });
  }
}
