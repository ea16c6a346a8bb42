package vm

import (
	"cmp"
	"fmt"
	"hash"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/chewxy/hm"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/gorgonia/node"
	"github.com/backsolve/backsolve/internal/gorgonia/value"
)

// A Probe is the hidden last operand of every op, one to each graph that ops are built in.
// Gorgonia tells an op nothing about the VM that runs it, and this is how it finds out.
//
// Its value, the token, is a fresh tensor on which TapeMachine stamps its engine.
// Other operands cannot serve: one bound by G.Let carries the default engine.
type Probe struct {
	node *G.Node // is in the probe's own graph. A clone of that has another node with this op.
	id   int     // tells it from the probes that a clone inherited
	ops  int     // counts the ops that have this probe, and so numbers them

	mu      sync.Mutex
	planned *schedule
	stale   atomic.Bool
}

// ProbeType is the type of a probe's node.
var ProbeType = G.TensorType{Dims: 1, Of: tensor.Float32}

var tokenTemplate = value.NewTemplate(backend.Float32, []int{1})

// ProbeOf returns g's own probe, making it if need be.
func ProbeOf(g *G.ExprGraph) *Probe {
	for p := new(Probe); ; p.id++ {
		taken := node.WithHash(g, node.Hash(ProbeType, []int{1}, probeOp{Probe: p}, nil))
		for _, n := range taken {
			if own, ok := n.Op().(probeOp); ok && own.node == n {
				return own.Probe
			}
		}
		if len(taken) == 0 {
			p.node = node.Add(g, nil, G.WithType(ProbeType), G.WithOp(probeOp{Probe: p}), G.WithShape(1))
			return p
		}
	}
}

// Node returns the probe's node.
func (p *Probe) Node() *G.Node { return p.node }

// Register makes o one of the ops that p plans for.
func (p *Probe) Register(o *Op) {
	o.probe, o.number = p, p.ops
	p.ops++
}

// IsProbe reports whether n is the node of a probe.
func IsProbe(n *G.Node) bool {
	_, ok := n.Op().(probeOp)
	return ok
}

// probeOp presents a Probe to Gorgonia.
type probeOp struct {
	pure
	*Probe
}

func (probeOp) Arity() int                                     { return 0 }
func (probeOp) Type() hm.Type                                  { return ProbeType }
func (probeOp) InferShape(...G.DimSizer) (tensor.Shape, error) { return tensor.Shape{1}, nil }
func (probeOp) String() string                                 { return "backsolve engine probe" }
func (p probeOp) WriteHash(h hash.Hash)                        { _, _ = fmt.Fprint(h, p.String(), p.id) }
func (p probeOp) Hashcode() uint32                             { return node.OpHash(p) }

// Do returns a token that holds 1 under TapeMachine, which alone passes a nil slice.
func (probeOp) Do(in ...G.Value) (G.Value, error) {
	tape := []float32{0}
	if in == nil {
		tape[0] = 1
	}
	return tokenTemplate.Dense(backend.FromSlice(tape, nil)), nil
}

// A run is the state that ops share during one pass of a VM.
type run struct {
	value.Engine
	env      backend.Env
	tape     bool
	schedule *schedule                 // is nil if the run has no plans
	err      error                     // is why the graph cannot be run
	uploads  map[int64]*value.Resident // holds the device copies of host values, by node
}

func (r *run) use(e value.Engine) { r.Engine, r.env = e, value.EnvOf(e) }

// runOf returns the run that the values of an op's children, the token last, belong to.
// The run lives on as the token's engine.
func (p *Probe) runOf(values []G.Value) *run {
	token := values[len(values)-1].(*tensor.Dense)
	r, ok := token.Engine().(*run)
	if !ok {
		r = &run{tape: token.Float32s()[0] == 1}
		r.use(value.EngineOf(token))
		// The token is bound to the probe's own node only if the VM runs the probe's own graph.
		if r.tape && node.IsBound(p.node, unsafe.Pointer(token)) {
			r.schedule = p.schedule()
			r.err = cmp.Or(r.schedule.err, r.schedule.fits(r.env.Backend))
		} else {
			r.err = Collision(p.node.Graph(), r.tape)
		}
		tensor.WithEngine(r)(token)
	}
	if r.tape {
		return r
	}
	// LispMachine stamps only inputs, so its engine arrives with an operand.
	for _, v := range values[:len(values)-1] {
		if r.Engine == value.Host {
			r.use(value.EngineOf(v))
		}
	}
	for _, v := range values {
		if h, ok := v.(*value.Resident); ok && h.Backend() != r.env.Backend { // It cannot be stamped, nor a factor moved.
			other := &run{err: r.err}
			other.use(value.NewEngine(h.Backend(), false))
			return other
		}
	}
	return r
}

// stamp marks a result with the engine, which LispMachine does not.
func (r *run) stamp(v G.Value) G.Value {
	if t, ok := v.(*tensor.Dense); ok && !r.tape && r.Engine != value.Host {
		tensor.WithEngine(r.Engine)(t)
	}
	return v
}
