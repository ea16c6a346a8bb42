package graphs

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/graphs/formulas"
)

// Ridge returns the weights w that minimise ‖X·w − y‖² + Σⱼ λⱼ·wⱼ², as accurately as QR would.
// Shapes (..., n, d) and (..., n) give (..., d). The penalty λ is 0 or more, and a scalar or one for each feature.
// For an intercept, give x a column of ones whose penalty is 0.
func Ridge(x, y, penalty *G.Node) (*G.Node, error) {
	return build3("Ridge", formulas.Ridge, x, y, penalty)
}

// RidgeLeaveOneOut returns the mean squared error, of shape (...), with which [Ridge]
// predicts each target from all the other rows. Minimise it to learn the penalty.
func RidgeLeaveOneOut(x, y, penalty *G.Node) (*G.Node, error) {
	return build3("RidgeLeaveOneOut", formulas.RidgeLeaveOneOut, x, y, penalty)
}

// LocalLinear returns, at each row of at, the value of a plane fitted to x and y with Gaussian weights around that row.
// Shapes (..., n, d), (..., n) and (..., m, d) give (..., m). The bandwidth is a scalar or one for each feature.
func LocalLinear(x, y, bandwidth, at *G.Node) (*G.Node, error) {
	return build4("LocalLinear", formulas.LocalLinear, x, y, bandwidth, at)
}

// LocalLinearLeaveOneOut returns the mean squared error, of shape (...), with which
// [LocalLinear] predicts each target from all the other rows. Minimise it to learn the bandwidth.
func LocalLinearLeaveOneOut(x, y, bandwidth *G.Node) (*G.Node, error) {
	return build3("LocalLinearLeaveOneOut", formulas.LocalLinearLeaveOneOut, x, y, bandwidth)
}
