package parallel

import (
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
	"weak"
)

func withThreads(t *testing.T, n int) {
	old := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

func TestForCoversEachIndexOnce(t *testing.T) {
	withThreads(t, 64)
	for _, n := range []int{0, 1, 2, 63, 1025} {
		for _, cost := range []int{0, 1000, 1e9} {
			visits := make([]int, n*3)
			For(n, cost, func(lo, hi int) {
				for i := lo; i < hi; i++ {
					Each(3, 2, func(j int) { visits[3*i+j]++ })
				}
			})
			if i := slices.IndexFunc(visits, func(v int) bool { return v != 1 }); i >= 0 {
				t.Errorf("n = %d, cost %d: index %d visited %d times", n, cost, i/3, visits[i])
			}
		}
	}
}

func TestTinyWorkIsOneRange(t *testing.T) {
	withThreads(t, 64)
	For(100, 10, func(lo, hi int) {
		if lo != 0 || hi != 100 {
			t.Errorf("got the range [%d, %d)", lo, hi)
		}
	})
}

func TestGraphWaitsForEarlierTasks(t *testing.T) {
	withThreads(t, 8)
	fibonacci := make([]int, 40)
	Graph(len(fibonacci), 8, func(i int, p Progress) {
		if i < 2 {
			time.Sleep(5 * patience) // so that the others go to sleep
			fibonacci[i] = i
			return
		}
		p.Await(i - 2)
		p.Await(i - 1)
		fibonacci[i] = fibonacci[i-2] + fibonacci[i-1]
	})
	if got := fibonacci[39]; got != 63245986 {
		t.Errorf("got %d", got)
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	withThreads(t, 8)
	defer func() {
		if p := recover(); p != "third" {
			t.Errorf("recovered %v", p)
		}
	}()
	Graph(20, 8, func(i int, p Progress) {
		if i == 3 {
			panic("third")
		}
		if i > 3 {
			p.Await(3)
		}
	})
}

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
	withThreads(t, 8)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	first := Get[byte](sharedBytes)
	Put(first)
	var lent atomic.Int32
	Each(8, 8, func(int) {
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
