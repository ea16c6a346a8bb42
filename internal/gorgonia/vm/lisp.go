package vm

import (
	"slices"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/program"
)

// A rule is a primitive's derivative as a program. Its inputs are the operands, the result and the cotangent.
type rule struct {
	program *program.Program
	targets []int // holds the operand whose cotangent each output is
}

// DoDiff is LispMachine's backward step. It runs the primitive's rule on the values
// of the forward pass, and adds the results to the children's gradients.
func (o *Op) DoDiff(_ G.ExecutionContext, children G.Nodes, output *G.Node) (err error) {
	defer formula.Catch("gradient of "+o.Term.Name, &err)
	if o.Term.NoGradient || o.Term.Opaque {
		return nil
	}
	result, g := value.Operand{Spec: o.Term.Spec(), Declared: o.Declared}, formula.Must(output.Grad())
	if value.AllZero(formula.Must(value.HostArray(g, result.Type, result.Shape))) {
		return nil // No cost depends on it, and 0·NaN must not reach the operands.
	}
	values := make([]G.Value, len(children))
	for i, child := range children {
		values[i] = child.Value()
	}
	env, rule := &o.probe.runOf(values).env, o.compiledRule()
	b := env.Backend
	values = append(values[:len(o.Operands)], output.Value(), g)

	in := make([]backend.Array, len(values))
	for i, operand := range slices.Concat(o.Operands, []value.Operand{result, result}) {
		if !rule.program.Reads(i) {
			continue
		}
		a, uploaded, err := operand.Load(b, values[i])
		if in[i] = formula.Must(a, err); uploaded {
			defer b.Free(a)
		}
	}
	instance := rule.program.On(env)
	defer instance.Close()
	formula.Check(instance.Run(in))
	for i, target := range rule.targets {
		value.AddInto(formula.Must(children[target].Grad()), formula.Must(b.Download(instance.Output(i))))
	}
	return nil
}

func (o *Op) compiledRule() *rule {
	if r := o.rule.Load(); r != nil {
		return r
	}
	out, g := formula.InputLike(o.Term.Expr()), formula.InputLike(o.Term.Expr())
	r := new(rule)
	var cotangents []*formula.Expr
	for i, c := range o.Term.PullAt([]*formula.Expr{out}, nil, g) {
		if c != nil && c.Size() > 0 && o.Term.Differentiable(i) {
			cotangents, r.targets = append(cotangents, c), append(r.targets, i)
		}
	}
	r.program = program.Compile(slices.Concat(o.Term.Operands(), []*formula.Expr{out, g}), cotangents)
	o.rule.Store(r)
	return r
}
