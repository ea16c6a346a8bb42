// Forward and back substitution with the two triangles of one matrix, of any order.
//
// A group of WIDTH lanes takes CHUNK columns of X and walks the matrix tile by tile. A lane
// owns the rows that equal it modulo WIDTH, and reads no part of X that it did not write.

enum { SKIP, UNIT, DIVIDE };

struct System {
  const T* a;
  Strides strides;  // with any transpose applied
  Index n, conjugate;
  Index sweeps[2];      // what to do with the lower triangle, then the upper
  const int* order[2];  // if set, row i of the system is row order[i] of B, or of X
};

struct Args {
  System system;
  const T* b;
  T* x;
  Status* status;
  Columns layout;
};

KERNEL {
  const System& s = p.system;
  const Columns& layout = p.layout;
  const int lane = threadIdx.x % WIDTH, n = int(s.n), tiles = (n + WIDTH - 1) / WIDTH;
  const int width = int(least<Index>(CHUNK, layout.columns.size));
  const Index chunks = (layout.columns.size + CHUNK - 1) / CHUNK;
  T* const tile = groupTile();

  EACH_TEAM(item, layout.members.size * chunks, WIDTH) {
    const Index member = item / chunks, firstColumn = item % chunks * CHUNK;
    const int rows = member < layout.members.size ? n : 0;
    const int columns = int(least<Index>(CHUNK, layout.columns.size - firstColumn));
    const T* const a = s.a + member * n * n;
    auto rowAt = [&](int side, int i) {
      return (s.order[side] ? s.order[side][member * (n + 1) + i] : i) * layout.rowStride[side];
    };

    Index origin[2] = {}, at[CHUNK][2];
    layout.axes.advance(layout.members, member, origin);
#pragma unroll
    for (int c = 0; c < CHUNK; c++) {
      at[c][B] = origin[B], at[c][X] = origin[X];
      if (c < columns) layout.axes.advance(layout.columns, firstColumn + c, at[c]);
    }
    auto load = [&](T(&v)[CHUNK], int side, int i) {
      const T* const row = i < rows ? (side == B ? p.b : p.x) + rowAt(side, i) : nullptr;
#pragma unroll
      for (int c = 0; c < CHUNK; c++) v[c] = i < rows && c < columns ? row[side == B ? at[c][B] : at[c][X]] : T{};
    };

    int bad = n;
    if (s.sweeps[0] == DIVIDE || s.sweeps[1] == DIVIDE) {
      for (int i = lane; i < rows; i += WIDTH)
        if (badPivot(a[i * (s.n + 1)])) bad = least(bad, i);
      bad = reduce(bad, WIDTH, [](int i, int j) { return least(i, j); });
      if (bad < n && lane == 0 && firstColumn == 0) report(p.status, member, n, bad);
    }

#pragma unroll 1
    for (int back = 0; back < 2; back++) {
      if (s.sweeps[back] == SKIP) continue;
      const bool divides = s.sweeps[back] == DIVIDE;
      auto nth = [&](int k, int count) { return back ? count - 1 - k : k; };

      for (int t = 0; t < tiles; t++) {
        const int top = nth(t, tiles) * WIDTH, size = least(WIDTH, n - top);
        T v[CHUNK];
        load(v, back && s.sweeps[0] != SKIP ? X : B, top + lane);

        for (int u = 0; u < t; u++) {
          const int left = nth(u, tiles) * WIDTH, span = least(WIDTH, n - left);
          T known[CHUNK];
          load(known, X, left + lane);
          stage(tile, a + top * s.strides.row + left * s.strides.col, s.strides, rows - top, span, -WIDTH, WIDTH);
          for (int j = 0; j < span; j++) {
            const T e = -conj(tile[lane * PITCH + j], s.conjugate);
#pragma unroll
            for (int c = 0; c < CHUNK; c++)
              if (c < width) v[c] = mulAdd(e, from(known[c], j, WIDTH), v[c]);
          }
        }

        const int gap = !divides;
        stage(tile, a + top * (s.n + 1), s.strides, rows - top, size, back ? gap : -WIDTH, back ? WIDTH : -gap);
        for (int k = 0; k < size; k++) {
          const int j = nth(k, size);
          const T e = conj(tile[lane * PITCH + j], s.conjugate);
#pragma unroll
          for (int c = 0; c < CHUNK; c++) {
            if (c >= width) continue;
            if (divides && lane == j) v[c] = divide(v[c], e);
            const T known = from(v[c], j, WIDTH);
            if (back ? lane < j : lane > j) v[c] = mulAdd(-e, known, v[c]);
          }
        }

        if (top + lane < rows) {
          T* const row = p.x + rowAt(X, top + lane);
#pragma unroll
          for (int c = 0; c < CHUNK; c++)
            if (c < columns) row[at[c][X]] = bad < n ? invalid() : v[c];
        }
      }
    }
  }
}
