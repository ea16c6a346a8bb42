// The arguments of the screen of LU factors, and the peaks that it starts from.

struct Args {
  const T* a;
  const T* lu;
  const int* order;
  R* peaks;    // for each member: those of P·A's rows, then of its columns, then whether U grew in each
  T* vectors;  // three arrays with a vector for each member; the first is the probe
  Status* status;
  Index n, members;
  Index measured;  // whether lu_measure.cu and a substitution have filled in the peaks and the probe
  Screen screen;
};

// measure finds the peaks of a member's row and column i. The given number of adjacent lanes share the work.
DEVICE void measure(const Args& p, Index member, Index i, bool active, int lanes, R* peaks) {
  const Index n = p.n;
  const T *const a = p.a + member * n * n, *const u = p.lu + member * n * n;
  const Index source = active ? p.order[member * (n + 1) + i] : 0;
  const int lane = threadIdx.x % lanes;
  R row = 0, column = 0, uRow = 0, uColumn = 0;
  for (Index k = lane; k < n && active; k += lanes) {
    row = larger(row, largestPart(a[source * n + k])), column = larger(column, largestPart(a[k * n + i]));
    if (k >= i) uRow = larger(uRow, largestPart(u[k * n + i]));
    if (k <= i) uColumn = larger(uColumn, largestPart(u[i * n + k]));
  }
  auto greatest = [&](R peak) { return reduce(peak, lanes, [](R x, R y) { return larger(x, y); }); };
  row = greatest(row), column = greatest(column), uRow = greatest(uRow), uColumn = greatest(uColumn);
  if (active && lane == 0)
    peaks[i] = row, peaks[n + i] = column, peaks[2 * n + i] = !(uRow <= p.screen.rowGrowth * row && uColumn <= p.screen.growth * column);
}
