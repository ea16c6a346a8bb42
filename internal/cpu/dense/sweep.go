package dense

import (
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// sweep runs a right-looking factorization over n columns in panels of the given width.
// factor finishes a panel, and update applies the panel [lo, hi) to the later columns
// [left, right). Each panel is factored as soon as it is up to date, while other threads
// are still applying the one before. Threads that find no panel to take work inside the tasks.
func sweep(n, width, workers int, factor func(lo, hi, workers int), update func(lo, hi, left, right, workers int)) {
	panels := scalar.CeilDiv(n, width)
	// The task that applies panel p−1 to panel q ≥ p, and then factors q if it is p.
	type task struct{ p, q int }
	tasks := []task{{0, 0}}
	for p := 1; p < panels; p++ {
		for q := p; q < panels; q++ {
			tasks = append(tasks, task{p, q})
		}
	}
	parallel.Graph(len(tasks), workers, func(i int, progress parallel.Progress) {
		p, q := tasks[i].p, tasks[i].q
		left, right := q*width, min((q+1)*width, n)
		inner := max(1, workers/(panels-p))
		if p == q {
			inner = max(inner, workers/4) // every other task waits for this one
		}
		if p == 0 {
			inner = workers
		} else {
			factored := 0
			if p > 1 {
				progress.Await(i - (panels - p))
				factored = i - (q - p) - (panels - p + 1)
			}
			progress.Await(factored)
			update((p-1)*width, p*width, left, right, inner)
		}
		if p == q {
			factor(left, right, inner)
		}
	})
}

// halve splits n > unit columns at a multiple of unit, or of tile if n is wider than that.
func halve(n, unit, tile int) int {
	if n > tile {
		unit = tile
	}
	return scalar.CeilDiv(n, 2*unit) * unit
}
