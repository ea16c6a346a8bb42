package tests

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/exact"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
	"github.com/backsolve/backsolve/ops"
)

// nanLast orders numbers as the manual says. Package cmp would put NaN first.
func nanLast(x, y complex128) int { return cmp.Compare(-real(y), -real(x)) }

func TestArgOps(t *testing.T) {
	runArgOps(t, cpuTargets()[0])
	runArgOps(t, newFakeDevice().target(false))
}

// runArgOps draws lines of extreme numbers with many ties, on both sides of the length at which the sort changes.
func runArgOps(t *testing.T, tg target) {
	for _, dt := range []tensor.Dtype{f32, f64} {
		r := newSource(dt, 1)
		pool := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), math.Copysign(math.NaN(), -1)}
		for _, x := range exact.Extremes(typeOf(dt), r.Rand, 2) {
			pool = append(pool, x, -x)
		}
		for _, s := range [][]int{{3, 1, 2}, {40, 2, 5}, {9, 7, 1}, {2, 128, 1}, {2, 129, 3}, {1, 1000, 1}} {
			choices := pool[:min(6+s[1], len(pool))]
			x := ref.Tabulate(s, func([]int) complex128 { return complex(choices[r.IntN(len(choices))], 0) }).Rounded(typeOf(dt))
			got := must(ops.CompileOn(tg.engine, "F", func(in []expr) []expr {
				return []expr{ops.ArgSort(in[0], 1), ops.ArgMax(in[0], -2), ops.ArgMin(in[0], 1)}
			}).Call(denseOf(x, dt)))
			want := []array{ref.Zeros(s...), ref.Zeros(s[0], s[2]), ref.Zeros(s[0], s[2])}
			for line := range s[0] * s[2] {
				first := line/s[2]*s[1]*s[2] + line%s[2]
				byValue := func(i, j int) int { return nanLast(x.Data[first+i*s[2]], x.Data[first+j*s[2]]) }
				order := positions(s[1], func(k int) int { return k })
				want[1].Data[line] = complex(float64(slices.MaxFunc(order, byValue)), 0)
				want[2].Data[line] = complex(float64(slices.MinFunc(order, byValue)), 0)
				slices.SortStableFunc(order, byValue)
				for k, i := range order {
					want[0].Data[first+k*s[2]] = complex(float64(i), 0)
				}
			}
			for i, name := range []string{"ArgSort", "ArgMax", "ArgMin"} {
				near(t, fmt.Sprint(name, " ", dt, s), read(t, got[i]), want[i], 0)
			}
		}
	}
}

func TestArgOpsTellLargeIntegersApart(t *testing.T) {
	got := must(ops.Compile("F", func(in []expr) []expr {
		return []expr{ops.ArgSort(in[0], 0), ops.ArgMax(in[0], 0), ops.ArgMin(in[0], 0)}
	}).Call(tensor.New(tensor.WithBacking([]int{math.MaxInt - 1, math.MinInt + 1, math.MaxInt, math.MinInt}))))
	for i, want := range []array{vector(3, 1, 0, 2), ref.Of(nil, 2), ref.Of(nil, 3)} {
		near(t, fmt.Sprint("result ", i), read(t, got[i]), want, 0)
	}
}

func TestTakeAlongBroadcasts(t *testing.T) {
	r := newSource(f64, 1)
	for range 60 {
		over, axis := dims(2+r.IntN(2), 1+r.IntN(3), 2+r.IntN(2)), r.IntN(3)
		thinned := func() []int { return positions(3, func(k int) int { return dims(1, over[k], over[k])[r.IntN(3)] }) }
		x := r.Normal(shape.With(thinned(), axis, 4)...)
		at := ref.Tabulate(thinned(), func([]int) complex128 { return complex(float64(r.IntN(4)), 0) })
		over, _ = shape.Broadcast(shape.With(x.Shape, axis, 1), at.Shape)
		whole := x.Plus(ref.Zeros(shape.With(over, axis, 4)...))
		all := at.Plus(ref.Zeros(over...))
		want := ref.Tabulate(over, func(i []int) complex128 { return whole.At(shape.With(i, axis, int(real(all.At(i...))))...) })
		got := must(ops.Compile("F", func(in []expr) []expr { return []expr{ops.TakeAlong(in[0], axis, in[1])} }).Call(denseOf(x, f64), integersOf(at, tensor.Int)))
		near(t, fmt.Sprint(x.Shape, at.Shape, axis), read(t, got[0]), want, 0)
	}
}

func TestErrorsOfOpsOnIndices(t *testing.T) {
	g := newGraph(f64)
	x, at := g.declare(f64, 2, 3), g.declare(tensor.Int, 2)
	for want, err := range map[string]error{
		"ArgMax: there is no element to pick along axis 1":           errorOf(bs.ArgMax(g.declare(f64, 2, 0), -1)),
		"ArgMin: shape (2, 3) has no axis 2":                         errorOf(bs.ArgMin(x, 2)),
		"ArgSort: need real numbers or integers; got complex64":      errorOf(bs.ArgSort(g.declare(c64, 2), 0)),
		"TakeAlong: the indices must have the rank of the operand":   errorOf(bs.TakeAlong(x, 1, at)),
		"except along axis 1; got shapes (3, 3) and (2, 3)":          errorOf(bs.TakeAlong(x, 1, g.declare(tensor.Int, 3, 3))),
		"TakeAlong: the indices must be integers":                    errorOf(bs.TakeAlong(x, 1, x)),
		"SegmentSum: indices of shape (2) must match shape (2, 3)":   errorOf(bs.SegmentSum(x, -1, at, 2)),
		"must match shape (2, 3) from axis -3":                       errorOf(bs.SegmentSum(x, -3, at, 2)),
		"SegmentSum: shape (-1, 3) has a negative length":            errorOf(bs.SegmentSum(x, 0, at, -1)),
		"SegmentSum: every index is out of range for axis 0 of leng": errorOf(bs.SegmentSum(x, 0, at, 0)),
	} {
		wantError(t, err, want)
	}
	// Position 2 of the first row would be an element of the second.
	for want, f := range map[string]func(x, at expr) expr{
		"TakeAlong: index 2, at position 0 of the indices, is out of range for axis 1 of length 2":  func(x, at expr) expr { return ops.TakeAlong(x, 1, at.As(2, 1)) },
		"SegmentSum: index 2, at position 0 of the indices, is out of range for axis 0 of length 1": func(x, at expr) expr { return ops.SegmentSum(x, 0, at, 1) },
	} {
		_, err := ops.Compile("F", func(in []expr) []expr { return []expr{f(in[0], ops.Literal([]int{2, 0}))} }).Call(denseOf(matrix(1, 2, 3, 4), f64))
		wantError(t, err, "backsolve: "+want)
	}
}
