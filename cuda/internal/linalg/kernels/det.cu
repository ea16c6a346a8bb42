// det A = det P·∏ Uᵢᵢ, with one thread for each matrix.

enum { VALUE, SIGN, LOG_ABS };

struct Args {
  const T* lu;
  const int* order;
  T* out;  // of R, for LOG_ABS
  Index n, members, part;
};

KERNEL {
  const Index n = p.n;
  EACH_THREAD(member, p.members) {
    Scaled d = parity(p.order[member * (n + 1) + n]);
    T pivot = number(1);
    for (Index i = 0; i < n; i++) {
      pivot = p.lu[(member * n + i) * n + i];
      if (badPivot(pivot)) break;
      d.multiply(pivot);
    }
    const double size = hypot(d.fraction.re, d.fraction.im);
    if (p.part == LOG_ABS) {
      constexpr double LN2 = 0.693147180559945309417;
      const bool low = size < 0.75;  // keeps the two terms from cancelling near |det| = 1
      const double logAbs = log(low ? 2 * size : size) + double(d.exponent - low) * LN2;
      ((R*)p.out)[member] = R(isZero(pivot) ? -infinity() : isFinite(pivot) ? logAbs : notANumber());
    } else if (badPivot(pivot)) {
      p.out[member] = isZero(pivot) ? T{} : invalid();
    } else {
      p.out[member] = p.part == SIGN ? narrow(d.fraction / size) : d.value();
    }
  }
}
