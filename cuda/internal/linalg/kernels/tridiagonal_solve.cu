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
    auto factor = [&](int part, Index j) { return conj(p.lu.at(part, j, member), p.conjugate); };
    auto swapped = [&](Index j) { return p.lu.swaps[j * p.lu.members + member] != 0; };

    if (const Index bad = p.lu.bad[member]; bad < n) {
      report(p.status, member, n, bad);
      for (Index i = 0; i < n; i++) x(i) = invalid();
    } else if (p.transpose) {
      T known{}, next{}, afterNext{};  // the last two are what the unknowns so far add to the coming equations
      for (Index i = 0; i < n; i++) {
        y(i) = known = divide(b(i) + next, factor(U0, i));
        next = mulAdd(-factor(U1, i), known, afterNext), afterNext = -factor(U2, i) * known;
      }
      for (Index j = n - 2; j >= 0; j--) {
        const T top = mulAdd(-factor(L, j), known, y(j));
        x(j + 1) = swapped(j) ? top : known;
        known = swapped(j) ? known : top;
      }
      x(0) = known;
    } else {
      T rest = b(0), x1{}, x2{};
      for (Index j = 0; j + 1 < n; j++) {
        const T next = b(j + 1), top = swapped(j) ? next : rest;
        rest = mulAdd(-factor(L, j), top, swapped(j) ? rest : next);
        y(j) = top;
      }
      y(n - 1) = rest;
      for (Index i = n - 1; i >= 0; i--) {
        const T sum = mulAdd(-factor(U1, i), x1, mulAdd(-factor(U2, i), x2, y(i)));
        x2 = x1;
        x(i) = x1 = divide(sum, factor(U0, i));
      }
    }
  }
}
