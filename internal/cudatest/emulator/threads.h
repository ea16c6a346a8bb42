// Runs a kernel. Each thread is a coroutine that yields at barriers and shuffles.
//
// Kernels are compiled with -fsanitize=thread and call the hooks here, in place of
// that runtime's, before each access. Two accesses to a word by different threads, one a write,
// are a race unless a barrier that both passed lies between them. A shuffle is no barrier.

constexpr unsigned WARP = 32, MAX_THREADS = 256;  // the kernels' launch bound
constexpr size_t STACK = (64 << 10) + 576;       // an odd size, so that the stacks' tops spread across the cache

enum Stop { DONE, BLOCK_BARRIER, WARP_BARRIER, SHUFFLE };
struct Thread {
  void* resume;  // its stack pointer
  Stop stop;
  int line;
  unsigned shuffles;
  unsigned long long offered[2];  // a lane is at most one shuffle ahead of another
};

struct Launch {
  const char* name;
  void (*enter)();
  unsigned blocks, threads, shared;
};

alignas(16) char emulatedArguments[4096];  // of the kernel that is running
static char* const stacks = reserve(MAX_THREADS * STACK);
static Thread threads[MAX_THREADS];
static void *scheduler, *onFault[5];
static Launch launch;
static unsigned block, thread;
static bool threadsStarted;
static Access now, launchTime, blockTime, barrierTime, warpTime[MAX_THREADS / WARP];
static Access tick() { return now += MAX_THREADS; }

// transfer leaves one stack for another. The lanes of a warp pass straight from one to the next, from the
// same call, so the processor predicts each return. With setjmp, these switches took most of the time.
extern "C" __attribute__((visibility("hidden"))) void transfer(void** from, void* to);
constexpr int SAVED_REGISTERS = 6;
#ifndef __x86_64__
#error the emulator runs only on amd64
#endif
asm(R"(.pushsection .text
transfer:
  push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
  ret
.popsection)");

__attribute__((noipa, cold)) static void fault(const char* what) {
  if (launch.name)
    fprintf(stderr, "emulator: %s, in %s, block %u, thread %u\n", what, launch.name, block, thread);
  else
    fprintf(stderr, "emulator: %s\n", what);
  threadsStarted = false;  // some are in the middle of a kernel
  __builtin_longjmp(onFault, 1);
}

// survives runs work and reports whether it ended without a fault.
__attribute__((noipa)) static bool survives(const std::function<void()>& work) {
  launch.name = nullptr;
  if (__builtin_setjmp(onFault)) return false;
  work();
  return true;
}

static bool together(unsigned a, unsigned b) { return threads[a].stop == threads[b].stop && threads[a].line == threads[b].line; }

// yield passes to the warp's next lane, or to the scheduler once all are at the block's next barrier or at their end.
static inline void yield(Stop stop, int line) {
  Thread& t = threads[thread];
  const unsigned first = thread / WARP * WARP;
  t.stop = stop, t.line = line;
  if (!together(thread, first)) fault("lanes of a warp stop at different places");
  if (thread + 1 < first + WARP) return transfer(&t.resume, threads[++thread].resume);
  if (stop < WARP_BARRIER) return transfer(&t.resume, scheduler);
  if (stop == WARP_BARRIER) warpTime[first / WARP] = tick();
  transfer(&t.resume, threads[thread = first].resume);
}

static void threadMain() {
  for (;;) {
    launch.enter();
    yield(DONE, 0);
  }
}

// startThread makes a stack from which transfer returns into threadMain, aligned as after a call.
static void startThread() {
  void** const top = (void**)(stacks + (thread + 1) * STACK);
  top[-2] = (void*)threadMain;
  threads[thread].resume = top - 2 - SAVED_REGISTERS;
}

static void runKernel(const Launch& l) {
  for (thread = 0; thread < MAX_THREADS && !threadsStarted; thread++) startThread();
  threadsStarted = true;
  launch = l, launchTime = tick();
  static unsigned mapped;
  mark(arena, std::exchange(mapped, l.shared), UNMAPPED);
  for (block = 0; block < l.blocks; block++) {
    mark(arena, l.shared, UNWRITTEN);
    for (unsigned t = 0; t < l.threads; t++) threads[t].shuffles = 0;
    blockTime = tick();
    do {
      barrierTime = tick();
      for (unsigned first = 0; first < l.threads; first += WARP) {
        transfer(&scheduler, threads[thread = first].resume);
        if (!together(first, 0)) fault("warps of a block stop at different places");
      }
    } while (threads[0].stop != DONE);
  }
}

// before reports whether an earlier access is sure to precede the current thread's next.
__attribute__((always_inline)) static inline bool before(Access a, bool shared) {
  if (a < blockTime) return shared || a < launchTime;
  const unsigned other = a % MAX_THREADS;
  return a < barrierTime || other == thread || (other / WARP == thread / WARP && a < warpTime[thread / WARP]);
}

__attribute__((noinline)) static void checkConstant(const void* p, bool write) {
  if (!write && uintptr_t(p) - uintptr_t(emulatedArguments) < sizeof emulatedArguments) return;
  if (Dl_info constant; write || !dladdr(p, &constant)) fault("access outside device memory");
}

__attribute__((always_inline)) static inline void access(const void* p, size_t bytes, size_t alignment, bool write) {
  if (uintptr_t(p) - uintptr_t(stacks + thread * STACK) < STACK) return;
  const size_t offset = offsetOf(p);
  if (offset >= ARENA) return checkConstant(p, write);
  if (offset % alignment) fault("misaligned access");
  touch(p, bytes, write);
  const bool shared = offset < SHARED_ROOM;
  for (size_t w = 0; w < bytes / WORD; w++) {
    History& h = histories[offset / WORD + w];
    if (!before(h.write, shared)) fault("race with an earlier write");
    if (write) {
      if (!before(h.read, shared) || !before(h.olderRead, shared)) fault("race with an earlier read");
      h.write = now + thread;
    } else {
      if (before(h.olderRead, shared)) h.olderRead = h.read;
      h.read = now + thread;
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
  return threads[(thread & -width) + lane].offered[turn];
}

unsigned long long emulatedAtomicMin(unsigned long long* at, unsigned long long value) {
  if (offsetOf(at) % sizeof *at) fault("misaligned access");
  touch(at, sizeof *at, false);
  const auto old = *at;
  *at = std::min(old, value);
  return old;
}
}
