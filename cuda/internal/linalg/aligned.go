package linalg

// cuBLAS and cuSOLVER choose their kernels by how an array is aligned, up to this many bytes.
const alignment = 256

// An aligned batch serves a routine that takes one member at a time. A member that does not start on the
// boundary passes through memory that does, so that equal members meet the same kernels and get equal results.
type aligned struct {
	r            run
	first, spare ptr
	bytes        int // in a member
}

// align takes count members, each of the given number of elements.
func (r run) align(first ptr, elements, count int) aligned {
	a := aligned{r: r, first: first, bytes: r.bytes(elements)}
	if first%alignment != 0 || count > 1 && a.bytes%alignment != 0 {
		a.spare = r.Scratch(a.bytes)
	}
	return a
}

func (a aligned) home(i int) ptr { return a.first.Plus(i * a.bytes) }

// at returns where the routine is to write member i.
func (a aligned) at(i int) ptr {
	if a.home(i)%alignment == 0 {
		return a.home(i)
	}
	return a.spare
}

// load is at for a member that the routine reads.
func (a aligned) load(i int) ptr {
	if a.at(i) != a.home(i) {
		a.r.Copy(a.spare, a.home(i), a.bytes)
	}
	return a.at(i)
}

// store puts member i in its place, once the routine has been queued.
func (a aligned) store(i int) {
	if a.at(i) != a.home(i) {
		a.r.Copy(a.home(i), a.spare, a.bytes)
	}
}
