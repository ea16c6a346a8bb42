// Runs before and after NVIDIA's getrf, with one warp for each column, to mend two faults.
//
// getrf multiplies by a pivot's reciprocal, which overflows for a subnormal one. Scaling a column
// by a power of two changes no choice of pivot and no digit of L, so each column that has room to
// grow is lifted until none of its subnormal numbers is left, and its part of U is lowered afterwards.
//
// getrf may also lose a NaN, or pass over one and settle for a zero. So a column
// that is not finite, before or after, gets NaN for its pivot.

struct Args {
  T* lu;
  R* lifts;  // NaN for a column that was not finite
  Index n, members, after;
};

KERNEL {
  constexpr R LIFT = sizeof(R) == 4 ? R(0x1p26) : R(0x1p55), CEILING = R(sizeof(R) == 4 ? 0x1p32 : 0x1p512);
  const int lane = threadIdx.x % WARP;
  EACH_TEAM(column, p.members * p.n, WARP) {
    const Index rows = column < p.members * p.n ? p.n : 0, j = column % p.n;
    T* const a = p.lu + column * p.n;
    R largest = 0;
    for (Index i = lane; i < rows; i += WARP) largest = larger(largest, largestPart(a[i]));
    largest = reduce(largest, WARP, [](R x, R y) { return larger(x, y); });
    if (rows == 0) continue;

    if (!p.after) {
      if (lane == 0) p.lifts[column] = largest < CEILING ? LIFT : isfinite(largest) ? R(1) : R(notANumber());
      for (Index i = lane; i < rows && largest < CEILING; i += WARP) a[i] = a[i] * LIFT;
      continue;
    }
    const R lift = p.lifts[column];
    for (Index i = lane; i <= j && lift == LIFT; i += WARP) a[i] = a[i] * (1 / LIFT);
    if ((isnan(lift) || !isfinite(largest)) && lane == j % WARP) a[j] = invalid();
  }
}
