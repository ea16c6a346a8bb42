// out[member, i₁, …] = ∏ d[member, j] over the j that are not among count indices, or 0 if two of those are equal.

struct Args {
  const T* d;
  T* out;
  Index n, count, size;
};

KERNEL {
  EACH_THREAD(item, p.size) {
    Scaled product = parity(0);
    Index factors = 0;
    for (Index j = 0; j < p.n; j++) {
      Index member = item;  // once the indices have been divided out
      bool chosen = false;
      for (Index k = 0; k < p.count; k++, member /= p.n) chosen = chosen || member % p.n == j;
      if (!chosen) product.multiply(p.d[member * p.n + j]), factors++;
    }
    p.out[item] = factors == p.n - p.count ? product.value() : T{};
  }
}
