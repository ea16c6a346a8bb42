// NVRTC. Each program must compile under the real one, for the architecture
// that was asked for. What runs is the same source, compiled by g++.

template <class F> static F realFunction(const char* name) {
  static void* const library = dlopen(TOOLKIT "/libnvrtc.so", RTLD_NOW | RTLD_LOCAL);
  if (!library) fprintf(stderr, "emulator: %s\n", dlerror()), abort();
  return reinterpret_cast<F>(dlsym(library, name));
}
#define REAL(f) realFunction<decltype(&f)>(#f)

struct _nvrtcProgram {
  nvrtcProgram real;
  std::string name, source, log, object;
};

nvrtcResult nvrtcVersion(int* major, int* minor) { return REAL(nvrtcVersion)(major, minor); }
const char* nvrtcGetErrorString(nvrtcResult r) { return REAL(nvrtcGetErrorString)(r); }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return REAL(nvrtcGetNumSupportedArchs)(count); }
nvrtcResult nvrtcGetSupportedArchs(int* archs) { return REAL(nvrtcGetSupportedArchs)(archs); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* p, const char* source, const char* name, int headers, const char* const* texts,
                               const char* const* names) {
  *p = new _nvrtcProgram{nullptr, name, source};
  return REAL(nvrtcCreateProgram)(&(*p)->real, source, name, headers, texts, names);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* p) {
  const nvrtcResult r = REAL(nvrtcDestroyProgram)(&(*p)->real);
  return delete *p, r;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram p, int count, const char* const* options) {
  char path[] = KERNELS "/kernel-XXXXXX";
  close(mkstemp(path));
  std::ofstream(path) << p->source << "\nextern \"C\" {\n"
                      << "extern const unsigned long argsBytes = sizeof(Args);\n"
                      << "extern const char kernelName[] = \"" << p->name << "\";\n}\n";
  p->object = std::string(path) + ".so";
  // There are over a thousand kernels, so the command leaves out all that it can. The emulator brings libm with it.
  const std::string command =
      "exec g++ -std=c++17 -O1 -Wfatal-errors -ffp-contract=off -fno-strict-aliasing -fsanitize=thread --param tsan-instrument-func-entry-exit=0 "
      "-fcf-protection=none -fno-exceptions -fno-asynchronous-unwind-tables -fno-plt -fno-use-linker-plugin -nostdinc -nostdlib "
      "-pipe -shared -fPIC -include '" HOME "/kernel.h' -x c++ '" + std::string(path) + "' -x none '" HOME "/libcuda.so.1' -o '" +
      p->object + (__builtin_cpu_supports("fma") ? "' -mfma" : "'") + " 2>&1";
  FILE* host = popen(command.c_str(), "re");

  nvrtcResult r = REAL(nvrtcCompileProgram)(p->real, count, options);
  size_t size = 0;
  REAL(nvrtcGetProgramLogSize)(p->real, &size);
  std::vector<char> log(size + 1);
  REAL(nvrtcGetProgramLog)(p->real, log.data());
  p->log = log.data();

  for (int c; host && (c = fgetc(host)) != EOF;) p->log += char(c);
  const bool built = host && pclose(host) == 0;
  unlink(path);
  return r == NVRTC_SUCCESS && (!built || !p->log.empty()) ? NVRTC_ERROR_COMPILATION : r;  // warnings too
}

static nvrtcResult sizeOf(const std::string& s, size_t* size) { return *size = s.size() + 1, NVRTC_SUCCESS; }
static nvrtcResult copyOut(const std::string& s, char* to) { return strcpy(to, s.c_str()), NVRTC_SUCCESS; }

// imageSize fails if the real compiler made no such image.
static nvrtcResult imageSize(nvrtcProgram p, size_t* size, nvrtcResult (*real)(nvrtcProgram, size_t*)) {
  return real(p->real, size) != NVRTC_SUCCESS || *size == 0 ? NVRTC_ERROR_INVALID_PROGRAM : sizeOf(p->object, size);
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram p, size_t* size) { return sizeOf(p->log, size); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram p, char* to) { return copyOut(p->log, to); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram p, size_t* size) { return imageSize(p, size, REAL(nvrtcGetCUBINSize)); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram p, char* to) { return copyOut(p->object, to); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram p, size_t* size) { return imageSize(p, size, REAL(nvrtcGetPTXSize)); }
nvrtcResult nvrtcGetPTX(nvrtcProgram p, char* to) { return copyOut(p->object, to); }
