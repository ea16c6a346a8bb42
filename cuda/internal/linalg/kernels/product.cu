// C = scale·Σ A·B, masked, where rows, columns and the summed depth may each span several
// axes. So a batch that shares one factor is more rows or columns, and a batch sum is more depth.
// A block of 16×16 threads takes a TILE×TILE part of C, and a share of the depth.

constexpr int SIDE = 16, TILE = SIDE * SPAN, TILE_PITCH = TILE + 1;
enum { LEFT, RIGHT, OUT };

struct Args {
  const T* factors[2][2];  // by pair, then side
  T* out;                  // one whole C for each part
  Index pairs, accumulate, conjugate[2];
  Index deep[2];  // whether a factor is contiguous along the depth
  double scale;
  Index lo, hi;  // the band of column − row to keep
  Index parts, share, size;
  Loop batch, edges[2], depth;  // the edges are C's rows and columns
  Axes<3> axes;
};

KERNEL {
  const int fast = threadIdx.x % SIDE, slow = threadIdx.x / SIDE;
  const Index down = (p.edges[LEFT].size + TILE - 1) / TILE, across = (p.edges[RIGHT].size + TILE - 1) / TILE;
  T* const panels[2] = {SHARED, SHARED + SIDE * TILE_PITCH};  // SIDE steps of depth by TILE

  EACH_BLOCK(item, p.parts * p.batch.size * down * across) {
    const Index corner[2] = {item / across % down * TILE, item % across * TILE};
    const Index whole = item / (down * across), part = whole / p.batch.size;
    const bool masked = corner[RIGHT] - corner[LEFT] - TILE >= p.hi || corner[RIGHT] - corner[LEFT] + TILE <= p.lo;
    const Index begin = part * p.share, end = masked ? begin : least(begin + p.share, p.depth.size);
    Index origin[3] = {};
    p.axes.advance(p.batch, whole % p.batch.size, origin);

    // For each panel, a thread loads one step of depth at SPAN places along the edge.
    Index places[2][SPAN];
#pragma unroll
    for (int f = 0; f < 2; f++)
#pragma unroll
      for (int s = 0; s < SPAN; s++) {
        const Index i = corner[f] + (p.deep[f] ? slow : fast) + s * SIDE;
        Index at[2] = {};
        p.axes.advance(p.edges[f], i, at);
        places[f][s] = i < p.edges[f].size ? origin[f] + at[f] : -1;
      }

    T sum[SPAN][SPAN] = {};
    for (int pair = 0; pair < p.pairs; pair++)
      for (Index first = begin; first < end; first += SIDE) {
        const int steps = int(least<Index>(SIDE, end - first));
#pragma unroll
        for (int f = 0; f < 2; f++) {
          const int k = p.deep[f] ? fast : slow, i = p.deep[f] ? slow : fast;
          if (k >= steps) continue;
          Index at[2] = {};
          p.axes.advance(p.depth, first + k, at);
#pragma unroll
          for (int s = 0; s < SPAN; s++)
            panels[f][k * TILE_PITCH + i + s * SIDE] =
                places[f][s] < 0 ? T{} : conj(p.factors[pair][f][places[f][s] + at[f]], p.conjugate[f]);
        }
        __syncthreads();
        for (int k = 0; k < steps; k++) {
          T a[SPAN], b[SPAN];
#pragma unroll
          for (int s = 0; s < SPAN; s++) {
            a[s] = panels[LEFT][k * TILE_PITCH + slow + s * SIDE];
            b[s] = panels[RIGHT][k * TILE_PITCH + fast + s * SIDE];
          }
#pragma unroll
          for (int r = 0; r < SPAN; r++)
#pragma unroll
            for (int c = 0; c < SPAN; c++) sum[r][c] = mulAdd(a[r], b[c], sum[r][c]);
        }
        __syncthreads();
      }

    Index rowAt[SPAN][3] = {}, columnAt[SPAN][3] = {};
#pragma unroll
    for (int s = 0; s < SPAN; s++) {
      p.axes.advance(p.edges[LEFT], corner[LEFT] + slow + s * SIDE, rowAt[s]);
      p.axes.advance(p.edges[RIGHT], corner[RIGHT] + fast + s * SIDE, columnAt[s]);
    }
    T* const out = p.out + part * p.size + origin[OUT];
#pragma unroll
    for (int r = 0; r < SPAN; r++)
#pragma unroll
      for (int c = 0; c < SPAN; c++) {
        const Index i = corner[LEFT] + slow + r * SIDE, j = corner[RIGHT] + fast + c * SIDE;
        if (i >= p.edges[LEFT].size || j >= p.edges[RIGHT].size) continue;
        T& element = out[rowAt[r][OUT] + columnAt[c][OUT]];
        const T product = sum[r][c] * R(p.scale);
        element = p.accumulate ? element + product : p.lo <= j - i && j - i <= p.hi ? product : T{};
      }
  }
}
