// The steps of adjugate.cu that are not triangular solves, with one thread for each row.
//
// Write ∏(i, k) for the product of the tiny pivots strictly between rows i and k. That kernel's
// recurrence is the system V·w = c∘v, where Vᵢₖ = Uᵢₖ·∏(i, k), Vᵢᵢ is Uᵢᵢ or 1 if that is tiny, and
// cᵢ = ∏(i, n). Row i of the result is wᵢ times det P, the other pivots, and ∏(−1, i).

struct Args {
  const T* lu;
  const int* order;
  T* v;            // column-major
  T* c;
  T* permutation;  // zero to begin with
  Scaled* scales;
  Index n, members;
};

KERNEL {
  const Index n = p.n;
  EACH_THREAD(item, p.members * n) {
    const Index member = item / n, i = item % n;
    const T* const lu = p.lu + member * n * n;
    const int* const order = p.order + member * (n + 1);
    Scaled scale = parity(order[n]);
    T between = number(1);
    for (Index k = 0; k < n; k++) {
      const T pivot = lu[k * n + k];
      const bool tiny = isTiny(pivot);
      p.v[(member * n + k) * n + i] = k < i ? T{} : k > i ? lu[k * n + i] * between : tiny ? number(1) : pivot;
      if (tiny && k > i) between = between * pivot;
      if (isFinite(pivot) && (!tiny || k < i)) scale.multiply(pivot);
    }
    p.c[item] = between, p.scales[item] = scale;
    p.permutation[item * n + order[i]] = number(1);
  }
}
