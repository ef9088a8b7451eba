"""Dynamic PCA, its diagnostics, and the steps that prepare hourly monitor files for it."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.floors import parsing
from benchmarks.scenario import Peer, RPeer, Scenario

WINDOW_DAYS, FEWEST_ROWS = 45, 36
POLLUTANTS = ["O3", "CO", "NO2", "SO2", "PM2.5"]
PARTS = ["year", "month", "day", "hour"]
USED = [*PARTS, *POLLUTANTS, "station"]
START = np.datetime64("2013-03-01T00", "us")
HOUR = np.timedelta64(1, "h")


def series(days: int, variables: int = 5) -> dict[str, Any]:
    generator = np.random.default_rng(0)
    values = generator.standard_normal((24 * days, variables + 1))
    values = values[:, 1:] + values[:, :1] * np.linspace(0.5, 2, variables)
    columns = {f"x{at}": column for at, column in enumerate(values.T, 1)}
    return {"time": START + HOUR * np.arange(24 * days), **columns}


def by_hour(table: Any) -> np.ndarray:
    """Hours by days by variables."""
    x = table.drop(columns="time").to_numpy()
    return np.ascontiguousarray(x.reshape(-1, 24, x.shape[1]).transpose(1, 0, 2))


def numpy_loop(table: Any, days: int = WINDOW_DAYS) -> np.ndarray:
    hours, fewest = by_hour(table), round(0.8 * days)
    p = hours.shape[2]
    values = np.empty((24, hours.shape[1] - fewest + 1, p))
    vectors = np.empty((*values.shape[:2], p, 5))
    for hour, x in enumerate(hours):
        for at, end in enumerate(range(fewest, len(x) + 1)):
            window = x[max(0, end - days) : end]
            window = window - window.mean(axis=0)
            scatter = window.T @ window
            spread = np.sqrt(scatter.diagonal())
            values[hour, at], found = np.linalg.eigh(scatter / spread / spread[:, None])
            vectors[hour, at] = found[:, -5:]
    return values[..., -1].mean(axis=1) / p


def batched_eigen(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All of an hour's windows at once, from running sums: which have enough complete rows, and
    their eigenvalues and eigenvectors.
    """
    complete = ~np.isnan(x).any(axis=1, keepdims=True)
    z = np.where(complete, np.column_stack([np.ones(len(x)), x]), 0)
    sums = np.cumsum(z[:, :, None] * z[:, None], axis=0)
    sums[WINDOW_DAYS:] -= sums[:-WINDOW_DAYS].copy()
    enough = sums[:, 0, 0] >= FEWEST_ROWS
    sums = sums[enough]
    scatter = sums[:, 1:, 1:] - sums[:, 1:, :1] * sums[:, :1, 1:] / sums[:, :1, :1]
    spread = np.sqrt(scatter.diagonal(axis1=1, axis2=2))
    return enough, *np.linalg.eigh(scatter / spread[:, None] / spread[:, :, None])


def means_only(table: Any) -> list[float]:
    return [batched_eigen(x)[1][:, -1].mean() / x.shape[1] for x in by_hour(table)]


def numpy_batched(hours: np.ndarray, times: Any, kept: int, out: Path | None) -> np.ndarray:
    """Every window's shares and signed directions. It writes two of eigenspec's seven tables."""
    _, days, p = hours.shape
    shares, directions = np.full((days, 24, kept), np.nan), np.full((days, 24, p, kept), np.nan)
    for hour, x in enumerate(hours):
        enough, values, vectors = batched_eigen(x)
        vectors = vectors[:, :, : -kept - 1 : -1]
        anchors = np.abs(vectors).mean(axis=0).argmax(axis=0)
        directions[enough, hour] = vectors * np.sign(vectors[:, anchors, np.arange(kept)])[:, None]
        shares[enough, hour] = values[:, : -kept - 1 : -1] / p
    if out:
        import polars as pl

        variables = pl.Series("variable", [f"x{at}" for at in range(p)]).gather(
            np.tile(np.arange(p), len(times))
        )
        for name, table, labels in (
            ("explained_variance", shares, [pl.Series("time", times)]),
            ("directions", directions, [pl.Series("time", np.repeat(times, p)), variables]),
        ):
            frame = pl.DataFrame(table.reshape(-1, kept), nan_to_null=True)
            frame.with_columns(labels).write_csv(out / f"{name}.csv")
    return np.nanmean(shares[:, :, 0], axis=0)


def numpy_windows(table: Any, out: Path | None = None) -> np.ndarray:
    return numpy_batched(by_hour(table), table["time"].to_numpy("datetime64[us]"), 5, out)


def r_windows(days: int, body: str) -> str:
    """The mean, for each hour, of `body` on each window `w`."""
    return f"""function(d) {{
      x <- as.matrix(d[-1])
      sapply(1:24, function(hour) {{
        own <- x[seq(hour, nrow(x), 24), ]
        mean(sapply({round(0.8 * days)}:nrow(own), function(end) {{
          w <- own[max(1, end - {days - 1}):end, ]
          {body}
        }}))
      }})
    }}"""


PRCOMP = "prcomp(w, scale. = TRUE)$sdev[1]^2 / ncol(w)"
SIZES = {"small": 90, "usual": 1095, "tenfold": 10950}


def windowed(method: str, days: int = WINDOW_DAYS, **options: Any) -> dict[str, Any]:
    return {"method": method, "time": "time", "window": f"{days}d", "cycle": "hour", **options}


def first_share(table: Any) -> Any:
    return table("dpca", "cycle_means")["PC1"]


def pingouin_loop(table: Any) -> list[float]:
    from pingouin import multivariate_normality

    ends = range(FEWEST_ROWS, len(table) // 24 + 1)
    return [
        np.mean([multivariate_normality(x[max(0, end - WINDOW_DAYS) : end]).hz for end in ends])
        for x in by_hour(table)
    ]


def mean_henze_zirkler(table: Any) -> Any:
    statistics = table("normality", "statistics")["henze_zirkler"].to_numpy()
    return np.nanmean(statistics.reshape(-1, 24), axis=0)


def monitor_files(size: tuple[int, int]) -> list[dict[str, Any]]:
    """In the layout of the Beijing multi-site files: 18 columns, with 3% of readings missing."""
    (sites, days), generator = size, np.random.default_rng(1)
    times = START + HOUR * np.arange(24 * days)
    months, n = times.astype("datetime64[M]"), len(times)
    parts = {
        "No": np.arange(1, n + 1),
        "year": months.astype(int) // 12 + 1970,
        "month": months.astype(int) % 12 + 1,
        "day": (times.astype("datetime64[D]") - months).astype(int) + 1,
        "hour": np.arange(n) % 24,
    }
    regional = 0.5 * generator.standard_normal((6, n)) + 0.6 * generator.standard_normal(n)
    files = []
    for site in range(sites):
        readings = np.round(np.exp(4 + regional + 0.2 * generator.standard_normal((6, n))))
        for column in readings:
            for first in generator.integers(1, n, n // 130):
                column[first : first + generator.choice([1, 1, 1, 2, 3, 4, 5, 14])] = np.nan
        weather = np.round(generator.normal(10, 5, (5, n)), 1)
        files.append(
            parts
            | dict(zip([*POLLUTANTS, "PM10"], readings, strict=True))
            | dict(zip(["TEMP", "PRES", "DEWP", "RAIN", "WSPM"], weather, strict=True))
            | {"wd": generator.choice(["N", "NNW", "SE"], n), "station": [f"site{site:02}"] * n}
        )
    return files


def pandas_filled(table: Any) -> Any:
    import pandas as pd
    from scipy.interpolate import PchipInterpolator

    sites = []
    for _, site in table.set_index(pd.to_datetime(table[PARTS])).groupby("station"):
        site = site[POLLUTANTS].asfreq("h")
        values = site.to_numpy(copy=True)
        for column in values.T:
            known, gaps = np.flatnonzero(~np.isnan(column)), np.flatnonzero(np.isnan(column))
            gaps = gaps[(gaps > known[0]) & (gaps < known[-1])]
            gaps = gaps[np.diff(known)[np.searchsorted(known, gaps) - 1] <= 5]
            column[gaps] = PchipInterpolator(known, column[known])(gaps)
        sites.append(pd.DataFrame(values, site.index))
    return pd.concat(sites)


def pandas_pipeline(pattern: str, out: Path | None = None) -> np.ndarray:
    from glob import glob

    import pandas as pd

    paths = sorted(glob(pattern))  # noqa: PTH207
    table = pd.concat([pd.read_csv(path, usecols=USED, engine="pyarrow") for path in paths])
    logs = np.log1p(pandas_filled(table.reset_index(drop=True)).groupby(level=0).median())
    changes = (logs - logs.shift(freq="1D")).reindex(logs.index)
    hours = changes.to_numpy().reshape(-1, 24, len(POLLUTANTS)).transpose(1, 0, 2)
    return numpy_batched(hours, changes.index.to_numpy("datetime64[us]"), 2, out)


def pandas_lagged(table: Any) -> np.ndarray:
    import pandas as pd

    now = table.set_index("time")
    x = pd.concat([now, *(now.shift(freq=lag).reindex(now.index) for lag in ("1h", "2h"))], axis=1)
    return np.linalg.eigvalsh(np.corrcoef(x.dropna().to_numpy().T))[::-1]


# Base R has no PCHIP, so the slopes are written out for its Hermite spline.
R_PIPELINE = """function(d) {
  hour <- as.numeric(as.Date(paste(d$year, d$month, d$day, sep = "-"))) * 24 + d$hour
  hour <- hour - min(hour) + 1
  sites <- split(seq_along(hour), d$station)
  filled <- function(y) {
    x <- which(!is.na(y)); h <- diff(x); m <- diff(y[x]) / h; k <- length(h)
    a <- 2 * h[-1] + h[-k]; b <- h[-1] + 2 * h[-k]
    inner <- ifelse(m[-1] * m[-k] > 0, (a + b) / (a / m[-k] + b / m[-1]), 0)
    end <- function(i, j) median(c(0, 3 * m[i],
                                   ((2 * h[i] + h[j]) * m[i] - h[i] * m[j]) / (h[i] + h[j])))
    gaps <- which(is.na(y))
    gaps <- gaps[which(c(NA, h, NA)[findInterval(gaps, x) + 1] <= 5)]
    replace(y, gaps, splinefunH(x, y[x], c(end(1, 2), inner, end(k, k - 1)))(gaps))
  }
  x <- sapply(c("O3", "CO", "NO2", "SO2", "PM2.5"), function(name) {
    wide <- sapply(sites, function(own) {
      filled(replace(rep(NA, max(hour)), hour[own], d[[name]][own]))
    })
    sorted <- matrix(wide[order(row(wide), wide)], ncol(wide))
    n <- pmax(1, colSums(!is.na(sorted))); at <- seq_along(n)
    log1p((sorted[cbind((n + 1) %/% 2, at)] + sorted[cbind(n %/% 2 + 1, at)]) / 2)
  })
  x <- rbind(matrix(NA, 24, 5), diff(x, 24))
  sapply(1:24, function(h) {
    own <- x[seq(h, nrow(x), 24), ]
    mean(na.rm = TRUE, sapply(36:nrow(own), function(end) {
      w <- own[max(1, end - 44):end, ]
      w <- w[complete.cases(w), , drop = FALSE]
      if (nrow(w) < 36) NA else prcomp(w, scale. = TRUE)$sdev[1]^2 / 5
    }))
  })
}"""

R_HENZE_ZIRKLER = """n <- nrow(w); p <- ncol(w); b2 <- ((2 * p + 1) * n / 4)^(2 / (p + 4)) / 2
  z <- scale(w, scale = FALSE) %*% solve(chol(cov(w) * (n - 1) / n))
  1 + 2 * sum(exp(-b2 / 2 * dist(z)^2)) / n + n * (1 + 2 * b2)^(-p / 2) -
    2 * (1 + b2)^(-p / 2) * sum(exp(-b2 / (2 + 2 * b2) * rowSums(z^2)))"""
R_LAGGED = "function(d) eigen(cor(embed(as.matrix(d[-1]), 3)), TRUE, TRUE)$values"
MONITOR_FLOOR = partial(parsing, USED)
ON_TIME = {"columns": POLLUTANTS, "time": "time"}

SCENARIOS = [
    Scenario(
        "dpca",
        SIZES,
        series,
        {"analyses": [windowed("dpca")]},
        first_share,
        [
            Peer("NumPy loop", numpy_loop, target=5),
            Peer("NumPy batched", numpy_windows, writes=True),
            Peer("NumPy batched, means only", means_only),
            RPeer("prcomp loop", r_windows(WINDOW_DAYS, PRCOMP), target=25),
        ],
    ),
    Scenario(
        "dpca, windows of 450 days",
        {**SIZES, "small": 500},
        series,
        {"analyses": [windowed("dpca", 450)]},
        first_share,
        [
            Peer("NumPy loop", partial(numpy_loop, days=450)),
            RPeer("prcomp loop", r_windows(450, PRCOMP)),
        ],
        modes=("memory",),
    ),
    Scenario(
        "dpca, 50 variables",
        {"small": 50, "usual": 365, "tenfold": 3650},
        partial(series, variables=50),
        {"analyses": [windowed("dpca")]},
        first_share,
        [
            Peer("NumPy loop", numpy_loop, sizes=("small", "usual")),
            RPeer("prcomp loop", r_windows(WINDOW_DAYS, PRCOMP)),
        ],
        modes=("memory",),
    ),
    Scenario(
        "dpca from monitor files",
        {"small": (3, 90), "usual": (12, 1461), "tenfold": (120, 1461)},
        monitor_files,
        {
            "prepare": [
                {"method": "timestamp", "columns": PARTS},
                {"method": "fill_gaps", **ON_TIME, "by": "station", "max_gap": 4},
                {"method": "aggregate", "columns": POLLUTANTS, "by": "time"},
                {"method": "log", "columns": POLLUTANTS, "shift": 1},
                {"method": "difference", **ON_TIME, "lag": "1d"},
            ],
            "analyses": [windowed("dpca", columns=POLLUTANTS, components=2, align="anchor")],
        },
        first_share,
        [
            Peer("pandas, SciPy and batched NumPy", pandas_pipeline, "path", 2, writes=True),
            RPeer("base R", R_PIPELINE),
            Peer("parsing alone", MONITOR_FLOOR, "path", floor=True),
        ],
        takes="path",
        judged=2,
        repeat_seconds=4,
        rounds=15,
    ),
    Scenario(
        "normality on windows",
        SIZES,
        series,
        {"analyses": [windowed("normality")]},
        mean_henze_zirkler,
        [
            Peer("pingouin loop, one test", pingouin_loop, sizes=("small", "usual")),
            RPeer(
                "base R loop, one test",
                r_windows(WINDOW_DAYS, R_HENZE_ZIRKLER),
            ),
        ],
    ),
    Scenario(
        "lag, then pca",
        SIZES,
        series,
        {
            "prepare": [{"method": "lag", "columns": "x*", "time": "time", "lag": ["1h", "2h"]}],
            "analyses": [{"method": "pca"}],
            "output": {"rows": "none"},
        },
        lambda table: table("pca", "eigenvalues")["eigenvalue"],
        [Peer("pandas and NumPy", pandas_lagged), RPeer("embed and eigen", R_LAGGED)],
    ),
]
