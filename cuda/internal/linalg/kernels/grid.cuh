// How threads find their work and talk to each other.
//
// Every thread of a block reaches every barrier and shuffle: loops around them have
// the same bounds in all threads, and a thread with nothing to do only skips memory.

// Each kernel is one of these, with the arguments in constant memory.
#define KERNEL extern "C" __global__ void __launch_bounds__(256) run(const __grid_constant__ Args p)

#ifndef SHARED
extern __shared__ Z sharedMemory[];
#define SHARED ((T*)sharedMemory)
#endif

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

// Counts the steps of a loop that threads take one each.
#define EACH_THREAD(i, count) \
  for (Index i = Index(blockIdx.x) * blockDim.x + threadIdx.x; i < (count); i += Index(gridDim.x) * blockDim.x)

// The same for teams of adjacent threads. In the last round i may be count or more.
#define EACH_TEAM(i, count, team)                                                                       \
  for (Index teams = blockDim.x / (team), mine = threadIdx.x / (team), i = blockIdx.x * teams + mine; \
       i - mine < (count); i += gridDim.x * teams)

#define EACH_BLOCK(i, count) for (Index i = blockIdx.x; i < (count); i += gridDim.x)

template <class N> DEVICE N least(N a, N b) { return a < b ? a : b; }

// from returns the value held by another lane in this thread's group of width lanes.
template <class V> DEVICE V from(V v, int lane, int width) { return __shfl_sync(ALL_LANES, v, lane, width); }
template <class F> DEVICE Complex<F> from(Complex<F> v, int lane, int width) {
  return {from(v.re, lane, width), from(v.im, lane, width)};
}

// reduce leaves the same result in every lane of a group, if combine commutes.
template <class V, class F> DEVICE V reduce(V v, int width, F combine) {
  for (int step = width / 2; step > 0; step /= 2) v = combine(v, from(v, int(threadIdx.x % width) ^ step, width));
  return v;
}
template <class V> DEVICE V total(V v, int width) {
  return reduce(v, width, [](V a, V b) { return a + b; });
}

// best returns the least tag among the lanes of a group whose score is greatest.
DEVICE int best(R score, int tag, int width) {
  for (int step = width / 2; step > 0; step /= 2) {
    const int partner = int(threadIdx.x % width) ^ step;
    const R otherScore = from(score, partner, width);
    const int otherTag = from(tag, partner, width);
    if (otherScore > score || (otherScore == score && otherTag < tag)) score = otherScore, tag = otherTag;
  }
  return tag;
}

// A Status is lowered to member·n + pivot by each bad pivot, so it ends at the first.
typedef unsigned long long Status;
DEVICE void report(Status* status, Index member, Index n, Index pivot) {
  if (status) atomicMin(status, Status(member * n + pivot));
}

// A Divisor divides by multiplying, since a 64-bit division takes about a hundred instructions.
struct Divisor {
  Index value;
  unsigned long long reciprocal;  // (2⁶⁴ − 1)/value, rounded down, so a quotient is at most 1 too small

  // split replaces n, which is not negative, with its quotient and returns the remainder.
  DEVICE Index split(Index& n) const {
    const Index quotient = Index(__umul64hi(n, reciprocal)), rest = n - quotient * value;
    n = quotient + (rest >= value);
    return rest >= value ? rest - value : rest;
  }
};

// A Loop is a run of Axes, outermost first, with size steps in all.
struct Loop { Index first, end, size; };

template <int COUNT> struct Axes {
  struct { Divisor length; Index stride[COUNT]; } axis[36];

  // advance adds to each of the first N operands' offsets its position at a step of a loop.
  template <int N> DEVICE void advance(const Loop& loop, Index step, Index (&at)[N]) const {
#pragma unroll 1
    for (int a = int(loop.end) - 1; a >= int(loop.first); a--) {
      const Index i = a > loop.first ? axis[a].length.split(step) : step;
#pragma unroll
      for (int n = 0; n < N; n++) at[n] += i * axis[a].stride[n];
    }
  }
};

struct Strides { Index row, col; };

// Columns lines up the right-hand sides B and the results X with the matrices that they
// share: for each member of the matrices' own batch, all of its columns, from any axis.
enum { B, X };
struct Columns {
  Loop members, columns;
  Index rowStride[2];
  Axes<2> axes;
};
