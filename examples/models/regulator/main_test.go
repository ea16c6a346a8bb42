package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/backsolve/backsolve/ops"
)

func TestFindsTheCostsThatWereSimulated(t *testing.T) {
	var out strings.Builder
	if err := run(&out); err != nil {
		t.Fatal(err)
	}
	t.Log(&out)
	lines := strings.Split(out.String(), "\n")
	for i, want := range trueCosts {
		var got, deviation float64
		_, figures, _ := strings.Cut(lines[i], states[i])
		if _, err := fmt.Sscanf(figures, "%f ± %f", &got, &deviation); err != nil || math.Abs(got-want) > 3*deviation || deviation > want/5 {
			t.Errorf("%q: %v", lines[i], err)
		}
	}
}

// The figures are from SciPy 1.18's expm and solve_discrete_are.
func TestGainIsSciPys(t *testing.T) {
	got, err := ops.Compile("Gain", func(in []*ops.Expr) []*ops.Expr { return []*ops.Expr{gain(in[0], 5)} }).Call(vector(trueCosts))
	if err != nil {
		t.Fatal(err)
	}
	if want := []float64{0.6632888251661, 2.028698121102, -14.11798799087, -5.665759803072}; !floats.EqualApprox(got[0].Float64s(), want, 1e-11) {
		t.Errorf("got %v, want %v", got[0], want)
	}
}
