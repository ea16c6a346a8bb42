// out[block, i, j] = Σ x[block, k, j] over the k in terms[terms[i]] to terms[terms[i + 1] − 1].
// A group of lanes shares each sum, and keeps it in double precision.

struct Args {
  T* out;
  const T* x;
  const Index* terms;
  Index outer, length, count, inner, lanes;
};

KERNEL {
  const int lanes = int(p.lanes);
  const Index size = p.outer * p.length * p.inner;
  EACH_TEAM(item, size, lanes) {
    const Index row = item / p.inner, block = row / p.length, i = row % p.length;
    const Index end = item < size ? p.terms[i + 1] : 0;
    Z sum = {};
    for (Index term = p.terms[i] + threadIdx.x % lanes; term < end; term += lanes)
      sum = sum + widen(p.x[(block * p.count + p.terms[term]) * p.inner + item % p.inner]);
    sum = total(sum, lanes);
    if (item < size && threadIdx.x % lanes == 0) p.out[item] = narrow(sum);
  }
}
