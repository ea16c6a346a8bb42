package sparse_test

import (
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/sparse"
	"github.com/backsolve/backsolve/vjp"
)

func Example() {
	p, err := sparse.NewPattern(2, 2, []int{0, 1, 1, 1}, []int{0, 0, 1, 1}) // The last two entries add up.
	if err != nil {
		log.Fatal(err)
	}
	f := ops.Compile("Field", func(in []*ops.Expr) []*ops.Expr {
		values, b := in[0], in[1]
		factor := sparse.Cholesky(sparse.New(p, values))
		return []*ops.Expr{factor.Solve(b), factor.LogDet(), vjp.Grad(factor.LogDet(), values)[0]}
	})
	results, err := f.Call(tensor.New(tensor.WithBacking([]float64{4, 2, 2, 3})), tensor.New(tensor.WithBacking([]float64{1, 2})))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f %.4f %.4f\n", results[0].Data(), results[1].Data(), results[2].Data())
	// Output: [0.0625 0.3750] 2.7726 [0.3125 -0.2500 0.2500 0.2500]
}
