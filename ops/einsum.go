package ops

import (
	"slices"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/formula"
	"github.com/backsolve/backsolve/internal/shape"
)

// Einsum returns a sum of products in NumPy's notation, such as "...ij,...jk->...ik". A label that the result lacks is summed over,
// one that an operand repeats takes its diagonal, and an axis of length 1 broadcasts. Without "->", the result has the
// axes of "..." and then the labels that appear once, in the order of ASCII. Nothing is conjugated.
//
// It multiplies two arrays at a time, in the order that takes the fewest operations. Past eight operands that order is a greedy one.
func Einsum(spec string, xs ...*Expr) *Expr {
	defer formula.In("ops.Einsum")
	for _, x := range xs {
		formula.CheckNumbers(x)
		formula.SameType(xs[0], x)
	}
	inputs, output := parseSubscripts(spec, xs)
	n := network{output: output, length: lengthsOf(inputs, xs)}
	for i, x := range xs {
		n.factors = append(n.factors, newFactor(x, inputs[i]))
	}
	for i, f := range n.factors {
		_, own := split(f.labels, n.neededBesides(i, i))
		n.factors[i] = f.summed(own)
	}
	for len(n.factors) > 1 {
		i, j := n.nextPair()
		n.factors[i] = n.contract(n.factors[i], n.factors[j], n.neededBesides(i, j))
		n.factors = slices.Delete(n.factors, j, j+1)
	}
	return n.factors[0].inOrder(output).As(n.shape(output)...)
}

// lengthsOf returns the length that each label broadcasts to.
func lengthsOf(inputs [][]label, xs []*Expr) map[label]int {
	length := map[label]int{}
	for i, labels := range inputs {
		for axis, l := range labels {
			n := xs[i].Dim(axis)
			known, seen := length[l]
			if first := xs[i].Dim(slices.Index(labels, l)); first != n {
				Failf("%v has lengths %d and %d in operand %d, of shape %v", l, first, n, i+1, xs[i])
			} else if !seen || known == 1 {
				length[l] = n
			} else if n != known && n != 1 {
				Failf("%v has lengths %d and %d, which do not broadcast; got shapes %v", l, known, n, xs)
			}
		}
	}
	return length
}

// A factor is an array with a distinct label for each axis. No axis has length 1, so none is broadcast.
type factor struct {
	*Expr
	labels []label
}

func newFactor(x *Expr, labels []label) (f factor) {
	var v backend.View
	for axis, stride := range shape.Strides(x.Shape(), x.Shape()) {
		if i := slices.Index(f.labels, labels[axis]); i >= 0 {
			v.Strides[i] += stride
		} else if x.Dim(axis) != 1 {
			f.labels, v.Shape, v.Strides = append(f.labels, labels[axis]), append(v.Shape, x.Dim(axis)), append(v.Strides, stride)
		}
	}
	if shape.Size(v.Shape) != x.Size() {
		x = gathered(x, v)
	}
	return factor{x.As(v.Shape...), f.labels}
}

// axes returns the axes of those labels that f has.
func (f factor) axes(labels []label) (axes []int) {
	for _, l := range labels {
		if axis := slices.Index(f.labels, l); axis >= 0 {
			axes = append(axes, axis)
		}
	}
	return axes
}

func (f factor) inOrder(labels []label) *Expr { return Permute(f.Expr, f.axes(labels)...) }

func (f factor) summed(labels []label) factor {
	if len(labels) == 0 {
		return f
	}
	_, left := split(f.labels, labels)
	return factor{Sum(f.Expr, f.axes(labels)...), left}
}

// spread returns f with an axis for each label, of length 1 where it has none.
func (f factor) spread(labels []label) *Expr {
	s := slices.Repeat([]int{1}, len(labels))
	for axis, l := range f.labels {
		s[slices.Index(labels, l)] = f.Dim(axis)
	}
	return f.inOrder(labels).As(s...)
}

// split parts labels into those that are among others and those that are not.
func split(labels, others []label) (among, rest []label) {
	for _, l := range labels {
		if slices.Contains(others, l) {
			among = append(among, l)
		} else {
			rest = append(rest, l)
		}
	}
	return among, rest
}

// A network is the factors that are left to multiply.
type network struct {
	factors []factor
	output  []label
	length  map[label]int
}

func (n network) shape(labels []label) (s []int) {
	for _, l := range labels {
		s = append(s, n.length[l])
	}
	return s
}

// neededBesides lists the labels of the result, and of all factors but two.
func (n network) neededBesides(i, j int) []label {
	needed := slices.Clone(n.output)
	for k, f := range n.factors {
		if k != i && k != j {
			needed = append(needed, f.labels...)
		}
	}
	return needed
}

// contract multiplies two factors, and sums over the labels that they share and nothing else needs.
func (n network) contract(a, b factor, needed []label) factor {
	common, rows := split(a.labels, b.labels)
	_, cols := split(b.labels, a.labels)
	batch, inner := split(common, needed)
	if len(inner) == 0 || len(rows)+len(cols) == 0 { // A fused loop does this without matrices.
		if a.Size() < b.Size() {
			a, b, cols = b, a, rows
		}
		labels := slices.Concat(a.labels, cols)
		return factor{Mul(a.spread(labels), b.spread(labels)), labels}.summed(inner)
	}
	labels := slices.Concat(batch, rows, cols)
	return factor{MatMul(n.matrices(a, batch, rows, inner), n.matrices(b, batch, inner, cols)).As(n.shape(labels)...), labels}
}

// matrices returns f as a stack of matrices. If that is a transpose, it is written as one, which a product reads in place.
func (n network) matrices(f factor, batch, rows, cols []label) *Expr {
	count, r, c := shape.Size(n.shape(batch)), shape.Size(n.shape(rows)), shape.Size(n.shape(cols))
	if slices.Equal(f.labels, slices.Concat(batch, cols, rows)) {
		return MatrixTranspose(f.As(count, c, r))
	}
	return f.inOrder(slices.Concat(batch, rows, cols)).As(count, r, c)
}
