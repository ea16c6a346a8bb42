package linalg

import "github.com/backsolve/backsolve/internal/backend"

// A view is a batch of matrices with any strides.
type view struct {
	at               ptr
	member, row, col int
	conjugate        bool
}

func (v view) adjoint() view { return view{v.at, v.member, v.col, v.row, !v.conjugate} }

func (v view) operand() operand { return operand{v.at, []int{v.member, v.row, v.col}} }

// from returns the part of v that starts at row i and column j.
func (r run) from(v view, i, j int) view {
	v.at = r.at(v.at, i*v.row+j*v.col)
	return v
}

// multiply sets a dense out to A·B, or with subtract takes A·B from any out.
//
// Inner products with reflectors are long sums, whose rounding decides the error of a least-squares solution.
// Where they are too few to fill a tile they stay with our kernel, which adds them as a tree; gemm may add them in sequence.
func (r run) multiply(out, a, b view, p problem, subtract bool) {
	r.contract(contraction{
		dims:    []int{p.count, p.rows, p.cols, p.n},
		strides: [3][]int{{a.member, a.row, 0, a.col}, {b.member, 0, b.col, b.row}, {out.member, out.row, out.col, 0}},
		factors: [][2]ptr{{a.at, b.at}}, out: out.at, size: p.count * p.rows * p.cols,
		conjugate: [2]bool{a.conjugate && r.t.IsComplex(), b.conjugate && r.t.IsComplex()},
		scale:     float64(1 - 2*flag(subtract)), accumulate: subtract,
		ours: !subtract && max(p.rows, p.cols) <= toTiles.limit,
	})
}

// reflect applies the product Q of p.n reflectors of p.rows elements, or Qᴴ, to the p.cols columns of c.
// Tau has a row for each reflector.
//
// With V the reflectors, D = diag(τ) and U the strict upper triangle of Vᴴ·V, Q is I − V·(I + D·U)⁻¹·D·Vᴴ
// (Joffrain and others, "Accumulating Householder transformations, revisited", 2006). Unlike
// cuSOLVER's ormqr, this takes a whole batch, and needs no more memory than V does.
func (r run) reflect(c, reflectors, tau view, p problem, adjoint bool) {
	defer r.Scope()()
	count, m, n := p.count, p.rows, p.n
	v, dims := view{at: r.temporary(count * m * n), member: m * n, row: 1, col: m}, []int{count, n, m}
	r.apply(mapping{over: dims, out: v.adjoint().operand(), in: []operand{reflectors.adjoint().operand()}, band: newBand(dims, 1, m)})
	r.apply(mapping{formula: "return number(1);", over: dims[:2], out: operand{v.at, []int{m * n, m + 1}}})

	formula, triangle := "return Load(0) * Load(1);", backend.Upper
	if adjoint {
		formula, triangle = "return Load(0) * conj(Load(1));", backend.Lower
	}
	project := func(x view, cols int) view { // D·Vᴴ·X
		y := view{at: r.temporary(count * n * cols), member: n * cols, row: cols, col: 1}
		r.multiply(y, v.adjoint(), x, problem{count, n, m, cols}, false)
		r.apply(mapping{formula: formula, over: []int{count, n, cols}, out: y.operand(), in: []operand{y.operand(), tau.operand()}})
		return y
	}
	gram, y := project(v, n), project(c, p.cols)
	rhs := y.at
	y.at = r.temporary(count * n * p.cols)
	r.substitute(triangular(gram.at, n, triangle|backend.Strict, backend.Plain), rhs, y.at, 0, ownColumns([]int{count, n, p.cols}))
	r.multiply(c, v, y, p, true)
}
