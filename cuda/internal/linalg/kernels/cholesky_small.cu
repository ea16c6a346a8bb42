// A = L·Lᴴ for n ≤ WIDTH. Each lane keeps one row in registers.

struct Args {
  const T* a;
  T* l;
  Status* status;
  Strides strides;  // of both; exchanged for the upper triangle
  Index n, members;
};

KERNEL {
  const int lane = threadIdx.x % WIDTH, n = int(p.n);
  T* const tile = groupTile();
  EACH_TEAM(member, p.members, WIDTH) {
    const int rows = member < p.members ? n : 0;
    stage(tile, p.a + member * n * n, p.strides, rows, n, -WIDTH, 0);
    Row row(tile);

    int bad = n;
#pragma unroll 1
    for (int j = 0; j < n; j++) {
      const R square = from(real(row.first()), j, WIDTH), pivot = sqrt(square);
      if (badSquare(square)) bad = least(bad, j);
      const T l = j < lane && lane < n ? row.first() / pivot : lane == j ? number(pivot) : T{};
      tile[lane * PITCH + j] = l;
      row.advance(n - j, [&](T element, int c) { return mulAdd(-l, conj(from(l, (j + c) % WIDTH, WIDTH)), element); });
    }

    if (bad < rows && lane == 0) report(p.status, member, n, bad);
    unstage(p.l + member * n * n, p.strides, rows, [&](int i, int j) { return bad < n ? invalid() : tile[i * PITCH + j]; });
  }
}
