// What the dense and the tridiagonal form of a backend.Screen share.

struct Screen { double growth, rowGrowth, probe, epsilon; };

// nudged returns t moved away from 0 by a column's peak, which is how the probe chooses its signs.
DEVICE T nudged(T t, R peak) { return t + number(copysign(peak, real(t))); }

// spread returns numbers in [0, 1) that no matrix is likely to be orthogonal to.
DEVICE R spread(Index i) {
  const double x = double(i + 1) * double(i + 1) * 1.618033988749895;
  return R(x - floor(x));
}

// A Range holds the extremes of the peaks of A's rows, apart from 0.
struct Range {
  R low = R(infinity()), high = 0;

  DEVICE void add(R peak) { low = peak > 0 ? least(low, peak) : low, high = larger(high, peak); }
  // If rows are this far apart, a multiplier may have underflowed.
  DEVICE bool isExtreme() const { return low < high * R(sizeof(R) == 4 ? 0x1p-90 : 0x1p-900); }
};

// A Vector is some evenly spaced elements.
struct Vector {
  T* first;
  Index step;
  DEVICE T& operator[](Index i) const { return first[i * step]; }
};

// isRegular reports whether ρ(|A⁻¹|·|A|) is safely under 1/ε, by the estimate that the CPU's radius explains.
// Only the CPU, which can scale A, decides that it is not. A Matrix has its order n, and these:
//
//	each(f)              calls f(i) for each i < n, and then waits for the rest of the team
//	weigh(i, x, adjoint) is element i of |A|·|x|, or of |A|ᵀ·|x|
//	solve(x, adjoint)    overwrites x with A⁻¹·x, or with A⁻ᴴ·x
template <class Matrix> DEVICE bool isRegular(const Matrix& m, Vector z, Vector y, Vector spare, double epsilon) {
  m.each([&](Index i) { z[i] = y[i] = number(spread(i) - R(0.5)); });
  double sums[2];  // |y|ᵀ·|A|·|z|, before and after the last step
#pragma unroll 1
  for (int step = 0; step < 6; step++) {
    if (step >= 4) {
      m.each([&](Index i) { spare[i] = number(modulus(y[i]) * m.weigh(i, z, false)); });
      double sum = 0;
      for (Index i = 0; i < m.n; i++) sum += real(spare[i]);
      sums[step - 4] = sum;
      m.each([](Index) {});
      if (step == 5) break;
    }
    const bool adjoint = step % 2;
    const Vector old = adjoint ? y : z, other = adjoint ? z : y;
    m.each([&](Index i) {
      // Without the jitter, a matrix with a checkerboard of signs could give the start back unchanged.
      const R size = modulus(other[i]), jitter = step == 0 ? 1 + spread(m.n + i) : 1;
      spare[i] = (size > 0 ? other[i] / size : number(1)) * (jitter * m.weigh(i, old, adjoint));
    });
    m.solve(spare, adjoint);
    (adjoint ? y : z) = spare, spare = old;
  }
  return isfinite(sums[0]) && 2 * epsilon * sums[1] < sums[0];
}
