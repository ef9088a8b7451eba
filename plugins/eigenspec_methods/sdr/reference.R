# Eigenvalues, directions and statistics from the definitions, on dr's slices. This serves where dr
# cannot: with sampling weights, and for partial SIR with its levels weighted by size.
by_definition <- function(inputs, slices) {
  x <- inputs$x
  p <- ncol(x)
  w <- if (is.null(inputs$weights)) rep(1, nrow(x)) else inputs$weights
  w <- w / sum(w)
  n <- 1 / sum(w^2)
  x <- stats::lm.wfit(outer(inputs$level, unique(inputs$level), "==") + 0, x, w)$residuals
  whitener <- solve(qr.R(qr(sqrt(w) * x, tol = 0)))
  z <- x %*% whitener
  if (inputs$method %in% c("phdres", "phdy")) {
    r <- stats::lm.wfit(cbind(rep(1, nrow(z)), if (inputs$method == "phdres") z), inputs$y, w)$residuals
    parts <- list(crossprod(z, w * r * z))
  } else {
    parts <- lapply(split(seq_along(w), slices), function(at) {
      slice <- stats::cov.wt(z[at, ], w[at], method = "ML")
      sqrt(sum(w[at])) * if (inputs$method == "save") diag(p) - slice$cov else slice$center
    })
  }
  spectrum <- function(parts) {
    kernel <- if (is.null(slices)) parts[[1]] else Reduce(`+`, lapply(parts, tcrossprod))
    found <- eigen(kernel, symmetric = TRUE)
    order <- order(-abs(found$values))
    list(values = found$values[order], vectors = found$vectors[, order])
  }
  found <- spectrum(parts)
  statistics <- sapply(seq_len(inputs$most), function(first) {
    rest <- found$vectors[, first:p, drop = FALSE]
    switch(inputs$method,
      sir = n * sum(found$values[first:p]),
      save = n / 2 * sum(sapply(parts, function(a) sum((t(rest) %*% a %*% rest)^2))),
      (n - 1) * sum(found$values[first:p]^2) / (2 * sum(w * r^2))
    )
  })
  d <- seq_len(inputs$most) - 1
  pairs <- (p - d) * (p - d + 1) / 2
  levels <- length(unique(inputs$level))
  df <- switch(inputs$method,
    sir = (p - d) * (length(parts) - d - levels), save = (length(parts) - 1) * pairs, pairs
  )
  coordinates <- NULL
  if (inputs$method == "sir") {
    omega <- 1 - c(found$values, numeric(length(parts)))[seq_len(length(parts) - levels)]
    coordinates <- t(sapply(seq_len(p), function(j) {
      own <- stats::lm.wfit(x[, -j, drop = FALSE], x[, j], w)$residuals
      between <- sum(tapply(w * own, slices, sum)^2 / tapply(w, slices, sum))
      statistic <- n * between / sum(w * own^2)
      nu <- sum(omega)^2 / sum(omega^2)
      c(statistic, stats::pchisq(statistic * nu / sum(omega), nu, lower.tail = FALSE))
    }))
  }
  if (inputs$equal) {
    shares <- tapply(stats::ave(w, inputs$level, FUN = sum), slices, mean)
    found <- spectrum(Map(function(part, share) part / sqrt(share * levels), parts, shares))
  }
  list(
    values = found$values,
    directions = whitener %*% found$vectors,
    tests = cbind(statistics, df, stats::pchisq(statistics, df, lower.tail = FALSE)),
    coordinates = coordinates,
    center = inputs$origin + colSums(w * inputs$x),
    covariance = crossprod(sqrt(w) * x)
  )
}

from_dr <- function(inputs) {
  # No result depends on the units, but dr's partial SIR loses digits when they differ widely.
  rows <- order(inputs$level)
  x <- scale(inputs$x[rows, ])
  colnames(x) <- paste0("x", seq_len(ncol(x)))
  settings <- list(x, inputs$y[rows], rep(1, nrow(x)), method = inputs$method, numdir = inputs$most)
  if (!is.null(inputs$slices)) settings$nslices <- inputs$slices
  if (inputs$grouped) settings <- c(settings, list(group = inputs$level[rows], pool = TRUE))
  fit <- do.call(dr::dr.compute, settings)
  tests <- as.matrix(dr::dr.test(fit, numdir = inputs$most))
  # dr offers the general test for residuals only, but its routine serves the response too.
  if (inputs$method == "phdy") tests <- cbind(tests, dr:::dr.test2.phdres(fit, tests[, 1])[, 2])
  coordinates <- if (!is.null(inputs$slices)) {
    t(sapply(seq_len(ncol(x)), function(j) {
      test <- dr::dr.coordinate.test(fit, diag(ncol(x))[, -j, drop = FALSE])
      c(test[[1]], test[[length(test)]])
    }))
  }
  list(
    values = fit$evalues,
    directions = fit$evectors / attr(x, "scaled:scale"),
    tests = tests[, unique(c(1:3, ncol(tests))), drop = FALSE],
    coordinates = coordinates
  )
}

reference <- function(inputs) {
  # lm.wfit and dr lose digits to large means. Taking away a row is exact there, as a mean is not.
  inputs$origin <- inputs$x[1, ]
  inputs$x <- sweep(inputs$x, 2, inputs$origin)
  slices <- NULL
  if (!is.null(inputs$slices)) {
    within <- stats::ave(inputs$y, inputs$level, FUN = function(y) {
      dr::dr.slices(y, inputs$slices)$slice.indicator
    })
    slices <- interaction(within, inputs$level, drop = TRUE)
  }
  list(
    slices = if (!is.null(slices)) t(sapply(split(inputs$y, slices), function(y) c(length(y), range(y)))),
    defined = by_definition(inputs, slices),
    dr = if (is.null(inputs$weights)) from_dr(inputs)
  )
}
