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
    T row[WIDTH];
#pragma unroll
    for (int j = 0; j < WIDTH; j++) row[j] = tile[lane * PITCH + j];

    int bad = n;
#pragma unroll
    for (int j = 0; j < WIDTH; j++) {
      if (j >= n) continue;
      const R square = from(real(row[j]), j, WIDTH), pivot = sqrt(square);
      if (badSquare(square)) bad = least(bad, j);
      row[j] = lane > j ? row[j] / pivot : lane == j ? number(pivot) : T{};
#pragma unroll
      for (int c = j + 1; c < WIDTH; c++) row[c] = mulAdd(-row[j], conj(from(row[j], c, WIDTH)), row[c]);
    }

    if (bad < rows && lane == 0) report(p.status, member, n, bad);
#pragma unroll
    for (int j = 0; j < WIDTH; j++) tile[lane * PITCH + j] = row[j];
    unstage(p.l + member * n * n, p.strides, rows, [&](int i, int j) { return bad < n ? invalid() : tile[i * PITCH + j]; });
  }
}
