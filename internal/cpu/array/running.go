package array

import (
	"math"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// RunningSum implements backend.Accumulator.
func (*Routines) RunningSum(x, levels backend.Array, axis int, backwards bool) (backend.Array, error) {
	out, err := host.Alloc(x.Type, x.Shape)
	switch {
	case err != nil:
	case x.Type.Real() == backend.Float32:
		newRunning[float32](out, x, levels, axis, backwards).sums()
	default:
		newRunning[float64](out, x, levels, axis, backwards).sums()
	}
	return out, err
}

// EarlierMax implements backend.Accumulator.
func (*Routines) EarlierMax(x backend.Array, axis int) (backend.Array, error) {
	out, err := host.Alloc(x.Type, x.Shape)
	switch {
	case err != nil:
	case x.Type == backend.Float32:
		newRunning[float32](out, x, backend.Array{}, axis, false).maxima()
	default:
		newRunning[float64](out, x, backend.Array{}, axis, false).maxima()
	}
	return out, err
}

// A running holds lines of the given length, whose elements are inner apart. A complex array is a real one with a last axis of two.
type running[F float32 | float64] struct {
	dst, src, levels     []F
	outer, length, inner int
	backwards            bool
}

func newRunning[F float32 | float64](out, x, levels backend.Array, axis int, backwards bool) *running[F] {
	outer, length, _ := shape.Around(x.Shape, axis)
	src := backend.Slice[F](x)
	return &running[F]{backend.Slice[F](out), src, backend.Slice[F](levels), outer, length, len(src) / (outer * length), backwards}
}

// A stretch is count elements of a line, from position at, of which done came before.
type stretch struct{ at, step, count, done int }

// eachTile calls f on tiles of adjacent lines, with the first of them and a total for each.
// A line belongs to one thread, and the cuts depend on the shape alone.
func (r *running[F]) eachTile(start float64, f func(first stretch, totals []float64)) {
	const width = 128
	tiles := (r.inner + width - 1) / width
	parallel.For(r.outer*tiles, r.length*min(r.inner, width), func(lo, hi int) {
		buffer := pool.Get[float64](width)
		defer pool.Put(buffer)
		for task := lo; task < hi; task++ {
			column := task % tiles * width
			first := stretch{at: task/tiles*r.length*r.inner + column, step: r.inner, count: r.length}
			if r.backwards {
				first.at, first.step = first.at+(r.length-1)*r.inner, -r.inner
			}
			totals := buffer[:min(width, r.inner-column)]
			for j := range totals {
				totals[j] = start
			}
			f(first, totals)
		}
	})
}

// walk calls advance on the stretches of each line in turn, handing on the total.
// Adjacent lines share cache lines, so they advance together.
func (r *running[F]) walk(start float64, advance func(s stretch, total float64) float64) {
	rows := max(16, 1024/r.inner)
	r.eachTile(start, func(first stretch, totals []float64) {
		for done := 0; done < r.length; done += rows {
			for j, total := range totals {
				totals[j] = advance(stretch{first.at + done*first.step + j, first.step, min(rows, r.length-done), done}, total)
			}
		}
	})
}

func (r *running[F]) sums() {
	switch zero := math.Copysign(0, -1); { // Adding it changes nothing, not even the sign of a zero.
	case len(r.levels) > 0:
		r.walk(zero, r.addDecaying)
	case r.inner < 16:
		r.walk(zero, r.add)
	default:
		r.eachTile(zero, r.addRows)
	}
}

// add takes two terms at a time, so that it waits for half as many additions.
// A term of 0 still leaves the sum as it is, and a positive one never lowers it.
func (r *running[F]) add(s stretch, sum float64) float64 {
	src, dst, at, step := r.src, r.dst[:len(r.src)], s.at, s.step
	for range s.count / 2 {
		a, b := float64(src[at]), float64(src[at+step])
		dst[at] = F(sum + a)
		sum += a + b
		dst[at+step] = F(sum)
		at += 2 * step
	}
	if s.count%2 == 1 {
		sum += float64(src[at])
		dst[at] = F(sum)
	}
	return sum
}

func (r *running[F]) addRows(first stretch, sums []float64) {
	for i := range first.count {
		at := first.at + i*first.step
		src, dst := r.src[at:][:len(sums)], r.dst[at:][:len(sums)]
		for j, sum := range sums {
			sum += float64(src[j])
			sums[j], dst[j] = sum, F(sum)
		}
	}
}

func (r *running[F]) addDecaying(s stretch, sum float64) float64 {
	src, dst, levels, at := r.src, r.dst[:len(r.src)], r.levels[:len(r.src)], s.at
	level := levels[at-min(s.done, 1)*s.step]
	for end := at + s.count*s.step; at != end; {
		if levels[at] != level {
			sum *= math.Exp(-math.Abs(float64(levels[at]) - float64(level)))
		}
		// This loop has no call in it, so the sum stays in a register.
		for level = levels[at]; ; {
			sum += float64(src[at])
			dst[at] = F(sum)
			if at += s.step; at == end || levels[at] != level {
				break
			}
		}
	}
	return sum
}

func (r *running[F]) maxima() {
	r.walk(math.Inf(-1), func(s stretch, greatest float64) float64 {
		src, dst, peak := r.src, r.dst[:len(r.src)], F(greatest)
		for at, end := s.at, s.at+s.count*s.step; at != end; at += s.step {
			if dst[at] = peak; src[at] > peak {
				peak = src[at]
			}
		}
		return float64(peak)
	})
}
