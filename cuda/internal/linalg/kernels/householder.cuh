// A reflector is I − τ·v·vᴴ, stored as LAPACK stores it: v is zero above row j and one at it.
// Each of a group's lanes owns the rows that equal it modulo the width, in every column.

DEVICE int firstOwnRow(int j, int width) { return j + ((int(threadIdx.x) - j) & (width - 1)); }

// reflect applies a reflector to the m rows of the column x.
DEVICE void reflect(T* x, const T* v, T tau, int j, Index m, int width) {
  T dot = {};
  for (Index i = firstOwnRow(j, width); i < m; i += width) dot = i == j ? x[i] : mulAdd(conj(v[i]), x[i], dot);
  const T step = -(tau * total(dot, width));
  for (Index i = firstOwnRow(j, width); i < m; i += width) x[i] = i == j ? x[i] + step : mulAdd(step, v[i], x[i]);
}
