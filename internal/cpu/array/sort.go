package array

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

type ordered interface{ float32 | float64 | int }

// ArgExtreme implements backend.Sorter.
func (*Routines) ArgExtreme(x backend.Array, axis int, least bool) (backend.Array, error) {
	out, err := host.Alloc(backend.Int, shape.With(x.Shape, axis, 1))
	if err == nil {
		[...]func([]int, backend.Array, int, bool){
			backend.Float32: argExtreme[float32], backend.Float64: argExtreme[float64], backend.Int: argExtreme[int],
		}[x.Type](backend.Slice[int](out), x, axis, least)
	}
	return out, err
}

func argExtreme[T ordered](dst []int, x backend.Array, axis int, least bool) {
	_, length, inner := shape.Around(x.Shape, axis)
	parallel.For(len(dst), length, func(lo, hi int) {
		for line := lo; line < hi; line++ {
			src := backend.Slice[T](x)[line/inner*length*inner+line%inner:]
			if least {
				dst[line] = firstLeast(src, length, inner)
			} else {
				dst[line] = firstGreatest(src, length, inner)
			}
		}
	})
}

func isNaN[T ordered](x T) bool { return math.IsNaN(float64(x)) }

// firstGreatest and firstLeast spend one comparison on an element that does not win.
func firstGreatest[T ordered](src []T, length, step int) (at int) {
	best := src[0]
	for i := range length {
		if v := src[i*step]; !(v <= best) { //nolint:staticcheck // The negation takes in NaN.
			if isNaN(v) {
				return i
			}
			at, best = i, v
		}
	}
	return at
}

func firstLeast[T ordered](src []T, length, step int) (at int) {
	best := src[0]
	for i := range length {
		if v := src[i*step]; !(v >= best) && !isNaN(v) { //nolint:staticcheck // The negation lets a number replace NaN.
			at, best = i, v
		}
	}
	return at
}

// ArgSort implements backend.Sorter.
func (*Routines) ArgSort(x backend.Array, axis int) (backend.Array, error) {
	out, err := host.Alloc(backend.Int, x.Shape)
	switch dst := backend.Slice[int](out); {
	case err != nil:
	case x.Type == backend.Float32:
		argSort(dst, x, axis, floatKey[float32])
	case x.Type == backend.Float64:
		argSort(dst, x, axis, floatKey[float64])
	default:
		argSort(dst, x, axis, func(i int) uint64 { return uint64(i) ^ signBit })
	}
	return out, err
}

const signBit = 1 << 63

// floatKey returns an integer that is ordered as x is. It keeps x's trailing zeros, which a radix sort skips.
func floatKey[F float32 | float64](x F) uint64 {
	switch bits := math.Float64bits(float64(x)); {
	case isNaN(x):
		return 0xfff8 << 48
	case bits >= signBit:
		return -bits
	default:
		return bits | signBit
	}
}

type keyed struct {
	key      uint64
	position int64
}

func argSort[T ordered](dst []int, x backend.Array, axis int, key func(T) uint64) {
	outer, length, inner := shape.Around(x.Shape, axis)
	src := backend.Slice[T](x)
	parallel.For(outer*inner, 20*length, func(lo, hi int) {
		buffer := pool.Get[keyed](2 * length)
		defer pool.Put(buffer)
		for line := lo; line < hi; line++ {
			first, items := line/inner*length*inner+line%inner, buffer[:length]
			for i := range items {
				items[i] = keyed{key(src[first+i*inner]), int64(i)}
			}
			for i, item := range sortStably(items, buffer[length:]) {
				dst[first+i*inner] = int(item.position)
			}
		}
	})
}

// sortStably returns the items in the order of their keys, in their own memory or in spare.
// Many are sorted by one byte after another, from the lowest, and few by insertion.
func sortStably(items, spare []keyed) []keyed {
	if len(items) <= 128 {
		for i, item := range items {
			for ; i > 0 && items[i-1].key > item.key; i-- {
				items[i] = items[i-1]
			}
			items[i] = item
		}
		return items
	}
	var counts [8][256]int
	for _, item := range items {
		for digit := range counts {
			counts[digit][byte(item.key>>(8*digit))]++
		}
	}
	for digit := range counts {
		next, start, shift := &counts[digit], 0, 8*digit
		if next[byte(items[0].key>>shift)] == len(items) {
			continue
		}
		for b, count := range next {
			next[b], start = start, start+count
		}
		for _, item := range items {
			b := byte(item.key >> shift)
			spare[next[b]] = item
			next[b]++
		}
		items, spare = spare, items
	}
	return items
}
