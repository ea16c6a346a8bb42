// Running sums, or with MAXIMUM the greatest of the earlier elements, along lines that are cut into pieces.
// A group of lanes takes a piece. A first launch, without out, stores the total of each piece, and the second
// starts each from the totals before it. Within a piece the lanes double their reach (Hillis and Steele, 1986).

struct Args {
  T* out;
  const T* x;
  const R* levels;  // may be null
  Z* totals;
  Index outer, length, inner, backwards, pieces, pieceLength, lanes;
};

#if MAXIMUM
DEVICE Z nothing() { return {-infinity(), 0}; }
DEVICE Z join(Z a, Z b) { return b.re > a.re || a.re != a.re ? b : a; }
#else
DEVICE Z nothing() { return {-0.0, -0.0}; }
DEVICE Z join(Z a, Z b) { return a + b; }
#endif

// decayed moves a sum from one level to another.
DEVICE Z decayed(Z sum, R before, R after) { return before == after ? sum : sum * exp(-fabs(double(after) - double(before))); }

KERNEL {
  const int lanes = int(p.lanes), lane = threadIdx.x % lanes;
  const Index size = p.outer * p.pieces * p.inner;
  EACH_TEAM(item, size, lanes) {
    const bool exists = item < size;
    const Index row = item / p.inner, piece = row % p.pieces, start = piece * p.pieceLength;
    const Index line = row / p.pieces * p.length * p.inner + item % p.inner;
    const auto at = [&](Index i) { return line + (p.backwards ? p.length - 1 - i : i) * p.inner; };
    const auto levelAt = [&](Index i) { return p.levels && exists ? p.levels[at(least(i, p.length - 1))] : R(0); };

    Z carry = nothing();
    R carryLevel = levelAt(start);
    for (Index k = lane; p.out && exists && k < piece; k += lanes)
      carry = join(carry, decayed(p.totals[item - (piece - k) * p.inner], levelAt((k + 1) * p.pieceLength - 1), carryLevel));
    carry = reduce(carry, lanes, [](Z a, Z b) { return join(a, b); });

    for (Index i = start + lane; i - lane < start + p.pieceLength; i += lanes) {
      const bool inside = exists && i < p.length;
      const R level = levelAt(i);
      Z sum = inside && i >= MAXIMUM ? widen(p.x[at(i - MAXIMUM)]) : nothing();
      for (int reach = 1; reach < lanes; reach *= 2) {
        const int source = lane >= reach ? lane - reach : lane;
        const Z earlier = from(sum, source, lanes);
        const R earlierLevel = from(level, source, lanes);
        if (lane >= reach) sum = join(decayed(earlier, earlierLevel, level), sum);
      }
      sum = join(decayed(carry, carryLevel, level), sum);
      if (p.out && inside) p.out[at(i)] = narrow(sum);
      carry = from(sum, lanes - 1, lanes), carryLevel = from(level, lanes - 1, lanes);
    }
    if (!p.out && exists && lane == 0) p.totals[item] = carry;
  }
}
