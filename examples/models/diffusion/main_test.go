package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gorgonia.org/tensor"
)

func TestFindsWhatTheReadingsWereSimulatedWith(t *testing.T) {
	var out strings.Builder
	if err := run(&out); err != nil {
		t.Fatal(err)
	}
	var low, lowError, high, highError, miss float64
	_, err := fmt.Sscanf(out.String(), "κ runs from %f ± %f to %f ± %f (simulated with 0.02 to 0.1)\nthe readings miss by %f", &low, &lowError, &high, &highError, &miss)
	if err != nil || math.Abs(low/left-1) > 0.02 || math.Abs(high/right-1) > 0.02 || math.Abs(miss-1) > 0.07 ||
		math.Abs(low-left) > 3*lowError || math.Abs(high-right) > 3*highError {
		t.Errorf("%v\n%s", err, &out)
	}
}

// In a uniform rod, a Gaussian's variance grows by 2κt for as long as it is far from the ends.
func TestSimulationFollowsTheHeatKernel(t *testing.T) {
	const kappa, reading = 0.01, 9
	out, err := measure.Call(tensor.New(tensor.WithBacking([]float64{math.Log(kappa), math.Log(kappa)})))
	if err != nil {
		t.Fatal(err)
	}
	variance := 0.01 + 2*kappa*duration*(reading+1)/readings
	want := math.Sqrt(math.Pi/2) * math.Erf(0.1/math.Sqrt(2*variance)) // the mean from the middle to 0.1 past it
	if got := out[0].Float64s()[reading*sensors+sensors/2]; math.Abs(got-want) > 1e-5 {
		t.Errorf("got %v, want %v", got, want)
	}
}
