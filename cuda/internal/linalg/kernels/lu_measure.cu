// Starts the screen of large matrices, with one warp for each row and column. The probe
// is then left to a substitution, so its signs are arbitrary and not chosen on the way.

KERNEL {
  const Index n = p.n, items = p.members * n;
  EACH_TEAM(item, items, WARP) {
    const Index member = item / n, i = item % n;
    R* const peaks = p.peaks + member * 3 * n;
    measure(p, member, i, item < items, WARP, peaks);
    if (item < items && threadIdx.x % WARP == 0) p.vectors[items + item] = number(peaks[n + i] * (4 * spread(i) - 2));
  }
}
