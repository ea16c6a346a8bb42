package tests

import (
	"flag"
	"testing"
)

var sampleOfOps = flag.Bool("ops.sample", false, "run TestSampleOfOps")

// TestSampleOfOps stands in for TestOps on an emulated CPU. Even with -short it takes one sample
// in nine, and each op has ten small ones in a row for each type, so none is left out.
func TestSampleOfOps(t *testing.T) {
	if !*sampleOfOps {
		t.Skip("TestOps covers it")
	}
	tg := cpuTargets()[0]
	tg.maxOrder, tg.thinning = 33, 3
	runTable(t, tg)
}
