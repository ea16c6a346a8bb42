package graphs_test

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/pbnjay/memory"
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs"
)

// One matrix of these points takes 70% of the machine's memory, so only the total tells that they cannot fit.
func TestPosteriorOfTooManyPointsIsRefused(t *testing.T) {
	n := int(math.Sqrt(0.7 * float64(memory.TotalMemory()) / 8))
	if n == 0 {
		t.Skip("the machine's memory is unknown")
	}
	amount := regexp.MustCompile(`at its peak the computation needs [\d.]+ GB, and this (machine has|container is limited to) [\d.]+ GB`)
	text := fmt.Sprintf(`{"version":1,"kernel":{"kind":"rbf","params":{"length":[1]}},"noise":1,"diagonal":1,"points":[%s[0]],"weights":[%s0]}`,
		strings.Repeat("[0],", n-1), strings.Repeat("0,", n-1))
	if err := json.Unmarshal([]byte(text), new(graphs.Posterior)); err == nil || !amount.MatchString(err.Error()) {
		t.Errorf("from JSON: got %v", err)
	}
	g := G.NewGraph()
	gp := graphs.GP{Kernel: graphs.RBF(variable(g, []float64{1})), Noise: variable(g, []float64{1})}
	if _, err := gp.Posterior(variable(g, make([]float64, n), n, 1), variable(g, make([]float64, n), n)); err == nil || !amount.MatchString(err.Error()) {
		t.Errorf("from a graph: got %v", err)
	}
}
