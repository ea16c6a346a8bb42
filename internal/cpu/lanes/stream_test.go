package lanes

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

func TestClosedStreamIsFenced(t *testing.T) {
	solver := New(kernel.Sets()[0], backend.Float64)
	if solver == nil {
		t.Skip("the portable kernels have no streams")
	}
	var calls string
	solver.kernels = &kernel.Lanes{Stream: func(*kernel.LaneArgs) { calls += "S" }, Fence: func(*kernel.LaneArgs) { calls += "F" }}
	s := solver.newStream(make([]byte, 2*stageBytes), stageBytes)
	s.advance(stageBytes)
	s.advance(stageBytes)
	if s.close(); calls != "SSF" {
		t.Errorf("the calls were %q, want two of Stream and then Fence", calls)
	}
}

// TestOnlyStreamsBypassTheCaches reads all the assembly, so that no new kernel leaves such stores unfenced.
func TestOnlyStreamsBypassTheCaches(t *testing.T) {
	tree, found := os.DirFS(".."), map[string]bool{}
	token := regexp.MustCompile(`TEXT ·\w+|MOVNT|SFENCE`)
	err := fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".s" {
			return err
		}
		text, err := fs.ReadFile(tree, name)
		var function string
		for line := range strings.Lines(string(text)) {
			if !strings.Contains(line, "N") && !strings.HasPrefix(line, "TEXT") {
				continue
			}
			switch word := token.FindString(line); word {
			case "":
			case "MOVNT", "SFENCE":
				found[word+" in "+strings.Split(function, "AVX")[0]] = true
			default:
				function = strings.TrimPrefix(word, "TEXT ·")
			}
		}
		return err
	})
	if err != nil || len(found) != 2 || !found["MOVNT in lanesStream"] || !found["SFENCE in lanesFence"] {
		t.Errorf("found %v; error %v", found, err)
	}
}
