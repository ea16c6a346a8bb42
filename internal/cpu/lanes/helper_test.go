package lanes

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/guard"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/ref"
	"github.com/backsolve/backsolve/internal/shape"
)

// A batch under test repeats this many distinct members, so that each meets every lane.
// The first of each is checked against the definition, and the others against the first.
const distinct = 5

var orders = []int{1, 2, 3, 4, 5, 7, 8, 9, 16, 19, 32}

// A trial is a test of one solver.
type trial struct {
	ref.Rig
	*Solver
	count int // members in a batch
	side  guard.Side
}

// eachSolver runs body on batches that end in a full block, and in one that is not.
func eachSolver(t *testing.T, body func(trial)) {
	t.Helper()
	if len(kernel.Sets()) == 1 {
		t.Skip("no vector kernels here")
	}
	for _, set := range kernel.Sets() {
		for _, typ := range ref.Types {
			if e := New(set, typ); e != nil {
				t.Run(fmt.Sprint(set, "/", typ), func(t *testing.T) {
					r := ref.NewRig(t, typ)
					body(trial{r, e, 3 * e.width, guard.After})
					body(trial{r, e, 2*e.width + 1, guard.After})
					body(trial{r, e, 2*e.width - 1, guard.Before})
				})
			}
		}
	}
}

func (t trial) randoms(rows, cols int) []ref.Array {
	return several(func(int) ref.Array { return t.Normal(rows, cols) })
}

func several(member func(i int) ref.Array) []ref.Array {
	members := make([]ref.Array, distinct)
	for i := range members {
		members[i] = member(i)
	}
	return members
}

// empty returns a guarded batch that is full of NaN.
func (t trial) empty(s ...int) backend.Array {
	host := bytes.Repeat([]byte{0xff}, shape.Size(s)*t.typ.Size())
	return backend.Array{Type: t.typ, Shape: s, Host: guard.Copy(t, t.side, host)}
}

// batch repeats members until there are t.count.
func (t trial) batch(members []ref.Array) backend.Array { return t.array([]int{t.count}, members) }

func (t trial) array(batch []int, members []ref.Array) backend.Array {
	a := t.empty(shape.Join(batch, members[0].Shape...)...)
	for done := copy(a.Host, t.Host(ref.Stack([]int{len(members)}, members...)).Host); done < len(a.Host); done *= 2 {
		copy(a.Host[done:], a.Host[:done])
	}
	return a
}

func member(a backend.Array, index int) ref.Array {
	_, rows, cols := shape.Split(a.Shape)
	size := rows * cols * a.Type.Size()
	return ref.FromHost(backend.Array{Type: a.Type, Shape: []int{rows, cols}, Host: a.Host[index*size:][:size]})
}

// members returns a's distinct members, having checked that the rest repeat them bit for bit.
func (t trial) members(a backend.Array) []ref.Array {
	t.Helper()
	period := len(a.Host) / t.count * distinct
	if !bytes.Equal(a.Host[period:], a.Host[:len(a.Host)-period]) {
		t.Errorf("equal members gave different results in a batch of shape %v", a.Shape)
	}
	return several(func(i int) ref.Array { return member(a, i) })
}

func (t trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
