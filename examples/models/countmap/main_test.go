package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFindsTheRiskThatWasSimulated(t *testing.T) {
	var out strings.Builder
	file := filepath.Join(t.TempDir(), "plot.png")
	if err := run(&out, 48, 30, file); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(out.String(), "\n")
	for _, line := range lines[1:4] {
		var name string
		var estimate, standardError, truth float64
		_, err := fmt.Sscanf(line, "%s %f ± %f (drawn with %f)", &name, &estimate, &standardError, &truth)
		if err != nil || !(math.Abs(estimate-truth) < 3*standardError && standardError < truth/2) {
			t.Errorf("%s: %v", line, err)
		}
	}
	var covered float64
	if _, err := fmt.Sscanf(lines[4], "95%% intervals hold the true risk in %f%%", &covered); err != nil || covered < 88 || covered > 99 {
		t.Errorf("%s: %v", lines[4], err)
	}
	if info, err := os.Stat(file); err != nil || info.Size() == 0 {
		t.Errorf("there is no plot: %v", err)
	}
}
