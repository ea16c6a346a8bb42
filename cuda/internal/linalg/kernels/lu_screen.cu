// Reports whether any member's LU factors must be redone on the CPU. A thread takes each
// matrix of an order up to SOLO, or if that is 0, a block does.
//
// A member that is not finite is left alone. So is one with a zero pivot, unless scaling may be to blame.

// A Dense is P·A, as isRegular needs it.
struct Dense {
  const T *a, *lu;
  const int* order;
  Index n;

  template <class F> DEVICE void each(F f) const {
    for (Index i = SOLO ? 0 : threadIdx.x; i < n; i += SOLO ? 1 : blockDim.x) f(i);
    if (!SOLO) __syncthreads();
  }
  DEVICE T factor(Index i, Index j, bool adjoint) const { return adjoint ? conj(lu[i * n + j]) : lu[j * n + i]; }

  DEVICE R weigh(Index i, Vector x, bool adjoint) const {
    R sum = 0;
    for (Index k = 0; k < n; k++) sum += modulus(adjoint ? a[order[k] * n + i] : a[order[i] * n + k]) * modulus(x[k]);
    return sum;
  }

  // solve divides by the pivots only after each sweep, since the team is still reading.
  DEVICE void solve(Vector x, bool adjoint) const {
#pragma unroll 1
    for (int upper = 0; upper < 2; upper++) {
      auto solved = [&](Index i) { return upper != adjoint ? divide(x[i], factor(i, i, adjoint)) : x[i]; };
      for (Index step = 0; step < n; step++) {
        const Index j = upper ? n - 1 - step : step;
        const T known = solved(j);
        each([&](Index i) {
          if (upper ? i < j : i > j) x[i] = mulAdd(-factor(i, j, adjoint), known, x[i]);
        });
      }
      each([&](Index i) { x[i] = solved(i); });
    }
  }
};

KERNEL {
  const Index n = p.n, teams = SOLO ? blockDim.x : 1;
  R ownPeaks[3 * SOLO + 1];
  T ownVectors[3 * SOLO + 1];
  for (Index member = blockIdx.x * teams + threadIdx.x % teams; member < p.members; member += gridDim.x * teams) {
    const Dense m{p.a + member * n * n, p.lu + member * n * n, p.order + member * (n + 1), n};
    R* const peaks = SOLO ? ownPeaks : p.peaks + member * 3 * n;
    auto vector = [&](int which) { return Vector{SOLO ? ownVectors + which * SOLO : p.vectors + (which * p.members + member) * n, 1}; };
    const Vector probe = vector(0);
    if (!p.measured) m.each([&](Index i) { measure(p, member, i, true, 1, peaks), probe[i] = T{}; });

    Range range;
    bool grown = false, bad = false, doubtful = false;
    for (Index j = 0; j < n; j++) {
      const T pivot = m.factor(j, j, false);
      range.add(peaks[j]);
      grown |= peaks[2 * n + j] != 0, bad |= badPivot(pivot);
      const T y = divide(nudged(p.measured ? probe[j] * pivot : probe[j], peaks[n + j]), pivot);
      doubtful |= !(merit(y) < p.screen.probe);
      if (!p.measured)
        m.each([&](Index i) {
          if (i > j) probe[i] = mulAdd(-m.factor(j, i, false), y, probe[i]);
        });
    }
    m.each([](Index) {});
    if (!isfinite(range.high)) continue;
    if (grown || (doubtful && (range.isExtreme() || (!bad && !isRegular(m, probe, vector(1), vector(2), p.screen.epsilon)))))
      if (SOLO || threadIdx.x == 0) report(p.status, member, n, 0);
  }
}
