// The element type T and its arithmetic. The host defines REAL and COMPLEX.

#define DEVICE __device__ __forceinline__

typedef long long Index;
typedef REAL R;

template <class F> struct alignas(2 * sizeof(F)) Complex { F re, im; };
typedef Complex<double> Z;

DEVICE double infinity() { return __longlong_as_double(0x7ff0000000000000); }
DEVICE double notANumber() { return __longlong_as_double(0x7ff8000000000000); }

template <class F> DEVICE Complex<F> operator-(Complex<F> a) { return {-a.re, -a.im}; }
template <class F> DEVICE Complex<F> operator+(Complex<F> a, Complex<F> b) { return {a.re + b.re, a.im + b.im}; }
template <class F> DEVICE Complex<F> operator-(Complex<F> a, Complex<F> b) { return {a.re - b.re, a.im - b.im}; }
template <class F> DEVICE Complex<F> operator*(Complex<F> a, F b) { return {a.re * b, a.im * b}; }
template <class F> DEVICE Complex<F> operator/(Complex<F> a, F b) { return {a.re / b, a.im / b}; }
template <class F> DEVICE Complex<F> operator*(Complex<F> a, Complex<F> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// Smith's division, which squares nothing.
DEVICE Z operator/(Z a, Z b) {
  if (fabs(b.re) < fabs(b.im)) a = {a.im, -a.re}, b = {b.im, -b.re};
  const double ratio = b.im / b.re;
  return Z{a.re + a.im * ratio, a.im - a.re * ratio} / (b.re + b.im * ratio);
}

#if COMPLEX
typedef Complex<R> T;
DEVICE T number(R re, R im = 0) { return {re, im}; }
DEVICE R real(T a) { return a.re; }
DEVICE R imag(T a) { return a.im; }
DEVICE R modulus(T a) { return hypot(a.re, a.im); }
DEVICE T mulAdd(T a, T b, T c) {
  return {fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))};
}
#else
typedef R T;
DEVICE T number(R re, R = 0) { return re; }
DEVICE R real(T a) { return a; }
DEVICE R imag(T) { return 0; }
DEVICE R modulus(T a) { return fabs(a); }
DEVICE T mulAdd(T a, T b, T c) { return fma(a, b, c); }
#endif

DEVICE Z widen(T a) { return {real(a), imag(a)}; }
DEVICE T narrow(Z a) { return number(R(a.re), R(a.im)); }
DEVICE T conj(T a, bool really = true) { return number(real(a), really ? -imag(a) : imag(a)); }
DEVICE T invalid() { return number(R(notANumber()), R(notANumber())); }
DEVICE bool isZero(T a) { return real(a) == 0 && imag(a) == 0; }
DEVICE bool isFinite(T a) { return isfinite(real(a)) && isfinite(imag(a)); }

#if COMPLEX
DEVICE T divide(T a, T b) { return narrow(widen(a) / widen(b)); }
#else
DEVICE T divide(T a, T b) { return a / b; }
#endif

// larger is a maximum that keeps NaN.
DEVICE R larger(R a, R b) { return a > b || a != a ? a : b; }
DEVICE R largestPart(T a) { return larger(fabs(real(a)), fabs(imag(a))); }
DEVICE R squaredModulus(T a) { return real(a) * real(a) + imag(a) * imag(a); }

DEVICE bool badPivot(T a) { return isZero(a) || !isFinite(a); }
DEVICE bool badSquare(R a) { return !(a > 0 && isfinite(a)); }

// merit ranks candidates for a pivot by |re| + |im|, as LAPACK does. NaN ranks highest.
DEVICE R merit(T a) {
  const R size = COMPLEX ? fabs(real(a)) + fabs(imag(a)) : fabs(real(a));
  return size == size ? size : R(infinity());
}
