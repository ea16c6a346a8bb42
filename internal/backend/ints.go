package backend

// Arrays of type Int are in Go memory on every back end, and the CPU computes them. No routine is written
// for them: a routine that only moves elements serves, if it is told that they are floats of the same size.

// FloatOfSize is the real type whose elements have so many bytes, 4 or 8.
func FloatOfSize(bytes int) Type { return Float32 + Type(bytes/8) }

// Ints returns the kernel that prepare makes for the CPU, of a result of type Int from operands in Go memory.
// If the kernel only moves elements, prepare sees the arrays as floats.
func (e *Env) Ints(moves bool, out, in []*Array, prepare func(e *Env, out, in []*Array) Kernel) Kernel {
	if e.Backend.OnDevice() {
		e = &Env{Backend: e.Host, Host: e.Host}
	}
	if !moves {
		return prepare(e, out, in)
	}
	floatsOut, floatsIn := asFloats(out), asFloats(in)
	kernel := prepare(e, floatsOut, floatsIn)
	var changing []int // lists the operands that get their memory before each call
	for i, a := range in {
		if a != nil && !Placed(a) {
			changing = append(changing, i)
		}
	}
	stores := !Placed(out...)
	return func() error {
		for _, i := range changing {
			floatsIn[i].Host = in[i].Host
		}
		err := kernel()
		for _, i := range changing {
			floatsIn[i].Host = nil
		}
		if stores {
			out[0].Host, floatsOut[0].Host = floatsOut[0].Host, nil
		}
		return err
	}
}

func asFloats(arrays []*Array) []*Array {
	floats := make([]*Array, len(arrays))
	for i, a := range arrays {
		if a != nil {
			floats[i] = &Array{Type: FloatOfSize(Int.Size()), Shape: a.Shape, Host: a.Host}
		}
	}
	return floats
}

// newInts returns an array of type Int with arbitrary content, which may be given to [Free].
func newInts(b Backend, s []int) Array {
	a := Array{Type: Int, Shape: s}
	if cpu, ok := b.(Specializer); ok {
		a.Host = cpu.Allocate(a.Size() * Int.Size())
	} else {
		a.Host = FromSlice(make([]int, a.Size()), s).Host
	}
	return a
}
