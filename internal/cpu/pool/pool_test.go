package pool

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"unsafe"
	"weak"

	"github.com/backsolve/backsolve/internal/cpu/parallel"
)

func TestSizeClasses(t *testing.T) {
	sizes := map[int]int{}
	for n := 1; n < 1<<40; n += 1 + n/37 {
		index, size := class(n)
		if size < n || size > n+max(cacheLine, n/8) || sizes[index] != 0 && sizes[index] != size {
			t.Fatalf("%d bytes get class %d of %d bytes", n, index, size)
		}
		sizes[index] = size
	}
}

func TestBuffersAreAlignedAndLargeEnough(t *testing.T) {
	for n := 1; n < 1<<18; n += 1 + n/5 {
		x := Get[float64](n)
		if address := uintptr(unsafe.Pointer(&x[0])); len(x) != n || address%cacheLine != 0 {
			t.Fatalf("asked for %d elements, got %d at %#x", n, len(x), address)
		}
		Put(x)
	}
	short := make([]byte, 1000) // in the class of 1024 bytes, which it cannot serve
	Put(short)
	if &Get[byte](1024)[0] == &short[0] {
		t.Error("a foreign buffer was lent out")
	}
}

func TestLargeBufferIsLentToOneThreadAtATime(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	first := Get[byte](sharedBytes)
	Put(first)
	var lent atomic.Int32
	parallel.Each(8, 8, func(int) {
		if &Get[byte](sharedBytes)[0] == &first[0] {
			lent.Add(1)
		}
	})
	if lent.Load() != 1 {
		t.Errorf("lent %d times", lent.Load())
	}
}

// A pool that kept hold of results would raise the collector's goal at every cycle.
func TestPoolLetsGoOfWhatItLent(t *testing.T) {
	Put(Get[byte](sharedBytes))
	result := weak.Make(&Get[byte](sharedBytes)[0])
	if runtime.GC(); result.Value() != nil {
		t.Error("a dropped buffer outlived a collection")
	}
}
