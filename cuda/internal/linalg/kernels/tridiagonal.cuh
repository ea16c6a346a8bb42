// The factors of tridiagonal matrices. Members are interleaved, so that a warp's threads read adjacent elements.

// Step j has a multiplier and three elements of U's row j.
enum { L, U0, U1, U2 };

struct Factors {
  T* numbers;
  Index* bad;            // each member's first bad pivot, or n
  unsigned char* swaps;  // whether step j exchanged rows j and j + 1
  Index n, members;

  DEVICE T& at(int part, Index j, Index member) const { return numbers[(j * 4 + part) * members + member]; }
};
