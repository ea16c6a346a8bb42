// A strip of −U·Vᵀ, summed over some batch axes, with one thread for each element.

struct Args {
  const T* u;
  const T* v;
  T* out;
  Index n, top, rows, below, width;  // as in backend.Strip
  Index k;
  Loop members, terms;
  Axes<2> axes;
};

KERNEL {
  EACH_THREAD(item, p.members.size * p.rows * p.width) {
    const Index row = p.top + item / p.width % p.rows, col = row + item % p.width - p.below;
    Index origin[1] = {};
    p.axes.advance(p.members, item / (p.rows * p.width), origin);
    T sum{};
    for (Index term = 0; term < p.terms.size && 0 <= col && col < p.n; term++) {
      Index at[1] = {origin[0]};
      p.axes.advance(p.terms, term, at);
      for (Index c = 0; c < p.k; c++) sum = mulAdd(-p.u[at[0] + row * p.k + c], p.v[at[0] + col * p.k + c], sum);
    }
    p.out[item] = sum;
  }
}
