# Prints the least CPU seconds of one fit: Rscript peers.R FILE ROWS PEER BAND
suppressMessages({library(mgcv); library(segmented)})
args <- commandArgs(TRUE)
n <- as.integer(args[2])
values <- readBin(args[1], "double", 2 * n)
d <- data.frame(x = values[1:n], y = values[n + 1:n])
fits <- list(
  bam = function() bam(y ~ s(x, k = 20, bs = "cr"), data = d, discrete = TRUE),
  gam = function() gam(y ~ s(x, k = 20, bs = "cr"), data = d, method = "REML"),
  one_knot = function() segmented(lm(y ~ x, d), ~x, npsi = 1, control = seg.control(n.boot = 0)),
  two_knots = function() segmented(lm(y ~ x, d), ~x, npsi = 2, control = seg.control(n.boot = 0))
)
run <- function() {
  fit <- fits[[args[3]]]()
  if (args[4] == "True") predict(fit, data.frame(x = seq(1, 10, length.out = 200)), se.fit = TRUE)
}
# R's clock counts milliseconds, so quick fits are timed in batches.
batch <- if (n <= 1000) 10 else 1
times <- c()
while (length(times) < 2 || (sum(times) * batch < 1 && length(times) < 10)) {
  times <- c(times, sum(system.time(for (i in 1:batch) suppressWarnings(run()))[1:2]) / batch)
}
cat(min(times))
