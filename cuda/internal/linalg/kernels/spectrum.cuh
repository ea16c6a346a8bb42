// The results of Eigh or SVD for a batch of large matrices.
struct Spectrum {
  R* values;
  T *u, *vh;  // row-major, if set: m×k and k×n
  const Status* magnitudes;
  const int* info;  // if set, it is nonzero for a member whose iteration did not converge
  Status* status;
  Index m, k, n, members;
};
