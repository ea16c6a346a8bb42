package main

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
)

func TestEstimatesAreNearWhatWasDrawn(t *testing.T) {
	var out strings.Builder
	if err := run(&out); err != nil {
		t.Fatal(err)
	}
	lines := regexp.MustCompile(`\S+ ± \S+ \(drawn with \S+\)`).FindAllString(out.String(), -1)
	if len(lines) != 8 {
		t.Fatal(out.String())
	}
	for _, line := range lines {
		var estimate, standardError, truth float64
		_, err := fmt.Sscanf(line, "%f ± %f (drawn with %f)", &estimate, &standardError, &truth)
		if err != nil || !(math.Abs(estimate-truth) < 3*standardError && standardError < 0.15*truth) {
			t.Errorf("%s: %v", line, err)
		}
	}
}
