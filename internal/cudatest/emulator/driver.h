// The driver API.

struct Limits { int multiprocessors, threads, blocks, shared; };
constexpr Limits CRAMPED = {2, 1024, 3, 36 << 10}, H100 = {132, 2048, 0x7fffffff, 227 << 10};

// The first device has one compute capability under either limits, so that its kernels are compiled once.
struct CUctx_st : Limits { int major, minor; const char* name; int users; };
static CUctx_st devices[] = {
    getenv("BACKSOLVE_CUDA_EMULATE_H100") ? CUctx_st{H100, 7, 5, "emulated GPU with an H100's limits"}
                                          : CUctx_st{CRAMPED, 7, 5, "emulated cramped GPU"},
    {H100, 9, 0, "emulated roomy GPU"},
    {CRAMPED, 99, 0, "emulated future GPU"},
    {CRAMPED, 6, 1, "emulated ancient GPU"},
    {H100, 7, 5, "emulated idle GPU"},
};
static CUctx_st* const IDLE = &devices[4];  // queues nothing

struct CUstream_st {
  std::deque<std::function<void()>> queue;
  uint64_t done = 0;
  bool failed = false, idle = false;

  uint64_t queued() const { return done + queue.size(); }
  CUresult wait(uint64_t until) {
    for (; done < until; done++, queue.pop_front()) failed = failed || !survives(queue.front());
    return failed ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
  }
  template <class F> CUresult push(F work) {
    if (idle) return CUDA_SUCCESS;
    queue.push_back(std::move(work));
    return wait(queue.size() > 1024 ? done + 1 : done);
  }
};
struct CUevent_st { CUstream stream; uint64_t after; };
struct CUfunc_st { void (*enter)(); size_t argsBytes; const char* name; int shared; };
struct CUmod_st { CUfunc_st function; };

static std::mutex emulatorLock;
static thread_local std::vector<CUcontext> contexts;
static std::map<char*, size_t> pinned;

#define LOCK std::lock_guard<std::mutex> hold(emulatorLock)
#define NEED(condition, otherwise) \
  if (!(condition)) return fprintf(stderr, "emulator: %s needs %s\n", __func__, #condition), otherwise
#define VALID(condition) NEED(condition, CUDA_ERROR_INVALID_VALUE)
#define IN_CONTEXT \
  LOCK;            \
  NEED(!contexts.empty() && contexts.back()->users > 0, CUDA_ERROR_INVALID_CONTEXT)

static bool isPinned(const void* p, size_t bytes) {
  auto after = pinned.upper_bound((char*)p);
  return after != pinned.begin() && (--after, (char*)p + bytes <= after->first + after->second);
}

CUresult cuInit(unsigned flags) { return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS; }
// NVRTC 13 asks any driver that it finds for a private interface, and crashes if it cannot ask.
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuDriverGetVersion(int* version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult r, const char** text) {
  return *text = r == CUDA_ERROR_LAUNCH_FAILED ? "emulated work faulted" : "emulated call refused", CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int* count) { return *count = std::size(devices), CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* d, int ordinal) { return *d = ordinal, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char* name, int n, CUdevice d) { return snprintf(name, n, "%s", devices[d].name), CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return *bytes = ARENA, CUDA_SUCCESS; }
CUresult cuDeviceGetAttribute(int* v, CUdevice_attribute a, CUdevice d) {
  const std::map<CUdevice_attribute, int> known = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, devices[d].major},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, devices[d].minor},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, devices[d].multiprocessors},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, devices[d].threads},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, devices[d].blocks},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, devices[d].shared},
  };
  VALID(known.count(a));
  return *v = known.at(a), CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* c, CUdevice d) { LOCK; return (*c = &devices[d])->users++, CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRelease(CUdevice d) {
  LOCK;
  VALID(devices[d].users-- > 0);
  const bool idle = std::all_of(std::begin(devices), std::end(devices), [](auto& c) { return c.users == 0; });
  VALID(!idle || (allocations.empty() && pinned.empty()));  // a leak
  return CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext c) { return contexts.push_back(c), CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext* c) { IN_CONTEXT; return *c = contexts.back(), contexts.pop_back(), CUDA_SUCCESS; }

CUresult cuStreamCreate(CUstream* s, unsigned) { IN_CONTEXT; return (*s = new CUstream_st)->idle = contexts.back() == IDLE, CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream s) { IN_CONTEXT; return s ? s->wait(s->queued()) : CUDA_SUCCESS; }
CUresult cuStreamDestroy(CUstream s) { IN_CONTEXT; return delete s, CUDA_SUCCESS; }
CUresult cuEventCreate(CUevent* e, unsigned) { IN_CONTEXT; return *e = new CUevent_st{}, CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent e, CUstream s) { IN_CONTEXT; return *e = {s, s->queued()}, CUDA_SUCCESS; }
CUresult cuEventSynchronize(CUevent e) { IN_CONTEXT; return e->stream ? e->stream->wait(e->after) : CUDA_SUCCESS; }
CUresult cuEventDestroy(CUevent e) { IN_CONTEXT; return delete e, CUDA_SUCCESS; }

CUresult cuMemAlloc(CUdeviceptr* p, size_t bytes) {
  IN_CONTEXT;
  VALID(bytes > 0);
  return (*p = CUdeviceptr(allocate(bytes))) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}
CUresult cuMemGetInfo(size_t* free, size_t* total) {
  IN_CONTEXT;
  *total = ARENA, *free = ARENA - allocatedBytes;
  return CUDA_SUCCESS;
}
CUresult cuMemFree(CUdeviceptr p) { IN_CONTEXT; VALID(release((void*)p)); return CUDA_SUCCESS; }
CUresult cuMemAllocHost(void** p, size_t bytes) { IN_CONTEXT; return pinned[(char*)(*p = reserve(bytes))] = bytes, CUDA_SUCCESS; }
CUresult cuMemFreeHost(void* p) {
  IN_CONTEXT;
  VALID(pinned.count((char*)p));
  return munmap(p, pinned[(char*)p]), pinned.erase((char*)p), CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream s) {
  IN_CONTEXT;
  VALID(isPinned(from, bytes));
  return s->push([=] { touch((void*)to, bytes, true), memcpy((void*)to, from, bytes); });
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream s) {
  IN_CONTEXT;
  VALID(isPinned(to, bytes));
  if (s->idle) memset(to, 0xff, bytes);  // so that every check passes
  return s->push([=] { touch((void*)from, bytes, false), memcpy(to, (void*)from, bytes); });
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream s) {
  IN_CONTEXT;
  return s->push([=] { touch((void*)from, bytes, false), touch((void*)to, bytes, true), memcpy((void*)to, (void*)from, bytes); });
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream s) {
  IN_CONTEXT;
  return s->push([=] { touch((void*)to, bytes, true), memset((void*)to, value, bytes); });
}

// An image is the path of a shared object, which stays loaded.
CUresult cuModuleLoadData(CUmodule* m, const void* image) {
  IN_CONTEXT;
  void* object = dlopen((const char*)image, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);  // ahead of a real sanitizer's hooks
  if (!object) return fprintf(stderr, "emulator: %s\n", dlerror()), CUDA_ERROR_INVALID_IMAGE;
  *m = new CUmod_st{{(void (*)())dlsym(object, "run"), *(size_t*)dlsym(object, "argsBytes"),
                     (const char*)dlsym(object, "kernelName"), 48 << 10}};
  return CUDA_SUCCESS;
}
CUresult cuModuleUnload(CUmodule m) { IN_CONTEXT; return delete m, CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction* f, CUmodule m, const char* name) {
  IN_CONTEXT;
  VALID(!strcmp(name, "run"));
  if (!roomForCode()) return CUDA_ERROR_OUT_OF_MEMORY;
  return *f = &m->function, CUDA_SUCCESS;
}
CUresult cuFuncSetAttribute(CUfunction f, CUfunction_attribute a, int value) {
  IN_CONTEXT;
  VALID(a == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= contexts.back()->shared);
  return f->shared = value, CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned blocks, unsigned gridY, unsigned gridZ, unsigned threads, unsigned blockY,
                        unsigned blockZ, unsigned shared, CUstream s, void** params, void** extra) {
  IN_CONTEXT;
  VALID(gridY == 1 && gridZ == 1 && blockY == 1 && blockZ == 1 && !extra && f->argsBytes <= sizeof emulatedArguments);
  VALID(blocks > 0 && int64_t(blocks) <= contexts.back()->blocks);
  VALID(threads > 0 && threads <= MAX_THREADS && threads % WARP == 0);
  VALID(int64_t(shared) <= std::min(f->shared, contexts.back()->shared));
  if (s->idle) return CUDA_SUCCESS;
  const std::vector<char> args((char*)params[0], (char*)params[0] + f->argsBytes);
  return s->push([=, k = *f] {
    std::copy(args.begin(), args.end(), emulatedArguments);
    runKernel({k.name, k.enter, blocks, threads, shared});
  });
}
