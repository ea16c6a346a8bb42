// P·A = L·U for n ≤ WIDTH. Each lane keeps one row in registers. Rows never
// move: a lane tracks the position that the exchanges so far give its row.

struct Args {
  const T* a;
  T* lu;       // column-major
  int* order;  // for each member, the row of A at each position, then the number of exchanges
  Index n, members;
};

KERNEL {
  const int lane = threadIdx.x % WIDTH, n = int(p.n);
  T* const tile = groupTile();
  EACH_TEAM(member, p.members, WIDTH) {
    const int rows = member < p.members ? n : 0;
    stage(tile, p.a + member * n * n, {n, 1}, rows, n, -WIDTH, WIDTH);
    T row[WIDTH];
#pragma unroll
    for (int j = 0; j < WIDTH; j++) row[j] = tile[lane * PITCH + j];

    int position = lane, exchanges = 0;
#pragma unroll
    for (int j = 0; j < WIDTH; j++) {
      if (j >= n) continue;
      const bool candidate = j <= position && position < n;
      const int winner = best(candidate ? merit(row[j]) : R(-1), position * WIDTH + lane, WIDTH);
      const int source = winner % WIDTH, vacated = winner / WIDTH;
      exchanges += vacated != j;
      position = lane == source ? j : position == j ? vacated : position;

      const T pivot = from(row[j], source, WIDTH);
      const bool below = j < position && position < n;
      if (below && !isZero(pivot)) row[j] = divide(row[j], pivot);
#pragma unroll
      for (int c = j + 1; c < WIDTH; c++) {
        const T u = from(row[c], source, WIDTH);
        if (below) row[c] = mulAdd(-row[j], u, row[c]);
      }
    }

    if (lane < rows) {
#pragma unroll
      for (int j = 0; j < WIDTH; j++)
        if (j < n) p.lu[(member * n + j) * n + position] = row[j];
      p.order[member * (n + 1) + position] = lane;
      if (lane == 0) p.order[member * (n + 1) + n] = exchanges;
    }
  }
}
