// A Scaled is fraction·2^exponent: a product that cannot overflow or underflow on the way.
struct Scaled {
  Z fraction;
  Index exponent;

  DEVICE static Z shift(Z a, int by) { return {ldexp(a.re, by), ldexp(a.im, by)}; }
  DEVICE Z normalized(Z a) {
    int e;
    frexp(fmax(fabs(a.re), fabs(a.im)), &e);
    exponent += e;
    return shift(a, -e);
  }
  DEVICE void multiply(T a) {
    const Z factor = normalized(widen(a));
    fraction = normalized(fraction * factor);
  }
  DEVICE T value() const {
    constexpr Index BEYOND = 4096;  // any double's range
    return narrow(shift(fraction, int(exponent < -BEYOND ? -BEYOND : least(exponent, BEYOND))));
  }
};

// parity is the determinant of a permutation.
DEVICE Scaled parity(int exchanges) { return {{exchanges % 2 ? -1.0 : 1.0, 0}, 0}; }

// A pivot is tiny if it is under the square root of the least normal number. Dividing by one may overflow.
DEVICE bool isTiny(T pivot) { return largestPart(pivot) < R(sizeof(R) == 4 ? 0x1p-63 : 0x1p-511); }
