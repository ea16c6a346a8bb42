package graphs_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/graphs"
	"github.com/backsolve/backsolve/internal/contexttest"
)

func TestPredictionsCanBeCancelled(t *testing.T) {
	s := newSurvey(5)
	p, err := graphs.GP{Kernel: graphs.RBF(s.scalar(1)), Noise: s.scalar(0.2)}.Posterior(s.x, s.y)
	want := predicted(t, s.points)(p, err)
	for _, patience := range []int{0, 1} { // The rows make several blocks.
		mean, _, err := p.PredictContext(contexttest.EndAfter(t.Context(), patience), slices.Repeat(s.points, 2000))
		if !errors.Is(err, context.Canceled) || mean != nil {
			t.Errorf("with patience %d, got %d means and %v", patience, len(mean), err)
		}
	}
	mean, variance, err := p.PredictContext(t.Context(), s.points)
	if err != nil || !slices.Equal(append(mean, variance...), want) {
		t.Errorf("afterwards, got %v, %v, %v", mean, variance, err)
	}
}
