# Writes shapes.RData: tables whose columns are more than plain vectors.
columns <- data.frame(a = c(1, 2, 3))
columns$scaled <- scale(columns["a"])
columns$pair <- cbind(low = c(1, 2, 3), high = c(4L, NA, 6L))
columns$series <- ts(c(7, 8, 9), start = 2000)
series <- ts(cbind(u = c(1, 2), v = c(3, 4)), start = c(2000, 1), frequency = 12)
named <- data.frame(rowname = c("x", "y"), a = c(1, 2), row.names = c("p", "q"))
save(columns, series, named, file = "shapes.RData")
