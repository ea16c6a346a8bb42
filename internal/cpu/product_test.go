package cpu

import (
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

// checkProduct compares p on random factors with the sum written out.
func (r rig) checkProduct(p backend.Product, batchA, batchB []int, k, pairs int) {
	r.Helper()
	batch, m, n := shape.Split(p.Shape)
	over, _ := shape.Broadcast(batchA, batchB)
	loop := shape.NewLoop(over, batch, batchA, batchB)
	want, scale := make([]dense, shape.Size(batch)), make([]float64, shape.Size(batch))
	for i := range want {
		want[i] = dense{m, n, make([]complex128, m*n)}
	}
	var factors []backend.Array
	for range pairs {
		rows, cols := p.A.Dims(m, k)
		a, as := r.randoms(batchA, rows, cols)
		rows, cols = p.B.Dims(k, n)
		b, bs := r.randoms(batchB, rows, cols)
		factors = append(factors, a, b)
		for i := range loop.Size() {
			to, a, b := loop.Offset(0, i), as[loop.Offset(1, i)].op(p.A), bs[loop.Offset(2, i)].op(p.B)
			want[to] = want[to].plus(complex(p.Scale, 0), a.times(b).part(p.Mask, 0))
			scale[to] += a.norm() * b.norm()
		}
	}
	for i, got := range r.members(r.Product(p, factors...)) {
		r.near(got, want[i], scale[i], p, batchA, batchB, k, pairs)
		r.near(got, got.part(p.Mask, 0), 0, "zeros", p)
	}
}

func TestProduct(t *testing.T) {
	sizes := [][3]int{{1, 1, 1}, {1, 1, 99}, {1, 270, 19}, {270, 1, 19}, {5, 3, 2}, {13, 13, 1}, {35, 35, 45}, {133, 133, 17}, {14, 261, 21}, {263, 37, 18}}
	eachRig(t, tinyBlocking, func(r rig) {
		for i, s := range sizes {
			for j := range 4 {
				p := backend.Product{A: everyOp[j], B: everyOp[(j/2+2*(i%2))%4], Scale: -0.5, Shape: []int{s[0], s[1]}}
				if s[0] == s[1] {
					p.Mask = everyTriangle[(i+j)%4]
				}
				r.checkProduct(p, nil, nil, s[2], 1+(i+j)%2)
			}
		}
	})
}

func TestProductBroadcastsAndSums(t *testing.T) {
	eachRig(t, tinyBlocking, func(r rig) {
		for _, batches := range append(broadcasts, [2][]int{{50}, {50}}, [2][]int{{2, 3}, {2, 3}}) {
			over, _ := shape.Broadcast(batches[0], batches[1])
			for _, batch := range [][]int{over, batches[0], batches[1], nil} {
				for _, s := range [][3]int{{5, 5, 1}, {4, 1, 3}, {1, 3, 2}, {3, 3, 2}} {
					for j := range 4 {
						p := backend.Product{A: everyOp[j], B: everyOp[j/2*3], Scale: 2, Shape: shape.Join(batch, s[0], s[1])}
						if s[0] == 5 {
							p.Mask = everyTriangle[j]
						}
						r.checkProduct(p, batches[0], batches[1], s[2], 1+r.rng.IntN(2))
					}
				}
			}
		}
	})
}
