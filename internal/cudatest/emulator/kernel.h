// Lets g++ compile a kernel. It includes nothing, to compile quickly.

#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)

// A kernel's one parameter, p, becomes a constant that all threads share, as it is on a GPU.
// Copying it for each thread would take longer than most kernels do.
#define __global__ const Args p asm("emulatedArguments"); extern "C"
#define run(parameter) run()

extern "C" {
// Constant for one thread, which keeps its own stack across a barrier.
__attribute__((const)) unsigned emulatedThread(), emulatedBlock(), emulatedThreads(), emulatedBlocks();
__attribute__((const)) void* emulatedShared();
void emulatedBarrier(bool wholeBlock, int line);
unsigned long long emulatedShuffle(unsigned mask, unsigned long long bits, int lane, int width);
unsigned long long emulatedAtomicMin(unsigned long long* at, unsigned long long value);
}

struct EmulatedIndex { unsigned x; };
#define threadIdx (EmulatedIndex{emulatedThread()})
#define blockIdx (EmulatedIndex{emulatedBlock()})
#define blockDim (EmulatedIndex{emulatedThreads()})
#define gridDim (EmulatedIndex{emulatedBlocks()})
#define SHARED ((T*)emulatedShared())
#define __syncthreads() emulatedBarrier(true, __LINE__)
#define __syncwarp() emulatedBarrier(false, __LINE__)
#define atomicMin emulatedAtomicMin
#define __longlong_as_double(bits) __builtin_bit_cast(double, (long long)(bits))

template <class V> inline V __shfl_sync(unsigned mask, V v, int lane, int width) {
  if constexpr (sizeof(V) == 8)
    return __builtin_bit_cast(V, emulatedShuffle(mask, __builtin_bit_cast(unsigned long long, v), lane, width));
  else
    return __builtin_bit_cast(V, unsigned(emulatedShuffle(mask, __builtin_bit_cast(unsigned, v), lane, width)));
}

#define BOTH(name, parameters, ...)                                                \
  inline float name parameters(float) { return __builtin_##name##f(__VA_ARGS__); } \
  inline double name parameters(double) { return __builtin_##name(__VA_ARGS__); }
#define ONE(F) (F a)
#define TWO(F) (F a, F b)
#define THREE(F) (F a, F b, F c)
BOTH(fabs, ONE, a) BOTH(sqrt, ONE, a) BOTH(exp, ONE, a) BOTH(log, ONE, a)
BOTH(sin, ONE, a) BOTH(cos, ONE, a) BOTH(sinh, ONE, a) BOTH(cosh, ONE, a)
BOTH(floor, ONE, a) BOTH(rint, ONE, a) BOTH(fmin, TWO, a, b)
BOTH(pow, TWO, a, b) BOTH(hypot, TWO, a, b) BOTH(atan2, TWO, a, b) BOTH(fmax, TWO, a, b) BOTH(copysign, TWO, a, b)
BOTH(expm1, ONE, a) BOTH(log1p, ONE, a) BOTH(tanh, ONE, a)
BOTH(tan, ONE, a) BOTH(erf, ONE, a) BOTH(erfc, ONE, a) BOTH(lgamma, ONE, a) BOTH(ceil, ONE, a) BOTH(round, ONE, a)
BOTH(fma, THREE, a, b, c)
inline float rsqrt(float a) { return 1 / sqrt(a); }
inline double rsqrt(double a) { return 1 / sqrt(a); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
inline double ldexp(double a, int e) { return __builtin_ldexp(a, e); }
inline double frexp(double a, int* e) { return __builtin_frexp(a, e); }
#define isfinite __builtin_isfinite
#define isinf __builtin_isinf
#define isnan __builtin_isnan
