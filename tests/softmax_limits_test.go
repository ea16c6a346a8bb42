package tests

import (
	"fmt"
	"math"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

// TestSoftmaxLimits has rows in which one element outweighs the rest. They are padded with −Inf,
// up to a length that the CPU cuts into pieces, and stand in columns too, which takes a device's formula.
func TestSoftmaxLimits(t *testing.T) { onEachCPU(t, testSoftmaxLimits) }

func testSoftmaxLimits(t *testing.T, tg target) {
	tiny, nan, half := complex(math.Exp(-40), 0), ref.NaN, complex(math.Ln2, 0)
	type triple = [3]complex128
	rows := []struct {
		x, softmax, log triple
		sum             complex128
		ofLog           triple // is the gradient of the LogSoftmax of element 1.
	}{
		{triple{-40, 0, -infinity}, triple{tiny, 1, 0}, triple{-40, -tiny, -infinity}, tiny, triple{-tiny, tiny, 0}},
		{triple{0, 0, -infinity}, triple{.5, .5, 0}, triple{-half, -half, -infinity}, half, triple{-.5, .5, 0}},
		{triple{-33, 7, -33}, triple{tiny, 1, tiny}, triple{-40, -2 * tiny, -40}, 7, triple{-tiny, 2 * tiny, -tiny}},
		{triple{0, infinity, -infinity}, triple{0, 1, 0}, triple{-infinity, 0, -infinity}, infinity, triple{}},
		{triple{infinity, 1, 3e38}, triple{1, 0, 0}, triple{0, -infinity, -infinity}, infinity, triple{-1, 1, 0}},
		{triple{infinity, 1, infinity}, triple{nan, nan, nan}, triple{nan, nan, nan}, infinity, triple{nan, nan, nan}},
		{triple{1, infinity, nan}, triple{nan, nan, nan}, triple{nan, nan, nan}, nan, triple{nan, nan, nan}},
	}
	for _, dt := range dtypes[:2] {
		for _, step := range []int{1, 20, 2100} {
			x := ref.Matrix(len(rows), 2*step+1, func(i, j int) complex128 { return when(j%step == 0, rows[i].x[j/step], -infinity) })
			for axis := range 2 {
				g := newGraph(dt)
				in := g.input(x)
				turn := func(x *G.Node) *G.Node { return G.Nodes{must(bs.MatrixTranspose(x)), x}[axis] }
				softmax, log := turn(must(bs.Softmax(turn(in), axis))), turn(must(bs.LogSoftmax(turn(in), axis)))
				sum := must(bs.LogSumExp(turn(in), axis))
				out := G.Nodes{softmax, log, gradOfSum(sum, in), gradOfSum(must(bs.Index(log, 1, step)), in), sum}
				g.run(t, tg.option())
				got := values(t, out)
				for i, row := range rows {
					where := fmt.Sprint(" of ", row.x, ", step ", step, ", axis ", axis)
					check := func(what string, got array, want array) {
						within(t, what+where, dt, vector(got.At(i, 0), got.At(i, step), got.At(i, 2*step)), want, 4)
					}
					check("Softmax", got[0], vector(row.softmax[:]...))
					check("LogSoftmax", got[1], vector(row.log[:]...))
					check("LogSumExp's gradient", got[2], vector(row.softmax[:]...))
					check("LogSoftmax's gradient", got[3], vector(row.ofLog[:]...))
					within(t, "LogSumExp"+where, dt, vector(got[4].Data[i]), vector(row.sum), 4)
				}
			}
		}
	}
}
