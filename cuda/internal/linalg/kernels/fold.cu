// Moves between the caller's layout and the column-major matrices that cuBLAS and cuSOLVER
// take, one for each member, with every column that shares that member side by side.

struct Args {
  T* folded;
  T* spread;
  Index side;         // B to fold, X to unfold
  Index rows, ld;     // of spread and of folded; folding pads with zeros
  const int* order;   // if set, row i of folded is row order[i] of spread
  const Status* bad;  // if set, a member whose entry is less than rows becomes NaN
  Index conjugate;
  Index hermitian;  // keep only the lower triangle and the real part of the diagonal
  Columns layout;
};

KERNEL {
  const Columns& layout = p.layout;
  const Index rows = p.side == B ? p.ld : p.rows, columns = layout.columns.size;
  const bool down = p.side == B || layout.rowStride[X] == 1;  // adjacent threads write adjacent elements
  EACH_THREAD(item, layout.members.size * rows * columns) {
    const Index member = item / (rows * columns), within = item % (rows * columns);
    const Index i = down ? within % rows : within / columns, j = down ? within / rows : within % columns;
    T* const folded = p.folded + (member * columns + j) * p.ld + i;
    if (i >= p.rows) {
      *folded = T{};
      continue;
    }
    Index at[2] = {};
    layout.axes.advance(layout.members, member, at);
    layout.axes.advance(layout.columns, j, at);
    const Index row = p.order ? p.order[member * (p.rows + 1) + i] : i;
    T* const spread = p.spread + (p.side == B ? at[B] : at[X]) + row * layout.rowStride[p.side];

    T v = p.hermitian && i < j ? T{} : conj(*(p.side == B ? spread : folded), p.conjugate);
    if (p.hermitian && i == j) v = number(real(v));
    if (p.bad && p.bad[member] < Status(p.rows)) v = invalid();
    *(p.side == B ? folded : spread) = v;
  }
}
