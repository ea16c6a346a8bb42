package backend

// This file prepares the kernels that every back end has, and that small arrays spend their time in.

// A Specializer is a back end with kernels of its own for small arrays that have their memory for good.
// On a few elements, nearly all of a general routine's time goes into finding memory, strides and an algorithm.
type Specializer interface {
	// Small returns kernels for one type. They may share scratch memory, and so run one at a time.
	Small(t Type) Small
	// Allocate returns host memory of arbitrary content, which may be given to Free.
	Allocate(bytes int) []byte
}

// Small has the methods of [Env] of the same names. Each returns nil if the general routine is as fast.
type Small interface {
	SmallArrays
	SmallMatrices
}

// SmallArrays is the part of [Small] that maps and rearranges.
type SmallArrays interface {
	Map(out Array, p *Program, operands ...Array) Kernel
	Gather(out, x Array, v View) Kernel
	Scatter(out, base, x Array, v View) Kernel
	Band(out, x Array, lo, hi int) Kernel
}

// SmallMatrices is the part of [Small] that multiplies, factors and solves.
type SmallMatrices interface {
	Product(out Array, p Product, factors ...Array) Kernel
	// LU sets out's Handle.
	LU(out *Array, a Array) Kernel
	Solve(out, lu, b Array, op Op, check bool) Kernel
	TriangularSolve(out, a, b Array, t Triangle, op Op, check bool) Kernel
	Cholesky(out, a Array, upper, check bool) Kernel
	CholeskyGrad(out, factor, cotangent Array, upper bool) Kernel
}

// specialized returns the back end's kernel for small arrays of type t if they are placed and it has one, and otherwise nil.
func (e *Env) specialized(t Type, placed bool, small func(Small) Kernel) Kernel {
	s, ok := e.Backend.(Specializer)
	if !ok || !placed {
		return nil
	}
	if e.small[t] == nil {
		e.small[t] = s.Small(t)
	}
	return small(e.small[t])
}

// choose returns the specialized kernel if there is one, and otherwise the general routine's.
func (e *Env) choose(out *Array, placed bool, small func(Small) Kernel, general func(Backend) (Array, error)) Kernel {
	if k := e.specialized(out.Type, placed, small); k != nil {
		return k
	}
	return e.Compute(out, general)
}

// Map prepares [Structure.Map].
func (e *Env) Map(out *Array, p *Program, operands ...*Array) Kernel {
	values := make([]Array, len(operands))
	return e.choose(out, Placed(out) && Placed(operands...),
		func(s Small) Kernel { return s.Map(*out, p, Values(values, operands)...) },
		func(b Backend) (Array, error) {
			defer clear(values)
			return b.Map(p, Values(values, operands)...)
		})
}

// Product prepares [Structure.Product].
func (e *Env) Product(out *Array, p Product, factors ...*Array) Kernel {
	values := make([]Array, len(factors))
	return e.choose(out, Placed(out) && Placed(factors...),
		func(s Small) Kernel { return s.Product(*out, p, Values(values, factors)...) },
		func(b Backend) (Array, error) {
			defer clear(values)
			return b.Product(p, Values(values, factors)...)
		})
}

// Gather prepares [Structure.Gather].
func (e *Env) Gather(out, x *Array, v View) Kernel {
	return e.choose(out, Placed(out, x),
		func(s Small) Kernel { return s.Gather(*out, *x, v) },
		func(b Backend) (Array, error) { return b.Gather(*x, v) })
}

// Scatter prepares [Structure.Scatter]. A base of nil stands for zeros.
func (e *Env) Scatter(out, base, x *Array, v View) Kernel {
	placed := Placed(out, x) && (base == nil || Placed(base))
	if base == nil {
		base = &Array{Type: out.Type, Shape: out.Shape}
	}
	return e.choose(out, placed,
		func(s Small) Kernel { return s.Scatter(*out, *base, *x, v) },
		func(b Backend) (Array, error) { return b.Scatter(*base, *x, v) })
}

// Band prepares [Structure.Band].
func (e *Env) Band(out, x *Array, lo, hi int) Kernel {
	return e.choose(out, Placed(out, x),
		func(s Small) Kernel { return s.Band(*out, *x, lo, hi) },
		func(b Backend) (Array, error) { return b.Band(*x, lo, hi) })
}

// LU prepares [Solvers.LU]. A device may leave a factorization to the CPU, as [On] describes.
func (e *Env) LU(out, a *Array) Kernel {
	if k := e.specialized(a.Type, Placed(a), func(s Small) Kernel { return s.LU(out, *a) }); k != nil {
		return k
	}
	return On(e, []*Array{out}, []*Array{a}, func(b Solvers, in []Array) (Array, error) { return b.LU(in[0]) })
}

// Solve prepares [Solvers.Solve].
func (e *Env) Solve(out, lu, rhs *Array, op Op, check bool) Kernel {
	if k := e.specialized(out.Type, Placed(out, lu, rhs), func(s Small) Kernel { return s.Solve(*out, *lu, *rhs, op, check) }); k != nil {
		return k
	}
	return On(e, []*Array{out}, []*Array{lu, rhs}, func(b Solvers, in []Array) (Array, error) { return b.Solve(in[0], in[1], op, check) })
}

// TriangularSolve prepares [Solvers.TriangularSolve].
func (e *Env) TriangularSolve(out, a, rhs *Array, t Triangle, op Op, check bool) Kernel {
	return e.choose(out, Placed(out, a, rhs),
		func(s Small) Kernel { return s.TriangularSolve(*out, *a, *rhs, t, op, check) },
		func(b Backend) (Array, error) { return b.TriangularSolve(*a, *rhs, t, op, check) })
}

// Cholesky prepares [Solvers.Cholesky].
func (e *Env) Cholesky(out, a *Array, upper, check bool) Kernel {
	return e.choose(out, Placed(out, a),
		func(s Small) Kernel { return s.Cholesky(*out, *a, upper, check) },
		func(b Backend) (Array, error) { return b.Cholesky(*a, upper, check) })
}

// CholeskyGrad prepares [Solvers.CholeskyGrad].
func (e *Env) CholeskyGrad(out, factor, cotangent *Array, upper bool) Kernel {
	return e.choose(out, Placed(out, factor, cotangent),
		func(s Small) Kernel { return s.CholeskyGrad(*out, *factor, *cotangent, upper) },
		func(b Backend) (Array, error) { return b.CholeskyGrad(*factor, *cotangent, upper) })
}

// Copy prepares [Duplicate].
func (e *Env) Copy(out, x *Array) Kernel {
	if Placed(out, x) {
		dst, src := out.Host, x.Host
		return func() error { copy(dst, src); return nil }
	}
	return e.Compute(out, func(b Backend) (Array, error) { return Duplicate(b, *x) })
}

// Fill prepares a kernel that sets every element of out to value.
func (e *Env) Fill(out *Array, value float64) Kernel {
	return e.Map(out, Filling(out.Type, out.Shape, value))
}

// Zeros returns a new array of zeros.
func Zeros(b Backend, t Type, s []int) (Array, error) {
	if a := (Array{Type: t, Shape: s}); a.Size() == 0 {
		return a, nil
	}
	if t == Int {
		a := newInts(b, s)
		clear(a.Host)
		return a, nil
	}
	return b.Map(Filling(t, s, 0))
}

// Filling returns the program that sets every element to value.
func Filling(t Type, s []int, value float64) *Program {
	return &Program{Type: t, Steps: []Step{{Fn: Const, Value: value}}, Over: s, Shape: s}
}

// Duplicate copies an array within a back end.
func Duplicate(b Backend, a Array) (Array, error) {
	if a.Size() == 0 {
		return a, nil
	}
	if a.Type == Int {
		out := newInts(b, a.Shape)
		copy(out.Host, a.Host)
		return out, nil
	}
	out, err := b.Gather(a, View{Shape: []int{a.Size()}, Strides: []int{1}})
	out.Shape = a.Shape
	return out, err
}

// Import returns a copy in b's memory of a host array.
func Import(b Backend, a Array) (Array, error) {
	if b.OnDevice() && a.Size() > 0 && a.Type != Int {
		return b.Upload(a)
	}
	return Duplicate(b, a)
}

// Rewording passes the errors of a kernel through reword.
func Rewording(k Kernel, reword func(error) error) Kernel {
	return func() error {
		if err := k(); err != nil {
			return reword(err)
		}
		return nil
	}
}
