// A tile is a WIDTH×WIDTH matrix in shared memory that belongs to a group of WIDTH
// lanes. Its pitch is odd, so that both rows and columns spread across the banks.
constexpr int PITCH = WIDTH + 1;
DEVICE T* groupTile(int which = 0, int tiles = 1) { return SHARED + (threadIdx.x / WIDTH * tiles + which) * (WIDTH * PITCH); }

// stage fills a tile with the elements of a whose column − row is in [lo, hi], and zeros.
// Lanes run along whichever direction is contiguous. Several adjacent groups may share the tile.
DEVICE void stage(T* tile, const T* a, Strides s, int rows, int cols, int lo, int hi, int groups = 1) {
  constexpr int BURST = WIDTH < 8 ? WIDTH : 8;  // loads in flight
  const int lane = threadIdx.x % WIDTH;
  const bool alongRows = s.col <= s.row;
  groups > 1 ? __syncthreads() : __syncwarp();
  for (int first = threadIdx.x / WIDTH % groups * BURST; first < WIDTH; first += groups * BURST) {
    T v[BURST];
#pragma unroll
    for (int k = 0; k < BURST; k++) {
      const int i = alongRows ? first + k : lane, j = alongRows ? lane : first + k;
      v[k] = i < rows && j < cols && lo <= j - i && j - i <= hi ? a[i * s.row + j * s.col] : T{};
    }
#pragma unroll
    for (int k = 0; k < BURST; k++) tile[alongRows ? (first + k) * PITCH + lane : lane * PITCH + first + k] = v[k];
  }
  groups > 1 ? __syncthreads() : __syncwarp();
}

// unstage writes value(i, j) to each element of a matrix, after the group's writes to its tiles.
template <class F> DEVICE void unstage(T* a, Strides s, int n, F value) {
  const int lane = threadIdx.x % WIDTH;
  const bool alongRows = s.col <= s.row;
  __syncwarp();
  for (int k = 0; k < n && lane < n; k++) {
    const int i = alongRows ? k : lane, j = alongRows ? lane : k;
    a[i * s.row + j * s.col] = value(i, j);
  }
}

// A Row is what remains to be eliminated of a lane's row of a tile. Each step shifts it
// left, so registers are indexed by constants with no need to unroll the loop over steps.
struct Row {
  T elements[WIDTH];

  DEVICE explicit Row(const T* tile) {
#pragma unroll
    for (int c = 0; c < WIDTH; c++) elements[c] = tile[threadIdx.x % WIDTH * PITCH + c];
  }
  DEVICE T first() const { return elements[0]; }

  // advance drops the first of length elements, and replaces each other with update(element, index).
  template <class F> DEVICE void advance(int length, F update) {
    constexpr int BURST = 4;  // updates for each test of the length
#pragma unroll
    for (int c = 1; c < WIDTH; c++) {
      if (c % BURST == 1 && c >= length) return;
      elements[c - 1] = update(elements[c], c);
    }
  }
};
