// At the smallest orders a thread keeps a whole matrix in registers. Every loop over one is
// unrolled to WIDTH, and skips what lies past the order. A warp's matrices lie side
// by side in memory, so it moves them together, through a room of its own in shared memory.

#define UPTO(i, first, end) _Pragma("unroll") for (int i = 0; i < WIDTH; i++) if ((first) <= i && i < (end))
#define DOWNFROM(i, end) _Pragma("unroll") for (int i = WIDTH - 1; i >= 0; i--) if (i < (end))

typedef T Square[WIDTH][WIDTH];

struct Room {
  T* const memory = SHARED + threadIdx.x / WARP * WARP * (WIDTH * WIDTH + 1);
  const int n, count;  // the order, and how many matrices the warp has

  DEVICE Room(int n, Index count) : n(n), count(count < 0 ? 0 : int(least<Index>(count, WARP))) {}

  // The pitch is odd, so that the threads' matrices spread across the banks.
  DEVICE T& at(int matrix, Strides s, int i, int j) const { return memory[matrix * (n * n | 1) + i * int(s.row) + j * int(s.col)]; }

  // each calls move with every element's place in the room and in device memory.
  template <class F> DEVICE void each(F move) const {
    const int size = n * n, gaps = size % 2 ? 0 : (1 << 20) / size + 1;  // k·gaps >> 20 is k/size
    __syncwarp();
#pragma unroll 4
    for (int k = threadIdx.x % WARP; k < count * size; k += WARP) move(memory[k + (k * gaps >> 20)], k);
    __syncwarp();
  }

  // load brings in the warp's matrices, and gives this thread one of them.
  DEVICE void load(Square& a, const T* matrices, int matrix, Strides s) const {
    each([&](T& held, int k) { held = matrices[k]; });
    UPTO(i, 0, WIDTH) UPTO(j, 0, WIDTH) a[i][j] = matrix < count && i < n && j < n ? at(matrix, s, i, j) : number(i == j);
  }

  // store writes value(i, j) to each element of this thread's matrix.
  template <class F> DEVICE void store(T* matrices, Strides s, F value) const {
    UPTO(i, 0, n) UPTO(j, 0, n) at(threadIdx.x % WARP, s, i, j) = value(i, j);
    each([&](T& held, int k) { matrices[k] = held; });
  }
};
