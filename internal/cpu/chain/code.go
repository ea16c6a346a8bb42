package chain

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// A code is a chain as calls of kernels, for a group of some blocks.
type code[T float] struct {
	machine[T]
	chain  *backend.ChainSpec
	blocks int

	setUp, body []*instruction[T] // run once, and for each group
	cells       int               // of scratch memory
	fixedCells  int
	calls, work int // estimate a group's calls of kernels, and the cells that they pass over
	sharedWork  int // is the part of that work which has no batch, so that each lane of each group repeats it
}

// An instruction is some calls of kernels.
type instruction[T float] struct {
	// bind returns the calls, on a runner's memory.
	bind func(r *runner[T]) func()
	// An element-wise instruction has a term in place of bind, so that it can share a kernel with its neighbours.
	term *term
	uses []*buffer
	// If it only copies one buffer to another, these are they.
	to, from *buffer
	// If it is a loop, it repeats so many instructions after it, and has this in place of bind.
	repeats int
	repeat  func(r *runner[T], steps []func()) func()
}

// A lowering writes a code.
type lowering[T float] struct {
	*code[T]
	values  map[int]view        // by ID, in the chain or in the loop's body that is being written
	pending map[int]func() view // loads each input when it is first read, which keeps the scratch memory small
	known   map[string]view     // lets equal terms be computed once, whichever steps have them
	keys    []string            // lists those that once has added, in order
	buffers []*buffer
	trips   int // is how often the instructions that are being written run
}

// lower returns the code for a group of so many blocks.
func lower[T float](m machine[T], c *backend.ChainSpec, blocks int) *code[T] {
	l := &lowering[T]{code: &code[T]{machine: m, chain: c, blocks: blocks}, trips: 1}
	l.values, l.pending, l.known = map[int]view{}, map[int]func() view{}, map[string]view{}
	for i, v := range c.Inputs {
		l.pending[v.ID] = func() view { return l.load(i, v) }
	}
	outputs := map[int]int{}
	for i, v := range c.Outputs {
		outputs[v.ID] = i
	}
	for _, link := range c.Links {
		l.link(link)
		for _, v := range link.Out {
			if i, ok := outputs[v.ID]; ok {
				l.store(i, v)
			}
		}
	}
	l.takeInProducts()
	l.allocate()
	return l.code
}

func (l *lowering[T]) link(k backend.Link) {
	if r, ok := k.Routine.(backend.Looping); ok {
		l.loop(r, k.In, k.Out)
		return
	}
	in, work := make([]view, len(k.In)), l.work
	for i, v := range k.In {
		in[i] = l.read(v)
	}
	var result view
	switch out := k.Out[0]; r := k.Routine.(type) {
	case *backend.Program:
		if len(in) > 0 && k.In[0].Summed { // Each lane adds its own parts of the sums.
			result = l.evaluate(r, in, in[0].shape)
			break
		}
		result = l.reduce(l.evaluate(r, in, l.narrow(r.Over, k.Inner)), r.Over, k.Inner, out, r.Greatest)
	case backend.Product:
		result = l.product(r, in, k)
	case backend.Listing:
		result = l.shared(out.Shape, func(*runner[T]) []byte { return r.Host })
	case backend.Copying:
		result = in[0]
	case backend.Gathering:
		result = l.pick(l.dense(in[0]), k.In[0].Inner, r.View, k.Inner)
	case backend.Scattering:
		result = l.scatter(r.View, in, out, k.Inner)
	case backend.Banding:
		result = l.copyOf(in[0], in...)
		l.clearOutside(result, r.Lo, r.Hi)
	case backend.Joining:
		result = l.join(r.Axis, in, out)
	case backend.Factoring:
		result = l.lu(in[0], k.In[0].Inner == 0)
	case backend.Solving:
		result = l.solve(r, in[0], in[1], out)
	case backend.Substituting:
		result = l.substitute(r, in[0], in[1], out)
	case backend.Rooting:
		result = l.cholesky(r, in[0])
	case backend.RootGrad:
		result = l.choleskyGrad(r, in[0], in[1])
	default:
		panic("a link has a routine of an unknown kind")
	}
	if l.values[k.Out[0].ID] = result; k.Out[0].Inner == 0 && !k.Out[0].Summed {
		l.sharedWork += l.work - work
	}
}

// batchAxes returns the first and the last of the axes of s that make up the batch, or false if no run of axes does.
func (l *lowering[T]) batchAxes(s []int, inner int) (first, last int, ok bool) {
	for last = range s {
		for first = last; s[last] > 1 && shape.Size(s[last+1:]) == inner && first >= 0; first-- {
			if shape.Size(s[first:last+1]) == l.chain.Members {
				return first, last, true
			}
		}
	}
	return 0, 0, false
}

// narrow returns the shape that an array has in a group. It is flat if the batch is no run of its axes.
func (l *lowering[T]) narrow(s []int, inner int) []int {
	if inner == 0 {
		return s
	}
	first, last, ok := l.batchAxes(s, inner)
	if !ok {
		return []int{shape.Size(s) / l.chain.Members * l.blocks}
	}
	return slices.Concat(s[:first], shape.Pad([]int{l.blocks}, last+1-first), s[last+1:])
}

// shapeOf returns a value's shape in a group. A sum over the members is a row for each block, which the chain's end adds up.
func (l *lowering[T]) shapeOf(v backend.Value) []int {
	if v.Summed {
		return []int{l.blocks, shape.Size(v.Shape)}
	}
	return l.narrow(v.Shape, v.Inner)
}

// read returns an operand in the shape that its step reads it in.
func (l *lowering[T]) read(v backend.Value) view {
	x, ok := l.values[v.ID]
	if !ok {
		x = l.pending[v.ID]()
		l.values[v.ID] = x
	}
	return l.reshape(x, l.shapeOf(v))
}

func (l *lowering[T]) reshape(x view, s []int) view {
	y, ok := x.reshaped(s)
	if !ok {
		y, _ = l.dense(x).reshaped(s)
	}
	return y
}

// variable returns a new array, which is written for each group.
func (l *lowering[T]) variable(s []int) view {
	l.buffers = append(l.buffers, &buffer{cells: shape.Size(s), made: len(l.body), first: -1})
	return dense(l.buffers[len(l.buffers)-1], s)
}

// fresh returns a new array that is to be computed from the given ones.
func (l *lowering[T]) fresh(s []int, from ...view) view {
	v := l.variable(s)
	v.fixed = !slices.ContainsFunc(from, func(x view) bool { return !x.fixed })
	return v
}

// emit adds an instruction that writes the first of the views, and has about that many calls and cells.
func (l *lowering[T]) emit(calls, cells int, bind func(r *runner[T]) func(), views ...view) *instruction[T] {
	in := &instruction[T]{bind: bind}
	for _, v := range views {
		in.uses = append(in.uses, v.buffer)
	}
	if views[0].fixed {
		l.setUp = append(l.setUp, in)
	} else {
		l.body, l.calls, l.work = append(l.body, in), l.calls+calls*l.trips, l.work+cells*l.trips
	}
	return in
}
