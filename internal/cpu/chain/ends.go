package chain

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/shape"
)

// This file moves a chain's inputs into cells, and its outputs out.

// shared returns cells that each have an element of host in every lane.
func (l *lowering[T]) shared(s []int, host func(*runner[T]) []byte) view {
	v := l.fresh(s)
	l.emit(1, v.size(), func(r *runner[T]) func() {
		return func() { r.fns.Repeat(r.elements(v), backend.Slice[T](backend.Array{Host: host(r)})) }
	}, v)
	return v
}

func (l *lowering[T]) load(input int, v backend.Value) view {
	if v.Inner == 0 {
		return l.shared(v.Shape, func(r *runner[T]) []byte { return r.in[input].Host })
	}
	x := l.variable(l.shapeOf(v))
	x.cells += lanes.Slack
	l.transfer(x, v, false, func(r *runner[T]) backend.Array { return r.in[input] })
	return x
}

func (l *lowering[T]) store(output int, v backend.Value) {
	if v.Summed {
		l.addUp(output, l.values[v.ID])
		return
	}
	x := l.dense(l.values[v.ID])
	if v.Inner > 0 {
		l.transfer(x, v, true, func(r *runner[T]) backend.Array { return r.out[output] })
		return
	}
	l.emit(1, 0, func(r *runner[T]) func() { // Every lane of every group has computed the same.
		return func() {
			for i := 0; i < x.size() && r.first == 0; i++ {
				backend.Slice[T](r.out[output])[i] = r.elements(x)[i*r.width]
			}
		}
	}, x)
}

// transfer loads the group's members of an array into a dense x, or stores them. The array is
// some slabs, in each of which the members lie side by side.
func (l *lowering[T]) transfer(x view, v backend.Value, store bool, array func(*runner[T]) backend.Array) {
	members := l.chain.Members
	slabs, slabCells := shape.Size(v.Shape)/members/v.Inner, l.blocks*v.Inner
	l.emit(slabs, 2*x.size(), func(r *runner[T]) func() {
		port := r.group.NewPort(members, v.Inner, slabs == 1)
		return func() {
			for i, host := 0, array(r).Host; i < slabs; i++ {
				slab := host[i*len(host)/slabs:][:len(host)/slabs]
				port.Point(slab)
				switch {
				case v.Inner == 1 && store:
					copy(backend.Slice[T](backend.Array{Host: slab})[r.first:][:r.members], r.elements(x)[i*slabCells*r.width:])
				case v.Inner == 1: // Members of one element are interleaved as they lie.
					all := r.elements(x)[i*slabCells*r.width:][:slabCells*r.width]
					n := copy(all, backend.Slice[T](backend.Array{Host: slab})[r.first:][:r.members])
					for j := n; j < len(all); j++ {
						all[j] = all[n-1]
					}
				case store:
					r.group.Store(port, r.address(x, i*slabCells))
				default:
					r.group.Load(r.address(x, i*slabCells), port)
				}
			}
		}
	}, l.variable(nil), x) // Every group stores its members, even of what is fixed.
}

// addUp adds the blocks of terms, which are its first axis, to the task's part of an output that is a sum over the batch.
func (l *lowering[T]) addUp(output int, terms view) {
	terms = l.assign(l.variable(terms.shape), terms)
	n := terms.size() / l.blocks
	l.emit(0, 0, func(r *runner[T]) func() {
		return func() {
			for spare := r.members; spare < l.blocks*r.width; spare++ {
				for i := range n {
					r.elements(terms)[(spare/r.width*n+i)*r.width+spare%r.width] = 0
				}
			}
		}
	}, terms)
	sum := l.fold(backend.Add, terms, l.blocks)
	l.emit(1, n, func(r *runner[T]) func() {
		x, add := r.elements(sum), r.fns.Fn[backend.Add]
		return func() {
			part := backend.Slice[T](r.out[output])[r.task*len(x):][:len(x)]
			add(part, part, x, nil)
		}
	}, sum)
}
