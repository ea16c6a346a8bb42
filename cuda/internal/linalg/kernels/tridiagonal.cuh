// The factors of tridiagonal matrices. Members are interleaved, so that a warp's threads read adjacent elements.

// Step j has a multiplier and three elements of U's row j.
enum { L, U0, U1, U2 };

struct Factors {
  T* numbers;
  Index* bad;            // each member's first bad pivot, or n
  unsigned char* swaps;  // whether step j exchanged rows j and j + 1
  Index n, members;

  DEVICE T& at(int part, Index j, Index member) const { return numbers[(j * 4 + part) * members + member]; }

  // solve sets x(i) from b(i), for a member without a bad pivot. The first sweep leaves y(i) for the second. All three may be the same.
  template <class In, class Out, class Between> DEVICE void solve(Index member, bool transpose, bool conjugate, In b, Out x, Between y) const {
    auto factor = [&](int part, Index j) { return conj(at(part, j, member), conjugate); };
    auto swapped = [&](Index j) { return swaps[j * members + member] != 0; };

    if (transpose) {
      T known{}, next{}, afterNext{};  // the last two are what the unknowns so far add to the coming equations
      for (Index i = 0; i < n; i++) {
        y(i) = known = divide(b(i) + next, factor(U0, i));
        next = mulAdd(-factor(U1, i), known, afterNext), afterNext = -factor(U2, i) * known;
      }
      for (Index j = n - 2; j >= 0; j--) {
        const T top = mulAdd(-factor(L, j), known, y(j));
        x(j + 1) = swapped(j) ? top : known;
        known = swapped(j) ? known : top;
      }
      x(0) = known;
    } else {
      T rest = b(0), x1{}, x2{};
      for (Index j = 0; j + 1 < n; j++) {
        const T next = b(j + 1), top = swapped(j) ? next : rest;
        rest = mulAdd(-factor(L, j), top, swapped(j) ? rest : next);
        y(j) = top;
      }
      y(n - 1) = rest;
      for (Index i = n - 1; i >= 0; i--) {
        const T sum = mulAdd(-factor(U1, i), x1, mulAdd(-factor(U2, i), x2, y(i)));
        x2 = x1;
        x(i) = x1 = divide(sum, factor(U0, i));
      }
    }
  }
};
