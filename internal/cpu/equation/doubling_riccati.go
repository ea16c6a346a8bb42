package equation

import "math"

// riccati runs the structure-preserving doubling algorithm (Chu, Fan, Lin and Wang, 2004), and a step of Newton's method if it must.
func (d *doubling) riccati(discrete bool) {
	d.hermitian, d.t, d.u = true, slotSpare, slotSpare+1
	d.setTime(discrete)
	d.hermitianPart(slotQ, d.t)
	d.hermitianPart(slotR, slotSmall)
	d.startDual()
	d.Copy(slotPower, slotA, 1)
	d.Copy(slotX, slotQ, 1)
	if !discrete {
		d.discretize()
	}
	d.double()
	d.refine(slotLoop.H(), d.closeLoop)
	d.proveStable()
}

// proveStable squares the closed loop, widened by a margin. Where the true loop is on the boundary, X is a double root,
// so a residual of ε·‖X‖ can move the loop inside by √(ε·‖X‖·‖G‖). Here G is B·R⁻¹·Bᴴ, in discrete time with R + Bᴴ·X·B for R.
func (d *doubling) proveStable() {
	margins := d.norms[1]
	d.Copy(slotWide, slotB.H(), 1)
	d.Solve(slotSmall, slotWide) // closeLoop left the factors.
	d.negatedProduct(d.t, slotB, slotWide)
	d.SquaredNorms(d.t, margins)
	d.start(slotLoop)
	for i, norm := range margins {
		noise := d.epsilon * math.Sqrt(norm*d.sizes[i])
		if !d.discrete {
			noise *= d.norms[0][i]
		}
		margins[i] = 1 + 8*math.Sqrt(noise)
	}
	d.Scale(slotPower, margins)
	d.square(0.25, func(slot) {})
}

func (d *doubling) hermitianPart(a, spare slot) {
	d.Copy(spare, a.H(), 0.5)
	d.Add(spare, a, 0.5)
	d.Copy(a, spare, 1)
}

// startDual sets the dual's slot to −G, with G = B·R⁻¹·Bᴴ. A member fails if R may be singular to working precision.
func (d *doubling) startDual() {
	inverse, norms, inverseNorms := slotSmall+1, d.norms[0], d.norms[1]
	d.invert(inverse, slotSmall, -1) // hermitianPart left a copy of R there.
	d.SquaredNorms(slotR, norms)
	d.SquaredNorms(inverse, inverseNorms)
	for i, norm := range norms {
		if !(norm*inverseNorms[i]*d.epsilon*d.epsilon < 0x1p-12) {
			d.failed[i] = 1
		}
	}
	d.negatedProduct(slotWide, inverse, slotB.H())
	d.Clear(slotDual)
	d.Subtract(slotDual, slotB, slotWide, true)
}

// discretize replaces A, G and H = Q by those of a discrete equation with the same solution (Chu, Fan and Lin, 2005).
// After all three are divided by γ, and with V = (A − I)⁻¹ and Z = 2·((A − I)ᴴ + H·V·G)⁻¹, they are I + Zᴴ, V·G·Z and Z·H·V.
func (d *doubling) discretize() {
	scales, v, z := d.norms[0], slotLoop, slotResidual
	d.SquaredNorms(slotPower, scales)
	d.negatedProduct(d.t, slotDual, slotX)
	d.SquaredNorms(d.t, d.norms[1])
	for i, norm := range scales { // γ is near the size of the closed loop's eigenvalues, and is none of a 1×1 A's.
		scales[i] = math.Sqrt(float64(d.n) / (1.5*norm + math.Sqrt(d.norms[1][i])))
	}
	for _, s := range [...]slot{slotPower, slotDual, slotX} {
		d.Scale(s, scales)
	}
	d.Shift(slotPower, -1)
	d.Copy(d.u, slotPower.H(), 1)
	d.invert(v, slotPower, -1)
	d.negatedProduct(d.t, v, slotDual) // −V·G
	d.Subtract(d.u, slotX, d.t, false)
	d.invert(z, d.u, -2)
	d.Clear(slotDual)
	d.Subtract(slotDual, d.t, z, true)
	d.negatedProduct(d.t, slotX, v) // H·V
	d.Clear(slotX)
	d.Subtract(slotX, z, d.t, true)
	d.Copy(slotPower, z.H(), -1)
	d.Shift(slotPower, 1)
}

// double iterates on A, G and H, of which H tends to X:
//
//	W = I + G·H    A ← A·W⁻¹·A    G ← G + A·W⁻¹·G·Aᴴ    H ← H + Aᴴ·H·W⁻¹·A
func (d *doubling) double() {
	a, next, w, solved := slotPower, d.u, slotLoop, slotResidual
	for step := 0; ; step++ {
		d.negatedProduct(w, slotDual, slotX)
		d.Shift(w, 1)
		d.Factor(w)
		d.Copy(solved, a, 1)
		d.Solve(w, solved)
		d.negatedProduct(d.t, slotX, solved)
		d.Subtract(slotX, a.H(), d.t, true)
		running := d.watch(a, d.tolerance, d.most, step)
		if running == 0 {
			return
		}
		d.negatedProduct(next, a, solved)
		d.Copy(solved, slotDual, 1)
		d.Solve(w, solved)
		d.negatedProduct(d.t, a, solved)
		d.Subtract(slotDual, d.t, a.H(), true)
		if a, next = next, a; running < len(d.running) {
			d.Scale(a, d.running)
			d.Scale(slotDual, d.running)
		}
	}
}

// closeLoop finds X's gain K and the closed loop S = A − B·K, and puts Q + Kᴴ·R·K in the residual's slot.
// With that and Sᴴ, Lyapunov's equation has the same residual as Riccati's, and its correction is Newton's.
func (d *doubling) closeLoop() {
	d.Copy(slotSmall, slotR, 1)
	d.negatedProduct(slotWide, slotB.H(), slotX)
	if d.discrete {
		d.Subtract(slotSmall, slotWide, slotB, false)
		d.negatedProduct(slotGain, slotWide, slotA)
	} else {
		d.Copy(slotGain, slotWide, -1)
	}
	d.Factor(slotSmall)
	d.Solve(slotSmall, slotGain)
	d.Copy(slotLoop, slotA, 1)
	d.Subtract(slotLoop, slotB, slotGain, false)
	d.negatedProduct(slotWide, slotR, slotGain)
	d.Copy(slotResidual, slotQ, 1)
	d.Subtract(slotResidual, slotGain.H(), slotWide, true)
}
