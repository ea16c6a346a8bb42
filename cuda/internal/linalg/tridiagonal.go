package linalg

import (
	"errors"

	"github.com/backsolve/backsolve/cuda/internal/device"
	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/shape"
)

var (
	stripOuterKernel       = newKernel("strip_outer.cu")
	tridiagonalLUKernel    = newKernel("tridiagonal_lu.cu", "screen.cuh", "tridiagonal.cuh")
	tridiagonalSolveKernel = newKernel("tridiagonal_solve.cu", "tridiagonal.cuh")

	_ backend.BandSolver = Backend{}
)

// tridiagonalFactors is the twin of Factors in tridiagonal.cuh.
type tridiagonalFactors struct {
	numbers, bad, swaps ptr
	n, members          int
}

func (r run) tridiagonalFactors(at ptr, n, count int) tridiagonalFactors {
	bad := r.at(at, 4*n*count)
	return tridiagonalFactors{at, bad, bad.Plus(8 * count), n, count}
}

// BandLU implements backend.BandSolver, for tridiagonal matrices only.
func (b Backend) BandLU(strips []backend.Strip, arrays []backend.Array) (backend.Array, error) {
	band, batch := backend.BandOf(strips), backend.CommonBatch(arrays...)
	n, count := band.Order, shape.Size(batch)
	if !band.IsTridiagonal() || leftToHost(toHostChain, problem{count, n, 3, 0}) {
		return backend.Array{}, errors.ErrUnsupported
	}
	return b.compute(arrays[0].Type, shape.Join(batch, n, band.FactorWidth()), func(r run) *device.Buffer {
		buffer, lu := r.Alloc(r.bytes(4*n*count) + (8+n)*count)
		var args struct {
			diagonals       [3]ptr
			steps           [3]int
			lu              tridiagonalFactors
			vectors, status ptr
			screen          screen
			members         loop
			axes            axes[[3]int]
		}
		strides := make([][]int, 3)
		for i, s := range strips {
			own, _, _ := shape.Split(arrays[i].Shape)
			for d := range strides {
				if j := s.Below + d - 1; 0 <= j && j < s.Width {
					first, _ := s.Diagonal(j)
					args.diagonals[d], args.steps[d] = r.at(r.address(arrays[i]), first*s.Width+j), s.Width
					strides[d] = batchStrides(own, batch, s.Rows*s.Width)
				}
			}
		}
		args.lu, args.members = r.tridiagonalFactors(lu, n, count), args.axes.add(loop{}, shape.NewStridedLoop(batch, strides...))
		args.vectors, args.screen = r.temporary(3*n*count), r.screen(band)
		r.screened(func(status ptr) {
			args.status = status
			launch(r, tridiagonalLUKernel, threads(count), args)
		})
		return buffer
	})
}

// BandSolve implements backend.BandSolver.
func (b Backend) BandSolve(lu, rhs backend.Array, op backend.Op, check bool) (backend.Array, error) {
	batch, n, _ := shape.Split(lu.Shape)
	layout, result := newColumns(batch, rhs.Shape, n, false)
	return b.fill(lu.Type, result, func(r run, x ptr) {
		r.checked(check, n, func(status ptr) {
			launch(r, tridiagonalSolveKernel, threads(shape.Size(result)/n), struct {
				lu                    tridiagonalFactors
				b, x, between, status ptr
				transpose, conjugate  int
				layout                columns
			}{
				r.tridiagonalFactors(r.address(lu), n, shape.Size(batch)), r.address(rhs), x, r.temporary(shape.Size(result)), status,
				flag(op.Transposes()), flag(op.Conjugates()), *layout,
			})
		})
	})
}

// BandSolveOnce implements backend.BandSolver.
func (b Backend) BandSolveOnce(strips []backend.Strip, arrays []backend.Array, rhs backend.Array, op backend.Op, check bool) (backend.Array, error) {
	lu, err := b.BandLU(strips, arrays)
	if err != nil {
		return lu, err
	}
	defer b.Free(lu)
	return b.BandSolve(lu, rhs, op, check)
}

// StripOuter implements backend.BandSolver.
func (b Backend) StripOuter(s backend.Strip, batch []int, u, v backend.Array) (backend.Array, error) {
	over, n, k := shape.Split(u.Shape)
	result := shape.Join(batch, s.Rows, s.Width)
	kept, summed := shape.NewStridedLoop(over, batchStrides(over, over, n*k), shape.Strides(batch, over)).Partition(1)
	return b.fill(u.Type, result, func(r run, out ptr) {
		args := struct {
			u, v, out      ptr
			strip          backend.Strip
			k              int
			members, terms loop
			axes           axes[[2]int]
		}{u: r.address(u), v: r.address(v), out: out, strip: s, k: k}
		args.members = args.axes.add(loop{}, kept)
		args.terms = args.axes.add(args.members, summed)
		launch(r, stripOuterKernel, threads(shape.Size(result)), args)
	})
}
