// The functions of backend.Fn, by the formulas of the CPU's package elementwise, which explains
// them. The complex ones work in double precision, and follow Go's math/cmplx (and so C99's
// Annex G) at zeros, infinities and branch cuts.

#if COMPLEX
DEVICE bool bounded(Z a) { return isfinite(a.re) && isfinite(a.im); }
DEVICE bool zero(Z a) { return a.re == 0 && a.im == 0; }

// extreme reports whether a is finite and not 0, but near an end of the range.
DEVICE bool extreme(Z a) {
  const double size = fmax(fabs(a.re), fabs(a.im));
  return bounded(a) && size > 0 && (size < 0x1p-500 || size > 0x1p500);
}

DEVICE Z shifted(Z a, int e) { return {ldexp(a.re, e), ldexp(a.im, e)}; }

// tame divides an extreme a by a power of two, and returns the exponent.
DEVICE int tame(Z& a) {
  int e = 0;
  if (extreme(a)) frexp(fmax(fabs(a.re), fabs(a.im)), &e), a = shifted(a, -e);
  return e;
}

// times is a·b, except that a zero a stays zero whatever b is.
DEVICE double times(double a, double b) { return a == 0 ? a * copysign(1.0, b) : a * b; }

// timesExp returns c·eˣ, where eˣ alone may overflow.
DEVICE double timesExp(double c, double x) {
  if (!(x > 709)) return c * exp(x);
  const double root = exp(x / 4);
  return c == 0 ? c : c * root * root * root * root;
}

DEVICE Z quotient(Z a, Z b) {
  const int e = tame(a) - tame(b);
  const Z q = a / b;
  if (!isnan(q.re) || !isnan(q.im)) return e == 0 ? q : shifted(q, e);
  auto direction = [](Z z) { return Z{copysign(isinf(z.re) ? 1.0 : 0.0, z.re), copysign(isinf(z.im) ? 1.0 : 0.0, z.im)}; };
  if (zero(b)) return a * copysign(infinity(), b.re);
  if ((isinf(a.re) || isinf(a.im)) && bounded(b)) return direction(a) * Z{b.re, -b.im} * infinity();
  if ((isinf(b.re) || isinf(b.im)) && bounded(a)) return a * direction({b.re, -b.im}) * 0.0;
  return q;
}

DEVICE Z unit(Z a) {
  tame(a);
  return zero(a) ? Z{} : a / hypot(a.re, a.im);
}

DEVICE Z exponential(Z a) {
  if (isinf(a.re) && !isfinite(a.im)) return a.re < 0 ? Z{0, copysign(0.0, a.im)} : Z{a.re, notANumber()};
  if (!isfinite(a.re) && a.im == 0) return {exp(a.re), a.im};
  return {timesExp(cos(a.im), a.re), timesExp(sin(a.im), a.re)};
}

DEVICE Z exponentialLessOne(Z a) {
  if (!(fabs(a.re) < 1)) return exponential(a) - Z{1, 0};
  const double half = sin(a.im / 2);
  return {expm1(a.re) * cos(a.im) - 2 * half * half, exp(a.re) * sin(a.im)};
}

DEVICE Z logarithm(Z z) {
  const double angle = atan2(z.im, z.re), a = fmax(fabs(z.re), fabs(z.im)), b = least(fabs(z.re), fabs(z.im));
  if (zero(z) || !bounded(z)) return {log(hypot(z.re, z.im)), angle};
  return {a > 0.5 && a < 2 ? log1p((a - 1) * (a + 1) + b * b) / 2 : log(a) + log1p((b / a) * (b / a)) / 2, angle};
}

DEVICE Z logarithmOfOnePlus(Z a) {
  if (!(fabs(a.re) < 0.5 && fabs(a.im) < 0.5)) return logarithm({1 + a.re, a.im});
  return {log1p(a.re * (2 + a.re) + a.im * a.im) / 2, atan2(a.im, 1 + a.re)};
}

DEVICE Z root(Z a) {
  if (a.im == 0) return a.re < 0 ? Z{0, copysign(sqrt(-a.re), a.im)} : Z{sqrt(fabs(a.re)), a.im};
  if (isinf(a.im)) return {infinity(), a.im};
  const bool large = fabs(a.re) > 4 || fabs(a.im) > 4;  // scaled to keep the modulus in range
  const Z z = a * (large ? 0.25 : 0x1p54);
  const double major = sqrt((hypot(z.re, z.im) + fabs(z.re)) / 2), minor = fabs(z.im) / major / 2;
  const Z r = (a.re < 0 ? Z{minor, major} : Z{major, minor}) * (large ? 2.0 : 0x1p-27);
  return {r.re, copysign(r.im, a.im)};
}

// hyperbolic returns c·cosh y + i·s·sinh y.
DEVICE Z hyperbolic(double c, double s, double y) {
  constexpr double HALF_E = 1.3591409142295226;
  if (fabs(y) > 709) return {timesExp(c * HALF_E, fabs(y) - 1), timesExp(s * copysign(HALF_E, y), fabs(y) - 1)};
  return {times(c, cosh(y)), times(s, sinh(y))};
}

DEVICE Z sine(Z a) {
  if ((isinf(a.im) || a.im == 0) && !isfinite(a.re)) return {notANumber(), a.im};
  return hyperbolic(sin(a.re), cos(a.re), a.im);
}

DEVICE Z cosine(Z a) {
  if (isinf(a.im) && !isfinite(a.re)) return {infinity(), notANumber()};
  if (a.im == 0 && !isfinite(a.re)) return {notANumber(), 0};
  return hyperbolic(cos(a.re), -sin(a.re), a.im);
}

DEVICE Z hyperbolicTangent(Z a) {
  if (a.im == 0) return {tanh(a.re), a.im};
  const double s = sin(a.im), c = cos(a.im), h = sinh(a.re);
  if (fabs(a.re) > 20) return {copysign(1.0, a.re), 4 * s * c * exp(-2 * fabs(a.re))};
  return Z{h * cosh(a.re), s * c} / (h * h + c * c);
}

DEVICE Z squaredSecant(Z a) {
  const Z sech = quotient({1, 0}, cosine({-a.im, a.re}));
  return sech * sech;
}

DEVICE Z logistic(Z a) {
  const Z z = a.re < 0 ? a : -a, w = exponential(z);
  const double half = cos(z.im / 2);
  return quotient(a.re < 0 ? w : Z{1, 0}, {2 * exp(z.re) * half * half - expm1(z.re), w.im});
}

DEVICE Z power(Z a, Z b) {
  if (zero(a)) {
    if (isnan(b.re) || (isnan(b.im) && !isinf(b.re))) return {notANumber(), notANumber()};
    return b.re < 0 ? Z{infinity(), b.im == 0 ? 0 : infinity()} : Z{b.re == 0 ? 1.0 : 0.0, 0};
  }
  const double size = hypot(a.re, a.im), angle = atan2(a.im, a.re);
  double radius = pow(size, b.re), turn = b.re * angle;
  if (bounded(a) && bounded(b) && (b.im != 0 || extreme(a) || isinf(radius))) return exponential(b * logarithm(a));
  if (b.im != 0) radius *= exp(-b.im * angle), turn += b.im * log(size);
  return Z{cos(turn), sin(turn)} * radius;
}

DEVICE T Sign(T a) { return narrow(unit(widen(a))); }
DEVICE T Sqrt(T a) { return narrow(root(widen(a))); }
DEVICE T Exp(T a) { return narrow(exponential(widen(a))); }
DEVICE T Expm1(T a) { return narrow(exponentialLessOne(widen(a))); }
DEVICE T Log(T a) { return narrow(logarithm(widen(a))); }
DEVICE T Log1p(T a) { return narrow(logarithmOfOnePlus(widen(a))); }
DEVICE T Sin(T a) { return narrow(sine(widen(a))); }
DEVICE T Cos(T a) { return narrow(cosine(widen(a))); }
DEVICE T Tanh(T a) { return narrow(hyperbolicTangent(widen(a))); }
DEVICE T Sech2(T a) { return narrow(squaredSecant(widen(a))); }
DEVICE T Sigmoid(T a) { return narrow(logistic(widen(a))); }
DEVICE T Mul(T a, T b) { return narrow(widen(a) * widen(b)); }
DEVICE T Div(T a, T b) { return narrow(quotient(widen(a), widen(b))); }
DEVICE T Pow(T a, T b) { return narrow(power(widen(a), widen(b))); }
#else
DEVICE T Sign(T a) { return a == 0 || a != a ? a : copysign(R(1), a); }
DEVICE T Sqrt(T a) { return sqrt(a); }
DEVICE T Exp(T a) { return exp(a); }
DEVICE T Expm1(T a) { return expm1(a); }
DEVICE T Log(T a) { return log(a); }
DEVICE T Log1p(T a) { return log1p(a); }
DEVICE T Sin(T a) { return sin(a); }
DEVICE T Cos(T a) { return cos(a); }
DEVICE T Tanh(T a) { return tanh(a); }
DEVICE T Mul(T a, T b) { return a * b; }
DEVICE T Div(T a, T b) { return a / b; }
DEVICE T Pow(T a, T b) { return pow(a, b); }
DEVICE T Less(T a, T b) { return a < b ? 1 : 0; }

// Equal operands may be zeros of either sign, whose sum is −0 only if both are.
DEVICE T Maximum(T a, T b) { return a == 0 && b == 0 ? a + b : larger(a, b); }
DEVICE T Minimum(T a, T b) { return -Maximum(-a, -b); }
DEVICE T Softplus(T a) { return larger(a, 0) + log1p(exp(-fabs(a))); }

DEVICE T Sech2(T a) {
  const T e = exp(-2 * fabs(a));
  return 4 * e / ((1 + e) * (1 + e));
}

DEVICE T Sigmoid(T a) {
  const T e = exp(-fabs(a));
  return (a < 0 ? e : 1) / (1 + e);
}
#endif

DEVICE T Neg(T a) { return -a; }
DEVICE T Conj(T a) { return conj(a); }
DEVICE T Abs(T a) { return number(modulus(a)); }
DEVICE T Add(T a, T b) { return a + b; }
DEVICE T Sub(T a, T b) { return a - b; }
DEVICE T Where(T c, T a, T b) { return isZero(c) ? b : a; }
DEVICE T Chain(T a, T b) { return isZero(a) ? T{} : Mul(a, b); }
DEVICE T ChainDiv(T a, T b) { return isZero(a) ? T{} : Div(a, b); }
DEVICE T ChainBoth(T a, T b) { return isZero(a) || isZero(b) ? T{} : Mul(a, b); }
