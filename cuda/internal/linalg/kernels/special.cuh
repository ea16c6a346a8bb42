// The special functions of backend.Fn, by the formulas of gamma.go and normal.go in the CPU's
// package elementwise, which explain them. Those that CUDA lacks work in double precision.

#if !COMPLEX
DEVICE bool isOrder(double n, double lowest) { return n >= lowest && n <= 1000 && n == floor(n); }

DEVICE double stirling(int i) {
  const double c[] = {1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12, -3617.0 / 8160};
  return c[i];
}

DEVICE double stirlingSeries(double u, double v, double& difference) {
  double sum = difference = 0;
#pragma unroll
  for (int i = 7; i >= 0; i--) sum += stirling(i), difference = difference * v + sum, sum *= u;
  return sum;
}

DEVICE double positiveDigamma(double x) {
  constexpr double ROOT = 0x1.762d86356be3fp0, ROOT_REST = 9.549995429965697e-17, FAR = 10;
  double difference;
  if (!(x < FAR)) return log(x) - (0.5 / x + stirlingSeries(1 / (x * x), 0, difference));
  const double a = x + FAR, b = ROOT + FAR, distance = x - ROOT - ROOT_REST, u = 1 / (a * a), v = 1 / (b * b);
  stirlingSeries(u, v, difference);
  double slope = difference * (a + b) * u * v + 0.5 / (a * b);
  for (double k = FAR - 1; k > 0; k--) slope += 1 / ((x + k) * (ROOT + k));
  return log1p(distance / b) + distance * slope + distance / ROOT / x;
}

DEVICE double positiveZeta(double x, double s) {
  const double direct = fmax(0.0, ceil(12 + 1.5 * s - x)), a = x + direct;
  double tail = 0, factor = s / (a * a);
#pragma unroll
  for (int k = 2; k <= 16; k += 2) tail += stirling(k / 2 - 1) * factor, factor *= (s + k - 1) * (s + k) / (k * (k + 1) * a * a);
  double sum = pow(a, 1 - s) * (1 / (s - 1) + (0.5 / a + tail));
  for (double k = direct - 1; k >= 0; k--) sum += pow(k == 0 ? x : x + k, -s);
  return sum;
}

DEVICE double gaussian(double x, double c) {
  if (fabs(x) > 40) return 0;
  const double square = fma(x, x, 0.0), e = exp(-c * square);
  return e - e * c * fma(x, x, -square);
}

// continuedRatio is MomentRatio for x < −0.5.
DEVICE double continuedRatio(double x, double n) {
  const double root = sqrt(n) - 15 / x, depth = ceil(root * root) + 12;
  double r = (depth + 0.5) / (sqrt(x * x / 4 + depth + 0.5) - x / 2);
  for (double k = depth; k >= n; k--) r = k / (r - x);
  return r;
}

constexpr double SQRT_2 = 1.4142135623730951, SQRT_2PI = 2.5066282746310007;

DEVICE double hazard(double t) {
  return t > 6 ? t + continuedRatio(-t, 1) : 2 / SQRT_2PI * gaussian(t / SQRT_2, 1) / erfc(t / SQRT_2);
}

DEVICE double inverseMills(double x) { return x > 0 ? gaussian(x, 0.5) / SQRT_2PI / (1 - erfc(x / SQRT_2) / 2) : hazard(-x); }

DEVICE T Lgamma(T x) { return lgamma(double(x)); }
DEVICE T Erf(T x) { return erf(x); }
DEVICE T Erfc(T x) { return erfc(x); }
DEVICE T Gaussian(T x) { return gaussian(x, 1); }
DEVICE T InverseMills(T x) { return inverseMills(x); }
DEVICE T Atan2(T y, T x) { return atan2(y, x); }

DEVICE T Digamma(double x) {
  constexpr double PI = 3.141592653589793;
  if (!(x < 0)) return positiveDigamma(x);
  const double r = x - round(x);
  return r == 0 ? notANumber() : positiveDigamma(1 - x) - PI / tan(PI * r);
}

DEVICE T Zeta(double x, double s) {
  if (!isOrder(s, 2)) return notANumber();
  if (!(x < 0)) return positiveZeta(x, s);
  const double r = x - round(x), sign = 1 - 2 * (int(s) % 2);
  if (r == 0 && sign < 0) return notANumber();
  return pow(r, -s) + (positiveZeta(1 + r, s) + sign * (positiveZeta(1 - r, s) - positiveZeta(1 - x, s)));
}

DEVICE T Trigamma(T x) { return Zeta(x, 2); }

DEVICE T LogNormalCDF(double x) {
  return x > 0 ? log1p(-gaussian(x, 0.5) / SQRT_2PI / hazard(x)) : -(x / 2 * x + log(SQRT_2PI * hazard(-x)));
}

DEVICE T InverseMillsSlope(double x) {
  if (x < -0.5) {
    const double near = fmax(x, -0x1p30), mean = continuedRatio(near, 1);
    return (near - mean) * mean;
  }
  const double lambda = inverseMills(x);
  return -lambda * (fmin(x, 40.0) + lambda);
}

DEVICE T MomentRatio(double x, double n) {
  if (!isOrder(n, 1)) return notANumber();
  if (x < -0.5) return continuedRatio(x, n);
  double r = x + inverseMills(x);
  for (double k = 1; k < n; k++) r = x + k / r;
  return r;
}

DEVICE T Atan2Slope(double x, double y) {
  const double size = larger(fabs(x), fabs(y));
  if (size == 0 || isinf(size)) return 0;
  int e;
  frexp(fmax(size, 0x1p-1022), &e);
  const double scale = ldexp(1.0, 1 - e);
  x *= scale, y *= scale;
  return x * scale / (x * x + y * y);
}
#endif
