package loop

import (
	"fmt"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// A pruned is the part of a scan that some of its results need.
type pruned struct {
	*scan
	*program.Nested
	results []int // holds the body's result that each output of the program is
	reads   []bool
}

// Prune implements formula.Pruner. It adds to the needed results each carry that they read, until there are no more.
func (s *scan) Prune(needed []bool) (formula.Primitive, []bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := fmt.Sprint(needed)
	if needed = slices.Clone(needed); s.looksEvery > 0 {
		needed[s.carries-1] = true
	}
	for s.parts[key] == nil {
		p, complete := s.compile(needed), true
		for i := range s.carries {
			if p.reads[i] && !needed[i] {
				needed[i], complete = true, false
			}
		}
		if complete {
			s.parts[key] = p
		}
	}
	return s.parts[key], s.parts[key].reads
}

func (s *scan) compile(needed []bool) *pruned {
	p := &pruned{scan: s}
	for i, is := range needed {
		if is {
			p.results = append(p.results, i)
		}
	}
	part := formula.Body[ops.Expr]{Inputs: s.Inputs, Results: at(s.Results, p.results)}
	p.Nested = program.Nest(s.Inputs, part.Apply)
	for i := range s.Inputs {
		p.reads = append(p.reads, p.Program().Reads(i) || s.mayIdle() && i < s.carries && needed[i])
	}
	return p
}

func (s *scan) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	needed := make([]bool, len(out))
	for i, a := range out {
		needed[i] = a != nil
	}
	p, _ := s.Prune(needed)
	return p.Prepare(env, out, in)
}

func (c *pruned) Prepare(env *backend.Env, out, in []*backend.Array) backend.Kernel {
	return env.ComputeAll(out, in, func(in []backend.Array) ([]backend.Array, error) { return c.run(env, in) })
}

// Loop implements program.Repeater.
func (c *pruned) Loop() (*program.Program, backend.Looping, []int) {
	if c.mayIdle() {
		return nil, backend.Looping{}, nil
	}
	return c.Program(), backend.Looping{Steps: c.steps, Carries: c.carries, Sequences: c.sequences, Backwards: c.backwards}, c.results
}

// Workspace implements formula.Nester.
func (c *pruned) Workspace() float64 { return c.Program().Workspace() }

// A pass is one run of a loop.
type pass struct {
	*pruned
	env      *backend.Env
	instance *program.Instance
	in, out  []backend.Array
	owned    []backend.Array   // holds, by input, what the pass has made and must free
	pieces   [][]backend.Array // holds, by result, the slices that are to be joined on a device
	taken    int               // counts the steps
}

func (c *pruned) run(env *backend.Env, in []backend.Array) (_ []backend.Array, err error) {
	p := pass{
		pruned: c, env: env, instance: c.Get(env), in: in,
		out: make([]backend.Array, len(c.Results)), owned: make([]backend.Array, len(in)), pieces: make([][]backend.Array, len(c.Results)),
	}
	defer p.cleanUp(&err)
	if err := p.start(); err != nil {
		return nil, err
	}
	inputs, outputs := p.instance.Places()
	for ; ; p.taken++ {
		if more, err := p.goesOn(); err != nil {
			return nil, err
		} else if !more {
			return p.out, p.finish(inputs)
		}
		t := p.taken
		if c.backwards {
			t = c.steps - 1 - t
		}
		if err := p.step(t, inputs, outputs); err != nil {
			return nil, fmt.Errorf("%w (at step %d of a loop)", err, t)
		}
	}
}

// goesOn reports whether another step is due.
func (p *pass) goesOn() (bool, error) {
	within := p.taken < p.steps
	if p.looksEvery == 0 || within && p.looksEvery > 1 && p.env.Backend.OnDevice() && (p.taken == 0 || p.taken%p.looksEvery > 0) {
		return within, nil
	}
	condition := p.owned[p.carries-1] // The body does not read it, so it has no place.
	if p.taken == 0 {
		condition = p.in[p.carries-1]
	}
	condition, err := p.env.Backend.Download(condition)
	switch {
	case err != nil || isZero(condition):
		return false, err
	case !within:
		return false, &LimitError{p.steps}
	}
	return true, nil
}

func isZero(scalar backend.Array) bool {
	if scalar.Type == backend.Float32 {
		return backend.Slice[float32](scalar)[0] == 0
	}
	return backend.Slice[float64](scalar)[0] == 0
}

func (p *pass) start() (err error) {
	if err := p.instance.SetUp(); err != nil {
		return err
	}
	for i := range p.in {
		if i < p.carries || i >= p.carries+p.sequences {
			p.instance.Set(i, &p.in[i])
		}
	}
	for _, r := range p.results {
		switch y := p.Results[r]; {
		case r < p.carries || y.Size() == 0:
		case p.env.Backend.OnDevice() && y.Type() != ops.Int:
			p.pieces[r] = make([]backend.Array, p.steps)
		default:
			if p.out[r], err = backend.Zeros(p.env.Backend, backend.Type(y.Type()), []int{p.steps, y.Size()}); err != nil {
				return err
			}
		}
	}
	return nil
}

// step runs the body at time t. Small arrays, which have places, take the short ways.
func (p *pass) step(t int, inputs, outputs [][]byte) error {
	for i := p.carries; i < p.carries+p.sequences; i++ {
		if place := inputs[i]; place != nil {
			copy(place, p.in[i].Host[t*len(place):])
		} else if p.reads[i] {
			if err := p.setSlice(i, t); err != nil {
				return err
			}
		}
	}
	if err := p.instance.Step(); err != nil {
		return err
	}
	for o, r := range p.results {
		switch {
		case r < p.carries && inputs[r] != nil:
			copy(inputs[r], outputs[o])
		case r < p.carries:
			p.own(r, p.instance.Take(o))
		case outputs[o] != nil:
			copy(p.out[r].Host[t*len(outputs[o]):], outputs[o])
		case p.pieces[r] != nil:
			p.pieces[r][t] = p.instance.Take(o)
			p.pieces[r][t].Shape = []int{p.Results[r].Size()}
		default:
			y := p.instance.Output(o).Host
			copy(p.out[r].Host[t*len(y):], y)
		}
	}
	return nil
}

func (p *pass) setSlice(i, t int) (err error) {
	x := p.in[i]
	size := shape.Size(x.Shape[1:])
	if x.Handle == nil {
		x.Host = x.Host[t*size*x.Type.Size():][:size*x.Type.Size()]
		p.instance.Set(i, &x)
	} else if x, err = p.env.Backend.Gather(x, backend.View{Offset: t * size, Shape: []int{size}, Strides: []int{1}}); err == nil {
		p.own(i, x)
	}
	return err
}

// own makes a the value of an input, in place of the one before.
func (p *pass) own(i int, a backend.Array) {
	backend.Free(p.env.Backend, p.owned[i])
	p.owned[i] = a
	p.instance.Set(i, &a)
}

func (p *pass) finish(inputs [][]byte) (err error) {
	for _, r := range p.results {
		switch {
		case r >= p.carries:
			if len(p.pieces[r]) > 0 {
				p.out[r], err = p.join(p.pieces[r])
			}
		case inputs[r] != nil:
			p.out[r], err = backend.Duplicate(p.env.Backend, backend.Array{Type: p.in[r].Type, Shape: p.in[r].Shape, Host: inputs[r]})
		case p.taken == 0:
			p.out[r], err = backend.Duplicate(p.env.Backend, p.in[r])
		default:
			p.out[r], p.owned[r] = p.owned[r], backend.Array{}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) join(pieces []backend.Array) (backend.Array, error) {
	joined, err := backend.Call(p.env, pieces, func(b backend.Indexer, in []backend.Array) ([]backend.Array, error) {
		a, err := b.Concat(in, 0)
		return []backend.Array{a}, err
	})
	if err != nil {
		return backend.Array{}, err
	}
	return joined[0], nil
}

func (p *pass) cleanUp(err *error) {
	p.Put(p.instance)
	spare := append([][]backend.Array{p.owned}, p.pieces...)
	if *err != nil {
		spare = append(spare, p.out)
	}
	for _, a := range slices.Concat(spare...) {
		backend.Free(p.env.Backend, a)
	}
}
