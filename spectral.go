package backsolve

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/internal/gorgonia/build"
	"github.com/backsolve/backsolve/ops/eig"
	"github.com/backsolve/backsolve/ops/eigh"
	"github.com/backsolve/backsolve/ops/expm"
	"github.com/backsolve/backsolve/ops/svd"
)

// Eigh factors a Hermitian matrix as A = V·diag(w)·Vᴴ. The eigenvalues w are real and ascend, and
// the eigenvectors are V's columns. In each, the first element whose modulus is at least half the
// largest is real and positive. Eigh reads one triangle of a, whose gradient is exactly Hermitian.
//
// A cost that uses an eigenvector of a repeated eigenvalue has a NaN gradient. If it is a
// function of the matrix as a whole, write it with [HermitianSqrt], [HermitianLog] or [Expm].
//
// Options: [Upper], [NoCheck].
func Eigh(a *G.Node, options ...Option) (w, v *G.Node, err error) {
	return pair("Eigh", func(a expr) (expr, expr) { return eigh.Factor(a, options...) }, a)
}

// Eigvalsh returns the w of [Eigh]. It finds no vectors, unless a gradient needs them.
//
// Options: [Upper], [NoCheck].
func Eigvalsh(a *G.Node, options ...Option) (*G.Node, error) {
	return variadic("Eigvalsh", eigh.Values, a, options)
}

// GeneralizedEigh returns w and V with A·V = B·V·diag(w) and Vᴴ·B·V = I, for a Hermitian A and a positive
// definite B, whose batch axes broadcast. It reads one triangle of each. The order, the phases and the
// gradients at ties are those of [Eigh]. A B that has no Cholesky factor is a [NotPositiveDefiniteError].
//
// Options: [Upper], [NoCheck].
func GeneralizedEigh(a, b *G.Node, options ...Option) (w, v *G.Node, err error) {
	nodes, err := build.Nodes("GeneralizedEigh", nil, func(s *build.Scope, in []expr) []expr {
		s.Optional = true
		w, v := eig.Generalized(numbers(in[0]), numbers(in[1]), options...)
		return []expr{w, v}
	}, a, b)
	if err != nil {
		return nil, nil, err
	}
	return nodes[0], nodes[1], nil
}

// Eig returns w and V with A·V = V·diag(w), for any square A. Both are complex, even for a real A.
// The eigenvalues w ascend by real part, and then by imaginary part. The eigenvectors are V's columns,
// and have length 1 and the phases of [Eigh]'s.
//
// A cost that uses a defective eigenvalue, or an eigenvector of a repeated one, has a NaN gradient.
//
// Options: [NoCheck].
func Eig(a *G.Node, options ...Option) (w, v *G.Node, err error) {
	return pair("Eig", func(a expr) (expr, expr) { return eig.Factor(a, options...) }, a)
}

// Eigvals returns the w of [Eig]. It finds no vectors, unless a gradient needs them.
//
// Options: [NoCheck].
func Eigvals(a *G.Node, options ...Option) (*G.Node, error) {
	return variadic("Eigvals", eig.Values, a, options)
}

// SVD factors an m×n matrix as A = U·diag(s)·Vᴴ. The k = min(m, n) singular values s are real
// and descend; U is m×k and Vᴴ is k×n. The columns of U have the phases of [Eigh]'s.
//
// A cost that uses a vector of a repeated singular value has a NaN gradient. [Polar],
// [NearestRotation] and [Pinv] have gradients there.
//
// Options: [NoCheck].
func SVD(a *G.Node, options ...Option) (u, s, vh *G.Node, err error) {
	nodes, err := several("SVD", func(a expr) []expr {
		u, s, vh := svd.Factor(a, options...)
		return []expr{u, s, vh}
	}, a)
	if err != nil {
		return nil, nil, nil, err
	}
	return nodes[0], nodes[1], nodes[2], nil
}

// SVDVals returns the s of [SVD]. It finds no vectors, unless a gradient needs them.
//
// Options: [NoCheck].
func SVDVals(a *G.Node, options ...Option) (*G.Node, error) {
	return variadic("SVDVals", svd.Values, a, options)
}

// HermitianSqrt returns the positive semidefinite S with S·S = A. It reads a as [Eigh] does.
// Eigenvalues within rounding of 0 count as 0, and a negative one is a [NotPositiveDefiniteError].
// Derivatives of any order hold at repeated eigenvalues, and need A to be definite.
//
// Options: [Upper], [NoCheck].
func HermitianSqrt(a *G.Node, options ...Option) (*G.Node, error) {
	return variadic("HermitianSqrt", eigh.Sqrt, a, options)
}

// HermitianInvSqrt returns the inverse of [HermitianSqrt], which whitens data whose covariance is A.
// An eigenvalue that counts as 0 is an error too.
//
// Options: [Upper], [NoCheck].
func HermitianInvSqrt(a *G.Node, options ...Option) (*G.Node, error) {
	return variadic("HermitianInvSqrt", eigh.InvSqrt, a, options)
}

// HermitianLog returns the Hermitian matrix whose [Expm] is A. In all else it is like [HermitianInvSqrt].
//
// Options: [Upper], [NoCheck].
func HermitianLog(a *G.Node, options ...Option) (*G.Node, error) {
	return variadic("HermitianLog", eigh.Log, a, options)
}

// Polar factors an m×n matrix as A = W·P. W is the nearest matrix to A that has orthonormal columns,
// or rows if it is wide, and P is n×n and positive semidefinite. Derivatives of any order hold at
// repeated singular values, and need A to have full rank.
//
// Options: [NoCheck].
func Polar(a *G.Node, options ...Option) (w, p *G.Node, err error) {
	return pair("Polar", func(a expr) (expr, expr) { return svd.Polar(a, options...) }, a)
}

// NearestRotation returns the orthogonal matrix of determinant +1 that is nearest to a real, square A.
// Derivatives of any order hold wherever only one is nearest, as for an A that lacks just one rank.
//
// Options: [NoCheck].
func NearestRotation(a *G.Node, options ...Option) (*G.Node, error) {
	return variadic("NearestRotation", svd.NearestRotation, a, options)
}

// Pinv returns the pseudoinverse A⁺ of an m×n matrix. Singular values up to rtol times the greatest
// count as 0, and an rtol of 0 stands for max(m, n)·ε. Derivatives are those at constant rank.
// To multiply by it, [Lstsq] with [MinNorm] is faster and more accurate.
//
// Options: [NoCheck].
func Pinv(a *G.Node, rtol float64, options ...Option) (*G.Node, error) {
	return unary("Pinv", func(a expr) expr { return svd.Pinv(a, rtol, options...) }, a)
}

// Expm returns the matrix exponential, I + A + A²/2 + …
//
// Options: [NoCheck].
func Expm(a *G.Node, options ...Option) (*G.Node, error) {
	return variadic("Expm", expm.Expm, a, options)
}
