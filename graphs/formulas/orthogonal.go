package formulas

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/ops"
	"github.com/backsolve/backsolve/ops/qr"
)

// A CollinearError (a pointer to one) refuses a column of data that is a combination of those before it, but for rounding.
type CollinearError struct {
	Column int // counted from 0; a model's target comes after its columns, and a group's slopes after its intercept
	name   string
}

func (e *CollinearError) Error() string {
	return e.name + " is a combination of the columns before it, but for rounding"
}

// scaledQR also gives the sine of the angle between each column and those before it.
var scaledQR = ops.Compile("QR", func(in []*ops.Expr) []*ops.Expr {
	q, r := qr.Factor(in[0])
	root := math.Sqrt(float64(q.Dim(0)))
	return []*ops.Expr{ops.Scale(q, root), ops.Scale(r, 1/root), ops.Div(ops.Abs(ops.Diagonal(r)), ops.Norm(r, 0))}
})

// orthogonalize returns Q and R, row by row, where Q·R is the columns and QᵀQ = n·I.
func orthogonalize(columns [][]float64, n int, name func(column int) string) (q, r []float64, err error) {
	k := len(columns)
	for j, column := range columns {
		if len(column) != n {
			return nil, nil, fmt.Errorf("%s must have a value for each of the %d rows; got %d", name(j), n, len(column))
		}
		if row := slices.IndexFunc(column, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }); row >= 0 {
			return nil, nil, fmt.Errorf("%s is %v in row %d", name(j), column[row], row)
		}
	}
	if n < k {
		return nil, nil, &CollinearError{n, name(n)}
	}
	data := make([]float64, 0, n*k)
	for row := range n {
		for _, column := range columns {
			data = append(data, column[row])
		}
	}
	out, err := scaledQR.Call(tensor.New(tensor.WithShape(n, k), tensor.WithBacking(data)))
	if err != nil {
		return nil, nil, err
	}
	if j := slices.IndexFunc(out[2].Float64s(), func(sine float64) bool { return !(sine > 1e-11) }); j >= 0 {
		return nil, nil, &CollinearError{j, name(j)}
	}
	return out[0].Float64s(), out[1].Float64s(), nil
}
