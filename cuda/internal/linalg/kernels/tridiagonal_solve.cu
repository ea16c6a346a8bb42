// Substitution with tridiagonal factors, with one thread for each right-hand side.

struct Args {
  Factors lu;
  const T* b;
  T* x;
  T* between;  // what the first sweep leaves for the second, interleaved
  Status* status;
  Index transpose, conjugate;
  Columns layout;
};

KERNEL {
  const Index n = p.lu.n, columns = p.layout.columns.size, items = p.lu.members * columns;
  EACH_THREAD(item, items) {
    const Index member = item / columns;
    Index at[2] = {};
    p.layout.axes.advance(p.layout.members, member, at);
    p.layout.axes.advance(p.layout.columns, item % columns, at);
    auto b = [&](Index i) { return p.b[at[B] + i * p.layout.rowStride[B]]; };
    auto x = [&](Index i) -> T& { return p.x[at[X] + i * p.layout.rowStride[X]]; };
    auto y = [&](Index i) -> T& { return p.between[i * items + item]; };

    if (const Index bad = p.lu.bad[member]; bad < n) {
      report(p.status, member, n, bad);
      for (Index i = 0; i < n; i++) x(i) = invalid();
    } else {
      p.lu.solve(member, p.transpose, p.conjugate, b, x, y);
    }
  }
}
