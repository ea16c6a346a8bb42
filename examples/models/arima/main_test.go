package main

import (
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The figures are those of SARIMAX in statsmodels 0.14.6, with use_exact_diffuse, and standard errors from the Hessian (cov_type "approx").
func TestAgreesWithStatsmodels(t *testing.T) {
	const want = `AR            0.222 ± 0.121
MA           -0.562 ± 0.101
seasonal MA  -0.849 ± 0.026
variance      0.092 ± 0.006
log likelihood -126.4243
three years on: 372.15 ± 1.22 ppm, and 371.02 was measured
`
	var out strings.Builder
	file := filepath.Join(t.TempDir(), "arima.png")
	if err := run(&out, file); err != nil || out.String() != want {
		t.Fatalf("got %v and\n%s", err, &out)
	}
	picture, err := os.ReadFile(file)
	if err == nil {
		_, err = png.Decode(strings.NewReader(string(picture)))
	}
	if err != nil {
		t.Error(err)
	}
}
