package dense

import (
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// checkProduct compares p on random factors with the sum written out.
func (r rig) checkProduct(p backend.Product, batchA, batchB []int, k, pairs int) {
	r.Helper()
	batch, m, n := shape.Split(p.Shape)
	over, _ := shape.Broadcast(batchA, batchB)
	loop := shape.NewLoop(over, batch, batchA, batchB)
	want, scale := make([]ref.Array, shape.Size(batch)), make([]float64, shape.Size(batch))
	for i := range want {
		want[i] = ref.Of([]int{m, n}, make([]complex128, m*n)...)
	}
	var factors []backend.Array
	for range pairs {
		rows, cols := p.A.Dims(m, k)
		a, as := r.Randoms(batchA, rows, cols)
		rows, cols = p.B.Dims(k, n)
		b, bs := r.Randoms(batchB, rows, cols)
		factors = append(factors, a, b)
		for i := range loop.Size() {
			to, a, b := loop.Offset(0, i), as[loop.Offset(1, i)].Op(p.A), bs[loop.Offset(2, i)].Op(p.B)
			want[to] = want[to].Plus(a.Times(b).Part(p.Mask, 0).Scaled(p.Scale))
			scale[to] += a.Norm() * b.Norm()
		}
	}
	for i, got := range r.Read(r.Product(p, factors...)).Members() {
		r.Near(got, want[i], scale[i], p, batchA, batchB, k, pairs)
		r.Near(got, got.Part(p.Mask, 0), 0, "zeros", p)
	}
}

func TestProduct(t *testing.T) {
	sizes := [][3]int{{1, 1, 1}, {1, 1, 99}, {1, 270, 19}, {270, 1, 19}, {5, 3, 2}, {13, 13, 1}, {35, 35, 45}, {133, 133, 17}, {14, 261, 21}, {263, 37, 18}}
	eachRig(t, tinyBlocking, func(r rig) {
		for i, s := range sizes {
			for j := range 4 {
				p := backend.Product{A: ref.Ops[j], B: ref.Ops[(j/2+2*(i%2))%4], Scale: -0.5, Shape: []int{s[0], s[1]}}
				if s[0] == s[1] {
					p.Mask = ref.Triangles[(i+j)%4]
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
						p := backend.Product{A: ref.Ops[j], B: ref.Ops[j/2*3], Scale: 2, Shape: shape.Join(batch, s[0], s[1])}
						if s[0] == 5 {
							p.Mask = ref.Triangles[j]
						}
						r.checkProduct(p, batches[0], batches[1], s[2], 1+r.IntN(2))
					}
				}
			}
		}
	})
}
