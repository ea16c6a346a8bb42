// Householder QR of a panel of each column-major matrix, in place. A team of groups takes
// each: its first group makes each reflector, and all share the columns that remain.

struct Args {
  T* a;
  T* tau;
  Index m, n;         // of the panel
  Index ld, columns;  // of the matrix that it is part of
  Index members, width, groups;
};

KERNEL {
  const int width = int(p.width), groups = int(p.groups), n = int(p.n);
  const int lane = threadIdx.x % width, group = threadIdx.x / width % groups;
  EACH_TEAM(member, p.members, width * groups) {
    const Index m = member < p.members ? p.m : 0;
    T* const a = p.a + member * p.ld * p.columns;
    T* const tau = p.tau + member * p.columns;
    for (int j = 0; j < n; j++) {
      T* const v = a + j * p.ld;
      const Index rows = group == 0 ? m : 0, first = firstOwnRow(j + 1, width);
      const bool owner = j < rows && lane == j % width;
      const T alpha = from(owner ? v[j] : T{}, j % width, width);

      R tail = 0;
      for (Index i = first; i < rows; i += width) tail = larger(tail, largestPart(v[i]));
      tail = reduce(tail, width, [](R x, R y) { return larger(x, y); });
      const bool identity = tail == 0 && imag(alpha) == 0;

      // Dividing by the largest part keeps the squares in range.
      const R scale = larger(tail, largestPart(alpha));
      R squares = 0;
      for (Index i = first; i < rows; i += width) squares += squaredModulus(v[i] / scale);
      const T top = alpha / scale;
      const R beta = -copysign(sqrt(total(squares, width) + squaredModulus(top)), real(alpha));
      for (Index i = first; i < rows && !identity; i += width) v[i] = divide(v[i] / scale, top - number(beta));
      if (owner) {
        tau[j] = identity ? T{} : (number(beta) - top) / beta;
        v[j] = identity ? alpha : number(beta * scale);
      }
      __syncthreads();

      const T adjoint = m ? conj(tau[j]) : T{};
      for (int c = j + 1; c < n; c += groups) reflect(a + (c + group) * p.ld, v, adjoint, j, c + group < n ? m : 0, width);
      __syncthreads();
    }
  }
}
