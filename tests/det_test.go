package tests

import (
	"fmt"
	"math"
	"slices"
	"testing"

	G "gorgonia.org/gorgonia"

	bs "github.com/backsolve/backsolve"
	"github.com/backsolve/backsolve/internal/ref"
)

// expand returns the determinant of the given columns of the last rows, by Laplace's expansion.
func expand(rows [][]complex128, columns []int) (det complex128) {
	if len(rows) == 0 {
		return 1
	}
	for k, j := range columns {
		det += complex(float64(1-k%2*2), 0) * rows[0][j] * expand(rows[1:], slices.Delete(slices.Clone(columns), k, k+1))
	}
	return det
}

// detSlope differentiates a determinant, which is linear in each row, by giving each direction a row of its own.
func detSlope(a array, directions []array, owners []int) (sum complex128) {
	n := a.Rows()
	if len(owners) < len(directions) {
		for i := range n {
			if !slices.Contains(owners, i) {
				sum += detSlope(a, directions, append(owners, i))
			}
		}
		return sum
	}
	rows, columns := make([][]complex128, n), make([]int, n)
	for i := range n {
		rows[i], columns[i] = a.Row(i), i
		if k := slices.Index(owners, i); k >= 0 {
			rows[i] = directions[k].Row(i)
		}
	}
	return expand(rows, columns)
}

// testDetDerivatives compares derivatives of orders 2 to 4 with the polynomial's, at every rank and near it.
func testDetDerivatives(t *testing.T, tg target) {
	for _, dt := range dtypes {
		r := newSource(dt, 1)
		for _, n := range []int{1, 2, 4} {
			var members []array
			for rank := range n + 1 {
				whole := func(x complex128) complex128 { return complex(math.Round(2*real(x)), math.Round(2*imag(x))) }
				singular := r.Uniform(n, rank).Apply(whole).Times(r.Uniform(rank, n).Apply(whole)).Scaled(0.25)
				members = append(members, singular, singular.Scaled(0.7), singular.Plus(r.Uniform(n, n).Scaled(math.Sqrt(epsilon(dt)))))
			}
			g, a := newGraph(dt), ref.Stack(dims(len(members)), members...).Rounded(typeOf(dt))
			in := g.input(a)
			results := must(bs.Grad(must(bs.Sum(must(bs.Real(must(bs.Det(in)))))), in))
			var directions []array
			for k := range 3 {
				directions = append(directions, r.Uniform(n, n))
				results = append(results, must(bs.VJP(results[k], g.input(directions[k].Repeated(a.Shape[:1])), in))...)
			}
			g.run(t, tg.option())
			for k, got := range values(t, results) {
				for i, member := range a.Members() {
					want := ref.Matrix(n, n, func(row, col int) complex128 {
						unit := ref.Zeros(n, n)
						unit.Row(row)[col] = 1
						return detSlope(member, append(slices.Clone(directions[:k]), unit), nil)
					}).Adjoint().Transposed()
					scale := math.Pow(member.Norm(), float64(max(0, n-1-k)))
					for _, e := range directions[:k] {
						scale *= e.Norm()
					}
					if miss := got.Member(dims(i)).Minus(want).Largest(); !(miss <= 30*epsilon(dt)*scale) {
						t.Errorf("%v: derivative %d is off by %.3g in %.3g at %v", dt, k+1, miss, scale, member.Data)
					}
				}
			}
		}
	}
}

func TestDetDerivatives(t *testing.T) { onEachCPU(t, testDetDerivatives) }

func TestDetHessianThroughTinyPivots(t *testing.T) { onEachCPU(t, testDetHessian) }

func testDetHessian(t *testing.T, tg target) {
	hessianTimes := func(a, direction array) array {
		g := newGraph(f64)
		in := g.input(a)
		product := must(bs.JVP(must(bs.Grad(must(bs.Det(in)), in))[0], in, g.input(direction)))
		g.run(t, tg.option())
		return values(t, G.Nodes{product})[0]
	}
	for _, a := range []array{matrix(.2, .6, .7, 2.1), matrix(1, 2, 2, 4), matrix(0, 0, 0, 0)} {
		near(t, fmt.Sprint(a.Data), hessianTimes(a, matrix(1, 2, 3, 4)), matrix(4, -3, -2, 1), 1e-14)
	}
	// The determinant underflows, but these minors do not.
	graded, corner := ref.Square(1e-200, 0, 0, 0, 1e-200, 0, 0, 0, 3), ref.Square(1, 0, 0, 0, 0, 0, 0, 0, 0)
	got := hessianTimes(graded, corner)
	near(t, "a graded matrix", vector(got.At(1, 1), got.At(2, 2)*1e200), vector(3, 1), 1e-14)
}
