package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// TestMain lets the test's binary be the second process.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "-load") {
		main()
		return
	}
	m.Run()
}

// Gorgonia seeds Dropout from the clock, so the errors differ from run to run. Predicting 0 would give nine times the noise.
func TestSecondProcessPredictsAsTheFirst(t *testing.T) {
	var out strings.Builder
	if err := run(&out); err != nil {
		t.Fatal(err)
	}
	var trained, loaded, fresh float64
	if _, err := fmt.Sscanf(out.String(), "as trained: error %f\nloaded: error %f\nloaded, new rows: error %f\n", &trained, &loaded, &fresh); err != nil {
		t.Fatal(err, out.String())
	}
	if loaded != trained || !(trained < 2*noise && fresh < 2*noise) {
		t.Error(out.String())
	}
}
