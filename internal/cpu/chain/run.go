package chain

import (
	"errors"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/array"
	"github.com/backsolve/backsolve/internal/cpu/elementwise"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// A plan runs a code on all the groups of a batch, for any number of goroutines at once.
type plan[T float] struct {
	*code[T]
	groups int
	sums   *array.Routines
	idle   sync.Pool // of runners
}

// A job is one run of a plan.
type job struct {
	env *backend.Env
	// A sum over the batch is at first a cell for each element and task.
	in, out []backend.Array
	stopped atomic.Bool
}

// A task is a run of up to taskGroups groups, whose parts of a sum are added in sequence, whichever thread has it.
// Tasks are shorter where that would leave fewer than leastTasks.
const leastTasks, taskGroups = 32, 16

func (p *plan[T]) run(env *backend.Env, in []backend.Array) (_ []backend.Array, err error) {
	c := p.chain
	each := min(max(1, p.groups/leastTasks), taskGroups)
	tasks := scalar.CeilDiv(p.groups, each)
	j := &job{env: env, in: in, out: make([]backend.Array, len(c.Outputs))}
	defer func() {
		for i := 0; i < len(j.out) && err != nil; i++ {
			host.Free(j.out[i])
		}
	}()
	for i, v := range c.Outputs {
		s := v.Shape
		if v.Summed {
			s = []int{tasks, shape.Size(s), p.width}
		}
		if j.out[i], err = host.Alloc(c.Type, s); err != nil {
			return nil, err
		}
		if v.Summed {
			clear(j.out[i].Host)
		}
	}
	p.spread(j, tasks, each)
	if err := env.Err(); err != nil {
		return nil, err
	} else if j.stopped.Load() {
		return nil, errors.ErrUnsupported
	}
	for i, v := range c.Outputs {
		if parts := j.out[i]; v.Summed {
			j.out[i], err = p.sums.Map(&backend.Program{Type: c.Type, Steps: []backend.Step{{Fn: backend.Load}}, Over: parts.Shape, Shape: []int{parts.Shape[1], 1}}, parts)
			if host.Free(parts); err != nil {
				return nil, err
			}
		}
	}
	return j.out, nil
}

// spread gives ranges of tasks to threads. A runner that has been set up for the job goes on to other ranges.
func (p *plan[T]) spread(j *job, tasks, each int) {
	var (
		mu    sync.Mutex
		ready []*runner[T]
	)
	size := p.blocks * p.width
	parallel.For(tasks, each*(p.work+callCells*p.calls)/2, func(lo, hi int) {
		var r *runner[T]
		mu.Lock()
		if last := len(ready) - 1; last >= 0 {
			r, ready = ready[last], ready[:last]
		}
		mu.Unlock()
		if r == nil {
			r = p.start(j)
		}
		for group := lo * each; group < min(hi*each, p.groups) && r.goesOn(); group++ {
			r.task, r.first, r.members = group/each, group*size, min(size, p.chain.Members-group*size)
			r.group.Start(r.first, r.members)
			for _, step := range r.steps {
				step()
			}
		}
		r.goesOn() // The last group may have met trouble.
		mu.Lock()
		defer mu.Unlock()
		ready = append(ready, r)
	})
	for _, r := range ready {
		r.job = nil
		r.group.Forget()
		r.forget(func(suspect) bool { return true })
		p.idle.Put(r)
	}
}

// A runner is a code on scratch memory of its own, for one thread at a time.
type runner[T float] struct {
	machine[T]
	*job
	group        *lanes.Group
	scratch      []T
	setUp, steps []func()
	times        map[*clock]*int

	task, first, members int
	spent                int  // is the work of loops since the last look at the job
	troubled             bool // It has met a fault that only the steps on their own can report.
	suspects             []suspect
}

// start returns a runner that has computed what is the same for all of a job's groups.
func (p *plan[T]) start(j *job) *runner[T] {
	r, ok := p.idle.Get().(*runner[T])
	if !ok {
		r = &runner[T]{machine: p.machine, group: p.solver.NewGroup(p.blocks), scratch: pool.Get[T]((p.cells + lanes.Slack) * p.width), times: map[*clock]*int{}}
		r.setUp = r.bind(p.setUp)
		r.steps = r.bind(p.body)
	}
	r.job, r.troubled = j, false
	r.group.Start(0, 0)
	for _, step := range r.setUp {
		step()
	}
	return r
}

// bind returns the calls of some instructions.
func (r *runner[T]) bind(instructions []*instruction[T]) (steps []func()) {
	var calls []elementwise.Call[T]
	for i := 0; i < len(instructions); i++ {
		switch in := instructions[i]; {
		case in.term != nil:
			calls = append(calls, r.calls(in.term)...)
		case in.repeat != nil:
			steps, calls = append(append(steps, r.fns.Bind(calls)...), in.repeat(r, r.bind(instructions[i+1:][:in.repeats]))), nil
			i += in.repeats
		case in.bind != nil:
			steps, calls = append(append(steps, r.fns.Bind(calls)...), in.bind(r)), nil
		}
	}
	return append(steps, r.fns.Bind(calls)...)
}

// goesOn reports whether the job does: it ends with its context, or when any runner has met trouble.
func (r *runner[T]) goesOn() bool {
	if r.troubled || r.env.Err() != nil {
		r.stopped.Store(true)
	}
	return !r.stopped.Load()
}

// time returns the step that a loop is at.
func (r *runner[T]) time(c *clock) *int {
	if r.times[c] == nil {
		r.times[c] = new(int)
	}
	return r.times[c]
}

// elements returns the memory of a dense view.
func (r *runner[T]) elements(v view) []T {
	return r.scratch[(v.offset+v.at)*r.width:][:v.size()*r.width]
}

// address returns that of a cell, counted from the view's first.
func (r *runner[T]) address(v view, cell int) uintptr {
	return uintptr(unsafe.Pointer(&r.scratch[(v.offset+v.at+cell)*r.width]))
}

// cellAt is the reverse of address.
func (r *runner[T]) cellAt(address uintptr) []T {
	return r.scratch[int(address-uintptr(unsafe.Pointer(&r.scratch[0])))/r.cell*r.width:]
}
