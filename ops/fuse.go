package ops

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// A fusion is an element-wise program being put together.
type fusion struct {
	mapping
	operands []*Expr
}

// fuse returns m with the programs of its operands written into it, so that a formula makes
// one pass over memory. While that is too large, the longest is left out. It returns nil if none is left.
func (m mapping) fuse(in []*Expr) *Expr {
	if len(in) == 0 {
		return nil
	}
	p := &m.Program
	inlined, most := make([]int, len(in)), len(p.Steps) // These count steps.
	for i, x := range in {
		if gainsBy(p, x) {
			q, _, _ := formula.Absorbable[mapping](x)
			inlined[i], most = len(q.Steps), most+len(q.Steps)-1
		}
	}
	for f := (fusion{mapping: m}); slices.Max(inlined) > 0; inlined[slices.Index(inlined, slices.Max(inlined))] = 0 {
		f.Steps, f.operands = make([]backend.Step, 0, most), make([]*Expr, 0, backend.MaxOperands)
		if f.write(p, in, inlined); len(f.operands) <= backend.MaxOperands && len(f.Steps) <= backend.MaxSteps {
			return f.on(f.operands...)
		}
	}
	return nil
}

// gainsBy reports whether computing x inside p is cheaper than storing it. It is not for a sum,
// for a smaller array, whose elements would each be computed many times, or for an exponential
// and its like, unless nothing else will need it.
func gainsBy(p *backend.Program, x *Expr) bool {
	q, operands, use := formula.Absorbable[mapping](x)
	size := shape.Size(q.Over)
	// An empty sum is known by its empty operand, which a broadcast to nothing lacks.
	empty := func(x *Expr) bool { return x.Size() == 0 }
	switch {
	case use == formula.Kept || q.reduces() || empty(x) && !slices.ContainsFunc(operands, empty):
		return false
	case len(q.Steps) == 1: // It is a constant or a broadcast.
		return true
	}
	costly := slices.ContainsFunc(q.Steps, func(s backend.Step) bool { return s.Fn.Costly() })
	return size == shape.Size(p.Over) && (use == formula.Sole || !costly)
}

// write appends p's steps, with the programs of the inlined operands in place of their loads.
// It returns the step that holds the result.
func (f *fusion) write(p *backend.Program, in []*Expr, inlined []int) int {
	moved := make([]int, len(p.Steps))
	for i, s := range p.Steps {
		switch {
		case s.Fn != backend.Load:
			for j := range s.Fn.Arity() {
				s.Args[j] = moved[s.Args[j]]
			}
			moved[i] = f.add(s)
		case inlined != nil && inlined[s.Args[0]] > 0:
			q, operands, _ := formula.Absorbable[mapping](in[s.Args[0]])
			moved[i] = f.write(&q.Program, operands, nil)
		default:
			moved[i] = f.load(in[s.Args[0]])
		}
	}
	return moved[len(moved)-1]
}

func (f *fusion) load(x *Expr) int {
	i := slices.IndexFunc(f.operands, func(y *Expr) bool { return formula.Same(x, y) })
	if i < 0 {
		i, f.operands = len(f.operands), append(f.operands, x)
	}
	return f.add(backend.Step{Fn: backend.Load, Args: [3]int{i}})
}

func (f *fusion) add(s backend.Step) int {
	i := slices.IndexFunc(f.Steps, func(t backend.Step) bool {
		return t == s && math.Signbit(t.Value) == math.Signbit(s.Value)
	})
	if i < 0 {
		i, f.Steps = len(f.Steps), append(f.Steps, s)
	}
	return i
}
