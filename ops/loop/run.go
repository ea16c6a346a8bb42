package loop

import (
	"fmt"
	"slices"
	"sync"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
)

// A compiled is the part of a scan's body that some of its results need.
type compiled struct {
	*scan
	program.Pool
	results []int // holds the body's result that each output of the program is
}

// runner returns the function that computes the needed results. It compiles on its first call.
func (s *scan) runner(needed []bool) func(backend.Backend, []backend.Array) ([]backend.Array, error) {
	compile := sync.OnceValue(func() *compiled { return s.compile(slices.Clone(needed)) })
	return func(b backend.Backend, in []backend.Array) ([]backend.Array, error) { return compile().run(b, in) }
}

// compile adds to the needed results each carry that they read, until there are no more.
func (s *scan) compile(needed []bool) *compiled {
	for {
		c := &compiled{scan: s}
		for i, is := range needed {
			if is {
				c.results = append(c.results, i)
			}
		}
		c.Program = program.Compile(s.Inputs, at(s.Results, c.results))
		complete := true
		for i := range s.carries {
			if c.Reads(i) && !needed[i] {
				needed[i], complete = true, false
			}
		}
		if complete {
			return c
		}
	}
}

// A pass is one run of a loop.
type pass struct {
	*compiled
	b        backend.Backend
	instance *program.Instance
	in, out  []backend.Array
	owned    []backend.Array   // holds, by input, what the pass has made and must free
	pieces   [][]backend.Array // holds, by result, the slices that are to be joined on a device
}

func (c *compiled) run(b backend.Backend, in []backend.Array) (_ []backend.Array, err error) {
	p := pass{
		compiled: c, b: b, instance: c.Get(b), in: in,
		out: make([]backend.Array, len(c.Results)), owned: make([]backend.Array, len(in)), pieces: make([][]backend.Array, len(c.Results)),
	}
	defer p.cleanUp(&err)
	if err := p.start(); err != nil {
		return nil, err
	}
	inputs, outputs := p.instance.Places()
	for n := range c.steps {
		t := n
		if c.backwards {
			t = c.steps - 1 - n
		}
		if err := p.step(t, inputs, outputs); err != nil {
			return nil, fmt.Errorf("%w (at step %d of a loop)", err, t)
		}
	}
	return p.out, p.finish(inputs)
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
		case p.b.OnDevice():
			p.pieces[r] = make([]backend.Array, p.steps)
		default:
			if p.out[r], err = formula.Zeroed(p.b, formula.Spec{Type: y.Type(), Shape: []int{p.steps, y.Size()}}); err != nil {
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
		} else if p.Reads(i) {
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
	} else if x, err = p.b.Gather(x, backend.View{Offset: t * size, Shape: []int{size}, Strides: []int{1}}); err == nil {
		p.own(i, x)
	}
	return err
}

// own makes a the value of an input, in place of the one before.
func (p *pass) own(i int, a backend.Array) {
	formula.Free(p.b, p.owned[i])
	p.owned[i] = a
	p.instance.Set(i, &a)
}

func (p *pass) finish(inputs [][]byte) (err error) {
	join := formula.On(func(b backend.Indexer, in []backend.Array) (backend.Array, error) { return b.Concat(in, 0) })
	for _, r := range p.results {
		switch {
		case r >= p.carries:
			if len(p.pieces[r]) > 0 {
				p.out[r], err = join(p.b, p.pieces[r])
			}
		case inputs[r] != nil:
			p.out[r], err = formula.Duplicate(p.b, backend.Array{Type: p.in[r].Type, Shape: p.in[r].Shape, Host: inputs[r]})
		case p.steps == 0:
			p.out[r], err = formula.Duplicate(p.b, p.in[r])
		default:
			p.out[r], p.owned[r] = p.owned[r], backend.Array{}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) cleanUp(err *error) {
	p.Put(p.instance)
	spare := append([][]backend.Array{p.owned}, p.pieces...)
	if *err != nil {
		spare = append(spare, p.out)
	}
	for _, a := range slices.Concat(spare...) {
		formula.Free(p.b, a)
	}
}
