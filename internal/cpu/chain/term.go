package chain

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/elementwise"
)

// A term sets a dense view to a function of others. One that is shorter is a strip, which serves again and again.
// Add or Sub of three arguments is x ± y·z.
type term struct {
	fn     backend.Fn
	result view
	args   []view
}

// call adds the instruction for a term.
func (l *lowering[T]) call(f backend.Fn, result view, args ...view) *instruction[T] {
	cost := 1
	if f.Costly() || f == backend.Div || f == backend.ChainDiv {
		cost = elementwise.Cost(backend.Sqrt)
	}
	in := l.emit(1, result.size()*cost, nil, append([]view{result}, args...)...)
	in.term = &term{f, result, args}
	return in
}

// calls returns a term's calls of kernels, one for each strip.
func (r *runner[T]) calls(t *term) (calls []elementwise.Call[T]) {
	n, strip := t.result.size(), t.result.size()
	for _, x := range t.args {
		strip = min(strip, x.size())
	}
	for first := 0; first < n; first += strip {
		c := elementwise.Call[T]{Fn: t.fn, Dst: r.elements(t.result)[first*r.width : min(first+strip, n)*r.width]}
		c.Product = t.fn != backend.Load && len(t.args) > t.fn.Arity()
		for i, x := range t.args {
			c.Args[i] = r.elements(x)[first%x.size()*r.width:]
		}
		calls = append(calls, c)
	}
	return calls
}

// takeInProducts lets a sum or a difference compute the product just before it, if nothing else reads that.
// Each term waits for the last one's stores, so on a few cells their number sets the time.
func (l *lowering[T]) takeInProducts() {
	uses := map[*buffer]int{}
	for _, in := range l.body {
		for _, b := range in.uses {
			uses[b]++
		}
	}
	for i := 1; i < len(l.body); i++ {
		before, in := l.body[i-1], l.body[i]
		product, sum := before.term, in.term
		if product == nil || sum == nil || product.fn != backend.Mul || uses[product.result.buffer] != 2 || product.result.size() != sum.result.size() {
			continue
		}
		switch at := slices.IndexFunc(sum.args, func(x view) bool { return x.buffer == product.result.buffer && x.size() == sum.result.size() }); {
		case sum.fn == backend.Add && at >= 0, sum.fn == backend.Sub && at == 1:
			sum.args = append([]view{sum.args[1-at]}, product.args...)
			in.uses = []*buffer{sum.result.buffer, sum.args[0].buffer, sum.args[1].buffer, sum.args[2].buffer}
			*before = instruction[T]{}
		}
	}
}
