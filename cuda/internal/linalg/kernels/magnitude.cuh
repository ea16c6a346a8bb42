// A magnitude is a binary exponent, stored so that atomicMin keeps the greatest.

constexpr Status NOT_A_MAGNITUDE = 0, MAGNITUDE_OF_ZERO = 4096;

DEVICE Status magnitudeOf(R x) {
  int exponent = 0;
  if (isfinite(x)) frexp(double(x), &exponent);
  return !isfinite(x) ? NOT_A_MAGNITUDE : x == 0 ? MAGNITUDE_OF_ZERO : Status(2048 - exponent);
}
DEVICE int exponentOf(Status magnitude) { return 2048 - int(magnitude); }
