// Substitution at any order. A group of WIDTH lanes takes CHUNK columns of X at a time. A lane
// owns the rows that equal it modulo WIDTH, and reads no part of X that it did not write.
//
// A matrix of one tile is staged once, and its group takes columns in rounds. A larger
// one passes tile by tile through a team of groups, which take all its columns at once.

KERNEL {
  const System& s = p.system;
  const Columns& layout = p.layout;
  const int lane = threadIdx.x % WIDTH, n = int(s.n), tiles = WIDTH < WARP ? 1 : (n + WIDTH - 1) / WIDTH;
  const int width = int(least<Index>(CHUNK, layout.columns.size));
  const int groups = WIDTH < WARP ? 1 : int(p.groups), group = threadIdx.x / WIDTH % groups;
  T* const tile = SHARED + threadIdx.x / (WIDTH * groups) * (WIDTH * PITCH);

  EACH_TEAM(item, layout.members.size * p.parts.value, WIDTH * groups) {
    Index member = item, origin[2] = {};
    const Index part = p.parts.split(member);
    const int rows = member < layout.members.size ? n : 0;
    const T* const a = s.a + member * n * n;
    layout.axes.advance(layout.members, member, origin);
    if (tiles == 1) stage(tile, a, s.strides, rows, n, s.sweeps[0] == SKIP ? 0 : -WIDTH, s.sweeps[1] == SKIP ? 0 : WIDTH);

    int bad = n;
    if (s.divides()) {
      for (int i = lane; i < rows; i += WIDTH)
        if (badPivot(tiles == 1 ? tile[i * PITCH + i] : a[i * (s.n + 1)])) bad = least(bad, i);
      bad = reduce(bad, WIDTH, [](int i, int j) { return least(i, j); });
      if (bad < n && lane == 0 && part == 0 && group == 0) report(p.status, member, n, bad);
    }

    for (Index round = 0; round < p.rounds; round++) {
      const Index firstColumn = ((round * p.parts.value + part) * groups + group) * CHUNK;
      const int columns = int(least<Index>(CHUNK, layout.columns.size - firstColumn));
      Index at[CHUNK][2];
#pragma unroll
      for (int c = 0; c < CHUNK; c++) {
        at[c][B] = origin[B], at[c][X] = origin[X];
        if (c < columns) layout.axes.advance(layout.columns, firstColumn + c, at[c]);
      }
      auto load = [&](T(&v)[CHUNK], int side, int i) {
        const T* const row = i < rows ? (side == B ? p.b : p.x) + s.row(side, member, i) * layout.rowStride[side] : nullptr;
#pragma unroll
        for (int c = 0; c < CHUNK; c++) v[c] = i < rows && c < columns ? row[side == B ? at[c][B] : at[c][X]] : T{};
      };

      T v[CHUNK];
#pragma unroll 1
      for (int back = 0; back < 2; back++) {
        if (s.sweeps[back] == SKIP) continue;
        const bool divides = s.sweeps[back] == DIVIDE, second = back && s.sweeps[0] != SKIP;
        auto nth = [&](int k, int count) { return back ? count - 1 - k : k; };

        for (int t = 0; t < tiles; t++) {
          const int top = nth(t, tiles) * WIDTH, size = least(WIDTH, n - top);
          if (!second || t > 0) load(v, second ? X : B, top + lane);  // the second sweep starts where the first ended

          for (int u = 0; u < t; u++) {
            const int left = nth(u, tiles) * WIDTH, span = least(WIDTH, n - left);
            T known[CHUNK];
            load(known, X, left + lane);
            stage(tile, a + top * s.strides.row + left * s.strides.col, s.strides, rows - top, span, -WIDTH, WIDTH, groups);
            for (int j = 0; j < span; j++) {
              const T e = -conj(tile[lane * PITCH + j], s.conjugate);
#pragma unroll
              for (int c = 0; c < CHUNK; c++)
                if (c < width) v[c] = mulAdd(e, from(known[c], j, WIDTH), v[c]);
            }
          }

          if (tiles > 1) stage(tile, a + top * (s.n + 1), s.strides, rows - top, size, back ? 0 : -WIDTH, back ? WIDTH : 0, groups);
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

          if (top + lane < rows && (tiles > 1 || back || s.sweeps[1] == SKIP)) {
            T* const row = p.x + s.row(X, member, top + lane) * layout.rowStride[X];
#pragma unroll
            for (int c = 0; c < CHUNK; c++)
              if (c < columns) row[at[c][X]] = bad < n ? invalid() : v[c];
          }
        }
      }
    }
  }
}
