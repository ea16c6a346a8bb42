package tests

import (
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// A layout makes tensors that are not in row-major order.
type layout struct {
	name string
	make func(a array, dt tensor.Dtype) *tensor.Dense
}

var layouts = []layout{
	{"view", func(a array, dt tensor.Dtype) *tensor.Dense {
		last := len(a.Shape) - 1
		wide := ref.Tabulate(shape.Join(a.Shape[:last], a.Shape[last]+3), func(i []int) complex128 {
			i[last]--
			if i[last] < 0 || i[last] >= a.Shape[last] {
				return ref.NaN
			}
			return a.At(i...)
		})
		return must(denseOf(wide, dt).Slice(append(make([]tensor.Slice, last), G.S(1, a.Shape[last]+1))...)).(*tensor.Dense)
	}},
	{"lazy transpose", func(a array, dt tensor.Dtype) *tensor.Dense {
		d := denseOf(reversed(a), dt)
		return must(d, d.T())
	}},
	{"column-major tensor", func(a array, dt tensor.Dtype) *tensor.Dense {
		return tensor.New(tensor.WithShape(a.Shape...), tensor.AsFortran(backingOf(a, dt)))
	}},
}

// reversed returns a with its axes in the opposite order.
func reversed(a array) array {
	s := slices.Clone(a.Shape)
	slices.Reverse(s)
	return ref.Tabulate(s, func(i []int) complex128 {
		slices.Reverse(i)
		return a.At(i...)
	})
}

func testLayouts(t *testing.T, tg target, o *op) {
	for d, dt := range o.takes(dtypes...) {
		for _, r := range routes[1:3] {
			sample{o, dt, size{4, 3, dims(2)[:d%2], dims(2)[:d%2]}, nil}.checkLayout(t, tg, r, layouts...)
		}
	}
}

func (s sample) checkLayout(t tester, tg target, r route, layouts ...layout) {
	t.Helper()
	in := s.draw()
	out, grads := s.differentiate(t, tg, r, valuesOf(s.dt, in)...)
	for _, l := range layouts {
		operands := valuesOf(s.dt, in)
		for i, a := range in {
			if !slices.Contains(a.Shape, 1) { // the tensor package drops such axes from views
				operands[i] = l.make(a, s.dt)
			}
		}
		gotOut, gotGrads := s.differentiate(t, tg, r, operands...)
		if !slices.EqualFunc(slices.Concat(gotOut, gotGrads), slices.Concat(out, grads), array.Identical) {
			t.Errorf("%v, %s: a %s gives other results than its copy", s, r.name, l.name)
		}
		for i, v := range operands {
			if !read(t, v).Identical(in[i]) {
				t.Errorf("%v, %s: a %s was changed", s, r.name, l.name)
			}
		}
	}
}
