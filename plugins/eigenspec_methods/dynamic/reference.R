# The references of dpca and normality. R finds each window's rows for itself, from the stamps.

clock <- function(ticks) as.POSIXlt(ticks / 1e6, tz = "UTC")

place <- function(ticks, cycle) {
  switch(cycle, hour = clock(ticks)$hour, weekday = (clock(ticks)$wday + 6) %% 7 + 1,
         month = clock(ticks)$mon + 1, rep(0, length(ticks)))
}

# One time, moved by each of `times` spans. A day that the month lacks becomes its last.
moved <- function(tick, span, times, month_ends) {
  if (!span$months) return(tick + span$ticks * times)
  from <- clock(tick)
  month <- 12 * (from$year + 1900) + from$mon + span$months * times
  opening <- function(m) 1e6 * as.numeric(ISOdate(m %/% 12, m %% 12 + 1, 1, 0))
  day <- 86400e6
  days <- (opening(month + 1) - opening(month)) / day
  opening(month) + (pmin(if (month_ends) 31 else from$mday, days) - 1) * day + tick %% day
}

# `visit` of the complete rows and the last row of each window that has enough of them.
each_window <- function(inputs, fewest, visit) {
  ticks <- inputs$ticks
  places <- place(ticks, inputs$cycle)
  month_ends <- !is.null(inputs$window) && all(clock(ticks + 86400e6)$mday == 1)
  lapply(match(inputs$ends, ticks), function(last) {
    held <- which(places[seq_len(last)] == places[last])
    if (is.null(inputs$window)) {
      held <- utils::tail(held, inputs$window_rows)
      expected <- inputs$window_rows
    } else {
      opens <- moved(ticks[last], inputs$window, -1, month_ends)
      held <- held[ticks[held] > opens]
      length <- inputs$step$ticks + inputs$step$months * 30.436875 * 86400e6
      origin <- if (nzchar(inputs$cycle) || inputs$step$months) ticks[1] else ticks[last]
      steps <- seq((opens - origin) %/% length - 1, (ticks[last] - origin) %/% length + 1)
      grid <- moved(origin, inputs$step, steps, month_ends)
      expected <- sum(grid > opens & grid <= ticks[last] & place(grid, inputs$cycle) == places[last])
    }
    x <- inputs$x[held, , drop = FALSE]
    x <- x[stats::complete.cases(x), , drop = FALSE]
    enough <- nrow(x) >= max(fewest, inputs$min_coverage * expected - 1e-9)
    c(list(rows = nrow(x)), if (enough) visit(x, inputs$x[last, ]))
  })
}

# One field of every window as the rows of a matrix, with NaN where a window lacks it.
stacked <- function(windows, field, size) {
  values <- unlist(lapply(windows, function(w) if (is.null(w[[field]])) rep(NA, size) else w[[field]]))
  matrix(ifelse(is.na(values), NaN, values), ncol = size, byrow = TRUE)
}

varying <- function(x) {
  all(apply(x, 2, stats::sd) > 4 * .Machine$double.eps * abs(colMeans(x)))
}

best_varimax <- function(loadings) {
  k <- ncol(loadings)
  starts <- c(list(diag(k)), replicate(9, qr.Q(qr(matrix(stats::rnorm(k * k), k))), FALSE))
  tries <- lapply(starts, function(start) unclass(stats::varimax(loadings %*% start, eps = 1e-15)$loadings))
  tries[[which.max(vapply(tries, function(l) sum(apply(l^2 / rowSums(l^2), 2, stats::var)), 0))]]
}

dpca <- function(inputs) {
  p <- ncol(inputs$x)
  k <- inputs$components
  set.seed(1)
  windows <- each_window(inputs, max(3, k + 1), function(x, last) {
    if (!varying(x)) return(NULL)
    fit <- stats::prcomp(x, scale. = inputs$scale, retx = FALSE)
    padding <- p - length(fit$sdev)
    loadings <- fit$rotation[, 1:k, drop = FALSE] %*% diag(fit$sdev[1:k], k)
    list(values = c(fit$sdev^2, rep(0, padding)),
         vectors = c(fit$rotation, rep(0, padding * p)),
         z = c(scale(t(last), fit$center, fit$scale)),
         scores = c(stats::predict(fit, t(last)), rep(0, padding)),
         rotated = if (inputs$rotate && k > 1) c(best_varimax(loadings)))
  })
  sizes <- c(rows = 1, values = p, vectors = p * p, z = p, scores = p, rotated = p * k)
  Map(function(field, size) stacked(windows, field, size), names(sizes), sizes)
}

# scale and shapiro.test lose digits to large means. Taking away a row is exact there.
shifted <- function(x) sweep(x, 2, x[1, ])

# From Henze and Zirkler's definition: the packages that eigenspec installs have no such test.
henze_zirkler <- function(x) {
  n <- nrow(x)
  p <- ncol(x)
  x <- scale(shifted(x))
  z <- x %*% solve(chol(stats::cov(x) * (n - 1) / n))
  b2 <- ((2 * p + 1) * n / 4)^(2 / (p + 4)) / 2
  statistic <- (n + 2 * sum(exp(-b2 / 2 * stats::dist(z)^2))) / n + n * (1 + 2 * b2)^(-p / 2) -
    2 * (1 + b2)^(-p / 2) * sum(exp(-b2 / (2 + 2 * b2) * rowSums(z^2)))
  a <- 1 + 2 * b2
  w <- (1 + b2) * (1 + 3 * b2)
  q <- p * (p + 2)
  mean <- 1 - a^(-p / 2) * (1 + p * b2 / a + q * b2^2 / (2 * a^2))
  variance <- 2 * (1 + 4 * b2)^(-p / 2) +
    2 * a^-p * (1 + 2 * p * b2^2 / a^2 + 3 * q * b2^4 / (4 * a^4)) -
    4 * w^(-p / 2) * (1 + 3 * p * b2^2 / (2 * w) + q * b2^4 / (2 * w^2))
  spread <- log1p(variance / mean^2)
  c(statistic, stats::plnorm(statistic, log(mean) - spread / 2, sqrt(spread), lower.tail = FALSE))
}

royston <- function(x) {
  n <- nrow(x)
  if (n < 12) return(c(NaN, NaN))
  alone <- apply(shifted(x), 2, function(v) stats::shapiro.test(v)$p.value)
  r <- abs(stats::cor(x))[upper.tri(diag(ncol(x)))]
  v <- 0.21364 + 0.015124 * log(n)^2 - 0.0018034 * log(n)^3
  shared <- if (length(r)) max(0, mean(r^5 * (1 - 0.715 * (1 - r)^0.715 / v))) else 0
  df <- ncol(x) / (1 + (ncol(x) - 1) * shared)
  h <- df * mean(stats::qnorm(alone / 2)^2)
  c(h, stats::pchisq(h, df, lower.tail = FALSE))
}

diagnosed <- function(x, inputs) {
  n <- nrow(x)
  p <- ncol(x)
  distances <- stats::mahalanobis(scale(shifted(x)), rep(0, p), stats::cor(x))
  limit <- (n - 1)^2 / n * stats::qbeta(inputs$outlier_quantile, p / 2, (n - p - 1) / 2)
  beyond_fences <- function(v) {
    quartiles <- stats::quantile(v, c(0.25, 0.75), names = FALSE)
    reach <- 1.5 * diff(quartiles) * (1 + 1e-9)
    sum(v < quartiles[1] - reach | v > quartiles[2] + reach)
  }
  list(means = colMeans(x), sds = apply(x, 2, stats::sd), correlations = c(stats::cor(x)),
       outliers = c(sum(distances > limit), apply(x, 2, beyond_fences)))
}

mardia <- function(x) {
  fit <- psych::mardia(scale(shifted(x)), plot = FALSE)
  c(fit$b1p, fit$b2p, fit$p.skew, fit$p.kurt)
}

# The same two moments without psych's n by n matrix, for more rows than that could hold.
mardia_of_many <- function(x) {
  z <- scale(shifted(x)) %*% solve(chol(stats::cor(x)))
  third <- vapply(seq_len(ncol(z)), function(j) sum((crossprod(z * z[, j], z) / nrow(z))^2), 0)
  c(sum(third), mean(rowSums(z^2)^2), NaN, NaN)
}

normality <- function(inputs) {
  x <- inputs$whole
  p <- ncol(x)
  whole <- c(diagnosed(x, inputs), list(
    mardia = if (nrow(x) <= 5000) mardia(x) else mardia_of_many(x),
    henze_zirkler = henze_zirkler(x[inputs$henze_zirkler_rows, , drop = FALSE]),
    royston = royston(x[inputs$royston_rows, , drop = FALSE])
  ))
  if (is.null(inputs$ends)) return(list(whole = whole))
  windows <- each_window(inputs, max(4, p + 2), function(x, last) {
    plain <- list(means = colMeans(x), sds = apply(x, 2, stats::sd),
                  correlations = c(suppressWarnings(stats::cor(x))))
    if (!varying(x) || min(eigen(stats::cor(x), TRUE, TRUE)$values) < 1e-10) return(plain)
    c(diagnosed(x, inputs), list(mardia = mardia(x), henze_zirkler = henze_zirkler(x),
                                 royston = if (nrow(x) <= 2000) royston(x)))
  })
  sizes <- c(rows = 1, means = p, sds = p, correlations = p * p, outliers = p + 1, mardia = 4,
             henze_zirkler = 2, royston = 2)
  list(whole = whole,
       windows = Map(function(field, size) stacked(windows, field, size), names(sizes), sizes))
}

reference <- function(inputs) if (is.null(inputs$whole)) dpca(inputs) else normality(inputs)
