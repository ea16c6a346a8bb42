package main

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestFindsWhatTheDataWereDrawnWith(t *testing.T) {
	var out strings.Builder
	if err := run(&out, 50_000); err != nil {
		t.Fatal(err)
	}
	var lambda, spread, sigma, miss float64
	_, err := fmt.Sscanf(out.String(), "penalty %f ± %f (drawn with 10000)\nnoise %f (drawn with 0.500)\nerror of the smoothed curve %f", &lambda, &spread, &sigma, &miss)
	// Far from the ends, the posterior variance is σ²·∫ dω/(1 + λ·ω⁴)/2π.
	wantMiss := noise / math.Sqrt(math.Sqrt(8)*math.Pow(penalty, 0.25))
	if err != nil || math.Abs(lambda-penalty) > 3*spread || spread > penalty/10 || math.Abs(sigma/noise-1) > 0.01 || math.Abs(miss/wantMiss-1) > 0.05 {
		t.Errorf("%v\n%s", err, &out)
	}
}
