package compose

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/ops"
)

// A variable names one array of a formula.
type variable struct {
	id    int
	typ   ops.Type
	shape []int
	limit int // Indices are under it.
	// sample is a value that it may have, by which the drawing keeps magnitudes moderate.
	sample *value
	// sources are the inputs, and the parameters of loops, that it is computed from.
	sources []*variable
	// arbitrary says that no reader needs it to be positive or well conditioned.
	arbitrary bool
}

func (v *variable) String() string { return fmt.Sprint("v", v.id) }

func (v *variable) rank() int { return len(v.shape) }

// random returns elements that every precision holds exactly.
func (v *variable) random(r *rand.Rand) ref.Array {
	a := ref.Zeros(v.shape...)
	part := func() float64 { return float64(float32(2*r.Float64() - 1)) }
	for i := range a.Data {
		switch {
		case v.typ == ops.Int:
			a.Data[i] = complex(float64(r.IntN(v.limit)), 0)
		case v.typ.IsComplex():
			a.Data[i] = complex(part(), part())
		default:
			a.Data[i] = complex(part(), 0)
		}
	}
	return a
}

// A statement is one call, both as the library makes it and as the plain evaluation does.
type statement struct {
	text              string
	operands, results []*variable
	expr              func(in []*ops.Expr) []*ops.Expr
	plain             func(in []*value) []*value
	node              func(in G.Nodes) (G.Nodes, error) // If set, it replaces expr in a graph of many calls.
	body              *formula                          // is that of a loop
}

// A formula is a list of statements. Each reads inputs and the results of earlier ones.
type formula struct {
	inputs     []*variable
	statements []*statement
	outputs    []*variable
}

// interpret returns the outputs of f, in whatever form apply computes.
func interpret[T any](f *formula, in []T, apply func(s *statement, in []T) []T) []T {
	values := map[*variable]T{}
	bind := func(vs []*variable, xs []T) {
		for i, v := range vs {
			values[v] = xs[i]
		}
	}
	read := func(v *variable) T { return values[v] }
	bind(f.inputs, in)
	for _, s := range f.statements {
		bind(s.results, apply(s, each(s.operands, read)))
	}
	return each(f.outputs, read)
}

func (f *formula) expr(in []*ops.Expr) []*ops.Expr {
	return interpret(f, shaped(in, f.inputs), func(s *statement, in []*ops.Expr) []*ops.Expr { return s.expr(in) })
}

func (f *formula) plain(in []*value) []*value {
	return interpret(f, in, func(s *statement, in []*value) []*value { return s.plain(in) })
}

// shaped restores the complex scalars, which have shape (1) in Gorgonia.
func shaped(in []*ops.Expr, vs []*variable) []*ops.Expr {
	in = slices.Clone(in)
	for i, v := range vs {
		if v.rank() == 0 && in[i].Rank() == 1 {
			in[i] = in[i].As()
		}
	}
	return in
}

// only returns the part of f that the given outputs need. The first input stays, since a graph needs one.
func (f *formula) only(outputs ...*variable) *formula {
	part, needed := &formula{outputs: outputs}, slices.Concat(outputs, f.inputs[:1])
	isNeeded := func(v *variable) bool { return slices.Contains(needed, v) }
	for _, s := range slices.Backward(f.statements) {
		if slices.ContainsFunc(s.results, isNeeded) {
			part.statements, needed = append(part.statements, s), append(needed, s.operands...)
		}
	}
	slices.Reverse(part.statements)
	part.inputs = slices.DeleteFunc(slices.Clone(f.inputs), func(v *variable) bool { return !isNeeded(v) })
	return part
}

// without returns f with new inputs in place of the results of s.
func (f *formula) without(s *statement) *formula {
	rest := slices.DeleteFunc(slices.Clone(f.statements), func(t *statement) bool { return t == s })
	return (&formula{inputs: slices.Concat(f.inputs, s.results), statements: rest}).only(f.outputs...)
}

// variables lists the inputs and the results of the statements, but not what is inside loops.
func (f *formula) variables() []*variable {
	vs := slices.Clone(f.inputs)
	for _, s := range f.statements {
		vs = append(vs, s.results...)
	}
	return vs
}

func names(vs []*variable) string { return strings.Join(each(vs, (*variable).String), ", ") }

func (f *formula) String() string {
	spec := func(v *variable) string { return fmt.Sprintf("%v%v", v.typ, v.shape) }
	inputs := each(f.inputs, func(v *variable) string { return v.String() + " " + spec(v) })
	lines := []string{"func(" + strings.Join(inputs, ", ") + ") {"}
	for _, s := range f.statements {
		lines = append(lines, fmt.Sprintf("\t%s := %s // %s", names(s.results), s.text, strings.Join(each(s.results, spec), ", ")))
		if s.body != nil {
			lines = append(lines, "\t\t"+strings.ReplaceAll(s.body.String(), "\n", "\n\t\t"))
		}
	}
	return strings.Join(append(lines, "\treturn "+names(f.outputs), "}"), "\n")
}
