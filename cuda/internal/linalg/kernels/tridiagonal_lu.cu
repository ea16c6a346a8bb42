// Gaussian elimination with partial pivoting, with one thread for each tridiagonal matrix.
// The screen runs alongside, and ends as in lu_screen.cu. A column grows by 2 at most, and of the rows only one changes.

struct Args {
  const T* diagonals[3];  // each at the first element that lies in the matrix
  Index steps[3];
  Factors lu;
  T* vectors;  // room for three for each member, interleaved
  Status* status;
  Screen screen;
  Loop members;
  Axes<3> axes;
};

// A Tridiagonal is a member, as isRegular needs it.
struct Tridiagonal {
  const Args& args;
  Index n, member, at[3];

  DEVICE T read(int which, Index i) const { return args.diagonals[which][at[which] + i * args.steps[which]]; }
  template <class F> DEVICE void each(F f) const {
    for (Index i = 0; i < n; i++) f(i);
  }
  DEVICE R weigh(Index i, Vector x, bool adjoint) const {
    R sum = modulus(read(1, i)) * modulus(x[i]);
    if (i > 0) sum += modulus(adjoint ? read(2, i - 1) : read(0, i - 1)) * modulus(x[i - 1]);
    if (i + 1 < n) sum += modulus(adjoint ? read(0, i) : read(2, i)) * modulus(x[i + 1]);
    return sum;
  }
  DEVICE void solve(Vector x, bool adjoint) const {
    auto element = [&](Index i) -> T& { return x[i]; };
    args.lu.solve(member, adjoint, adjoint, element, element, element);
  }
};

KERNEL {
  const Index n = p.lu.n;
  EACH_THREAD(member, p.lu.members) {
    Tridiagonal m{p, n, member, {}};
    p.axes.advance(p.members, member, m.at);

    T d = m.read(1, 0), e = m.read(2, 0);  // what is left of row j
    R column = largestPart(d), over = largestPart(e), own = larger(column, over);  // own is that row's peak
    T sum{}, later{};  // what the probe's next two equations have gained
    Range range;
    range.add(own);
    Index bad = n;
    bool grown = false, doubtful = false;
    auto probe = [&](T u0, T u1, T u2, bool carried) {
      const T y = divide(nudged(sum, column), u0);
      sum = mulAdd(-y, u1, later), later = -y * u2;
      doubtful |= !(merit(y) < p.screen.probe) || badPivot(u0);
      grown |= carried && larger(largestPart(u0), largestPart(u1)) > R(p.screen.rowGrowth) * own;
    };
    for (Index j = 0; j + 1 < n; j++) {
      const T sub = m.read(0, j), next = m.read(1, j + 1), beyond = j + 2 < n ? m.read(2, j + 1) : T{};
      const bool swap = merit(sub) > merit(d);
      const T u0 = swap ? sub : d, u1 = swap ? next : e, u2 = swap ? beyond : T{};
      const T l = divide(swap ? d : sub, u0);
      d = mulAdd(-l, u1, swap ? e : next);
      e = swap ? -l * u2 : beyond;
      if (badPivot(u0)) bad = least(bad, j);
      p.lu.at(L, j, member) = l, p.lu.at(U0, j, member) = u0, p.lu.at(U1, j, member) = u1, p.lu.at(U2, j, member) = u2;
      p.lu.swaps[j * p.lu.members + member] = swap;

      column = larger(column, largestPart(sub));
      probe(u0, u1, u2, !swap);
      column = larger(over, largestPart(next)), over = largestPart(beyond);
      const R peak = larger(larger(largestPart(sub), largestPart(next)), over);
      range.add(peak);
      own = swap ? own : peak;
    }
    p.lu.at(U0, n - 1, member) = d, p.lu.at(U1, n - 1, member) = T{}, p.lu.at(U2, n - 1, member) = T{};
    p.lu.bad[member] = bad = badPivot(d) ? least(bad, n - 1) : bad;

    probe(d, T{}, T{}, true);
    auto vector = [&](int which) { return Vector{p.vectors + which * n * p.lu.members + member, p.lu.members}; };
    if (!isfinite(range.high)) continue;
    if (grown || (doubtful && (range.isExtreme() || (bad == n && !isRegular(m, vector(0), vector(1), vector(2), p.screen.epsilon)))))
      report(p.status, member, n, 0);
  }
}
