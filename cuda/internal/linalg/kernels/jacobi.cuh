// What Jacobi's methods for eigenvalues and singular values share. A group of WIDTH lanes takes
// a matrix in shared memory, and lane j owns column j. In round r of a sweep of n, that column
// pairs with column r − j (mod n), so a sweep brings every two together once.

enum { NO_FAULT, NOT_FINITE, NO_CONVERGENCE, FAULTS };  // as backend.Fault
constexpr int MAX_SWEEPS = 60;                          // several times what any matrix has needed
constexpr R EPSILON = sizeof(R) == 4 ? 0x1p-23 : 0x1p-52;
constexpr R NEGLIGIBLE = EPSILON / 64;  // in a normalized matrix

// A Line is the column or the row of a tile that this lane owns.
struct Line {
  T* first;
  int step, length;
  DEVICE T& operator[](int i) const { return first[i * step]; }
};
DEVICE Line ownColumn(T* tile, int length) { return {tile + threadIdx.x % WIDTH, PITCH, length}; }
DEVICE Line ownRow(T* tile, int length) { return {tile + threadIdx.x % WIDTH * PITCH, 1, length}; }

DEVICE bool anyInWarp(bool yes) { return total(int(yes), WARP) > 0; }

DEVICE void setIdentity(Line column) {
  for (int i = 0; i < column.length; i++) column[i] = number(i == int(threadIdx.x % WIDTH));
}

// normalize divides a matrix by the 2^exponent that brings its greatest part into [½, 1).
// It clears one that is not finite, and returns the fault.
DEVICE int normalize(Line column, int& exponent) {
  R greatest = 0;
  for (int i = 0; i < column.length; i++) greatest = larger(greatest, largestPart(column[i]));
  greatest = reduce(greatest, WIDTH, [](R x, R y) { return larger(x, y); });
  const bool finite = isfinite(greatest);
  frexp(finite ? double(greatest) : 0.0, &exponent);
  for (int i = 0; i < column.length; i++) column[i] = finite ? narrow(Scaled::shift(widen(column[i]), -exponent)) : T{};
  return finite ? NO_FAULT : NOT_FINITE;
}

// A Rotation takes this lane's line x and its partner's y to c·x − s·y.
struct Rotation {
  int partner;
  R c, shift;  // shift is what this lane's diagonal element loses
  T s;

  // This one makes [own, conj(coupling); coupling, other] diagonal, by the smaller of the two
  // angles that do (Golub and Van Loan, Matrix Computations, §8.5.2). The partner finds the other half.
  DEVICE Rotation(int partner, bool needed, R own, R other, T coupling) : partner(partner), c(1), shift(0), s{} {
    if (!needed) return;
    const R delta = (other - own) / 2, square = squaredModulus(coupling), radius = sqrt(delta * delta + square);
    const bool rising = delta > 0 || (delta == 0 && int(threadIdx.x % WIDTH) < partner);
    const R u = 1 / (delta + (rising ? radius : -radius));
    shift = u * square;
    c = 1 / sqrt(1 + u * shift);
    s = coupling * (u * c);
  }

  DEVICE void apply(Line x, bool conjugate = false) const {
    for (int i = 0; i < x.length; i++) x[i] = mulAdd(-conj(s, conjugate), from(x[i], partner, WIDTH), x[i] * c);
  }
};

// converge calls round with each partner in turn, until no round of a sweep reports that it
// rotated. It returns the fault. A matrix that is done meets only the identity while others go on.
template <class F> DEVICE int converge(int n, F round) {
  const int lane = threadIdx.x % WIDTH;
  for (int sweep = 1;; sweep++) {
    bool rotated = false;
#pragma unroll 1
    for (int r = 0; r < n; r++) rotated |= round(lane < n ? (r + n - lane) % n : lane);
    if (!anyInWarp(rotated) || sweep == MAX_SWEEPS) return total(int(rotated), WIDTH) ? NO_CONVERGENCE : NO_FAULT;
  }
}

// place returns where this lane's key comes among the first n in ascending order. Ties keep theirs.
DEVICE int place(R key, int n) {
  int earlier = 0;
  for (int j = 0; j < n; j++) {
    const R other = from(key, j, WIDTH);
    earlier += other < key || (other == key && j < int(threadIdx.x % WIDTH));
  }
  return earlier;
}

// phase makes a unit vector follow the rule of backend.Spectral, and returns what it multiplied by.
DEVICE T phase(Line x) {
  R greatest = 0;
  for (int i = 0; i < x.length; i++) greatest = larger(greatest, squaredModulus(x[i]));
  int lead = 0;
  while (4 * squaredModulus(x[lead]) < greatest) lead++;
  const R size = modulus(x[lead]);
  const T turn = conj(x[lead]) / size;
  for (int i = 0; i < x.length; i++) x[i] = i == lead ? number(size) : x[i] * turn;
  return turn;
}
