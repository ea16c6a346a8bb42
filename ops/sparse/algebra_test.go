package sparse

import (
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/ops"
)

func gramPattern(q, z *Pattern) *backend.Pattern {
	ones := func(n int) *ops.Expr { return ops.BroadcastTo(ops.Constant(ops.Float64, 1), n) }
	rows, _ := z.Dims()
	design := New(z, ones(z.Len()))
	return Add(New(q, ones(q.Len())), Product(Transpose(design), Product(Diagonal(ones(rows)), design))).pattern
}

// TestDerivedPatternsLiveAsLongAsTheirSources is what lets a derived pattern be analysed once, without leaking.
func TestDerivedPatternsLiveAsLongAsTheirSources(t *testing.T) {
	q, _ := NewPattern(2, 2, []int{0, 1}, []int{0, 1})
	z, _ := NewPattern(3, 2, []int{0, 1, 2, 2}, []int{0, 1, 0, 1})
	first := weak.Make(gramPattern(q, z))
	runtime.GC()
	if gramPattern(q, z) != first.Value() {
		t.Error("the pattern was derived again")
	}
	for try := 0; first.Value() != nil; try++ {
		if runtime.GC(); try == 1000 {
			t.Fatal("the derived pattern outlives one of its sources")
		}
		runtime.Gosched() // Cleanups run on a goroutine of their own.
	}
	runtime.KeepAlive(q)
}

// TestALastingPatternKeepsNothingOfPassingOnes adds a new pattern to an old one many times, as a server might.
func TestALastingPatternKeepsNothingOfPassingOnes(t *testing.T) {
	const count = 5000
	fresh := func() Matrix {
		p, _ := NewPattern(1, 1, []int{0}, []int{0})
		return New(p, ops.Literal([]float64{1}))
	}
	objects := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapObjects)
	}
	lasting, before := fresh(), objects()
	for range count {
		Add(fresh(), lasting)
		Add(lasting, fresh())
	}
	for try := 0; objects() > before+count/2; try++ {
		if try == 200 {
			t.Fatalf("%d objects are left of %d sums", objects()-before, 2*count)
		}
		time.Sleep(time.Millisecond) // Cleanups run on a goroutine of their own.
	}
	runtime.KeepAlive(lasting)
}
