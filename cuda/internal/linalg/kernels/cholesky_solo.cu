// A = L·Lᴴ with one thread for each matrix.

struct Args {
  const T* a;
  T* l;
  Status* status;
  Strides strides;  // of both; exchanged for the upper triangle
  Index n, members;
};

KERNEL {
  const int lane = threadIdx.x % WARP, n = int(p.n);
  EACH_TEAM(member, p.members, 1) {
    const Index first = member - lane;
    const Room room(n, p.members - first);
    Square a;
    room.load(a, p.a + first * n * n, lane, p.strides);

    int bad = n;
    UPTO(j, 0, n) {
      const R square = real(a[j][j]), pivot = sqrt(square);
      if (badSquare(square)) bad = least(bad, j);
      a[j][j] = number(pivot);
      UPTO(i, j + 1, n) {
        a[i][j] = a[i][j] / pivot;
        UPTO(c, j + 1, i + 1) a[i][c] = mulAdd(-a[i][j], conj(a[c][j]), a[i][c]);
      }
    }

    if (bad < n) report(p.status, member, n, bad);
    room.store(p.l + first * n * n, p.strides, [&](int i, int j) { return bad < n ? invalid() : j <= i ? a[i][j] : T{}; });
  }
}
