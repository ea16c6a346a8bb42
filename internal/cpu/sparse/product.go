package sparse

import (
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cpu/host"
	"github.com/backsolve/backsolve/internal/cpu/parallel"
	"github.com/backsolve/backsolve/internal/cpu/pool"
	"github.com/backsolve/backsolve/internal/shape"
)

// A Multiplier implements backend.SparseMultiplier.
type Multiplier struct{}

var multipliers = [...]backend.SparseMultiplier{multiplier[float32]{}, multiplier[float64]{}, multiplier[complex64]{}, multiplier[complex128]{}}

// SumRows implements backend.SparseMultiplier.
func (Multiplier) SumRows(p *backend.Pattern, v backend.Array) (backend.Array, error) {
	return multipliers[v.Type].SumRows(p, v)
}

// SparseProduct implements backend.SparseMultiplier.
func (Multiplier) SparseProduct(p *backend.Pattern, values, x backend.Array) (backend.Array, error) {
	return multipliers[x.Type].SparseProduct(p, values, x)
}

// SampledProduct implements backend.SparseMultiplier.
func (Multiplier) SampledProduct(p *backend.Pattern, u, v backend.Array, batch []int) (backend.Array, error) {
	return multipliers[u.Type].SampledProduct(p, u, v, batch)
}

type multiplier[T backend.Number] struct{}

// run is the most terms that are added in sequence. A longer sum, as in an intercept's row, adds up runs, and so keeps its digits.
const run = 256

// eachRow calls body on ranges of the rows of some members of a batch. Each entry costs about so many nanoseconds.
func eachRow(p *backend.Pattern, members, cost int, body func(member, lo, hi int)) {
	parallel.For(members*p.Rows, cost*(1+p.Entries()/p.Rows), func(lo, hi int) {
		for member := lo / p.Rows; member*p.Rows < hi; member++ {
			body(member, max(lo-member*p.Rows, 0), min(hi-member*p.Rows, p.Rows))
		}
	})
}

func (multiplier[T]) SumRows(p *backend.Pattern, v backend.Array) (backend.Array, error) {
	out, err := host.Alloc(v.Type, shape.With(v.Shape, len(v.Shape)-1, p.Rows))
	if err != nil {
		return out, err
	}
	sums, terms := backend.Slice[T](out), backend.Slice[T](v)
	eachRow(p, len(sums)/p.Rows, 1, func(member, lo, hi int) {
		sumRows(sums[member*p.Rows:][lo:hi], terms[member*p.Cols:], p.Start[lo:], p.Column)
	})
	return out, nil
}

// sumRows sets each element of y from one row of a pattern. Like the other loops over rows,
// it is apart and calls nothing on a short row, since most patterns have a few entries to a row.
func sumRows[T backend.Number](y, x []T, start, column []int32) {
	e := int(start[0])
	for i, end := range start[1:][:len(y)] {
		var sum T
		switch end := int(end); {
		case end-e == 1:
			sum = x[column[e]]
		case end-e > run:
			sum = sumAt(x, column[e:end])
		default:
			for ; e < end; e++ {
				sum += x[column[e]]
			}
		}
		y[i], e = sum, int(end)
	}
}

func sumAt[T backend.Number](x []T, at []int32) (sum T) {
	if len(at) > run {
		return sumAt(x, at[:len(at)/2]) + sumAt(x, at[len(at)/2:])
	}
	for _, j := range at {
		sum += x[j]
	}
	return sum
}

func (multiplier[T]) SparseProduct(p *backend.Pattern, values, x backend.Array) (backend.Array, error) {
	xBatch, _, k := shape.Split(x.Shape)
	batch, _ := shape.Broadcast(values.Shape[:len(values.Shape)-1], xBatch)
	out, err := host.Alloc(x.Type, shape.Join(batch, p.Rows, k))
	if err != nil {
		return out, err
	}
	loop := shape.NewLoop(batch, values.Shape[:len(values.Shape)-1], xBatch)
	eachRow(p, loop.Size(), k, func(member, lo, hi int) {
		y := backend.Slice[T](out)[member*p.Rows*k:]
		a, x := backend.Slice[T](values)[loop.Offset(0, member)*p.Entries():], backend.Slice[T](x)[loop.Offset(1, member)*p.Cols*k:]
		if k == 1 {
			dotRows(y[lo:hi], a, x, p.Start[lo:], p.Column)
			return
		}
		for i := lo; i < hi; i++ {
			combineRows(y[i*k:][:k], a[p.Start[i]:], x, p.Row(i))
		}
	})
	return out, nil
}

// dotRows is sumRows with a weight for each entry.
func dotRows[T backend.Number](y, a, x []T, start, column []int32) {
	e, a := int(start[0]), a[:len(column)]
	for i, end := range start[1:][:len(y)] {
		var sum T
		if end := int(end); end-e > run {
			sum, e = dotAt(a[e:], x, column[e:end]), end
		}
		for ; e < int(end); e++ {
			sum += a[e] * x[column[e]]
		}
		y[i] = sum
	}
}

// dotAt returns Σ a[e]·x[at[e]].
func dotAt[T backend.Number](a, x []T, at []int32) (sum T) {
	if half := len(at) / 2; len(at) > run {
		return dotAt(a, x, at[:half]) + dotAt(a[half:], x, at[half:])
	}
	a = a[:len(at)]
	for e, j := range at {
		sum += a[e] * x[j]
	}
	return sum
}

// combineRows is dotAt for an x whose rows are as long as y, which it sets.
func combineRows[T backend.Number](y, a, x []T, at []int32) {
	if half := len(at) / 2; len(at) > run {
		rest := pool.Get[T](len(y))
		combineRows(y, a, x, at[:half])
		combineRows(rest, a[half:], x, at[half:])
		for c := range y {
			y[c] += rest[c]
		}
		pool.Put(rest)
		return
	}
	clear(y)
	for e, j := range at {
		for c, v := range x[int(j)*len(y):][:len(y)] {
			y[c] += a[e] * v
		}
	}
}

func (multiplier[T]) SampledProduct(p *backend.Pattern, u, v backend.Array, batch []int) (backend.Array, error) {
	out, err := host.Alloc(u.Type, shape.Join(batch, p.Entries()))
	if err != nil {
		return out, err
	}
	uBatch, _, k := shape.Split(u.Shape)
	vBatch, _, _ := shape.Split(v.Shape)
	over, _ := shape.Broadcast(batch, uBatch, vBatch)
	members, terms := shape.NewLoop(over, batch, uBatch, vBatch).Partition(0)
	eachRow(p, members.Size(), k*terms.Size(), func(member, lo, hi int) {
		first := int(p.Start[lo])
		values := backend.Slice[T](out)[members.Offset(0, member)*p.Entries():][first:p.Start[hi]]
		sum := values
		if clear(values); terms.Size() > run {
			sum = pool.Get[T](len(values))
			defer pool.Put(sum)
			clear(sum)
		}
		for term := range terms.Size() {
			u := backend.Slice[T](u)[(members.Offset(1, member)+terms.Offset(1, term))*p.Rows*k:]
			v := backend.Slice[T](v)[(members.Offset(2, member)+terms.Offset(2, term))*p.Cols*k:]
			addSamples(sum, u[lo*k:], v, k, p.Start[lo:hi+1], p.Column)
			if terms.Size() > run && ((term+1)%run == 0 || term+1 == terms.Size()) {
				for e := range values {
					values[e], sum[e] = values[e]+sum[e], 0
				}
			}
		}
	})
	return out, nil
}

// addSamples adds the elements of U·Vᵀ at the places in some rows of a pattern. Sum and u begin at the first of those rows.
func addSamples[T backend.Number](sum, u, v []T, k int, start, column []int32) {
	e, first := 0, start[0]
	column = column[first:][:len(sum)]
	for i, end := range start[1:] {
		if k == 1 {
			for weight := u[i]; e < int(end-first); e++ {
				sum[e] += weight * v[column[e]]
			}
		}
		for ; e < int(end-first); e++ {
			sum[e] += dot(u[i*k:][:k], v[int(column[e])*k:])
		}
	}
}

func dot[T backend.Number](x, y []T) (sum T) {
	if half := len(x) / 2; len(x) > run {
		return dot(x[:half], y) + dot(x[half:], y[half:])
	}
	y = y[:len(x)]
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}
