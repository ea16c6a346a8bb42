// Substitution with one thread for each column, so that parts is the number of columns.

KERNEL {
  const System& s = p.system;
  const Columns& layout = p.layout;
  const int n = int(s.n);
  EACH_TEAM(item, layout.members.size * p.parts.value, 1) {
    Index member = item, first = item - threadIdx.x % WARP, last = first + WARP - 1;
    const Index column = p.parts.split(member);
    p.parts.split(first), p.parts.split(last);
    const Room room(n, least(last + 1, layout.members.size) - first);
    Square a;
    room.load(a, s.a + first * n * n, int(member - first), s.strides);
    if (member >= layout.members.size) continue;

    Index at[2] = {};
    layout.axes.advance(layout.members, member, at);
    layout.axes.advance(layout.columns, column, at);
    T v[WIDTH] = {};
    UPTO(i, 0, n) v[i] = p.b[at[B] + s.row(B, member, i) * layout.rowStride[B]];

    int bad = n;
    DOWNFROM(i, n) if (s.divides() && badPivot(a[i][i])) bad = i;
    if (bad < n && column == 0) report(p.status, member, n, bad);

    if (s.sweeps[0] != SKIP) UPTO(j, 0, n) {
      if (s.sweeps[0] == DIVIDE) v[j] = divide(v[j], conj(a[j][j], s.conjugate));
      UPTO(i, j + 1, n) v[i] = mulAdd(-conj(a[i][j], s.conjugate), v[j], v[i]);
    }
    if (s.sweeps[1] != SKIP) DOWNFROM(j, n) {
      if (s.sweeps[1] == DIVIDE) v[j] = divide(v[j], conj(a[j][j], s.conjugate));
      UPTO(i, 0, j) v[i] = mulAdd(-conj(a[i][j], s.conjugate), v[j], v[i]);
    }
    UPTO(i, 0, n) p.x[at[X] + s.row(X, member, i) * layout.rowStride[X]] = bad < n ? invalid() : v[i];
  }
}
