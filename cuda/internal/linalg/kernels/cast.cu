// Converts real numbers of the other precision to R.

struct Args {
  R* out;
  const void* x;
  Index count;
};

KERNEL {
  EACH_THREAD(i, p.count) p.out[i] = sizeof(R) == 4 ? R(((const double*)p.x)[i]) : R(((const float*)p.x)[i]);
}
