// adj A = det P·adj U·L⁻¹·P, with one thread for each column of the result.
//
// adj U·v is back substitution times ∏ Uᵢᵢ. Multiplying that step through by Uᵢᵢ
// gives a form with no division, which serves for pivots that are zero or nearly so.

struct Args {
  const T* lu;
  const int* order;
  T* out;
  Index n, members;
};

KERNEL {
  const Index n = p.n;
  EACH_THREAD(item, p.members * n) {
    const Index member = item / n, column = item % n;
    const T* const lu = p.lu + member * n * n;
    const int* const order = p.order + member * (n + 1);
    T* const x = p.out + member * n * n + column;

    for (Index i = 0; i < n; i++) {
      T sum = number(order[i] == column);
      for (Index j = 0; j < i; j++) sum = mulAdd(-lu[j * n + i], x[j * n], sum);
      x[i * n] = sum;
    }

    Scaled scale = parity(order[n]);
    bool finite = true;
    for (Index j = n - 1; j >= 0 && finite; j--) {
      const T pivot = lu[j * n + j];
      finite = isFinite(pivot);
      if (isTiny(pivot)) {
        for (Index i = 0; i < n; i++)
          if (i != j) x[i * n] = x[i * n] * pivot;
      } else if (finite) {
        x[j * n] = divide(x[j * n], pivot);
        scale.multiply(pivot);
      }
      const T known = x[j * n];
      for (Index i = 0; i < j; i++) x[i * n] = mulAdd(-lu[j * n + i], known, x[i * n]);
    }

    for (Index i = 0; i < n; i++) {
      Scaled element = scale;
      element.multiply(x[i * n]);
      x[i * n] = finite ? element.value() : invalid();
    }
  }
}
