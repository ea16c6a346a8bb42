package kernel

import (
	"bytes"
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
