// The functions of backend.Fn. The complex ones work in double precision, and follow
// Go's math/cmplx (and so C99's Annex G) at zeros, infinities and branch cuts.

#if COMPLEX
// times is a·b, except that a zero a stays zero whatever b is.
DEVICE double times(double a, double b) { return a == 0 ? a * copysign(1.0, b) : a * b; }

DEVICE Z quotient(Z a, Z b) {
  const Z q = a / b;
  if (!isnan(q.re) || !isnan(q.im)) return q;
  auto direction = [](Z z) { return Z{copysign(isinf(z.re) ? 1.0 : 0.0, z.re), copysign(isinf(z.im) ? 1.0 : 0.0, z.im)}; };
  auto finite = [](Z z) { return isfinite(z.re) && isfinite(z.im); };
  if (b.re == 0 && b.im == 0) return a * copysign(infinity(), b.re);
  if ((isinf(a.re) || isinf(a.im)) && finite(b)) return direction(a) * Z{b.re, -b.im} * infinity();
  if ((isinf(b.re) || isinf(b.im)) && finite(a)) return a * direction({b.re, -b.im}) * 0.0;
  return q;
}

DEVICE Z exponential(Z a) {
  if (isinf(a.re) && !isfinite(a.im)) return a.re < 0 ? Z{0, copysign(0.0, a.im)} : Z{a.re, notANumber()};
  if (!isfinite(a.re) && a.im == 0) return {exp(a.re), a.im};
  return Z{cos(a.im), sin(a.im)} * exp(a.re);
}

DEVICE Z logarithm(Z a) { return {log(hypot(a.re, a.im)), atan2(a.im, a.re)}; }

DEVICE Z root(Z a) {
  if (a.im == 0) return a.re < 0 ? Z{0, copysign(sqrt(-a.re), a.im)} : Z{sqrt(fabs(a.re)), a.im};
  if (isinf(a.im)) return {infinity(), a.im};
  const bool large = fabs(a.re) > 4 || fabs(a.im) > 4;  // scaled to keep the modulus in range
  const Z z = a * (large ? 0.25 : 0x1p54);
  const double major = sqrt((hypot(z.re, z.im) + fabs(z.re)) / 2), minor = fabs(z.im) / major / 2;
  const Z r = (a.re < 0 ? Z{minor, major} : Z{major, minor}) * (large ? 2.0 : 0x1p-27);
  return {r.re, copysign(r.im, a.im)};
}

DEVICE Z sine(Z a) {
  if (isinf(a.im) && !isfinite(a.re)) return {notANumber(), a.im};
  if (a.im == 0 && !isfinite(a.re)) return {notANumber(), a.im};
  return {times(sin(a.re), cosh(a.im)), cos(a.re) * sinh(a.im)};
}

DEVICE Z cosine(Z a) {
  if (isinf(a.im) && !isfinite(a.re)) return {infinity(), notANumber()};
  if (a.im == 0 && !isfinite(a.re)) return {notANumber(), 0};
  return {cos(a.re) * cosh(a.im), times(-sin(a.re), sinh(a.im))};
}

DEVICE Z power(Z a, Z b) {
  if (a.re == 0 && a.im == 0) {
    if (isnan(b.re) || (isnan(b.im) && !isinf(b.re))) return {notANumber(), notANumber()};
    return b.re < 0 ? Z{infinity(), b.im == 0 ? 0 : infinity()} : Z{b.re == 0 ? 1.0 : 0.0, 0};
  }
  const double size = hypot(a.re, a.im), angle = atan2(a.im, a.re);
  double radius = pow(size, b.re), turn = b.re * angle;
  if (b.im != 0) radius *= exp(-b.im * angle), turn += b.im * log(size);
  return Z{cos(turn), sin(turn)} * radius;
}

DEVICE T Exp(T a) { return narrow(exponential(widen(a))); }
DEVICE T Log(T a) { return narrow(logarithm(widen(a))); }
DEVICE T Sqrt(T a) { return narrow(root(widen(a))); }
DEVICE T Sin(T a) { return narrow(sine(widen(a))); }
DEVICE T Cos(T a) { return narrow(cosine(widen(a))); }
DEVICE T Div(T a, T b) { return narrow(quotient(widen(a), widen(b))); }
DEVICE T Pow(T a, T b) { return narrow(power(widen(a), widen(b))); }
#else
DEVICE T Exp(T a) { return exp(a); }
DEVICE T Log(T a) { return log(a); }
DEVICE T Sqrt(T a) { return sqrt(a); }
DEVICE T Sin(T a) { return sin(a); }
DEVICE T Cos(T a) { return cos(a); }
DEVICE T Div(T a, T b) { return a / b; }
DEVICE T Pow(T a, T b) { return pow(a, b); }
#endif

DEVICE T Neg(T a) { return -a; }
DEVICE T Conj(T a) { return conj(a); }
DEVICE T Abs(T a) { return number(modulus(a)); }
DEVICE T Add(T a, T b) { return a + b; }
DEVICE T Sub(T a, T b) { return a - b; }
DEVICE T Mul(T a, T b) { return a * b; }
DEVICE T IfZero(T c, T a, T b) { return isZero(c) ? a : b; }
