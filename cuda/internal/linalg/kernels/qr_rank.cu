// Zeroes the first diagonal element of a row-major R that is rounding noise, by the rule of
// backend.RankTolerance. One thread takes each column, in a launch for each phase.
//
// The rule needs column j as a combination of the earlier ones. At a small order the thread solves
// for that in row j, which has just enough room left of the diagonal. At a large one, SPLIT
// sets up one triangular system for all columns, with nothing in it that could spread NaN.

enum { MEASURE, SPLIT, JUDGE, CLEAR };

struct Args {
  T* r;
  R* norms;
  Status* first;  // each member's first noisy column, with every bit set to begin with
  T *whole, *strict;
  const T* combinations;  // if set, whole⁻¹·strict
  Index n, members, phase;
  double drop, sudden, small, gradual;
};

DEVICE R columnNorm(const T* r, Index n, Index j) {
  R scale = 0, squares = 0;
  for (Index i = 0; i <= j; i++) scale = larger(scale, largestPart(r[i * n + j]));
  for (Index i = 0; i <= j && scale != 0; i++) squares += squaredModulus(r[i * n + j] / scale);
  return scale * sqrt(squares);
}

DEVICE bool isNoise(const Args& p, Index member, Index j) {
  const Index n = p.n;
  T* const r = p.r + member * n * n;
  const R* const norms = p.norms + member * n;
  T* const c = r + j * n;
  const double size = modulus(c[j]);
  if (size == 0 || j == 0) return size == 0;
  const double sine = size / norms[j], previous = double(modulus(r[(j - 1) * (n + 1)])) / norms[j - 1];
  const bool dropped = sine <= p.drop * previous;
  if (!dropped && !(sine <= p.small)) return false;
  double terms = 0;
  for (Index i = j - 1; i >= 0; i--) {
    T sum = r[i * n + j];
    for (Index k = i + 1; k < j && !p.combinations; k++) sum = mulAdd(-r[i * n + k], c[k], sum);
    c[i] = p.combinations ? p.combinations[(member * n + i) * n + j] : divide(sum, r[i * n + i]);
    terms += double(modulus(c[i])) * norms[i];
  }
  for (Index i = 0; i < j; i++) c[i] = T{};
  return size <= (dropped ? p.sudden : p.gradual) * terms;
}

KERNEL {
  EACH_THREAD(item, p.members * p.n) {
    const Index member = item / p.n, j = item % p.n;
    T* const r = p.r + member * p.n * p.n;
    if (p.phase == MEASURE) p.norms[item] = columnNorm(r, p.n, j);
    for (Index i = 0; i < p.n && p.phase == SPLIT; i++) {
      const Index at = (member * p.n + i) * p.n + j;
      p.strict[at] = i < j && isFinite(p.r[at]) ? p.r[at] : T{};
      p.whole[at] = i != j ? p.strict[at] : badPivot(p.r[at]) ? number(1) : p.r[at];
    }
    if (p.phase == JUDGE && isNoise(p, member, j)) atomicMin(p.first + member, Status(j));
    if (p.phase == CLEAR && p.first[member] == Status(j)) r[j * p.n + j] = T{};
  }
}
