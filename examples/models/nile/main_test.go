package main

import (
	"fmt"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPublishedVariances(t *testing.T) {
	var out strings.Builder
	file := filepath.Join(t.TempDir(), "nile.png")
	if err := run(&out, file); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(out.String(), "\n")
	for i, want := range []float64{15099, 1469.1, 0.0973} {
		var got float64
		if _, err := fmt.Sscan(lines[i][len("variance of the noise"):], &got); err != nil || !(math.Abs(got/want-1) < 1e-4) {
			t.Errorf("got %q, want %v", lines[i], want)
		}
	}
	picture, err := os.ReadFile(file)
	if err == nil {
		_, err = png.Decode(strings.NewReader(string(picture)))
	}
	if err != nil {
		t.Error(err)
	}
}
