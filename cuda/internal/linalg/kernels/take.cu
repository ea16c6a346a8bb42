// out[block, k, j] = x[block, indices[k], j], for indices that the host has checked.

struct Args {
  T* out;
  const T* x;
  const Index* indices;
  Index outer, length, count, inner;
};

KERNEL {
  EACH_THREAD(item, p.outer * p.count * p.inner) {
    const Index row = item / p.inner, block = row / p.count;
    p.out[item] = p.x[(block * p.length + p.indices[row % p.count]) * p.inner + item % p.inner];
  }
}
