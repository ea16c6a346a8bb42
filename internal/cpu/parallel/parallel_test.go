package parallel

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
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
			time.Sleep(5 * spinTime) // so that the others go to sleep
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
		if p, _ := recover().(string); !strings.HasPrefix(p, "third\n") || !strings.Contains(p, "parallel_test.go") {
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

func TestSharesRunEachTaskOnce(t *testing.T) {
	for _, workers := range []int{1, 2, 5, len(mailboxes) + 3} {
		for round := range 50 {
			counts := make([]int, 1+round*workers/7)
			Shares(len(counts), workers, func(i int) { counts[i]++ })
			if i := slices.IndexFunc(counts, func(count int) bool { return count != 1 }); i >= 0 {
				t.Fatalf("%d workers: task %d of %d ran %d times", workers, i, len(counts), counts[i])
			}
		}
	}
}

// Each loop here can end only if a helper takes one of its tasks. The
// pauses bring some to a helper that waits, one that is leaving, and none.
func TestHelpersAreReplacedAndLeave(t *testing.T) {
	for round := range 200 {
		var both sync.WaitGroup
		both.Add(2)
		Shares(2, 2, func(int) {
			both.Done()
			both.Wait()
		})
		for start := time.Now(); time.Since(start) < spinTime*time.Duration(round)/100; {
			runtime.Gosched()
		}
	}
	for start := time.Now(); mailboxes[1].Load() != nil; time.Sleep(spinTime) {
		if time.Since(start) > time.Minute {
			t.Fatal("an idle helper never left")
		}
	}
}
