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
    Row row(tile);

    int position = lane, exchanges = 0;
#pragma unroll 1
    for (int j = 0; j < n; j++) {
      const bool candidate = j <= position && position < n;
      const int winner = best(candidate ? merit(row.first()) : R(-1), position * WIDTH + lane, WIDTH);
      const int source = winner % WIDTH, vacated = winner / WIDTH;
      exchanges += vacated != j;
      position = lane == source ? j : position == j ? vacated : position;

      const T pivot = from(row.first(), source, WIDTH);
      const bool below = j < position && position < n;
      const T l = below && !isZero(pivot) ? divide(row.first(), pivot) : row.first();
      tile[lane * PITCH + j] = l;
      row.advance(n - j, [&](T element, int) {
        const T u = from(element, source, WIDTH);
        return below ? mulAdd(-l, u, element) : element;
      });
    }

    if (lane < rows) {
      for (int j = 0; j < n; j++) p.lu[(member * n + j) * n + position] = tile[lane * PITCH + j];
      p.order[member * (n + 1) + position] = lane;
      if (lane == 0) p.order[member * (n + 1) + n] = exchanges;
    }
  }
}
