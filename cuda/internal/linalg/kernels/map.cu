// Evaluates FORMULA on OPERANDS strided arrays, with zeros outside a band.
//
// Under SUM, a group of lanes adds up one part of the terms of each output, in runs of
// RUN so that the error stays that of a blocked sum. The host then sums the parts.
// Under GREATEST, it takes their maximum in the same way.

enum { OUT, DIAGONAL, IN, SLOTS = IN + OPERANDS };  // DIAGONAL's offset is column − row

struct Args {
  T* out;  // one whole result for each part
  const T* in[8];
  double constants[32], scale;
  Index lo, hi;
  Index lanes, parts, share;
  Loop outputs, terms;
  Axes<10> axes;
};

DEVICE T formula(const Args& p, const Index (&at)[SLOTS]) {
#define Load(operand) p.in[operand][at[IN + operand]]
#define Const(step) number(R(p.constants[step]))
  FORMULA
}

DEVICE bool inBand(const Args& p, Index diagonal) { return p.lo <= diagonal && diagonal <= p.hi; }

#if SUM
#ifdef GREATEST
DEVICE T none() { return -R(infinity()); }
DEVICE T join(T a, T b) { return Maximum(a, b); }
#else
DEVICE T none() { return {}; }
DEVICE T join(T a, T b) { return a + b; }
#endif

KERNEL {
  constexpr int RUN = 128;
  const int lanes = int(p.lanes);
  EACH_TEAM(item, p.parts * p.outputs.size, lanes) {
    const Index part = item / p.outputs.size;
    Index origin[SLOTS] = {};
    p.axes.advance(p.outputs, item % p.outputs.size, origin);
    const bool wanted = part < p.parts && inBand(p, origin[DIAGONAL]);
    const Index end = wanted ? least((part + 1) * p.share, p.terms.size) : 0;

    T sum = none();
    for (Index term = part * p.share + threadIdx.x % lanes; term < end;) {
      T partial = none();
      for (int k = 0; k < RUN && term < end; k++, term += lanes) {
        Index at[SLOTS];
#pragma unroll
        for (int s = 0; s < SLOTS; s++) at[s] = origin[s];
        p.axes.advance(p.terms, term, at);
        partial = join(partial, formula(p, at));
      }
      sum = join(sum, partial);
    }
    sum = reduce(sum, lanes, [](T a, T b) { return join(a, b); });
    if (part < p.parts && threadIdx.x % lanes == 0) p.out[part * p.outputs.size + origin[OUT]] = wanted ? sum * R(p.scale) : T{};
  }
}
#else
KERNEL {
  EACH_THREAD(item, p.outputs.size) {
    Index at[SLOTS] = {};
    p.axes.advance(p.outputs, item, at);
    p.out[at[OUT]] = inBand(p, at[DIAGONAL]) ? formula(p, at) * R(p.scale) : T{};
  }
}
#endif
