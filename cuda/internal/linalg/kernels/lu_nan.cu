// Makes the pivot NaN in each column of cuSOLVER's factors that is not finite. Its search may
// pass over NaN and settle for a zero, which would call the determinant 0. One warp takes each column.

struct Args {
  T* lu;
  Index n, members;
};

KERNEL {
  const int lane = threadIdx.x % WARP;
  EACH_TEAM(column, p.members * p.n, WARP) {
    const Index rows = column < p.members * p.n ? p.n : 0, j = column % p.n;
    int faults = 0;
    for (Index i = lane; i < rows; i += WARP) faults += !isFinite(p.lu[column * p.n + i]);
    if (total(faults, WARP) > 0 && lane == j % WARP) p.lu[column * p.n + j] = invalid();
  }
}
