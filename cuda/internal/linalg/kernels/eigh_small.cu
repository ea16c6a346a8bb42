// A = V·diag(w)·Vᴴ for n ≤ WIDTH, by rotating both sides of A until it is diagonal.

struct Args {
  const T* a;
  R* w;
  T* v;  // or null
  Status* status;
  Index n, members, upper;
};

KERNEL {
  const int lane = threadIdx.x % WIDTH, n = int(p.n);
  T* const tile = groupTile(0, 2);
  const Line column = ownColumn(tile, n), row = ownRow(tile, n), vector = ownColumn(groupTile(1, 2), p.v ? n : 0);
  EACH_TEAM(member, p.members, WIDTH) {
    const int rows = member < p.members ? n : 0;
    stage(tile, p.a + member * n * n, {n, 1}, rows, n, p.upper ? 0 : -WIDTH, p.upper ? WIDTH : 0);
    for (int i = 0; i < lane && lane < n; i++) {
      if (p.upper) row[i] = conj(column[i]);
      else column[i] = conj(row[i]);
    }
    column[lane] = number(real(column[lane]));
    __syncwarp();
    int exponent;
    int fault = normalize(column, exponent);
    setIdentity(vector);

    // The diagonal is kept apart, where it gathers less rounding error.
    R value = real(column[lane]);
    fault += converge(n, [&](int partner) {
      __syncwarp();
      const T coupling = partner > lane ? column[partner] : conj(row[partner]);
      const R other = from(value, partner, WIDTH);
      const bool needed = partner != lane && modulus(coupling) > EPSILON / 2 * sqrt(fabs(value * other)) + NEGLIGIBLE;
      const Rotation rotation(partner, needed, value, other, coupling);
      __syncwarp();
      rotation.apply(column);
      rotation.apply(vector);
      __syncwarp();
      rotation.apply(row, true);
      value -= rotation.shift;
      row[partner] = T{};
      return needed;
    });

    const int j = place(value, n);
    if (lane >= rows) continue;
    if (fault && lane == 0) report(p.status, member, FAULTS, fault);
    p.w[member * n + j] = R(fault ? notANumber() : ldexp(double(value), exponent));
    if (!p.v) continue;
    phase(vector);
    for (int i = 0; i < n; i++) p.v[(member * n + i) * n + j] = fault ? invalid() : vector[i];
  }
}
