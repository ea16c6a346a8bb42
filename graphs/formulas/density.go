package formulas

import "github.com/backsolve/backsolve/ops"

// A Density returns the log density of each observation, given its own element of the linear predictor η, of shape (..., n).
// It is smooth in η, and may use formulas from outside, such as the data or a scale, which get gradients.
type Density func(eta *ops.Expr) *ops.Expr

// Bernoulli returns the density of outcomes y, each 0 or 1, whose log odds are η.
func Bernoulli(y *ops.Expr) Density {
	return func(eta *ops.Expr) *ops.Expr {
		checkReal(eta, y)
		return logistic(eta, inRange("Bernoulli", "y", "from 0 to 1", y, constant(y, 1)), constant(y, 1))
	}
}

// Binomial returns the density of y successes in so many trials, each with the log odds η.
func Binomial(y, trials *ops.Expr) Density {
	return func(eta *ops.Expr) *ops.Expr {
		checkReal(eta, y, trials)
		y := inRange("Binomial", "y", "from 0 to its trials", y, trials)
		ways := ops.Sub(logFactorial(trials), ops.Add(logFactorial(y), logFactorial(ops.Sub(trials, y))))
		return ops.Add(logistic(eta, y, trials), ways)
	}
}

// Poisson returns the density of counts y whose means are exp η.
func Poisson(y *ops.Expr) Density {
	return func(eta *ops.Expr) *ops.Expr {
		checkReal(eta, y)
		y := inRange("Poisson", "y", "finite and not negative", y, y)
		return ops.Sub(ops.Sub(ops.Mul(y, eta), ops.Exp(eta)), logFactorial(y))
	}
}

// logistic is y·log p + (trials − y)·log(1 − p), for p with the log odds η.
func logistic(eta, y, trials *ops.Expr) *ops.Expr {
	return ops.Sub(ops.Mul(y, eta), ops.Mul(trials, ops.Softplus(eta)))
}

func logFactorial(x *ops.Expr) *ops.Expr { return ops.Lgamma(ops.Shift(x, 1)) }

// inRange returns data that must be finite, and from 0 to most.
func inRange(model, name, requirement string, y, most *ops.Expr) *ops.Expr {
	return ifPositive(model, y, ops.Sub(constant(y, 1), ops.Add(ops.Less(y, constant(y, 0)), ops.Add(ops.Less(most, y), ops.Sub(y, y)))), mustBe(name, requirement))
}
