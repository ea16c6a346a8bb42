package program

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// A space holds the axes along which a link works on independent parts, any run of which may be its batch.
type space struct {
	over    []int
	strides [][]int // by operand and then result, in elements
	offset  int     // of the one array that is read or written through a view
	viewed  int     // is that array's position, or none
}

// spaceOf returns the space of any link but a loop.
func spaceOf(l backend.Link) space {
	values, out := slices.Concat(l.In, l.Out), l.Out[0].Shape
	s := space{over: out, viewed: none}
	matrices := false
	var view backend.View
	switch r := l.Routine.(type) {
	case *backend.Program:
		s.over = r.Over
	case backend.Gathering:
		view, s.viewed = r.View, 0
	case backend.Scattering:
		view, s.viewed = r.View, len(values)-1
	case backend.Joining:
		s.over = shape.With(out, r.Axis, 1)
	case backend.Listing:
		return space{strides: [][]int{nil}, viewed: none}
	case backend.Copying:
	case backend.Product, backend.Banding, backend.Factoring, backend.Solving, backend.Substituting, backend.Rooting, backend.RootGrad:
		matrices, s.over = true, nil
		for _, v := range values {
			s.over, _ = shape.Broadcast(s.over, v.Shape[:len(v.Shape)-2])
		}
	default:
		panic("a link has a routine of an unknown kind")
	}
	if s.viewed != none {
		s.over, s.offset = view.Shape, view.Offset
	}
	for i, v := range values {
		switch {
		case i == s.viewed || s.viewed > 0 && i > 0: // A scatter's base is laid out as its result is.
			s.strides = append(s.strides, view.Strides)
		case s.viewed != none:
			s.strides = append(s.strides, shape.Strides(s.over, s.over))
		case matrices:
			s.strides = append(s.strides, shape.Strides(v.Shape, shape.Join(s.over, 1, 1))[:len(s.over)])
		default:
			s.strides = append(s.strides, shape.Strides(v.Shape, s.over))
		}
	}
	return s
}

// A span is a run of axes, from first to last.
type span struct{ first, last int }

// find returns the axes along which one of the arrays has a batch of the given size and inner distance.
func (s space) find(array, members, inner int) (span, bool) {
	for last, n := range s.over {
		if n == 1 || s.strides[array][last] != inner {
			continue
		}
		for first := last; first >= 0; first-- {
			if shape.Size(s.over[first:last+1]) == members {
				return span{first, last}, true
			}
		}
	}
	return span{}, false
}

// inner returns an array's inner distance if the axes of the span are a batch in it, or 0 if it is broadcast along them all.
func (s space) inner(array int, batch span) (int, bool) {
	strides := s.strides[array]
	inner, reach := strides[batch.last], 0
	whole := inner
	for axis := batch.last; axis >= batch.first; axis-- {
		if s.over[axis] > 1 && strides[axis] != whole {
			return 0, false
		}
		whole *= s.over[axis]
	}
	if array != s.viewed || inner == 0 {
		return inner, array != s.viewed
	}
	// A view must not stray from one member's elements to another's.
	for axis, n := range s.over {
		if axis < batch.first || axis > batch.last {
			reach += strides[axis] % whole * (n - 1)
		}
	}
	return inner, s.offset%whole+reach < inner
}

// along returns l with the given axes for its batch, if they can be that.
func (s space) along(l backend.Link, batch span) (backend.Link, bool) {
	values, members := slices.Concat(l.In, l.Out), shape.Size(s.over[batch.first:batch.last+1])
	for i := range values {
		inner, ok := s.inner(i, batch)
		if !ok || inner > 0 && shape.Size(values[i].Shape)%(members*inner) != 0 {
			return l, false
		}
		values[i].Inner = inner
	}
	l.In, l.Out, l.Inner = values[:len(l.In):len(l.In)], values[len(l.In):], shape.Size(s.over[batch.last+1:])
	l.Out[0].Summed = l.Out[0].Inner == 0
	p, maps := l.Routine.(*backend.Program)
	return l, !maps || !p.Greatest || !l.Out[0].Summed
}
