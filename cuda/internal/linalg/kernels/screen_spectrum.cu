// Marks each finite member that cuSOLVER has failed on, whether it says so or only leaves NaN or Inf.

struct Args {
  Spectrum spectrum;
  Status* lost;  // one for each member, with every bit set to begin with
  Divisor size;  // the elements in the largest of a member's results
};

KERNEL {
  const Spectrum& s = p.spectrum;
  EACH_THREAD(item, s.members * p.size.value) {
    Index member = item;
    const Index i = p.size.split(member);
    auto spoilt = [&](const T* vectors, Index size) { return vectors && i < size && !isFinite(vectors[member * size + i]); };
    const bool noValue = i < s.k && (s.info[member] || !isfinite(s.values[member * s.k + i]));
    if (s.magnitudes[member] != NOT_A_MAGNITUDE && (noValue || spoilt(s.u, s.m * s.k) || spoilt(s.vh, s.k * s.n))) atomicMin(p.lost + member, Status(0));
  }
}
