// Turns LAPACK's row exchanges into a permutation. Each thread follows one row through them.

struct Args {
  const int* pivots;
  int* order;  // as in lu_small.cu
  Index n, members;
  Index stride;  // 2 for the low halves of 64-bit pivots
};

KERNEL {
  const int n = int(p.n);
  EACH_THREAD(item, p.members * n) {
    const Index member = item / n;
    const int row = int(item % n);
    int position = row, exchanges = 0;
    for (int j = 0; j < n; j++) {
      const Index other = Index(p.pivots[(member * n + j) * p.stride]) - 1;
      if (other <= j || other >= n) continue;  // cuSOLVER promises nothing for a matrix with NaN
      exchanges++;
      position = position == j ? int(other) : position == other ? j : position;
    }
    p.order[member * (n + 1) + position] = row;
    if (row == 0) p.order[member * (n + 1) + n] = exchanges;
  }
}
