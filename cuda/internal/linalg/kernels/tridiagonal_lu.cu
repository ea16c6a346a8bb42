// Gaussian elimination with partial pivoting, with one thread for each tridiagonal matrix.

struct Args {
  const T* diagonals[3];  // each at the first element that lies in the matrix
  Index steps[3];
  Factors lu;
  Loop members;
  Axes<3> axes;
};

KERNEL {
  const Index n = p.lu.n;
  EACH_THREAD(member, p.lu.members) {
    Index at[3] = {};
    p.axes.advance(p.members, member, at);
    auto read = [&](int which, Index i) { return p.diagonals[which][at[which] + i * p.steps[which]]; };

    T d = read(1, 0), e = read(2, 0);  // what is left of row j
    Index bad = n;
    for (Index j = 0; j + 1 < n; j++) {
      const T sub = read(0, j), next = read(1, j + 1), beyond = j + 2 < n ? read(2, j + 1) : T{};
      const bool swap = merit(sub) > merit(d);
      const T u0 = swap ? sub : d, u1 = swap ? next : e, u2 = swap ? beyond : T{};
      const T l = divide(swap ? d : sub, u0);
      d = mulAdd(-l, u1, swap ? e : next);
      e = swap ? -l * u2 : beyond;
      if (badPivot(u0)) bad = least(bad, j);
      p.lu.at(L, j, member) = l, p.lu.at(U0, j, member) = u0, p.lu.at(U1, j, member) = u1, p.lu.at(U2, j, member) = u2;
      p.lu.swaps[j * p.lu.members + member] = swap;
    }
    p.lu.at(U0, n - 1, member) = d, p.lu.at(U1, n - 1, member) = T{}, p.lu.at(U2, n - 1, member) = T{};
    p.lu.bad[member] = badPivot(d) ? least(bad, n - 1) : bad;
  }
}
