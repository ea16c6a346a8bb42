package node

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/program"
	"github.com/backsolve/backsolve/internal/shape"
)

// A rule is a primitive's derivative as a program. Its inputs are the operands, the result and the cotangent.
type rule struct {
	program *program.Program
	targets []int // holds the operand whose cotangent each output is
}

// DoDiff is LispMachine's backward step. It runs the primitive's rule on the values
// of the forward pass, and adds the results to the children's gradients.
func (o *op) DoDiff(_ G.ExecutionContext, children G.Nodes, output *G.Node) (err error) {
	defer formula.Catch("gradient of "+o.primitive.Name, &err)
	if o.primitive.Rule == nil {
		return nil
	}
	g := formula.Must(output.Grad())
	if !slices.ContainsFunc(formula.Must(hostArray(g, o.typ, o.shape)).Host, func(b byte) bool { return b != 0 }) {
		return nil // No cost depends on it, and 0·NaN must not reach the operands.
	}
	values := make([]G.Value, len(children))
	for i, child := range children {
		values[i] = child.Value()
	}
	b, rule := o.probe.runOf(values).backend, o.ruleAt(output)
	values = append(values[:len(o.operands)], output.Value(), g)
	result := operand{typ: o.typ, shape: o.shape, declared: o.declared}

	in := make([]backend.Array, len(values))
	for i, operand := range slices.Concat(o.operands, []operand{result, result}) {
		if !rule.program.Reads(i) {
			continue
		}
		a, uploaded, err := operand.load(b, values[i])
		if in[i] = formula.Must(a, err); uploaded {
			defer b.Free(a)
		}
	}
	instance := rule.program.On(b)
	defer instance.Close()
	formula.Must(instance, instance.Run(in))
	for i, target := range rule.targets {
		addInto(formula.Must(children[target].Grad()), formula.Must(b.Download(instance.Output(i))))
	}
	return nil
}

// ruleAt returns the op's rule, given any node that has the op.
func (o *op) ruleAt(n *G.Node) *rule {
	if r := o.rule.Load(); r != nil {
		return r
	}
	t := formula.TermOf(newScope(n.Graph()).Expr(n))
	var inputs, cotangents []*formula.Expr
	for _, x := range append(slices.Clone(t.Operands()), t.Expr(), t.Expr()) {
		inputs = append(inputs, formula.InputLike(x))
	}
	r, in := new(rule), slices.Clone(inputs[:len(o.operands)])
	if tuple, _, ok := t.Picked(); ok { // The rule needs the other results, so the program computes them again.
		in[0] = tuple.With(in[1:]).Expr()
	}
	for i, c := range o.primitive.Rule(in, inputs[len(in)], inputs[len(in)+1]) {
		if c != nil && c.Size() > 0 && o.primitive.Differentiable(i) {
			cotangents, r.targets = append(cotangents, c), append(r.targets, i)
		}
	}
	r.program = program.Compile(inputs, cotangents)
	o.rule.Store(r)
	return r
}

// addInto adds x to a gradient, which has the strides of the value it was cloned from.
func addInto(gradient G.Value, x backend.Array) {
	memory, view, err := storage(gradient, x.Type)
	if err != nil {
		panic(err)
	}
	if shape.Size(view.Shape) != x.Size() {
		formula.Failf("a gradient has shape %s but its node has %s", shape.String(view.Shape), shape.String(x.Shape))
	}
	memory.Shape, x.Shape = []int{len(memory.Host) / x.Type.Size()}, view.Shape
	sum := formula.Must(host.backend.Scatter(memory, x, view))
	copy(memory.Host, sum.Host)
	host.backend.Free(sum)
}
