package lanes

import (
	"cmp"
	"slices"
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
)

// A Suspect is a member whose factors failed a [backend.Screen].
type Suspect struct {
	Member int
	Pivot  int // its first bad pivot, or −1
}

// Suspects collects them from any thread.
type Suspects struct {
	mu   sync.Mutex
	list []Suspect
}

// Note adds a member. If it is noted twice, a bad pivot is kept.
func (s *Suspects) Note(member, pivot int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = append(s.list, Suspect{member, pivot})
}

// List returns them in the order of the batch, once all are noted.
func (s *Suspects) List() []Suspect {
	slices.SortFunc(s.list, func(a, b Suspect) int { return cmp.Or(a.Member-b.Member, b.Pivot-a.Pivot) })
	s.list = slices.CompactFunc(s.list, func(a, b Suspect) bool { return a.Member == b.Member })
	return s.list
}

// tallies describes scratch memory for the screen of a matrix of order n, and a cell for its outcome.
func (e *Solver) tallies(n int) *operand { return e.room((n*(2*e.vector+e.cell))/e.cell + 1) }

// tally steps through the tallies in that memory, from the one of row and column i.
func (e *Solver) tally(tallies grid, i int) kernel.Line {
	step := 2*e.vector + e.cell
	return kernel.Line{At: tallies.at + uintptr(e.cell+i*step), Step: step, Next: tallies.next}
}

// screen returns a cell that is 0 where the factors fail.
func (w *worker) screen(lu, pivots, tallies grid, band backend.Band) (outcome grid) {
	if w.screened != band {
		w.screened, w.limits = band, band.Screen(w.typ)
	}
	a := &w.args
	a.Y, a.M, a.Across, a.X, a.D = w.tally(tallies, 0), lu.diagonal(), lu.right, tallies.row(0, 0), pivots.row(0, 0)
	a.Width, a.Depth, a.Re, a.Im = band.Order, band.Reach(), w.limits.Growth, w.limits.Probe
	w.call(w.kernels.Screen)
	return tallies
}

// noteSuspects notes the group's members that failed the screen, and those with a bad pivot, which are among them.
func (w *worker) noteSuspects(outcome, lu grid, n int, suspects *Suspects, bad *backend.FirstFailure) {
	failed := false
	w.eachBad(outcome, 1, func(member, _ int) {
		failed = true
		suspects.Note(member, -1)
	})
	if failed {
		w.eachBad(lu, n, func(member, pivot int) {
			suspects.Note(member, pivot)
			bad.NotePivot(member, pivot)
		})
	}
}
