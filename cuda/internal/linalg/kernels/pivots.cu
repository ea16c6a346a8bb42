// Finds each member's first bad pivot on its diagonal, for the routines of cuBLAS and
// cuSOLVER, which do not look for one or may take NaN and Inf for good.

struct Args {
  const T* a;
  const int* info;  // if set, a holds Cholesky factors, and this is what potrf said of each
  Status* bad;      // one for each member, with every bit set to begin with
  Status* status;
  Index n, members;
};

KERNEL {
  EACH_THREAD(item, p.members * p.n) {
    const Index member = item / p.n, i = item % p.n;
    const T pivot = p.a[item * p.n + i];
    if (p.info ? p.info[member] == i + 1 || badSquare(real(pivot)) : badPivot(pivot)) {
      atomicMin(p.bad + member, Status(i));
      report(p.status, member, p.n, i);
    }
  }
}
