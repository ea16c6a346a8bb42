// Moves between the caller's layout and the column-major matrices that cuBLAS and cuSOLVER
// take, one for each member, with every column that shares that member side by side.
//
// All the members' columns together are one wide matrix. A block passes a tile of it through
// shared memory, so that adjacent threads touch adjacent elements on both sides.

struct Args {
  T* folded;
  T* spread;
  Index side;         // B to fold, X to unfold
  Index rows, ld;     // of spread and of folded; folding pads with zeros
  const int* order;   // if set, row i of folded is row order[i] of spread
  const Status* bad;  // if set, a member whose entry is less than rows becomes NaN
  Index conjugate;
  Index hermitian;  // keep only the lower triangle and the real part of the diagonal
  Index logHeight, logWidth;  // of a tile
  Divisor down, columns;      // the tiles in a column, and the columns in a member
  Columns layout;
};

struct alignas(16) Column { Index member, j, at; };

KERNEL {
  const Columns& layout = p.layout;
  const int height = 1 << p.logHeight, width = 1 << p.logWidth;
  const Index total = layout.members.size * layout.columns.size;
  Column* const columns = (Column*)SHARED;
  T* const tile = (T*)(columns + width);

  EACH_BLOCK(item, p.down.value * ((total + width - 1) >> p.logWidth)) {
    Index left = item;
    const Index top = p.down.split(left) * height;
    left *= width;
    if (int(threadIdx.x) < width) {
      Index member = left + threadIdx.x, at[2] = {};
      const Index j = p.columns.split(member);
      layout.axes.advance(layout.members, member, at);
      layout.axes.advance(layout.columns, j, at);
      columns[threadIdx.x] = {member, j, p.side == B ? at[B] : at[X]};
    }
    __syncthreads();

#pragma unroll 1
    for (int writing = 0; writing < 2; writing++) {
      const bool onSpread = (p.side == X) == writing, downward = !onSpread || layout.rowStride[p.side] == 1;
      for (int k = threadIdx.x; k < height * width; k += blockDim.x) {
        const int r = downward ? k & (height - 1) : k >> p.logWidth, c = downward ? k >> p.logHeight : k & (width - 1);
        const Index i = top + r;
        if (left + c >= total || i >= (onSpread ? p.rows : p.ld)) continue;
        const Index member = columns[c].member, j = columns[c].j;
        T* const place = onSpread ? p.spread + columns[c].at + (p.order ? p.order[member * (p.rows + 1) + i] : i) * layout.rowStride[p.side]
                                  : p.folded + (left + c) * p.ld + i;
        T& held = tile[c * (height + 1) + r];
        const bool zero = i >= p.rows || (p.hermitian && i < j);
        if (!writing) {
          if (!zero) held = *place;
          continue;
        }
        T v = zero ? T{} : conj(held, p.conjugate);
        if (p.hermitian && i == j) v = number(real(v));
        *place = p.bad && p.bad[member] < Status(p.rows) ? invalid() : v;
      }
      __syncthreads();
    }
  }
}
