"""The main job: a 5,882,208 by 25 table of monitor readings, from the file to the results."""

from dataclasses import replace
from functools import partial
from glob import glob
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.scenario import Peer, RPeer, Scenario

ROWS = 5_882_208
MEASURES = """aqi so2 co o3 o3_8hr pm10 pm2.5 no2 nox no windspeed winddirec co_8hr pm2.5_avg
    pm10_avg so2_avg longitude latitude""".split()  # noqa: SIM905
KEPT = 5
GROUPS = 1000


def simulate(rows: int) -> dict[str, Any]:
    import polars as pl

    generator = np.random.default_rng(0)
    sources = generator.standard_normal((rows, KEPT), dtype=np.float32)
    site = generator.integers(0, GROUPS, rows)

    def text(*words: str) -> pl.Series:
        return pl.Series(words).gather(site % len(words))

    hours = np.datetime64("2024-08-31T23", "ms") - np.arange(rows) // 84 * np.timedelta64(1, "h")
    table = {
        "date": pl.Series(hours).dt.to_string("%Y-%m-%d %H:%M"),
        "sitename": text("Harbour", "Old Town", "Airfield", "Ridge"),
        "county": text("North County", "South City", "Lake County"),
        "pollutant": text("PM2.5", "O3", "PM10"),
        "status": text("Good", "Moderate", "Good"),
    }
    for at, name in enumerate(MEASURES):
        weights = 0.1 * generator.standard_normal(KEPT) + 0.4 * (np.arange(KEPT) == at % KEPT)
        values = generator.choice([3, 30]) * np.exp(
            sources @ weights + 0.25 * generator.standard_normal(rows)
        )
        table[name] = np.where(
            generator.random(rows) < 0.005, np.nan, values.round(2 if at < 3 else 1)
        )
    return table | {"unit": pl.Series([None], dtype=pl.String).gather(site * 0), "siteid": site}


def _fit(x: Any) -> Any:
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(
        StandardScaler(copy=False), PCA(KEPT, svd_solver="covariance_eigh", copy=False)
    ).fit(x)


def _scan(path: str, *more: str) -> Any:
    import polars as pl

    rows = pl.scan_parquet(path) if path.endswith("parquet") else pl.scan_csv(path)
    return rows.with_row_index("row", 1).select(*more, *MEASURES) if more else rows.select(MEASURES)


def with_polars(path: str) -> Any:
    return _fit(_scan(path).drop_nulls().collect(engine="streaming").to_numpy())[
        -1
    ].explained_variance_ratio_


def with_pandas(path: str) -> Any:
    import pandas as pd

    table = pd.read_csv(*glob(path), usecols=MEASURES, engine="pyarrow")  # noqa: PTH207
    return _fit(table.dropna().to_numpy())[-1].explained_variance_ratio_


def parsing_alone(path: str) -> None:
    from pyarrow import csv

    csv.read_csv(*glob(path), convert_options=csv.ConvertOptions(include_columns=MEASURES))  # noqa: PTH207


def with_scores(path: str) -> Any:
    import polars as pl

    table = _scan(path, "row").drop_nulls().collect(engine="streaming")
    x = table.select(MEASURES).to_numpy(writable=True)
    # The scaler has standardised x in place.
    pca = _fit(x)[-1]
    scores = pl.DataFrame(x @ pca.components_.T).with_columns(table["row"])
    scores.write_csv(Path(path).with_name("scores.csv"))
    return pca.explained_variance_ratio_


def by_group(spectrum: Any, path: str) -> Any:
    """It writes two tables where eigenspec writes seven and saves the fits."""
    import polars as pl

    table = _scan(path, "siteid").drop_nulls().collect()
    groups = table.partition_by("siteid", as_dict=True, include_key=False)
    fits = [spectrum(groups[key].select(MEASURES).to_numpy()) for key in sorted(groups)]
    for name, parts in zip(("eigenvalues", "directions"), zip(*fits, strict=True), strict=True):
        pl.DataFrame(np.concatenate(parts)).write_csv(Path(path).with_name(f"{name}.csv"))
    return [values[0] for values, _ in fits]


def _by_numpy(x: Any) -> Any:
    values, vectors = np.linalg.eigh(np.corrcoef(x.T))
    return values[::-1], vectors[:, : -KEPT - 1 : -1]


def _by_sklearn(x: Any) -> Any:
    pca = _fit(x)[-1]
    return pca.explained_variance_ratio_ * len(MEASURES), pca.components_.T


def _shares(table: Any) -> Any:
    return table("pca", "eigenvalues")["proportion"][:KEPT]


R_COLUMNS = f"c({', '.join(map(repr, MEASURES))})"
IN_R = f"""function(d) {{
  x <- as.matrix(d[{R_COLUMNS}])
  x <- x[complete.cases(x), ]
  fit <- prcomp(x, scale. = TRUE, retx = FALSE)
  r <- cor(x)
  psych::KMO(r)
  psych::cortest.bartlett(r, nrow(x))
  psych::principal(r, {KEPT}, n.obs = nrow(x))
  (fit$sdev^2 / ncol(x))[1:{KEPT}]
}}"""
PCA = {"method": "pca", "columns": MEASURES, "components": KEPT}
POLARS = Peer("Polars + scikit-learn", with_polars, "path")

MAIN = Scenario(
    "large CSV: adequacy, pca, factor",
    {"small": ROWS // 1000, "usual": ROWS},
    simulate,
    {"analyses": [{"method": "adequacy", "columns": MEASURES}, PCA, {**PCA, "method": "factor"}]},
    _shares,
    [
        replace(POLARS, target=2),
        Peer("pandas + scikit-learn", with_pandas, "path", target=2),
        RPeer("R: fread, prcomp, psych", IN_R, target=10),
        Peer("pyarrow parsing alone", parsing_alone, "path", target=1 / 1.5, floor=True),
    ],
    modes=["command"],
    repeat_seconds=9,
)
TENTH = {"small": ROWS // 1000, "usual": ROWS // 10, "tenfold": ROWS}

SCENARIOS = [
    MAIN,
    replace(
        MAIN,
        name="large CSV with scores written",
        spec={"analyses": [PCA], "output": {"rows": "csv"}},
        peers=[Peer("Polars + scikit-learn", with_scores, "path", target=2)],
    ),
    replace(MAIN, name="large Parquet", file="parquet", peers=[POLARS], repeat_seconds=None),
    replace(MAIN, name="gzip CSV", file="csv.gz", sizes=TENTH, peers=[POLARS], repeat_seconds=None),
    replace(
        MAIN,
        name="pca by 1,000 groups",
        sizes={**TENTH, "small": ROWS // 100},
        spec={"analyses": [{**PCA, "by": "siteid"}]},
        answer=lambda table: table("pca", "eigenvalues").query("component == 'PC1'")["eigenvalue"],
        peers=[
            Peer("Polars + NumPy loop", partial(by_group, _by_numpy), "path"),
            Peer("Polars + scikit-learn loop", partial(by_group, _by_sklearn), "path"),
        ],
        repeat_seconds=None,
    ),
]
