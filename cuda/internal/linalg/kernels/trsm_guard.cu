// Runs after NVIDIA's trsm, with one warp for each folded column of X. Here parts is the number of columns.
//
// trsm may multiply by the reciprocal of a pivot, or by the inverse of a diagonal block. Either can
// overflow although X does not. So a column that is not finite is solved again by division, unless
// its right-hand side or a bad pivot explains it. Each lane touches only the rows that equal it modulo 32.

KERNEL {
  const System& s = p.system;
  const Columns& layout = p.layout;
  const int lane = threadIdx.x % WARP, n = int(s.n);
  EACH_TEAM(item, layout.members.size * p.parts.value, WARP) {
    Index member = item, at[2] = {};
    const Index column = p.parts.split(member);
    if (member >= layout.members.size) continue;
    const T* const a = s.a + member * n * n;
    T* const x = p.x + item * n;
    int lost = 0, explained = 0;
    for (int i = lane; i < n; i += WARP) lost |= !isFinite(x[i]);
    if (!total(lost, WARP)) continue;

    layout.axes.advance(layout.members, member, at);
    layout.axes.advance(layout.columns, column, at);
    auto given = [&](int i) { return conj(p.b[at[B] + s.row(B, member, i) * layout.rowStride[B]], s.conjugate); };
    for (int i = lane; i < n; i += WARP) explained |= !isFinite(given(i)) || badPivot(a[i * (s.n + 1)]);
    if (total(explained, WARP)) continue;

    for (int i = lane; i < n; i += WARP) x[i] = given(i);
    for (int back = 0; back < 2; back++) {
      for (int k = 0; k < n && s.sweeps[back] != SKIP; k++) {
        const int i = back ? n - 1 - k : k;
        T known = {};
        for (int j = lane; j < n; j += WARP)
          if (back ? j > i : j < i) known = mulAdd(a[i * s.strides.row + j * s.strides.col], x[j], known);
        known = total(known, WARP);
        if (lane == i % WARP) x[i] = s.sweeps[back] == DIVIDE ? divide(x[i] - known, a[i * (s.n + 1)]) : x[i] - known;
      }
    }
  }
}
