// A = U·diag(s)·Vᴴ for up to WIDTH rows and columns. Whichever of A and Aᴴ is tall has its columns
// rotated until they are orthogonal. Their lengths are then s, and the rotations make the shorter vectors.

struct Args {
  const T* a;
  R* s;
  T *u, *vh;  // or null
  Status* status;
  Index rows, cols, members;
};

DEVICE R squaredLength(Line x) {
  R sum = 0;
  for (int i = 0; i < x.length; i++) sum += squaredModulus(x[i]);
  return sum;
}

// complete replaces each missing column, which is zero, with a unit vector orthogonal to all the
// others. It starts from the axis that they cover least. Here a lane works on its row of m.
DEVICE void complete(Line row, int m, bool missing) {
  const int lane = threadIdx.x % WIDTH;
  __syncwarp();
  for (int j = 0; j < row.length; j++) {
    const bool wanted = from(int(missing), j, WIDTH);
    if (!anyInWarp(wanted)) continue;
    T x = number(lane == best(lane < m ? -squaredLength(row) : R(-infinity()), lane, WIDTH));
    for (int pass = 0; pass < 2; pass++) {
      for (int c = 0; c < row.length; c++) x = x - row[c] * total(conj(row[c]) * x, WIDTH);
    }
    const R length = sqrt(total(squaredModulus(x), WIDTH));
    if (wanted) row[j] = x / length;
  }
  __syncwarp();
}

KERNEL {
  const bool wide = p.rows < p.cols;
  const int lane = threadIdx.x % WIDTH, m = int(wide ? p.cols : p.rows), n = int(wide ? p.rows : p.cols);
  T* const tile = groupTile(0, 2);
  const Line column = ownColumn(tile, m), shorter = ownColumn(groupTile(1, 2), p.u ? n : 0);
  const R tolerance = (1 + sqrt(R(m))) * EPSILON;
  EACH_TEAM(member, p.members, WIDTH) {
    const bool present = member < p.members;
    stage(tile, p.a + member * m * n, wide ? Strides{1, m} : Strides{n, 1}, present ? m : 0, n, -WIDTH, WIDTH);
    for (int i = 0; i < m; i++) column[i] = conj(column[i], wide);
    int exponent;
    int fault = normalize(column, exponent);
    setIdentity(shorter);

    fault += converge(n, [&](int partner) {
      T coupling{};
      for (int i = 0; i < m; i++) coupling = mulAdd(conj(from(column[i], partner, WIDTH)), column[i], coupling);
      const T theirs = conj(from(coupling, partner, WIDTH));  // may differ by rounding, and the two must agree
      if (partner < lane) coupling = theirs;
      const R own = squaredLength(column), other = from(own, partner, WIDTH);
      const bool needed =
          partner != lane && least(own, other) > NEGLIGIBLE * NEGLIGIBLE && modulus(coupling) > tolerance * sqrt(own * other);
      const Rotation rotation(partner, needed, own, other, coupling);
      rotation.apply(column);
      rotation.apply(shorter);
      return needed;
    });

    const R square = squaredLength(column), value = sqrt(square);
    const int j = place(-value, n);
    if (p.u) {
      const bool missing = square <= NEGLIGIBLE * NEGLIGIBLE;
      for (int i = 0; i < m; i++) column[i] = missing ? T{} : column[i] / value;
      complete(ownRow(tile, n), m, missing);
    }

    if (!present || lane >= n) continue;
    if (fault && lane == 0) report(p.status, member, FAULTS, fault);
    p.s[member * n + j] = R(fault ? notANumber() : ldexp(double(value), exponent));
    if (!p.u) continue;
    const Line u = wide ? shorter : column, v = wide ? column : shorter;
    const T turn = phase(u);
    for (int i = 0; i < u.length; i++) p.u[(member * u.length + i) * n + j] = fault ? invalid() : u[i];
    for (int i = 0; i < v.length; i++) p.vh[(member * n + j) * v.length + i] = fault ? invalid() : conj(v[i] * turn);
  }
}
