package equation

import (
	"math"
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/lanes"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/cpu/scalar"
)

// The slots, of which the operands' come first. A Lyapunov equation has those up to the power, and uses B's and R's as spares.
const (
	slotA slot = iota
	slotQ
	slotB
	slotR
	slotX
	slotResidual
	slotPower

	slotLoop     // the closed loop
	slotDual     // minus the solution of the dual equation
	slotSpare    // and the one after it
	slotGain     = slotSpare + 2
	slotWide     = slotGain + 1 // has the gain's shape
	slotSmall    = slotGain + 2 // has R's shape, and so has the one after it
	riccatiCount = slotSmall + 2
)

func lyapunovSlots(n int) []lanes.Dims {
	return slices.Repeat([]lanes.Dims{{Rows: n, Cols: n}}, int(slotPower)+1)
}

func riccatiSlots(n, inputs int) []lanes.Dims {
	d := slices.Repeat([]lanes.Dims{{Rows: n, Cols: n}}, int(riccatiCount))
	d[slotB].Cols, d[slotGain].Rows, d[slotWide].Rows = inputs, inputs, inputs
	for _, s := range []slot{slotR, slotSmall, slotSmall + 1} {
		d[s] = lanes.Dims{Rows: inputs, Cols: inputs}
	}
	return d
}

// doubling is the first try on the members of a workspace. Each step doubles the number of terms in a series.
// A member that is done has its power set to 0, so that the steps which its neighbours need leave it as it is.
type doubling struct {
	workspace
	n                   int
	epsilon             float64
	least, most         float64 // bound the normal numbers of the type
	steps               int     // is the most doublings
	tolerance, coarse   float64 // end the first series and the correction's
	discrete, hermitian bool
	t, u                slot // are spare

	memory  []float64
	failed  []float64    // is 0 for a member that may yet be accepted
	running []float64    // is 1 for a member whose series has not converged, and 0 for the others
	factors []float64    // are those by which Q was normalized
	sizes   []float64    // hold ‖X‖²
	norms   [3][]float64 // are spare
}

func newDoubling(w workspace, t backend.Type, n int) *doubling {
	d := &doubling{workspace: w, n: n, epsilon: t.Epsilon(), least: 0x1p-1022, most: 0x1p1023}
	if t.Real() == backend.Float32 {
		d.least, d.most = 0x1p-126, 0x1p127
	}
	_, _, width := w.Members()
	lists := [...]*[]float64{&d.failed, &d.running, &d.factors, &d.sizes, &d.norms[0], &d.norms[1], &d.norms[2]}
	d.memory = pool.Get[float64](len(lists) * width)
	for i, list := range lists {
		*list = d.memory[i*width:][:width]
	}
	clear(d.failed)
	return d
}

func (d *doubling) release() { pool.Put(d.memory) }

// setTime sets the limits. A discrete equation that needs more steps may be singular to working precision.
//
// In continuous time, each step beyond the first few means a bit that the Cayley transform has cost the slowest mode, through
// stiffness or the states' units. The residual's norm may hide that loss, so X is always corrected, and half of the digits are enough at first.
func (d *doubling) setTime(discrete bool) {
	d.discrete = discrete
	bits, root := -scalar.Exponent(d.epsilon), math.Sqrt(d.epsilon)
	if discrete {
		d.steps, d.tolerance, d.coarse = bits/2+3, root/2, math.Sqrt(root)*8
	} else {
		d.steps, d.tolerance, d.coarse = bits/4+6, math.Sqrt(root)/8, math.Sqrt(root)/2
	}
}

// negatedProduct sets C = −A·B.
func (d *doubling) negatedProduct(c, a, b slot) {
	d.Clear(c)
	d.Subtract(c, a, b, false)
}

// invert sets C = value·A⁻¹, and spoils A.
func (d *doubling) invert(c, a slot, value float64) {
	d.Clear(c)
	d.Shift(c, value)
	d.Factor(a)
	d.Solve(a, c)
}

// lyapunov solves the equation, and refines once if it must.
func (d *doubling) lyapunov(discrete, adjoint bool) {
	d.t, d.u = slotB, slotR
	d.setTime(discrete)
	a := slotA
	if adjoint {
		a = a.H()
	}
	d.Normalize(slotQ, d.factors)
	d.Copy(slotX, slotQ, 1)
	d.sum(slotX, a, d.tolerance, false)
	d.refine(a, func() { d.Copy(slotResidual, slotQ, 1) })
	for i, factor := range d.factors {
		if room := d.most * factor; !(d.sizes[i] < room*room) {
			d.failed[i] = 1
		}
		d.factors[i] = 1 / factor
	}
	d.Scale(slotX, d.factors)
}

// sum overwrites C with the solution of Lyapunov's equation for A and C, which is Σ Pᵏ·C·Pᴴᵏ for a discrete one with
// P = A (Smith, 1968). The relative error is at most the tolerance squared. If only is set, it skips the members that are not running, whose C must be 0.
func (d *doubling) sum(c, a slot, tolerance float64, only bool) {
	if d.start(a); !d.discrete {
		d.Scale(c, d.norms[0])
		d.negatedProduct(d.u, d.t, c)
		d.Copy(d.u, d.u, 0.5)
		d.Clear(c)
		d.Subtract(c, d.u, d.t.H(), d.hermitian)
	}
	if only {
		d.Scale(slotPower, d.running)
	}
	d.square(tolerance, func(power slot) {
		d.negatedProduct(d.t, power, c)
		d.Subtract(c, d.t, power.H(), d.hermitian)
	})
}

// start sets the power P to A, or in continuous time to its Cayley transform I + T, with T = 2·(A/γ − I)⁻¹. That maps
// the left half plane into the unit disc, and makes the equation X = P·X·Pᴴ + T·C·Tᴴ/2γ. It leaves T in t, and 1/γ in the first list.
func (d *doubling) start(a slot) {
	if d.Copy(slotPower, a, 1); d.discrete {
		return
	}
	scales := d.norms[0]
	d.SquaredNorms(slotPower, scales)
	for i, norm := range scales {
		scales[i] = math.Sqrt(float64(2*d.n) / norm)
	}
	d.Scale(slotPower, scales)
	d.Shift(slotPower, -1)
	d.invert(d.t, slotPower, 2)
	d.Copy(slotPower, d.t, 1)
	d.Shift(slotPower, 1)
}

// square calls use with P, and with P², P⁴ and so on up to sign, until it has done so with one whose squared norm is under the tolerance.
//
// Rounding can move an eigenvalue of 1, with the condition number c, by ε·c³, and so make the powers vanish. But their
// norms are near c until then, so some k·‖Pᵏ‖² would reach ε^(−2/3). A member fails well before that.
func (d *doubling) square(tolerance float64, use func(power slot)) {
	power, next, ceiling := slotPower, d.u, 1/(8*math.Cbrt(d.epsilon*d.epsilon))
	for step := 0; ; step++ {
		use(power)
		running := d.watch(power, tolerance, ceiling/float64(int(1)<<step), step)
		if running == 0 {
			return
		}
		d.negatedProduct(next, power, power)
		if power, next = next, power; running < len(d.running) {
			d.Scale(power, d.running)
		}
	}
}

// watch marks the members whose power has not yet vanished, and counts them. One fails if its squared norm passes the ceiling, or after the last step.
func (d *doubling) watch(power slot, tolerance, ceiling float64, step int) (running int) {
	d.SquaredNorms(power, d.running)
	failed := d.failed[:len(d.running)]
	for i, norm := range d.running {
		if !(norm < ceiling) {
			failed[i], norm = 1, 0
		}
		more := 0 // A conditional move is faster than a branch that cannot be foreseen.
		if norm > tolerance {
			more = 1
		}
		d.running[i], running = float64(more), running+more
	}
	if step < d.steps {
		return running
	}
	for i, more := range d.running {
		failed[i] += more
	}
	return 0
}

// refine accepts X as the solution of Lyapunov's equation for A and the C that load puts in the residual's slot.
// Where the residual is over the least that rounding could leave, it corrects X once, and then allows for the size of A.
func (d *doubling) refine(a slot, load func()) {
	if load(); d.judge(a, false) == 0 {
		return
	}
	d.Scale(slotResidual, d.running)
	d.sum(slotResidual, a, d.coarse, true)
	d.Add(slotX, slotResidual, 1)
	load()
	d.judge(a, true)
}

// judge turns C into the residual, and marks and counts the members in which that is too large. They fail if it is the last time.
func (d *doubling) judge(a slot, last bool) (count int) {
	given, terms, residuals := d.norms[0], d.sizes, d.running
	d.SquaredNorms(slotResidual, given)
	d.SquaredNorms(slotX, d.sizes)
	d.negatedProduct(d.t, a, slotX)
	if d.discrete {
		d.Subtract(slotResidual, d.t, a.H(), d.hermitian)
		d.Add(slotResidual, slotX, -1)
	} else {
		terms = d.norms[1]
		d.SquaredNorms(d.t, terms)
		d.Add(slotResidual, d.t, -1)
		d.Copy(d.t, slotX, -1)
		d.Subtract(slotResidual, d.t, a.H(), d.hermitian)
	}
	d.SquaredNorms(slotResidual, residuals)
	if last {
		stored, _ := a.Split()
		d.SquaredNorms(stored, d.norms[2])
	}
	// All of these are squares. A badly scaled A would excuse any residual, so its size counts only up to a point.
	tolerance, cancellation := (4+float64(d.n)/4)*d.epsilon*d.epsilon, 1/math.Sqrt(d.epsilon)
	for i, residual := range residuals {
		scale := given[i] + terms[i]
		if last {
			growth := d.norms[2][i]
			if d.discrete {
				growth *= growth
			}
			scale += min(growth*d.sizes[i], cancellation*terms[i])
		}
		d.failed[i] += 0 * (residual + scale)
		if d.running[i] = 0; d.hermitian && tolerance*scale < d.least {
			d.failed[i] = 1 // The residual may have underflowed, unless Q was normalized.
		} else if residual > tolerance*scale && last {
			d.failed[i] = 1
		} else if (residual > tolerance*scale || !d.discrete) && d.failed[i] == 0 {
			d.running[i], count = 1, count+1
		}
	}
	return count
}
