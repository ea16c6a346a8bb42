package device

import (
	"testing"

	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/nvidia"
)

// The other tests count on the emulator to object to a faulty kernel.
func TestEmulatorCatchesFaults(t *testing.T) {
	const source = `
#ifndef SHARED
extern __shared__ int memory[];
#define SHARED memory
#endif
typedef int T;
struct Args { int* out; };
extern "C" __global__ void run(Args p) {
  const int t = threadIdx.x;
  int* const mine = p.out + blockIdx.x * 64 + t;
  BODY
}`
	for _, c := range []struct {
		name, body string
		ordinal    int
		sound      bool
	}{
		{"block barrier", "SHARED[t] = t; __syncthreads(); *mine = SHARED[63 - t];", cudatest.Roomy, true},
		{"warp barrier", "SHARED[t] = t; __syncwarp(); *mine = SHARED[t ^ 1];", cudatest.Future, true},
		{"warp barrier between warps", "SHARED[t] = t; __syncwarp(); *mine = SHARED[t % 32];", 0, false},
		{"shuffle as a barrier", "SHARED[t] = t; *mine = __shfl_sync(~0u, t, 0, 32); *mine += SHARED[t ^ 1];", 0, false},
		{"write after others read", "SHARED[t] = t; __syncthreads(); *mine = SHARED[0]; if (t == 63) SHARED[0] = 1;", 0, false},
		{"race between blocks", "*mine = t; __syncthreads(); if (t == 0) p.out[0] = 1;", 0, false},
		{"divergent barrier", "*mine = t; if (t < 32) __syncthreads();", 0, false},
		{"divergent shuffle", "*mine = t % 2 ? __shfl_sync(~0u, t, 1, 32) : 0;", 0, false},
		{"past an allocation", "mine[1] = t;", 0, false},
		{"past shared memory", "SHARED[t + 1] = t; *mine = t;", 0, false},
		{"unwritten memory", "*mine += t;", 0, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := open(t, cudatest.Emulator(t), Options{Ordinal: c.ordinal, Unpooled: true})
			k := Code{Name: "the test of " + c.name, Defines: "#define BODY " + c.body, Source: source}
			var out *Buffer
			must(t, d.Do(func(s *Session) {
				var args struct{ out nvidia.Ptr }
				out, args.out = s.Alloc(2 * 64 * 4)
				Launch(s, k, Grid{Blocks: 2, Threads: 64, Shared: 64 * 4}, &args)
			}))
			if err := d.Do(func(s *Session) { s.Address(out); s.Sync() }); (err == nil) != c.sound {
				t.Errorf("got %v", err)
			}
		})
	}
}
