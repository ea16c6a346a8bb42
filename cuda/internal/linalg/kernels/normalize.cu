// Readies matrices for cuSOLVER's syevd and gesvd, which promise nothing near overflow or for NaN.
// The first launch finds each member's greatest part. The second divides
// the member by the power of two that brings that into [½, 1), or clears it if it is not finite.

struct Args {
  T* a;
  Status* magnitudes;  // one for each member, with every bit set to begin with
  Index size, pieces, members, phase;
};

KERNEL {
  const int lane = threadIdx.x % WARP;
  EACH_TEAM(item, p.members * p.pieces, WARP) {
    const Index member = item / p.pieces, share = (p.size + p.pieces - 1) / p.pieces, first = item % p.pieces * share;
    const Index end = member < p.members ? least(first + share, p.size) : 0;
    T* const a = p.a + member * p.size;
    if (p.phase == 0) {
      R greatest = 0;
      for (Index i = first + lane; i < end; i += WARP) greatest = larger(greatest, largestPart(a[i]));
      greatest = reduce(greatest, WARP, [](R x, R y) { return larger(x, y); });
      if (lane == 0 && member < p.members) atomicMin(p.magnitudes + member, magnitudeOf(greatest));
    } else if (member < p.members) {
      const Status magnitude = p.magnitudes[member];
      for (Index i = first + lane; i < end; i += WARP)
        a[i] = magnitude == NOT_A_MAGNITUDE ? T{} : narrow(Scaled::shift(widen(a[i]), -exponentOf(magnitude)));
    }
  }
}
