package equation

import (
	"errors"
	"math"
	"math/cmplx"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
)

type array = ref.Array

var fastest = New(kernel.Sets()[0])

// A problem is any of the equations, with its operands in the order of the public call.
type problem struct {
	kind     string
	operands []array
}

var linearKinds = map[string]backend.LinearKind{
	"Sylvester": backend.Sylvester, "Lyapunov": backend.Lyapunov, "DiscreteLyapunov": backend.DiscreteLyapunov,
}

func newProblem(kind string, operands ...array) problem { return problem{kind, operands} }

func (p problem) each(f func(array) array) problem {
	mapped := problem{kind: p.kind}
	for _, a := range p.operands {
		mapped.operands = append(mapped.operands, f(a))
	}
	return mapped
}

func (p problem) solve(c *Routines, t backend.Type, check bool) (array, error) {
	kind, linear := linearKinds[p.kind]
	var operands []backend.Array
	for i, a := range p.operands {
		if operands = append(operands, a.Host(t)); linear && i+1 < len(p.operands) {
			forms, _ := c.Schur(a.Host(t))
			operands = append(operands, forms)
		}
	}
	if linear {
		return ref.FromResult(c.LinearEquation(backend.Linear{Kind: kind}, operands, check))
	}
	return ref.FromResult(c.Riccati(p.kind == "DiscreteRiccati", operands, check))
}

// residual is that of one member, relative to the norms of the terms' factors, and infinite if X does not stabilize.
func (p problem) residual(x array) float64 {
	a, last := p.operands[0], p.operands[len(p.operands)-1]
	switch p.kind {
	case "Sylvester":
		b := p.operands[1]
		return a.Times(x).Plus(x.Times(b)).Minus(last).Norm() / ((a.Norm()+b.Norm())*x.Norm() + last.Norm())
	case "Lyapunov":
		return a.Times(x).Plus(x.Times(a.Adjoint())).Plus(last).Norm() / (2*a.Norm()*x.Norm() + last.Norm())
	case "DiscreteLyapunov":
		return a.Times(x).Times(a.Adjoint()).Plus(last).Minus(x).Norm() / ((1+a.Norm()*a.Norm())*x.Norm() + last.Norm())
	}
	b, q, r, discrete := p.operands[1], p.operands[2], last, p.kind == "DiscreteRiccati"
	gain := quotient(r, b.Adjoint().Times(x))
	if discrete {
		gain = quotient(r.Plus(b.Adjoint().Times(x).Times(b)), b.Adjoint().Times(x).Times(a))
	}
	loop := a.Minus(b.Times(gain))
	if !(oracle.decompose(matrixOf(loop)).margin(discrete) > 0) {
		return math.Inf(1)
	}
	cost := q.Plus(gain.Adjoint().Times(r).Times(gain))
	size := q.Norm() + gain.Norm()*gain.Norm()*r.Norm()
	if size += 2 * (a.Norm() + b.Norm()*gain.Norm()) * x.Norm(); discrete {
		return loop.Adjoint().Times(x).Times(loop).Plus(cost).Minus(x).Norm() / (size + (1+loop.Norm()*loop.Norm())*x.Norm())
	}
	return loop.Adjoint().Times(x).Plus(x.Times(loop)).Plus(cost).Norm() / size
}

var oracle = newEngine[complex128, complex128](kernel.Portable).careful

func init() { oracle.workers = 1 }

func matrixOf(a array) matrix[complex128] { return matrix[complex128]{a.Rows(), a.Cols(), a.Data} }

func quotient(a, b array) array {
	return ref.Of(b.Shape, oracle.divide(matrixOf(a), matrixOf(b)).data...)
}

func rows(count int, elements ...complex128) array {
	return ref.Of([]int{count, len(elements) / count}, elements...)
}

func diagonal(elements ...complex128) array {
	return ref.Identity(len(elements)).Entries(func(i, _ int, x complex128) complex128 { return x * elements[i] })
}

// gap is the greatest error in an element, relative to the roots of the diagonal elements in its row and column.
func gap(got, want array) (worst float64) {
	for i := range want.Rows() {
		for j := range want.Cols() {
			if miss := cmplx.Abs(got.At(i, j) - want.At(i, j)); miss != 0 {
				worst = max(worst, miss/(math.Sqrt(cmplx.Abs(want.At(i, i)))*math.Sqrt(cmplx.Abs(want.At(j, j)))))
			}
		}
	}
	return worst
}

func wantFault(t *testing.T, name string, err error, member int, fault backend.Fault) {
	t.Helper()
	if e, ok := errors.AsType[*backend.MemberError](err); !ok || e.Fault != fault || e.Member != member {
		t.Errorf("%s: got error %v, want %v in member %d", name, err, fault, member)
	}
}
