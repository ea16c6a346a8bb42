package graphs

import (
	"errors"
	"fmt"
	"maps"
	"slices"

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

// kernelKinds has, for each kind, its parameters in the Kernel's order, the number of its
// terms, and a constructor whose result serves for its formula alone.
var kernelKinds = map[string]struct {
	params []kernelParam
	terms  int
	make   func(nu float64, terms []Kernel) Kernel
}{
	"rbf":                {[]kernelParam{{"length", true}}, 0, func(float64, []Kernel) Kernel { return RBF(nil) }},
	"matern":             {[]kernelParam{{"length", true}}, 0, func(nu float64, _ []Kernel) Kernel { return Matern(nu, nil) }},
	"rational-quadratic": {[]kernelParam{{"length", true}, {"alpha", false}}, 0, func(float64, []Kernel) Kernel { return RationalQuadratic(nil, nil) }},
	"periodic":           {[]kernelParam{{"length", true}, {"period", true}}, 0, func(float64, []Kernel) Kernel { return Periodic(nil, nil) }},
	"scaled":             {[]kernelParam{{"amplitude", false}}, 1, func(_ float64, k []Kernel) Kernel { return k[0].Scaled(nil) }},
	"sum":                {nil, 2, func(_ float64, k []Kernel) Kernel { return k[0].Plus(k[1]) }},
	"product":            {nil, 2, func(_ float64, k []Kernel) Kernel { return k[0].Times(k[1]) }},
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

// kernel is the inverse of filled, on formulas.
func (f kernelForm) kernel() (k Kernel, params []*ops.Expr) {
	kind, known := kernelKinds[f.Kind]
	if !known {
		ops.Failf("a kernel's kind must be one of %q; got %q", slices.Sorted(maps.Keys(kernelKinds)), f.Kind)
	}
	if len(f.Terms) != kind.terms {
		ops.Failf("a %q kernel must have %d terms; got %d", f.Kind, kind.terms, len(f.Terms))
	}
	var terms []Kernel
	for _, form := range f.Terms {
		term, its := form.kernel()
		terms, params = append(terms, term), append(params, its...)
	}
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
	return kind.make(f.Nu, terms), params
}
