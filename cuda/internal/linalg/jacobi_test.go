package linalg

import (
	"math"
	"testing"

	"github.com/backsolve/backsolve/internal/backend"
	"github.com/backsolve/backsolve/internal/ref"
)

func (r rig) downloaded(results []array, err error) []array {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	return convert(results, func(x array) array { return r.Must(r.gpu.Download(x)) })
}

// families stacks one matrix of each family. The emulator is slow, so a wide group gets a different few in each type.
func (r rig) families(m, n int, hermitian bool) ref.Array {
	var members []ref.Array
	for i, f := range r.Families(m, n, hermitian) {
		if every := max(1, max(m, n)*m*n/500); (i+int(r.Type)*5)%min(every, 24) == 4%every {
			members = append(members, f.Matrix)
		}
	}
	return ref.Stack([]int{len(members)}, members...)
}

func TestJacobiEigh(t *testing.T) {
	eachType(t, func(r rig) {
		for i, n := range []int{1, 2, 3, 4, 7, 17 + 15*(int(r.Type)%2)} {
			a, upper := r.families(n, n, true), i%2 == 1
			stored := r.Must(r.gpu.Upload(r.Host(a.Part(backend.Lower, ref.NaN))))
			if upper {
				stored = r.Must(r.gpu.Upload(r.Host(a.Part(backend.Upper, ref.NaN))))
			}
			all := r.downloaded(r.gpu.Eigh(stored, upper, true, true))
			r.Eigen(a, all, n)
			if n < 8 && !ref.FromHost(r.downloaded(r.gpu.Eigh(stored, upper, false, true))[0]).Identical(ref.FromHost(all[0])) {
				r.Errorf("order %d: the values depend on whether vectors are wanted", n)
			}
		}
	})
}

func TestJacobiSVD(t *testing.T) {
	eachType(t, func(r rig) {
		for _, s := range [][2]int{{1, 1}, {1, 3}, {4, 1}, {3, 3}, {2, 4}, {8, 5}, {7, 7}, {32, 6}, {17, 18}} {
			a := r.families(s[0], s[1], false)
			stored := r.Must(r.gpu.Upload(r.Host(a)))
			all := r.downloaded(r.gpu.SVD(stored, true, true))
			r.Singular(a, all, s)
			if s[0] < 8 && !ref.FromHost(r.downloaded(r.gpu.SVD(stored, false, true))[0]).Identical(ref.FromHost(all[0])) {
				r.Errorf("%v: the values depend on whether vectors are wanted", s)
			}
		}
	})
}

// TestJacobiAgrees finds the same vectors as the CPU, phases and all, and the same bad members.
func TestJacobiAgrees(t *testing.T) {
	eachType(t, func(r rig) {
		good := r.Normal(11, 3, 3).Scaled(0.1).Plus(ref.Square(3, 0, 0, 0, 1, 0, 0, 0, -2))
		bad := good.Edit(func(member, i, j int, x complex128) complex128 {
			if i == 2 && j == 0 && member > 7 && member%2 == 0 {
				return [...]complex128{complex(math.Inf(1), 0), ref.NaN}[member/10]
			}
			return x
		})
		for _, check := range []bool{false, true} {
			for result := range 5 {
				r.agree(result, 3, func(b backend.Backend, in []array) (array, error) {
					results, err := b.(backend.Spectral).SVD(in[0], true, check)
					if result >= 3 {
						results, err = b.(backend.Spectral).Eigh(in[0], false, true, check)
					}
					if err != nil {
						return array{}, err
					}
					return results[result%3], nil
				}, bad)
			}
		}
	})
}
