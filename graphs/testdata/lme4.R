# Makes up lme4.csv, and writes lme4's fits of it to lme4.txt. Run it in this folder. The files are from lme4 2.0.6.
library(lme4)
set.seed(28)
n <- 240
d <- data.frame(school = rep(0:7, each = 30), class = rep(rep(0:2, each = 10), 8), rater = sample(0:11, n, TRUE), batch = rep(0:4, 48), x = round(rnorm(n, 1), 2))
d$room <- 3 * d$school + d$class
d$judge <- d$rater
a <- rnorm(12)
eta <- with(d, 0.4 * x + 0.7 * rnorm(8)[school + 1] + 0.5 * rnorm(24)[room + 1] + 0.6 * a[rater + 1] + (0.2 * a + 0.3 * rnorm(12))[rater + 1] * x)
d$y <- round(5 + eta + rnorm(n, sd = 0.8), 2)
d$yes <- rbinom(n, 1, plogis(eta))
d$count <- rpois(n, exp(eta))
d$hits <- rbinom(n, 3, plogis(eta))
write.csv(d[c("school", "class", "rater", "batch", "x", "y", "yes", "count", "hits")], "lme4.csv", row.names = FALSE, quote = FALSE)

tight <- list(rhoend = 1e-10, maxfun = 1e5)
linear <- function(f, ...) lmer(f, d, control = lmerControl("bobyqa", optCtrl = tight), ...)
general <- function(f, family) glmer(f, d, family, control = glmerControl("bobyqa", optCtrl = tight, tolPwrss = 1e-13, calc.derivs = TRUE))
# The standard errors of glmer are second differences of a likelihood that has some noise, and can be 1% off. These come from one that has none.
smooth_errors <- function(m) {
  k <- seq_along(getME(m, "theta"))
  f <- family(m)
  y <- getME(m, "y")
  loss <- function(p) {
    lambda <- getME(m, "Lambdat")
    lambda@x <- p[getME(m, "Lind")]
    a <- as.matrix(lambda %*% getME(m, "Zt"))
    u <- getME(m, "u")
    for (step in 1:8) {
      mu <- f$linkinv(drop(getME(m, "X") %*% p[-k] + crossprod(a, u)))
      h <- a %*% (t(a) * weights(m) * f$variance(mu)) + diag(length(u))
      u <- u + solve(h, a %*% (weights(m) * (y - mu)) - u)
    }
    (sum(f$dev.resids(y, mu, weights(m))) + sum(u^2) + determinant(h)$modulus) / 2
  }
  p <- c(getME(m, "theta"), fixef(m))
  sqrt(diag(solve(optimHess(p, loss, control = list(ndeps = 0 * p + 2e-4)))))[-k]
}
report <- function(name, m, groups) {
  line <- function(what, x) cat(name, what, sprintf("%.9g", x), fill = 1e5)
  line("likelihood", logLik(m))
  line("coefficients", fixef(m))
  line("errors", sqrt(diag(as.matrix(vcov(m)))))
  if (isGLMM(m)) line("smooth", smooth_errors(m)) else line("noise", sigma(m))
  for (i in seq_along(groups)) {
    v <- VarCorr(m)[[groups[i]]]
    r <- ranef(m, condVar = TRUE)[[groups[i]]]
    line(paste0("deviations", i), attr(v, "stddev"))
    line(paste0("correlations", i), attr(v, "correlation"))
    line(paste0("modes", i), t(r))
    line(paste0("variances", i), apply(attr(r, "postVar"), 3, function(block) diag(as.matrix(block))))
  }
}
sink("lme4.txt")
report("reml", linear(y ~ x + (1 | school) + (1 | room) + (x | rater)), c("school", "room", "rater"))
report("ml", linear(y ~ x + (1 | school) + (1 | room) + (x | rater), REML = FALSE), c("school", "room", "rater"))
report("uncorrelated", linear(y ~ x + (1 | rater) + (0 + x | judge)), c("rater", "judge"))
report("zero", linear(y ~ x + (1 | school) + (1 | batch)), c("school", "batch"))
report("bernoulli", general(yes ~ x + (1 | school) + (1 | rater), binomial), c("school", "rater"))
report("poisson", general(count ~ x + (1 | school) + (1 | room) + (x | rater), poisson), c("school", "room", "rater"))
report("binomial", general(cbind(hits, 3 - hits) ~ x + (1 | school) + (1 | batch), binomial), c("school", "batch"))
sink()
