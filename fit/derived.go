package fit

import (
	"cmp"
	"context"
	"errors"

	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/internal/gorgonia/builtin"
	"github.com/backsolve/backsolve/internal/gorgonia/machine"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
	"github.com/backsolve/backsolve/internal/gorgonia/vm"
	"github.com/backsolve/backsolve/ops"
)

// A derivation is a formula of a node and the parameters, which may differentiate the one in the others.
type derivation func(of *ops.Expr, params []*ops.Expr) []*ops.Expr

// A derived is a machine that computes a derivation. It runs a copy of the node's graph,
// so the caller's gets neither new nodes nor trial values.
type derived struct {
	machine  *machine.Machine
	params   parameters
	results  G.Nodes
	uploaded map[*G.Node]G.Value // holds the values of the inputs that were sent to a device
}

// extract returns copies of a node and the parameters, in a graph of their own.
func (r *Result) extract(of *G.Node) G.Nodes {
	return build.Extract(append(G.Nodes{of}, r.params...)...)
}

// derive applies f to what extract has returned.
func (r *Result) derive(copies G.Nodes, f derivation) *derived {
	results, err := builtin.Differentiate("fit", func(in []*ops.Expr) []*ops.Expr { return f(in[0], in[1:]) }, copies...)
	formula.Check(cmp.Or(errors.Unwrap(err), err)) // The caller puts its own name on it.
	d := &derived{params: parameters(copies[1:]), results: results, uploaded: map[*G.Node]G.Value{}}
	d.machine = machine.New(copies[1].Graph(), results, nil, r.engine, machine.Evaluation)
	if b := value.EnvOf(value.EngineFor(r.engine)).Backend; b.OnDevice() {
		d.uploadData(b)
	}
	return d
}

// uploadData leaves on a device the inputs that never change, unless one of Gorgonia's ops reads them.
func (d *derived) uploadData(b backend.Backend) {
	nodes, onHost := d.params[0].Graph().AllNodes(), map[*G.Node]bool{}
	for _, p := range d.params {
		onHost[p] = true
	}
	for _, n := range nodes {
		for _, child := range node.Children(n) {
			onHost[child] = onHost[child] || vm.OpOf(n) == nil
		}
	}
	for _, n := range nodes {
		if !n.IsVar() || onHost[n] || vm.IsProbe(n) {
			continue
		}
		if a, err := value.ArrayOf(n.Value()); err == nil && a.Size() > 0 { // Indices stay on the host.
			h := value.NewTemplate(a.Type, a.Shape).Resident(formula.Must(b.Upload(a)), b)
			d.uploaded[n] = n.Value()
			node.Bind(n, h)
		}
	}
}

// run returns the elements of all the results at x, which it rounds to the parameters' types.
func (d *derived) run(ctx context.Context, x []float64) ([]float64, error) {
	d.params.write(x)
	if err := d.machine.Run(ctx); err != nil {
		return nil, err
	}
	return parameters(d.results).read(), nil
}

func (d *derived) close() {
	_ = d.machine.Close() // It cannot fail.
	for n, onHost := range d.uploaded {
		n.Value().(*value.Resident).Release()
		node.Bind(n, onHost)
	}
}
