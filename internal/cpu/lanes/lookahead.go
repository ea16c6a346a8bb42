package lanes

import "github.com/backsolve/backsolve/internal/cpu/kernel"

// A lookahead steers the kernels' prefetches through the next group's members while they compute on
// this one's. A burst of prefetches stalls as loads would, so they are paced to last the whole group.
type lookahead struct {
	spans  []span // one for each operand
	next   int    // the span after the one under way
	span          // under way
	wanted int    // bytes in all spans
	moved  int    // bytes that the kernels went on from the start of each earlier span
}

type span struct{ start, end uintptr }

// lookAt starts on count members of each operand. They may lie past its end, which a prefetch ignores.
func (w *worker) lookAt(operands []*operand, first, count int) {
	w.lookahead = lookahead{spans: w.spans[:0]}
	for _, o := range operands {
		if o.stride > 0 {
			start := address(o.data) + uintptr(first*o.stride)
			w.spans, w.wanted = append(w.spans, span{start, start + uintptr(count*o.stride)}), w.wanted+count*o.stride
		}
	}
	if w.wanted == 0 {
		w.spans, w.args.Pace = append(w.spans, span{start: address(w.scratch)}), 0
	}
	w.args.Ahead = 0
	w.nextSpan()
}

// call runs a kernel on w.args.
func (w *worker) call(run func(*kernel.LaneArgs)) {
	run(&w.args)
	if w.args.Ahead >= w.end {
		w.nextSpan()
	}
}

func (w *worker) nextSpan() {
	w.moved += int(w.args.Ahead - w.start)
	w.span = w.spans[w.next]
	if w.next++; w.next == len(w.spans) {
		w.end = ^uintptr(0) // the last runs on
	}
	w.args.Ahead = w.start
}

// adjustPace sets the pace that would have covered the spans with an eighth to spare.
func (w *worker) adjustPace() {
	moved := w.moved + int(w.args.Ahead-w.start)
	w.args.Pace = min(kernel.FullPace, 1+w.args.Pace*(w.wanted+w.wanted/8)/max(1, moved))
}
