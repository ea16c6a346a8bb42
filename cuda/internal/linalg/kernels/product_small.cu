// C = scale·Σ A·B, masked, for a C too thin for tiles: a thread or a warp takes one element, and
// one part of its terms. It adds them in runs of RUN, so that the error is that of a blocked sum.

enum { LEFT, RIGHT, OUT, DIAGONAL };  // DIAGONAL's offset is column − row

struct Args {
  const T* factors[2][2];  // by pair, then side
  T* out;                  // one whole C for each part
  Index pairs, conjugate[2], accumulate;
  double scale;
  Index lo, hi;
  Index lanes, parts, share;
  Divisor size;   // of C
  Divisor inner;  // the length of the last summed axis,
  Index step[2];  // and the factors' strides along it
  Loop outputs, outer;
  Axes<4> axes;
};

KERNEL {
  constexpr int RUN = 128;
  const int lanes = int(p.lanes);
  EACH_TEAM(item, p.parts * p.size.value, lanes) {
    Index part = item, origin[4] = {};
    p.axes.advance(p.outputs, p.size.split(part), origin);
    const bool wanted = part < p.parts && p.lo <= origin[DIAGONAL] && origin[DIAGONAL] <= p.hi;
    const Index end = wanted ? least((part + 1) * p.share, p.outer.size * p.inner.value) : 0;
    const int lane = threadIdx.x & (lanes - 1);

    T sum = {};
    for (Index term = part * p.share + lane; term < end;) {
      T partial = {};
      for (const Index stop = least(end, term + RUN * lanes); term < stop;) {
        Index outer = term, k = p.inner.split(outer), at[2] = {origin[LEFT], origin[RIGHT]};
        p.axes.advance(p.outer, outer, at);
        for (; k < p.inner.value && term < stop; k += lanes, term += lanes)
#pragma unroll
          for (int pair = 0; pair < 2; pair++)
            if (pair < p.pairs)
              partial = mulAdd(conj(p.factors[pair][LEFT][at[LEFT] + k * p.step[LEFT]], p.conjugate[LEFT]),
                               conj(p.factors[pair][RIGHT][at[RIGHT] + k * p.step[RIGHT]], p.conjugate[RIGHT]), partial);
      }
      sum = sum + partial;
    }
    sum = total(sum, lanes) * R(p.scale);
    T* const out = p.out + part * p.size.value + origin[OUT];
    if (part < p.parts && lane == 0) *out = p.accumulate ? *out + sum : wanted ? sum : T{};
  }
}
