"""Reads the sites and settles what the options leave to the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenspec.plugin import (
    Array,
    Chunk,
    InputError,
    Rows,
    as_labels,
    counted,
    in_label_order,
    listed,
    require_memory,
    require_rows,
)
from eigenspec_methods.common.overflow import require_squarable
from eigenspec_methods.predictive.design import FEWEST_AT_LEVEL, varied
from eigenspec_methods.predictive.fitting import Training, training_of
from eigenspec_methods.predictive.folds import locations, random_folds, spatial_blocks
from eigenspec_methods.predictive.options import AdaptiveOptions, Blocks, SharedOptions
from eigenspec_methods.predictive.problem import Settings, Sites

COMPONENTS = 3
COVARIATE_COMPONENTS = 10
FEWEST_SITES = 5


@dataclass(frozen=True)
class Study:
    """The sites, in an order that depends on their values alone, and how to fit them."""

    training: Training
    settings: Settings
    # Each site's fold, unless there is no cross-validation.
    folds: Array | None
    # The names of the columns of `sites.covariates`, and the levels that may get a dummy.
    covariates: Sequence[str]
    levels: Mapping[str, Sequence[str]]
    # Covariates that were not used, with the reason.
    dropped: Mapping[str, str]
    # How many sites each covariate cost by its gaps.
    gaps: Mapping[str, int]

    @property
    def sites(self) -> Sites:
        return self.training.sites


def covariate_matrix(
    chunk: Chunk, names: Sequence[str], levels: Mapping[str, Sequence[str]]
) -> Array:
    """Numbers as they are, and each level as its position in `levels`, or −1."""
    if not any(name in levels for name in names):
        return chunk.matrix(names)
    return np.array(
        [chunk.codes(n, levels[n]) if n in levels else chunk.column(n) for n in names], float
    ).T


def study_of(rows: Rows, options: SharedOptions) -> Study:
    names = sorted({*options.covariates, *options.categorical})
    _check_roles(rows, options, names)
    chunk = _collect(rows, options)
    require_rows(chunk.size, FEWEST_SITES)
    levels = {
        name: _levels(chunk, name)
        for name in names
        if name in options.categorical or rows.kinds[name] in ("text", "code")
    }
    chunk = chunk.packed([name for name in names if name not in levels])
    gaps = chunk.gaps(names)[1]
    # A covariate that screening drops anyway must not cost the sites where it is missing.
    every_level = {name: [*common, *rare] for name, (common, rare) in levels.items()}
    patchy = np.nan_to_num(covariate_matrix(chunk, list(gaps), every_level), nan=-1e300)
    dropped = {
        name: "all missing" if gaps[name] == chunk.size else "mostly missing or one value"
        for name, usable in zip(gaps, varied(patchy, options.screen), strict=True)
        if not usable
    }
    names = [name for name in names if name not in dropped]
    complete, gaps = chunk.gaps(names)
    chunk = chunk if complete is None else chunk.take(complete)
    if gaps and chunk.size < FEWEST_SITES:
        raise InputError(f"too few sites have every covariate. {gap_advice(gaps)}", "covariates")
    sites = Sites(
        chunk.matrix(options.columns),
        covariate_matrix(chunk, names, every_level),
        np.array([name in levels for name in names], bool),
        chunk.matrix(options.coordinates),
    )
    keys = np.hstack([sites.pollutants[:, np.argsort(options.columns)], sites.covariates, sites.xy])
    require_squarable(keys, [*sorted(options.columns), *names, *options.coordinates])
    sites = sites.take(np.lexsort(keys.T))
    folds = _folds(sites, options, rows.seed)
    settings = _settings(options, rows.seed)
    training = training_of(sites, settings)
    used = {names[at] for at in training.design.encoder.kept}
    flat = f"one value at over {options.screen:.0%} of sites" if options.screen < 1 else "constant"
    for name in (name for name in names if name not in used):
        rare = name in levels and not levels[name][0]
        dropped[name] = f"no level at {FEWEST_AT_LEVEL} sites" if rare else flat
    return Study(
        training, _sized(settings, options, training, folds), folds, names,
        {name: common for name, (common, _) in levels.items() if name in used},
        dict(sorted(dropped.items())), gaps,
    )  # fmt: skip


def gap_advice(gaps: Mapping[str, int]) -> str:
    worst = (f"{name} ({count:,})" for name, count in Counter(gaps).most_common(5))
    return f"Most often missing: {listed(worst)}. Leave such covariates out to keep those sites."


def _check_roles(rows: Rows, options: SharedOptions, covariates: Sequence[str]) -> None:
    if not covariates and not options.splines:
        raise InputError(
            "there is nothing to predict from. Give `covariates`, or `coordinates` and `splines`.",
            "covariates",
        )
    if len(options.coordinates) not in (0, 2):
        raise InputError("`coordinates` must be two columns: easting and northing.", "coordinates")
    if both := [name for name in options.columns if name in {*covariates, *options.coordinates}]:
        raise InputError(
            f"{listed(map(repr, both))} would be predicted from itself. A column cannot be both a "
            "pollutant and a covariate or coordinate.",
            "covariates",
        )
    if times := [name for name in covariates if rows.kinds[name] == "time"]:
        raise InputError(
            f"column {times[0]!r} holds times, and a covariate must be numbers or text. Leave it "
            "out, or `derive` a number from it.",
            "covariates",
        )


def _collect(rows: Rows, options: SharedOptions) -> Chunk:
    """Every site with its coordinates and its pollutants, or some of them if that is enough."""
    required = options.columns if options.incomplete == "drop" else ()
    rows = rows.requiring([*required, *options.coordinates])
    width = len(rows.columns)

    def merge(held: list[Chunk], more: list[Chunk]) -> list[Chunk]:
        held += more
        mend = "This method wants one row for each site: `aggregate` or `sample` first."
        require_memory(4 * width * sum(part.size for part in held), "holding the sites", mend)
        return held

    chunk = Chunk.concat(rows.reduce(lambda chunk: [chunk], merge, key=("sites", rows.columns)))
    chunk = chunk.packed(options.columns)
    if rows.ids:
        keys = rows.frame(rows.ids).drop_nulls()
        if len(repeated := keys.filter(keys.is_duplicated())):
            key = listed(f"{column.name} = {as_labels(column)[0]}" for column in repeated)
            raise InputError(
                f"duplicate site keys: {counted(len(repeated), 'row')} share theirs with another, "
                f"such as {key}. A site must be one row, or it would help to predict itself. "
                "`aggregate` the rows, fit `by` what tells them apart, or correct `id`."
            )
    if chunk.gaps(options.columns)[0] is None:
        return chunk
    return chunk.take(np.flatnonzero(np.isfinite(chunk.matrix(options.columns)).any(axis=1)))


def _levels(chunk: Chunk, name: str) -> tuple[list[str], list[str]]:
    """Those common enough for a dummy, and the rest, which the result must not hold."""
    counts = Counter(as_labels(chunk.series(name)).drop_nulls())
    ordered = in_label_order(counts)
    common = [level for level in ordered if counts[level] >= FEWEST_AT_LEVEL]
    return common, [level for level in ordered if counts[level] < FEWEST_AT_LEVEL]


def _folds(sites: Sites, options: SharedOptions, seed: int) -> Array | None:
    places = locations(sites)
    if (count := places.max() + 1) < FEWEST_SITES:
        raise InputError(
            f"the sites lie at only {counted(count, 'location')}, and at least {FEWEST_SITES} are "
            "needed. Check `coordinates`.",
            "coordinates",
        )
    if options.cv in ("loo", "none"):
        return places if options.cv == "loo" else None
    asked = options.cv.blocks if isinstance(options.cv, Blocks) else int(options.cv)
    if asked > count:
        raise InputError(
            f"{asked} folds need as many sites, and there are {count}. Use `cv: loo`.", "cv"
        )
    if isinstance(options.cv, Blocks):
        return spatial_blocks(sites, asked)
    return random_folds(sites, asked, seed)


def _settings(options: SharedOptions, seed: int) -> Settings:
    shared = ("predictor", "splines", "hold_splines", "screen", "l1_ratio", "tolerance",
              "max_iterations")  # fmt: skip
    return Settings(
        names=options.columns,
        components=options.components or COMPONENTS,
        k=options.covariate_components or COVARIATE_COMPONENTS,
        adaptive=isinstance(options, AdaptiveOptions),
        constrain=getattr(options, "constrain", True),
        fill=options.incomplete == "keep",
        penalty=options.penalty if options.sparse else options.penalty or 0.0,
        seed=seed,
        **{name: getattr(options, name) for name in shared},
    )


def _sized(
    settings: Settings, options: SharedOptions, training: Training, folds: Array | None
) -> Settings:
    """Caps the default sizes at what the data allow, and refuses given ones beyond it."""
    rank, held, count = training.design.rank, settings.held, len(training.sites)
    if not rank + held:
        raise InputError(
            "no covariate is left: each is missing, or holds one value at over "
            f"{settings.screen:.0%} of the sites. Give others, or raise `screen`.",
            "covariates",
        )
    k = options.covariate_components or min(settings.k, rank)
    fewest = count if folds is None else count - int(np.bincount(folds).max())
    if fewest < k + held + 2:
        splines = f" and {held} held splines" if held else ""
        raise InputError(
            f"too few sites: {counted(k, 'covariate component')}{splines} need at least "
            f"{k + held + 2} in every training set, and the smallest has {fewest} of the {count}. "
            "Lower `covariate_components`, or give more sites.",
            "covariate_components",
        )
    if k > rank:
        raise InputError(
            f"`covariate_components` is {k}, but the covariates that pass screening have rank "
            f"{rank}. Lower it, or leave it out.",
            "covariate_components",
        )
    most = int(np.linalg.matrix_rank(training.y, rtol=1e-7))
    cause = f"the pollutants have rank {most}"
    if settings.constrain and (span := held + (rank if settings.adaptive else k)) < most:
        most, cause = span, f"they must lie in a span of {counted(span, 'covariate score')}"
    if (options.components or 0) > most:
        raise InputError(
            f"`components` is {options.components}, but {cause}. Ask for at most {most}.",
            "components",
        )
    return replace(settings, k=k, components=min(settings.components, most))
