package schur

import (
	"fmt"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/kernel"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
	"github.com/backsolve/backsolve/internal/shape"
)

// Routines implements backend.Eigensolver. It hands each call to the engine for the operand's type.
type Routines struct {
	byType [4]func(*job)
}

// New returns the routines for a set that this CPU can run.
func New(set kernel.Set) *Routines {
	return &Routines{[...]func(*job){
		newEngine[float32](set).run, newEngine[float64](set).run, newEngine[complex64](set).run, newEngine[complex128](set).run,
	}}
}

// A job is one call, whose results have been allocated.
type job struct {
	a       backend.Array
	results []backend.Array
	faults  backend.FirstFailure
}

// These are the places of the results.
const (
	valuesAt = iota
	vectorsAt
	inverseAt
	labelsAt
)

func (j *job) wants(result int) bool { return result < len(j.results) }

// matrices is the number that the work on one member takes.
func (j *job) matrices() int { return 1 + 5*count(j.wants(vectorsAt)) }

// Eig implements backend.Eigensolver.
func (c *Routines) Eig(a backend.Array, count int, check bool) ([]backend.Array, error) {
	batch, n, _ := shape.Split(a.Shape)
	j, each, wide := &job{a: a, results: make([]backend.Array, count)}, shape.Join(batch, n), a.Type|backend.Complex64
	if err := host.Fits(a.Type, []int{j.matrices(), n, n}); err != nil {
		return nil, fmt.Errorf("no room to work: %w", err)
	}
	var err error
	for i := 0; i < count && err == nil; i++ {
		j.results[i], err = host.Alloc([...]backend.Type{wide, wide, wide, a.Type.Real()}[i], [...][]int{each, a.Shape, a.Shape, each}[i])
	}
	if err == nil {
		c.byType[a.Type](j)
		err = j.faults.Err(check)
	}
	if err != nil {
		for _, x := range j.results {
			host.Free(x)
		}
		return nil, err
	}
	return j.results, nil
}

// An engine runs the jobs of one element type.
type engine[T backend.Number] struct {
	*Solver[T]
	lanes *lanes.Solver
}

func newEngine[T backend.Number](set kernel.Set) *engine[T] {
	return &engine[T]{NewSolver[T](set), lanes.New(set, backend.TypeOf[T]())}
}

const (
	// laneOrder is the greatest order of a matrix that goes to lanes.
	laneOrder = 64
	// stageBytes is the size to aim for in the matrices that go there together.
	stageBytes = 64 << 10
)

func (e *engine[T]) run(j *job) {
	batch, n, _ := shape.Split(j.a.Shape)
	members, cost := shape.Size(batch), len(j.results)*n*n*(n+20)
	if e.francis == nil || n < 3 || n > laneOrder || 2*members < e.lanes.Width() {
		workers := scalar.CeilDiv(parallel.Workers(members*cost), members)
		parallel.For(members, cost, func(lo, hi int) {
			p := e.newProblem(j, n, workers)
			defer p.release()
			for member := lo; member < hi; member++ {
				p.solve(member)
			}
		})
		return
	}
	each := scalar.RoundUp(max(1, min(stageBytes/(n*n*e.blocked.Size), members/8)), e.lanes.Width())
	parallel.For(scalar.CeilDiv(members, each), each*cost/4, func(lo, hi int) {
		p := e.newProblem(j, n, 1)
		defer p.release()
		for first := lo * each; first < min(hi*each, members); first += each {
			e.solveInLanes(p, first, min(each, members-first))
		}
	})
}

// solveInLanes is solve for several members, with most of the iteration done in lanes.
// A member that is not finite, is near overflow or has an isolated eigenvalue does not go there.
func (e *engine[T]) solveInLanes(p *problem[T], first, count int) {
	n, size, own, exponents := p.n, p.n*p.n, p.form, p.exponents
	stage, powers, staged := pool.Get[T](2*count*size), pool.Get[int](count*(n+1)), pool.Get[bool](count)
	choose := func(i int) (exponent *int) {
		p.t.Base, p.t.Down, p.exponents = &stage[i*size], n, powers[i*(n+1):][:n]
		if p.whole() {
			p.z.Base, p.z.Down = &stage[(count+i)*size], n
		}
		return &powers[i*(n+1)+n]
	}
	for i := range count {
		exponent := choose(i)
		if staged[i] = p.load(first+i) && p.hi-p.lo == n && p.shrunk == 0; staged[i] {
			*exponent = normalize(n, p.t)
		} else {
			p.t.Clear(n, n)
		}
	}
	t := backend.Array{Type: p.a.Type, Shape: []int{count, n, n}, Host: scalar.Reinterpret[byte](stage[:count*size])}
	var z backend.Array
	if p.whole() {
		z = backend.Array{Type: t.Type, Shape: t.Shape, Host: scalar.Reinterpret[byte](stage[count*size:])}
	}
	e.lanes.ApproachSchur(e.francis, t, z)
	for i := range count {
		exponent := choose(i)
		if !staged[i] {
			p.solve(first + i)
			continue
		}
		p.lo, p.hi, p.shrunk = 0, n, 0
		for k := range n {
			p.order[k] = k
		}
		converged := p.iterate(p.form, 1)
		p.scale(*exponent)
		p.finish(first+i, converged)
	}
	p.form, p.exponents = own, exponents
	pool.Put(stage)
	pool.Put(powers)
	pool.Put(staged)
}
