package main

import (
	"fmt"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve"
)

// An op is what the rows of one name compute.
type op struct {
	matrix matrixKind
	build  func(a, b *G.Node) (*G.Node, error) // b is nil if the row's K is 0
	// Flops of the usual algorithms, forward and backward: of factoring in units
	// of n³ for each A, and of applying in units of n²k for each B.
	factor, apply [2]float64
	gonum         gonumOp
	custom        *customOp // stands for all of the above
	data          int       // is how many of its last operands get no gradient.
}

var ops = map[string]op{
	"solve": {
		matrix: gaussian, factor: [2]float64{2.0 / 3, 0}, apply: [2]float64{2, 4}, gonum: gonumSolve,
		build: func(a, b *G.Node) (*G.Node, error) { return backsolve.Solve(a, b, backsolve.Matrix) },
	},
	"trsm": {
		matrix: triangular, apply: [2]float64{1, 2}, gonum: gonumTriangularSolve,
		build: func(a, b *G.Node) (*G.Node, error) { return backsolve.TriangularSolve(a, b, backsolve.Matrix) },
	},
	"cholesky": {
		matrix: definite, factor: [2]float64{1.0 / 3, 2.0 / 3}, gonum: gonumCholesky,
		build: func(a, _ *G.Node) (*G.Node, error) { return backsolve.Cholesky(a) },
	},
	"chosolve": {
		matrix: triangular, apply: [2]float64{2, 6}, gonum: gonumCholeskySolve,
		build: func(a, b *G.Node) (*G.Node, error) { return backsolve.CholeskySolve(a, b, backsolve.Matrix) },
	},
	"matmul": {
		matrix: gaussian, apply: [2]float64{2, 4}, gonum: gonumMatMul,
		build: backsolve.MatMul,
	},
	"inv": {
		matrix: gaussian, factor: [2]float64{2, 4}, gonum: gonumInv,
		build: func(a, _ *G.Node) (*G.Node, error) { return backsolve.Inv(a) },
	},
	"slogdet": {
		matrix: gaussian, factor: [2]float64{2.0 / 3, 4.0 / 3}, gonum: gonumLogDet,
		build: func(a, _ *G.Node) (*G.Node, error) {
			_, logAbs, err := backsolve.SlogDet(a)
			return logAbs, err
		},
	},
	"lstsq": {
		matrix: tall, factor: [2]float64{10.0 / 3, 0}, apply: [2]float64{7, 18}, gonum: gonumLstsq,
		build: func(a, b *G.Node) (*G.Node, error) { return backsolve.Lstsq(a, b, backsolve.Matrix) },
	},
}

// A pass is how much of a row is timed.
type pass int

const (
	forward pass = iota // the op alone
	step                // the op and the gradients of its inputs, for a given cotangent
)

// times holds microseconds by pass; 0 stands for not measured.
type times [2]float64

// newOpProgram builds a pass of an op's row on inputs made by r.inputs.
func (b *bench) newOpProgram(r row, p pass, in operands) (*program, error) {
	prog := b.newProgram()
	out, wrt, err := ops[r.Op].addTo(prog, in)
	if err != nil {
		return nil, err
	}
	prog.results = G.Nodes{out}
	if p == step {
		grads, err := backsolve.VJP(out, prog.input("cotangent", draw(r.Dtype, out.Shape(), gaussian)), wrt...)
		if err != nil {
			return nil, err
		}
		prog.results = append(prog.results, grads...)
	}
	return prog, nil
}

// addTo adds the op and its inputs to a program.
func (o op) addTo(prog *program, in operands) (out *G.Node, inputs G.Nodes, err error) {
	if o.custom != nil {
		for i, x := range in.custom {
			inputs = append(inputs, prog.input(fmt.Sprint("x", i), x))
		}
		out, err = o.custom.build(inputs)
		return out, inputs[:len(inputs)-o.data], err
	}
	var rhs *G.Node
	inputs = G.Nodes{prog.input("a", in.a)}
	if in.b != nil {
		rhs = prog.input("b", in.b)
		inputs = append(inputs, rhs)
	}
	out, err = o.build(inputs[0], rhs)
	return out, inputs, err
}

// timeOp times both passes of an op's row.
func (b *bench) timeOp(r row, in operands) (t times, err error) {
	for _, p := range []pass{forward, step} {
		prog, err := b.newOpProgram(r, p, in)
		if err != nil {
			return t, err
		}
		if t[p], err = prog.measure(b.median); err != nil {
			return t, err
		}
	}
	return t, nil
}
