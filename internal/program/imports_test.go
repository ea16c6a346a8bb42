package program

import (
	"go/build"
	"slices"
	"strings"
	"testing"
)

// TestCoreKnowsNoClient keeps Gorgonia and the back ends out of the core.
func TestCoreKnowsNoClient(t *testing.T) {
	const internal = "github.com/backsolve/backsolve/internal/"
	core := []string{"program", "formula", "backend", "shape"}
	for _, name := range core {
		p, err := build.ImportDir("../"+name, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range p.Imports {
			if standard := !strings.Contains(path, "."); !standard && !slices.Contains(core, strings.TrimPrefix(path, internal)) {
				t.Errorf("package %s imports %s", name, path)
			}
		}
	}
}
