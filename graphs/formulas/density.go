package formulas

import "github.com/backsolve/backsolve/ops"

// A Density returns the log density of each observation, given its own element of the linear predictor η, of shape (..., n).
// It is smooth in η, and may use formulas from outside, such as the data or a scale, which get gradients.
type Density func(eta *ops.Expr) *ops.Expr

// Bernoulli returns the density of outcomes y, each 0 or 1, whose log odds are η.
func Bernoulli(y *ops.Expr) Density {
	return func(eta *ops.Expr) *ops.Expr {
		observations(eta, y)
		return logistic(eta, inRange("Bernoulli", "from 0 to 1", y, constant(y, 1)), constant(y, 1))
	}
}

// Binomial returns the density of y successes in so many trials, each with the log odds η.
func Binomial(y, trials *ops.Expr) Density {
	return func(eta *ops.Expr) *ops.Expr {
		observations(eta, y)
		checkReal(y, trials)
		perRow("the trials", trials, y.Dim(-1))
		y := inRange("Binomial", "from 0 to its trials", y, trials)
		ways := ops.Sub(logFactorial(trials), ops.Add(logFactorial(y), logFactorial(ops.Sub(trials, y))))
		return ops.Add(logistic(eta, y, trials), ways)
	}
}

// Poisson returns the density of counts y whose means are exp η.
func Poisson(y *ops.Expr) Density {
	return func(eta *ops.Expr) *ops.Expr {
		observations(eta, y)
		y := inRange("Poisson", "finite and not negative", y, y)
		return ops.Sub(ops.Sub(ops.Mul(y, eta), ops.Exp(eta)), logFactorial(y))
	}
}

// logistic is y·log p + (trials − y)·log(1 − p), for p with the log odds η.
func logistic(eta, y, trials *ops.Expr) *ops.Expr {
	return ops.Sub(ops.Mul(y, eta), ops.Mul(trials, ops.Softplus(eta)))
}

func logFactorial(x *ops.Expr) *ops.Expr { return ops.Lgamma(ops.Shift(x, 1)) }

// inRange returns data that must be finite, and from 0 to most.
func inRange(model, requirement string, y, most *ops.Expr) *ops.Expr {
	notFinite := ops.Sub(y, y) // is NaN where y is not finite
	faults := ops.Add(ops.Add(below(y, 0), ops.Less(most, y)), notFinite)
	return ifNone(model, y, faults, mustBe("y", requirement))
}

func observations(eta, y *ops.Expr) {
	checkReal(eta, y)
	vectors("y", y, eta.Dim(-1))
}

// perRow checks that x is one number, or has one for each of n rows. So a column is not taken for a batch.
func perRow(name string, x *ops.Expr, n int) {
	if x.Size() != 1 {
		vectors(name, x, n)
	}
}
