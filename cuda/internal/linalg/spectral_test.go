package linalg

import (
	"errors"
	"math"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/cudatest"
	"github.com/backsolve/backsolve/internal/ref"
)

// someFamilies stacks a quarter of the families, so that the four types share them out.
func (r rig) someFamilies(m, n int, hermitian bool) ref.Array {
	var members []ref.Array
	for i, f := range r.Families(m, n, hermitian) {
		if (i+m)%len(ref.Types) == int(r.Type) {
			members = append(members, f.Matrix)
		}
	}
	return ref.Stack([]int{len(members)}, members...)
}

func (r rig) sameValues(got, want array, what any) {
	r.Helper()
	count := want.Shape[0]
	column := func(a array) ref.Array { return ref.FromHost(a).As(count, a.Size()/count, 1) }
	for i, w := range column(want).Members() {
		if miss := column(got).Members()[i].Minus(w).Largest(); !(miss <= 30*r.Type.Epsilon()*w.Largest()) {
			r.Errorf("%v: the values of member %d move by %g when no vectors are wanted", what, i, miss)
		}
	}
}

func TestLargeEigh(t *testing.T) {
	eachType(t, func(r rig) {
		for i, part := range ref.Triangles[:2] {
			a := r.someFamilies(33+i, 33+i, true)
			stored := r.Must(r.gpu.Upload(r.Host(a.Part(part, ref.NaN))))
			all := r.downloaded(r.gpu.Eigh(stored, part.IsUpper(), true, true))
			r.Eigen(a, all, part)
			r.sameValues(r.downloaded(r.gpu.Eigh(stored, part.IsUpper(), false, true))[0], all[0], part)
		}
	})
}

func TestLargeSVD(t *testing.T) {
	eachType(t, func(r rig) {
		for _, s := range [][2]int{{33, 33}, {36, 33}, {34, 35}, {301, 3}, {2, 40}, {35, 1}} {
			a := r.someFamilies(s[0], s[1], false)
			stored := r.Must(r.gpu.Upload(r.Host(a)))
			all := r.downloaded(r.gpu.SVD(stored, true, true))
			r.Singular(a, all, s)
			r.sameValues(r.downloaded(r.gpu.SVD(stored, false, true))[0], all[0], s)
		}
	})
}

// gesvd would refuse this matrix, for the size of its workspace.
func TestVeryTallSVD(t *testing.T) {
	eachType(t, func(r rig) {
		a := r.Normal(20000, 2).Times(ref.Square(2, 0, 0, 1)).Rounded(r.Type)
		r.Singular(a, r.downloaded(r.gpu.SVD(r.Must(r.gpu.Upload(r.Host(a))), true, true)))
	})
}

func TestLargeSpectraOfBadMembers(t *testing.T) {
	eachType(t, func(r rig) {
		for _, rows := range []int{33, 35} {
			a := r.Normal(3, rows, 33)
			a.Data[(rows+20)*33+7], a.Data[(2*rows+9)*33] = ref.NaN, complex(math.Inf(1), 0)
			stored := r.Must(r.gpu.Upload(r.Host(a)))
			decompose := func(check bool) ([]array, error) {
				if rows == 33 {
					return r.gpu.Eigh(stored, false, true, check)
				}
				return r.gpu.SVD(stored, true, check)
			}
			_, err := decompose(true)
			if e, ok := errors.AsType[*backend.MemberError](err); !ok || *e != (backend.MemberError{Member: 1, Fault: backend.NotFinite}) {
				r.Errorf("%d rows: got %v", rows, err)
			}
			for i, result := range r.downloaded(decompose(false)) {
				for j, x := range ref.FromHost(result).Data {
					if math.IsNaN(real(x)) != (j >= result.Size()/3) {
						r.Fatalf("%d rows: element %d of result %d is %v", rows, j, i, x)
					}
				}
			}
		}
	})
}

// The emulator's cuSOLVER fails on members 1 and 3, as the real one may on singular matrices.
func TestSpectraThatTheLibraryLoses(t *testing.T) {
	emulated := cudatest.Find(t).Emulated
	eachType(t, func(r rig) {
		for _, s := range [][2]int{{33, 33}, {35, 33}, {33, 34}} {
			a := r.Normal(4, s[0], s[1])
			if s[0] == s[1] {
				a = a.Plus(a.Adjoint())
			}
			a = a.Edit(func(member, i, j int, x complex128) complex128 {
				return x * complex(float64(1024*flag(member != 1 && (member != 3 || max(i, j) < 32))), 0)
			}).Rounded(r.Type)
			stored, before := r.Must(r.gpu.Upload(r.Host(a))), r.gpu.Device.Stats().Fallbacks
			all := r.downloaded(r.gpu.SVD(stored, true, true))
			r.Singular(a, all, s)
			r.sameValues(r.downloaded(r.gpu.SVD(stored, false, false))[0], all[0], s)
			if s[0] == s[1] {
				all = r.downloaded(r.gpu.Eigh(stored, true, true, false))
				r.Eigen(a, all, s)
				r.sameValues(r.downloaded(r.gpu.Eigh(stored, false, false, true))[0], all[0], s)
			}
			if redone := r.gpu.Device.Stats().Fallbacks - before; emulated && redone != int64(4+4*flag(s[0] == s[1])) {
				r.Errorf("%v: the CPU redid %d members", s, redone)
			}
		}
	})
}

func TestSpectraBeyondTheLibraryAreLeftToTheCPU(t *testing.T) {
	a := array{Type: backend.Float32, Shape: []int{19000, 19000}}
	_, eigh := Backend{}.Eigh(a, false, true, true)
	_, svd := Backend{}.SVD(a, true, true)
	if !errors.Is(eigh, errors.ErrUnsupported) || !errors.Is(svd, errors.ErrUnsupported) {
		t.Errorf("got %v and %v", eigh, svd)
	}
}
