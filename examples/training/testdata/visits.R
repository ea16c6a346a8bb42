# Makes up visits.csv, and prints the figures that regression_test.go keeps. Run it in this folder, with R 4 and lme4.
library(lme4)
set.seed(28)
n <- 400
customer <- sample(40, n, TRUE, prob = 1:40)
shop <- sample(8, n, TRUE)
till <- sample(3, n, TRUE) # Each shop numbers its own.
price <- round(runif(n, 5, 25), 2)
zone <- sample(c("centre", "north", "south"), n, TRUE)
eta <- 1.2 - 0.08 * price + 0.5 * (zone == "north") + rnorm(40, 0, 0.7)[customer] + rnorm(8, 0, 0.5)[shop] + rnorm(24, 0, 0.3)[3 * (shop - 1) + till]
write.csv(data.frame(
	customer = sprintf("%03d", customer), shop = LETTERS[shop], till, day = rep(1:5, n / 5), price, zone,
	spent = round(20 + 4 * eta + rnorm(n, 0, 3), 2), bought = ifelse(runif(n) < plogis(eta), "yes", "no"), items = rpois(n, exp(eta))
), "visits.csv", row.names = FALSE, quote = FALSE)

d <- read.csv("visits.csv", stringsAsFactors = TRUE)
show <- function(m, score) {
	cat(deparse1(formula(m)), "\n")
	print(c(score, t(coef(summary(m))[, 1:2])), digits = 10)
	if (inherits(m, "merMod")) print(as.data.frame(VarCorr(m))[c("grp", "sdcor")], digits = 8)
}
for (m in list(glm(bought ~ price + zone, binomial, d, epsilon = 1e-14), glm(items ~ price + zone, poisson, d, epsilon = 1e-14))) show(m, logLik(m))
for (f in c(spent ~ price + zone + (1 | customer) + (1 | shop), spent ~ price + (1 | shop / till), spent ~ (1 | customer) + (1 | day))) {
	m <- lmer(f, d, control = lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10)))
	show(m, REMLcrit(m))
}
tight <- glmerControl("bobyqa", tolPwrss = 1e-13, optCtrl = list(rhoend = 1e-10))
for (m in list(
	glmer(bought ~ price + zone + (1 | customer) + (1 | shop), d, binomial, control = tight),
	glmer(items ~ price + zone + (1 | customer) + (1 | shop / till), d, poisson, control = tight),
	glmer(bought ~ (1 | customer) + (1 | day), d, binomial, control = tight)
)) show(m, logLik(m))
