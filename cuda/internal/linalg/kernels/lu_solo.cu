// P·A = L·U with one thread for each matrix.

struct Args {
  const T* a;
  T* lu;
  int* order;  // as in lu_small.cu
  Index n, members;
};

template <class V> DEVICE void exchangeIf(bool really, V& a, V& b) {
  const V held = a;
  a = really ? b : a, b = really ? held : b;
}

KERNEL {
  const int lane = threadIdx.x % WARP, n = int(p.n);
  EACH_TEAM(member, p.members, 1) {
    const Index first = member - lane;
    const Room room(n, p.members - first);
    Square a;
    room.load(a, p.a + first * n * n, lane, {n, 1});

    int order[WIDTH], exchanges = 0;
    UPTO(i, 0, WIDTH) order[i] = i;
    UPTO(j, 0, n) {
      int row = j;
      R score = -1;
      UPTO(i, j, n) if (const R m = merit(a[i][j]); m > score) score = m, row = i;
      exchanges += row != j;
      UPTO(i, j + 1, n) {
        exchangeIf(i == row, order[i], order[j]);
        UPTO(c, 0, WIDTH) exchangeIf(i == row, a[i][c], a[j][c]);
      }
      UPTO(i, j + 1, n) {
        if (!isZero(a[j][j])) a[i][j] = divide(a[i][j], a[j][j]);
        UPTO(c, j + 1, WIDTH) a[i][c] = mulAdd(-a[i][j], a[j][c], a[i][c]);
      }
    }

    room.store(p.lu + first * n * n, {1, n}, [&](int i, int j) { return a[i][j]; });
    if (member < p.members) {
      UPTO(i, 0, n) p.order[member * (n + 1) + i] = order[i];
      p.order[member * (n + 1) + n] = exchanges;
    }
  }
}
