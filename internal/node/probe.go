package node

import (
	"fmt"
	"hash"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/chewxy/hm"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/backsolve/backsolve/internal/backend"
)

// A probe is the hidden last operand of every op, one to each graph that ops are built in.
// Gorgonia tells an op nothing about the VM that runs it, and this is how it finds out.
//
// Its value, the token, is a fresh tensor on which TapeMachine stamps its engine.
// Other operands cannot serve: one bound by G.Let carries the default engine.
type probe struct {
	pure
	node *G.Node // is in the probe's own graph. A clone of that has another node with this op.
	id   int     // tells it from the probes that a clone inherited
	ops  int     // counts the ops that have this probe, and so numbers them

	mu      sync.Mutex
	planned *schedule
	stale   atomic.Bool
}

var (
	probeType  = G.TensorType{Dims: 1, Of: tensor.Float32}
	tokenMould = newMould(backend.Float32, []int{1})
)

// probeOf returns g's own probe, making it if need be.
func probeOf(g *G.ExprGraph) *probe {
	for p := new(probe); ; p.id++ {
		taken := withHash(g, nodeHash(probeType, []int{1}, p, nil))
		for _, n := range taken {
			if own, ok := n.Op().(*probe); ok && own.node == n {
				return own
			}
		}
		if len(taken) == 0 {
			p.node = addNode(g, nil, G.WithType(probeType), G.WithOp(p), G.WithShape(1))
			return p
		}
	}
}

func (*probe) Arity() int                                     { return 0 }
func (*probe) Type() hm.Type                                  { return probeType }
func (*probe) InferShape(...G.DimSizer) (tensor.Shape, error) { return tensor.Shape{1}, nil }
func (*probe) String() string                                 { return "backsolve engine probe" }
func (p *probe) WriteHash(h hash.Hash)                        { _, _ = fmt.Fprint(h, p, p.id) }
func (p *probe) Hashcode() uint32                             { return hashOf(p) }

// Do returns a token that holds 1 under TapeMachine, which alone passes a nil slice.
func (*probe) Do(in ...G.Value) (G.Value, error) {
	tape := []float32{0}
	if in == nil {
		tape[0] = 1
	}
	return tokenMould.dense(backend.FromSlice(tape, nil)), nil
}

// A run is the state that ops share during one pass of a VM.
type run struct {
	Engine
	tape     bool
	schedule *schedule       // is nil if the run has no plans
	err      error           // is why the graph cannot be run
	uploads  map[int64]*held // holds the device copies of host values, by node

	operands [backend.MaxOperands]backend.Array // of the op that is running
}

// runOf returns the run that the values of an op's children, the token last, belong to.
// The run lives on as the token's engine.
func (p *probe) runOf(values []G.Value) *run {
	token := values[len(values)-1].(*tensor.Dense)
	r, ok := token.Engine().(*run)
	if !ok {
		r = &run{Engine: engineOf(token), tape: token.Float32s()[0] == 1}
		// The token is bound to the probe's own node only if the VM runs the probe's own graph.
		if r.tape && isBound(p.node, unsafe.Pointer(token)) {
			r.schedule = p.schedule()
			r.err = r.schedule.err
		} else {
			r.err = collision(p.node.Graph(), r.tape)
		}
		tensor.WithEngine(r)(token)
	}
	if r.tape {
		return r
	}
	// LispMachine stamps only inputs, so its engine arrives with an operand.
	for _, v := range values[:len(values)-1] {
		if r.Engine == host {
			r.Engine = engineOf(v)
		}
	}
	for _, v := range values {
		if h, ok := v.(*held); ok && h.backend != r.backend { // It cannot be stamped, nor a factor moved.
			return &run{Engine: NewEngine(h.backend, false), err: r.err}
		}
	}
	return r
}
