// Device memory and shared memory, with a record of the last accesses to each 4-byte word.

// fault ends the current work, and with it the stream's.
[[noreturn]] static void fault(const char* what);

static char* reserve(size_t bytes) {
  void* p = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (p == MAP_FAILED) perror("emulator"), abort();
  return static_cast<char*>(p);
}

constexpr size_t ARENA = 512 << 20, SHARED_ROOM = 1 << 20, RED_ZONE = 4096, WORD = 4;
enum State : char { UNMAPPED, UNWRITTEN, WRITTEN };

using Access = uint64_t;  // a time, which is a multiple of the threads in a block, plus a thread
struct History { Access write, read, olderRead; };

static char* const arena = reserve(ARENA);  // shared memory, and then allocations
static char* const states = reserve(ARENA / WORD);
static History* const histories = reinterpret_cast<History*>(reserve(ARENA / WORD * sizeof(History)));
static std::map<size_t, size_t> allocations;  // sizes by offset
static std::map<size_t, size_t> gaps = {{SHARED_ROOM, ARENA - SHARED_ROOM}};  // likewise, and no two are adjacent
static size_t allocatedBytes;

static size_t offsetOf(const void* p) { return uintptr_t(p) - uintptr_t(arena); }
static void mark(const void* p, size_t bytes, State s) { memset(states + offsetOf(p) / WORD, s, (bytes + WORD - 1) / WORD); }

static size_t footprint(size_t bytes) { return (bytes + RED_ZONE + 255) / 256 * 256; }

// gap returns the first offset with room for some bytes, or 0.
static size_t gap(size_t bytes) {
  for (auto [offset, size] : gaps)
    if (bytes <= ARENA && footprint(bytes) <= size) return offset;
  return 0;
}

// Since CUDA 12.2, code is loaded when it is first asked for, and takes device memory then.
static bool roomForCode() { return gap(4 << 20) != 0; }

static char* allocate(size_t bytes) {
  const size_t at = gap(bytes);
  if (!at) return nullptr;
  if (const size_t rest = gaps.extract(at).mapped() - footprint(bytes)) gaps[at + footprint(bytes)] = rest;
  allocations[at] = bytes, allocatedBytes += bytes;
  mark(arena + at, bytes, UNWRITTEN);
  return arena + at;
}

static bool release(void* p) {
  auto found = allocations.find(offsetOf(p));
  if (found == allocations.end()) return false;
  mark(p, found->second, UNMAPPED);
  const auto freed = gaps.emplace(found->first, footprint(found->second)).first;
  const auto joinNext = [](auto g) {
    if (auto next = gaps.find(g->first + g->second); next != gaps.end()) g->second += next->second, gaps.erase(next);
  };
  joinNext(freed);
  if (freed != gaps.begin()) joinNext(std::prev(freed));
  allocatedBytes -= found->second;
  allocations.erase(found);
  return true;
}

// touch checks that a range is allocated and, for a read, that it has been written.
__attribute__((always_inline)) static inline void touch(const void* p, size_t bytes, bool write) {
  const size_t offset = offsetOf(p);
  if (offset >= ARENA || bytes > ARENA - offset) fault("access outside device memory");
  for (size_t w = offset / WORD; w < (offset + bytes + WORD - 1) / WORD; w++) {
    if (__builtin_expect(states[w] == WRITTEN, true)) continue;
    if (states[w] == UNMAPPED) fault(offset < SHARED_ROOM ? "access outside shared memory" : "access outside any allocation");
    if (!write) fault("read of memory that was never written");
    states[w] = WRITTEN;
  }
}
