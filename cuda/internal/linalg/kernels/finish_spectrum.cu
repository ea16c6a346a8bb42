// Undoes normalize.cu on the values, gives the vectors the phases of backend.Spectral, and
// reports a member that failed and fills it with NaN. A block takes one value and its vectors.

enum { NO_FAULT, NOT_FINITE, NO_CONVERGENCE, FAULTS };  // as backend.Fault

typedef Spectrum Args;

// acrossBlock leaves the same result in every thread, if combine commutes.
template <class V, class F> DEVICE V acrossBlock(V v, F combine) {
  V* const byWarp = (V*)SHARED;
  v = reduce(v, WARP, combine);
  if (threadIdx.x % WARP == 0) byWarp[threadIdx.x / WARP] = v;
  __syncthreads();
  for (int warp = 0; warp < int(blockDim.x) / WARP; warp++) v = combine(v, byWarp[warp]);
  __syncthreads();
  return v;
}

KERNEL {
  EACH_BLOCK(item, p.members * p.k) {
    const Index member = item / p.k, j = item % p.k;
    const int fault = p.magnitudes[member] == NOT_A_MAGNITUDE ? NOT_FINITE : p.info && p.info[member] ? NO_CONVERGENCE : NO_FAULT;
    if (threadIdx.x == 0) {
      p.values[item] = R(fault ? notANumber() : ldexp(double(p.values[item]), exponentOf(p.magnitudes[member])));
      if (fault) report(p.status, member, FAULTS, fault);
    }
    if (!p.u) continue;

    T* const u = p.u + member * p.m * p.k + j;
    R greatest = 0;
    for (Index i = threadIdx.x; i < p.m; i += blockDim.x) greatest = larger(greatest, squaredModulus(u[i * p.k]));
    greatest = acrossBlock(greatest, [](R x, R y) { return larger(x, y); });
    Index lead = threadIdx.x;
    while (lead < p.m && 4 * squaredModulus(u[lead * p.k]) < greatest) lead += blockDim.x;
    lead = acrossBlock(lead, [](Index x, Index y) { return least(x, y); });
    const R size = modulus(u[lead * p.k]);
    const T turn = conj(u[lead * p.k]) / size;
    __syncthreads();

    for (Index i = threadIdx.x; i < p.m; i += blockDim.x) u[i * p.k] = fault ? invalid() : i == lead ? number(size) : u[i * p.k] * turn;
    for (Index i = threadIdx.x; i < p.n && p.vh; i += blockDim.x) p.vh[item * p.n + i] = fault ? invalid() : p.vh[item * p.n + i] * conj(turn);
  }
}
