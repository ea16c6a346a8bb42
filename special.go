package backsolve

import (
	G "gorgonia.org/gorgonia"

	"github.com/backsolve/backsolve/ops"
)

// Lgamma returns log |Γ(x)| for a real x. It is +Inf at 0 and at the negative integers.
func Lgamma(x *G.Node) (*G.Node, error) { return unary("Lgamma", ops.Lgamma, x) }

// Digamma returns Γ′(x)/Γ(x) for a real x. It is ∓Inf at ±0, and NaN at the negative integers.
func Digamma(x *G.Node) (*G.Node, error) { return unary("Digamma", ops.Digamma, x) }

// Erf returns the error function of a real x.
func Erf(x *G.Node) (*G.Node, error) { return unary("Erf", ops.Erf, x) }

// Erfc returns 1 − erf x for a real x, with all its digits for a large x.
func Erfc(x *G.Node) (*G.Node, error) { return unary("Erfc", ops.Erfc, x) }

// LogNormalCDF returns the logarithm of the standard normal distribution function at a real x.
// It and its derivatives keep their digits in both tails.
func LogNormalCDF(x *G.Node) (*G.Node, error) { return unary("LogNormalCDF", ops.LogNormalCDF, x) }

// Atan2 returns the angle of the real point (x, y), from −π to π. At the origin its gradient is 0.
func Atan2(y, x *G.Node) (*G.Node, error) { return binary("Atan2", ops.Atan2, y, x) }
