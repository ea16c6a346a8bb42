package kernel

import (
	"bytes"
	"slices"
	"testing"

	"github.com/backsolve/backsolve/internal/cpu/guard"
)

func TestCopyRows(t *testing.T) {
	for _, set := range Sets() {
		for _, side := range []guard.Side{guard.After, guard.Before} {
			for _, width := range []int{4, 8, 12, 16, 28, 32, 60, 64, 68, 128, 132, 252, longRow} {
				const n = 3
				dstStep, srcStep := width+4, width+8
				src := make([]byte, (n-1)*srcStep+width)
				for i := range src {
					src[i] = byte(1 + i%251)
				}
				for _, rows := range [][]int{nil, {2, 0, 2}} {
					want := make([]byte, (n-1)*dstStep+width)
					got := guard.Copy(t, side, want)
					for k, i := range append(rows, 0, 1, 2)[:n] {
						copy(want[k*dstStep:][:width], src[i*srcStep:])
					}
					if CopyRows(set, n, width, got, dstStep, guard.Copy(t, side, src), srcStep, rows); !bytes.Equal(got, want) {
						t.Errorf("%v: rows %v of %d bytes are wrong", set, rows, width)
					}
				}
			}
		}
	}
}

func TestAddRowsAndNarrow(t *testing.T) {
	for _, set := range Sets() {
		for _, side := range []guard.Side{guard.After, guard.Before} {
			for _, cols := range []int{1, 3, 4, 7, 8, 16, 21, 39} {
				testAddRows[float32](t, set, side, cols)
				testAddRows[float64](t, set, side, cols)
			}
		}
	}
}

func testAddRows[F float32 | float64](t *testing.T, set Set, side guard.Side, cols int) {
	to, src := []int{2, 0, 2, 2, 1, 0, 0, 2, 1, 1}, make([]F, 10*cols)
	for i := range src {
		src[i] = 1 / F(i+1)
	}
	for _, from := range [][]int{nil, guard.Copy(t, side, []int{9, 9, 0, 4, 1, 7, 3, 3, 8, 2})} {
		want := make([]float64, 3*cols)
		got, narrowed := guard.Copy(t, side, want), guard.Copy(t, side, make([]float32, len(want)))
		AddRows(Portable, cols, want, to, src, from)
		AddRows(set, cols, got, guard.Copy(t, side, to), guard.Copy(t, side, src), from)
		Narrow(set, narrowed, got)
		if !slices.Equal(got, want) || !slices.EqualFunc(narrowed, want, func(x float32, y float64) bool { return x == float32(y) }) {
			t.Errorf("%v: got %v and %v, want %v", set, got, narrowed, want)
		}
	}
}
