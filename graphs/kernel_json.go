package graphs

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/backsolve/backsolve/graphs/formulas"
	"github.com/backsolve/backsolve/ops"
)

// A kernelForm describes a Kernel as data. In a Kernel it has no Params; in a Posterior it has their values.
type kernelForm struct {
	Kind   string               `json:"kind"`
	Nu     float64              `json:"nu,omitempty"`
	Params map[string][]float64 `json:"params,omitempty"`
	Terms  []kernelForm         `json:"terms,omitempty"`
}

// A kernelParam is per feature, or else a scalar.
type kernelParam struct {
	name       string
	perFeature bool
}

// kernelParts are what a kind of kernel is made from.
type kernelParts struct {
	nu     float64
	params []*ops.Expr
	terms  []formulas.Kernel
}

// kernelKinds has, for each kind, its parameters in the Kernel's order, the number of its terms, and its formula.
var kernelKinds = map[string]struct {
	params []kernelParam
	terms  int
	make   func(k kernelParts) formulas.Kernel
}{
	"rbf":                {[]kernelParam{{"length", true}}, 0, func(k kernelParts) formulas.Kernel { return formulas.RBF(k.params[0]) }},
	"matern":             {[]kernelParam{{"length", true}}, 0, func(k kernelParts) formulas.Kernel { return formulas.Matern(k.nu, k.params[0]) }},
	"rational-quadratic": {[]kernelParam{{"length", true}, {"alpha", false}}, 0, func(k kernelParts) formulas.Kernel { return formulas.RationalQuadratic(k.params[0], k.params[1]) }},
	"periodic":           {[]kernelParam{{"length", true}, {"period", true}}, 0, func(k kernelParts) formulas.Kernel { return formulas.Periodic(k.params[0], k.params[1]) }},
	"scaled":             {[]kernelParam{{"amplitude", false}}, 1, func(k kernelParts) formulas.Kernel { return k.terms[0].Scaled(k.params[0]) }},
	"sum":                {nil, 2, func(k kernelParts) formulas.Kernel { return k.terms[0].Plus(k.terms[1]) }},
	"product":            {nil, 2, func(k kernelParts) formulas.Kernel { return k.terms[0].Times(k.terms[1]) }},
}

// on returns the kernel whose parameters are the first of params, and those that are left.
// The form of a Kernel that was never set gives such a kernel, which its first use refuses.
func (f kernelForm) on(params []*ops.Expr) (formulas.Kernel, []*ops.Expr) {
	kind, known := kernelKinds[f.Kind]
	if !known {
		return formulas.Kernel{}, params
	}
	terms := make([]formulas.Kernel, len(f.Terms))
	for i, term := range f.Terms {
		terms[i], params = term.on(params)
	}
	return kind.make(kernelParts{f.Nu, params, terms}), params[len(kind.params):]
}

// filled returns a Kernel's form with its parameters taken from the start of values, where
// those of its terms come before its own, and returns the values that are left.
func (f kernelForm) filled(values []array) (kernelForm, []array, error) {
	kind, known := kernelKinds[f.Kind]
	if !known {
		return f, nil, errors.New("the kernel is not set; make one with RBF, Matern, RationalQuadratic or Periodic")
	}
	f.Terms, f.Params = slices.Clone(f.Terms), map[string][]float64{}
	for i, term := range f.Terms {
		var err error
		if f.Terms[i], values, err = term.filled(values); err != nil {
			return f, nil, err
		}
	}
	for i, p := range kind.params {
		if v := values[i]; len(v.data) > 1 && (!p.perFeature || len(v.data) != v.shape[len(v.shape)-1]) {
			return f, nil, fmt.Errorf("a posterior is of one process, and the %s has the batch shape %v", p.name, v.shape)
		}
		f.Params[p.name] = values[i].data
	}
	return f, values[len(kind.params):], nil
}

// kernel returns the kernel of a filled form.
func (f kernelForm) kernel() formulas.Kernel {
	kind, known := kernelKinds[f.Kind]
	if !known {
		ops.Failf("a kernel's kind must be one of %q; got %q", slices.Sorted(maps.Keys(kernelKinds)), f.Kind)
	}
	if len(f.Terms) != kind.terms {
		ops.Failf("a %q kernel must have %d terms; got %d", f.Kind, kind.terms, len(f.Terms))
	}
	var terms []formulas.Kernel
	for _, form := range f.Terms {
		terms = append(terms, form.kernel())
	}
	var params []*ops.Expr
	for _, p := range kind.params {
		values := f.Params[p.name]
		switch {
		case len(values) == 1:
			params = append(params, ops.Constant(ops.Float64, values[0]))
		case len(values) > 1 && p.perFeature:
			params = append(params, ops.Literal(values))
		default:
			ops.Failf("a %q kernel cannot have %d values for its %s", f.Kind, len(values), p.name)
		}
	}
	return kind.make(kernelParts{f.Nu, params, terms})
}

// dropSigns makes each length, period and amplitude positive. Stored forms may have either sign, which no kernel depends on.
func (f kernelForm) dropSigns() {
	for _, name := range []string{"length", "period", "amplitude"} {
		for i, v := range f.Params[name] {
			f.Params[name][i] = math.Abs(v)
		}
	}
	for _, term := range f.Terms {
		term.dropSigns()
	}
}
