// The arguments of forward and back substitution with the two triangles of each matrix.

enum { SKIP, UNIT, DIVIDE };

struct System {
  const T* a;
  Strides strides;  // with any transpose applied
  Index n, conjugate;
  Index sweeps[2];      // what to do with the lower triangle, then the upper
  const int* order[2];  // if set, row i of the system is row order[i] of B, or of X

  DEVICE bool divides() const { return sweeps[0] == DIVIDE || sweeps[1] == DIVIDE; }
  DEVICE Index row(int side, Index member, int i) const { return order[side] ? order[side][member * (n + 1) + i] : i; }
};

struct Args {
  System system;
  const T* b;
  T* x;
  Status* status;
  Divisor parts;  // how many teams share a member's columns
  Index groups, rounds;
  Columns layout;
};
