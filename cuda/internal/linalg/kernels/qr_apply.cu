// Multiplies folded columns by Q or Qᴴ, in place, with one group of lanes for each column.

struct Args {
  const T* qr;
  const T* tau;
  T* x;
  Index m, n, members, columns, width, adjoint;
};

KERNEL {
  const int n = int(p.n), width = int(p.width);
  EACH_TEAM(column, p.members * p.columns, width) {
    const Index member = column / p.columns, m = member < p.members ? p.m : 0;
    for (int k = 0; k < n; k++) {
      const int j = p.adjoint ? k : n - 1 - k;
      const T tau = m ? conj(p.tau[member * n + j], p.adjoint) : T{};
      reflect(p.x + column * p.m, p.qr + (member * n + j) * p.m, tau, j, m, width);
    }
  }
}
