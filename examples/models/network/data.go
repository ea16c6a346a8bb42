package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
)

const inputs, noise = 3, 0.1

// sample returns noisy readings of a steep step across a slanted plane. The inputs are far from 0, so a network is of no use without its moments.
func sample(rows int, seed uint64) (x *mat.Dense, y *mat.VecDense) {
	random := rand.New(rand.NewPCG(seed, 0))
	x, y = mat.NewDense(rows, inputs, nil), mat.NewVecDense(rows, nil)
	for i := range rows {
		for j := range inputs {
			x.Set(i, j, 20+random.NormFloat64())
		}
		y.SetVec(i, math.Tanh(4*(x.At(i, 0)-x.At(i, 1)))+noise*random.NormFloat64())
	}
	return x, y
}
