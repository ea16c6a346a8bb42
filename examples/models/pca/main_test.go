package main

import (
	"bytes"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// These are the figures of R's prcomp, but for the signs of its columns.
const want = `standard deviation [ 1.7084  0.9560  0.3831  0.1439]
share of variance  [ 0.7296  0.2285  0.0367  0.0052]
sepal length       [ 0.5211  0.3774  0.7196 -0.2613]
sepal width        [-0.2693  0.9233 -0.2444  0.1235]
petal length       [ 0.5804  0.0245 -0.1421  0.8014]
petal width        [ 0.5649  0.0669 -0.6343 -0.5236]
`

func TestPublishedComponents(t *testing.T) {
	var out strings.Builder
	file := filepath.Join(t.TempDir(), "pca.png")
	if err := run(&out, file); err != nil || out.String() != want {
		t.Fatalf("got %v and\n%s", err, &out)
	}
	picture, err := os.ReadFile(file)
	if err == nil {
		_, err = png.Decode(bytes.NewReader(picture))
	}
	if err != nil {
		t.Error(err)
	}
}
