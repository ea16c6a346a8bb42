// A stand-in for the CUDA driver, NVRTC, cuBLAS and cuSOLVER, built against their real headers.
//
// It is stricter than a GPU. Work is put off until something waits for it, every access that a
// kernel makes is checked, and the libraries do the worst that their documentation allows.

#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <complex>
#include <cstdio>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <limits>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "memory.h"
#include "threads.h"
#include "driver.h"
#include "compiler.h"
#include "libraries.h"
#include "spectral.h"
