// Runs a kernel. Each thread is a coroutine that yields at barriers and shuffles.
//
// Kernels are compiled with -fsanitize=thread and call the hooks here, in place of
// that runtime's, before each access. Two accesses to a word by different threads, one a write,
// are a race unless a barrier that both passed lies between them. A shuffle is no barrier.

constexpr unsigned WARP = 32, MAX_THREADS = 256;  // the kernels' launch bound
constexpr size_t STACK = 64 << 10;

enum Stop { DONE, BLOCK_BARRIER, WARP_BARRIER, SHUFFLE };
struct Thread {
  void* resume[5];
  Stop stop;
  int line;
  unsigned shuffles;
  unsigned long long offered[2];  // a lane is at most one shuffle ahead of another
};

struct Launch {
  const char* name;
  void (*enter)(const void*);
  const void* args;
  unsigned blocks, threads, shared;
};

static char* const stacks = reserve(MAX_THREADS * STACK);
static Thread threads[MAX_THREADS];
static void *scheduler[5], *onFault[5];
static Launch launch;
static unsigned block, thread;
static bool threadsStarted;
static uint64_t now = 1, launchTime, blockTime, barrierTime, warpTime[MAX_THREADS / WARP];

[[noreturn]] __attribute__((noipa)) static void jump(void** to) { __builtin_longjmp(to, 1); }

__attribute__((noipa)) static void transfer(void** from, void** to) {
  if (!__builtin_setjmp(from)) jump(to);
}

static void fault(const char* what) {
  if (launch.name)
    fprintf(stderr, "emulator: %s, in %s, block %u, thread %u\n", what, launch.name, block, thread);
  else
    fprintf(stderr, "emulator: %s\n", what);
  threadsStarted = false;  // some are in the middle of a kernel
  jump(onFault);
}

// survives runs work and reports whether it ended without a fault.
__attribute__((noipa)) static bool survives(const std::function<void()>& work) {
  launch.name = nullptr;
  if (__builtin_setjmp(onFault)) return false;
  work();
  return true;
}

static void yield(Stop stop, int line) {
  Thread& t = threads[thread];
  t.stop = stop, t.line = line;
  transfer(t.resume, scheduler);
}

static void threadMain() {
  for (;;) {
    yield(DONE, 0);
    launch.enter(launch.args);
  }
}

__attribute__((noipa)) static void startThread() {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks + thread * STACK, 0, STACK};
  makecontext(&context, threadMain, 0);
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

static bool together(unsigned a, unsigned b) { return threads[a].stop == threads[b].stop && threads[a].line == threads[b].line; }

// runWarp runs a warp to the block's next barrier, or to its end.
static void runWarp(unsigned first) {
  do {
    for (thread = first; thread < first + WARP; thread++) {
      transfer(scheduler, threads[thread].resume);
      if (!together(thread, first)) fault("lanes of a warp stop at different places");
    }
    if (threads[first].stop == WARP_BARRIER) warpTime[first / WARP] = ++now;
  } while (threads[first].stop >= WARP_BARRIER);
}

static void runKernel(const Launch& l) {
  for (thread = 0; thread < MAX_THREADS && !threadsStarted; thread++) startThread();
  threadsStarted = true;
  launch = l, launchTime = ++now;
  mark(arena, SHARED_ROOM / 4, UNMAPPED);
  for (block = 0; block < l.blocks; block++) {
    mark(arena, l.shared, UNWRITTEN);
    for (unsigned t = 0; t < l.threads; t++) threads[t].shuffles = 0;
    blockTime = ++now;
    do {
      barrierTime = ++now;
      for (unsigned first = 0; first < l.threads; first += WARP) {
        runWarp(first);
        if (!together(first, 0)) fault("warps of a block stop at different places");
      }
    } while (threads[0].stop != DONE);
  }
}

// before reports whether an earlier access is sure to precede the current thread's next.
static inline bool before(Access a, bool shared) {
  if (a.time < blockTime) return shared || a.time < launchTime;
  return a.time < barrierTime || a.thread == thread || (a.thread / WARP == thread / WARP && a.time < warpTime[thread / WARP]);
}

static inline void access(const void* p, size_t bytes, size_t alignment, bool write) {
  const size_t offset = offsetOf(p);
  if (offset >= ARENA) {
    if (uintptr_t(p) - uintptr_t(stacks + thread * STACK) < STACK) return;
    if (Dl_info constant; write || !dladdr(p, &constant)) fault("access outside device memory");
    return;
  }
  if (offset % alignment) fault("misaligned access");
  touch(p, bytes, write);
  const bool shared = offset < SHARED_ROOM;
  for (History* h = histories + offset / WORD; h < histories + (offset + bytes) / WORD; h++) {
    if (!before(h->write, shared)) fault("race with an earlier write");
    if (write) {
      if (!before(h->read, shared) || !before(h->olderRead, shared)) fault("race with an earlier read");
      h->write = {now, thread};
    } else {
      if (before(h->olderRead, shared)) h->olderRead = h->read;
      h->read = {now, thread};
    }
  }
}

extern "C" {
#define HOOKS(bytes, alignment)                                           \
  void __tsan_read##bytes(void* p) { access(p, bytes, alignment, false); } \
  void __tsan_write##bytes(void* p) { access(p, bytes, alignment, true); }
HOOKS(1, 1) HOOKS(2, 2) HOOKS(4, 4) HOOKS(8, 8) HOOKS(16, 16)
void __tsan_read_range(void* p, size_t bytes) { access(p, bytes, WORD, false); }
void __tsan_write_range(void* p, size_t bytes) { access(p, bytes, WORD, true); }
void __tsan_init() {}

unsigned emulatedThread() { return thread; }
unsigned emulatedBlock() { return block; }
unsigned emulatedThreads() { return launch.threads; }
unsigned emulatedBlocks() { return launch.blocks; }
void* emulatedShared() { return arena; }
void emulatedBarrier(bool wholeBlock, int line) { yield(wholeBlock ? BLOCK_BARRIER : WARP_BARRIER, line); }

unsigned long long emulatedShuffle(unsigned mask, unsigned long long bits, int lane, int width) {
  if (mask != ~0u || width > int(WARP) || (width & (width - 1)) || lane < 0 || lane >= width) fault("bad shuffle");
  const unsigned turn = threads[thread].shuffles++ % 2;
  threads[thread].offered[turn] = bits;
  yield(SHUFFLE, width);
  return threads[thread / width * width + lane].offered[turn];
}

unsigned long long emulatedAtomicMin(unsigned long long* at, unsigned long long value) {
  if (offsetOf(at) % sizeof *at) fault("misaligned access");
  touch(at, sizeof *at, false);
  const auto old = *at;
  *at = std::min(old, value);
  return old;
}
}
