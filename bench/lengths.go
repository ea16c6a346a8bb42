package main

import (
	"cmp"
	"fmt"
	"slices"

	"gorgonia.org/tensor"
)

// cliff is the most that a member may cost, over one in a batch of half the length.
const cliff = 1.5

// A length is one batch length of a row.
type length struct {
	n      int
	best   times        // for each member
	ratios [2][]float64 // by pass, to half the length timed just before
}

func (l length) excess(p pass) float64 { return middle(l.ratios[p]) }

// lengths reports the most that any batch length costs per member, over half that length.
func (b *bench) lengths(rows []row) error {
	rows, err := only(rows, "batched rows", func(r row) bool { return r.times(2) != r })
	if err != nil {
		return err
	}
	b.budget /= 10
	table := newReport(b.out, "row", "worst fwd n ÷ n/2", "worst step n ÷ n/2")
	for _, r := range rows {
		all, err := b.timeLengths(r)
		if err != nil {
			return fmt.Errorf("%v: %w", r, err)
		}
		var cells []string
		for _, p := range []pass{forward, step} {
			worst := slices.MaxFunc(all, func(x, y length) int { return cmp.Compare(x.excess(p), y.excess(p)) })
			cells = append(cells, fmt.Sprintf("%.2f at n=%d", worst.excess(p), worst.n))
		}
		table.line(r.String(), cells)
		for i := 0; b.sweep.verbose && i < len(all); i++ {
			table.add(fmt.Sprintf("  n=%d, ns a member", all[i].n), 1e3*all[i].best[forward], 1e3*all[i].best[step])
		}
	}
	return nil
}

// timeLengths doubles the batch from 1, and from 3, while its inputs fit in the sweep's megabytes.
// A length that seems a cliff is timed beside its half again, and the median counts.
func (b *bench) timeLengths(r row) (all []length, err error) {
	for _, n := range []int{1, 3} {
		half, bytes, err := b.timeMembers(r, n)
		for ; err == nil && (len(all) == 0 || 2*bytes <= b.sweep.megabytes<<20); n *= 2 {
			l := length{n: 2 * n}
			for round := 0; err == nil && (round == 0 || round < rounds && max(l.excess(forward), l.excess(step)) > cliff); round++ {
				var whole times
				if round > 0 {
					half, _, err = b.timeMembers(r, n)
				}
				if err == nil {
					whole, bytes, err = b.timeMembers(r, l.n)
				}
				for p := range whole {
					l.best[p], l.ratios[p] = faster(l.best[p], whole[p]), append(l.ratios[p], whole[p]/half[p])
				}
				half = whole
			}
			all = append(all, l)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(all, func(x, y length) int { return x.n - y.n })
	return all, nil
}

// timeMembers returns the times for each member of a batch of n, and the size of its inputs.
func (b *bench) timeMembers(r row, n int) (t times, bytes int, err error) {
	doubled := r.times(2)
	if doubled.BatchA != r.BatchA {
		r.BatchA = n
	}
	if doubled.BatchB != r.BatchB {
		r.BatchB = n
	}
	in := r.inputs()
	for _, x := range append([]*tensor.Dense{in.a, in.b}, in.custom...) {
		if x != nil {
			bytes += int(x.MemSize())
		}
	}
	t, err = b.timeOp(r, in)
	return times{t[forward] / float64(n), t[step] / float64(n)}, bytes, err
}
