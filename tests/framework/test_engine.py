import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eigenspec
from eigenspec.engine import dataset, products, sampling
from eigenspec.plugin import ROW, Chunk, Moments, cross_products, row_ranks, signs
from eigenspec.reading import delimited, source


@given(st.integers(0, 1000), st.lists(st.integers(0, 60), max_size=6), st.booleans())
def test_merged_moments_equal_those_of_all_the_rows(seed, cuts, weighted):
    generator = np.random.default_rng(seed)
    x = generator.standard_normal((60, 3)) * [1, 10, 0.1] + 1e6
    weights = generator.integers(0, 4, 60).astype(float) if weighted else np.ones(60)
    parts = zip(np.split(x, sorted(cuts)), np.split(weights, sorted(cuts)), strict=True)
    merged, *rest = [Moments.of(rows, w if weighted else None) for rows, w in parts]
    for moments in rest:
        merged = merged.merge(moments)
    np.testing.assert_allclose(merged.mean, np.average(x, axis=0, weights=weights), rtol=1e-14)
    np.testing.assert_allclose(merged.covariance, np.cov(x.T, aweights=weights), atol=1e-7)
    assert merged.n == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_a_constant_column_has_exactly_no_scatter_after_merging():
    x = np.column_stack([np.full(1000, 0.1), np.arange(1000.0)])
    moments = Moments.of(x[:333]).merge(Moments.of(x[333:]))
    assert moments.scatter[0, 0] == 0
    assert moments.constant.tolist() == [True, False]


def passes(run):
    return run.session.context.passes.count


def test_analyses_on_the_same_rows_share_one_pass(measures):
    analyses = [{"method": "adequacy"}, {"method": "pca"}, {"method": "factor", "components": 2}]
    assert passes(eigenspec.run({"analyses": analyses}, data=measures)) == 1


def test_groups_and_variants_share_their_passes(measures):
    analysis = {"method": "pca", "by": "site", "for_each": {"scale": [True, False]}}
    many = measures.assign(site=np.arange(300) % 20)
    few_passes, many_passes = (
        passes(eigenspec.run({"analyses": [analysis]}, data=d)) for d in (measures, many)
    )
    assert few_passes == many_passes <= 2


@pytest.mark.parametrize("gaps", [[], [3, 4]])
def test_a_row_missing_only_a_dropped_column_comes_back(measures, gaps):
    measures["noise"] = np.random.default_rng(3).standard_normal(300)
    measures.loc[gaps, "noise"] = np.nan
    analyses = [
        {"method": "adequacy", "drop_below": 0.6},
        {"method": "pca", "columns": {"from": "adequacy"}},
    ]
    run = eigenspec.run({"analyses": analyses}, data=measures)
    assert run["adequacy"].summary["rows_used"] == 300 - len(gaps)
    assert run["pca"].summary["rows_used"] == 300
    assert "noise" not in run["pca"].options.columns
    expected = np.linalg.eigvalsh(measures[list(run["pca"].options.columns)].corr())[::-1]
    np.testing.assert_allclose(run["pca"].tables["eigenvalues"]["eigenvalue"], expected)


def test_chunk_size_changes_nothing(measures, monkeypatch):
    measures.loc[::7, "b"] = np.nan
    whole = eigenspec.fit("pca", measures, by="site").tables
    whole = {name: whole[name] for name in ("loadings", "scores")}
    monkeypatch.setattr(dataset, "CHUNK_CELLS", 1)
    monkeypatch.setattr(dataset, "FEWEST_CHUNK_ROWS", 2)
    chunked = eigenspec.fit("pca", measures, by="site").tables
    for name, table in whole.items():
        assert chunked[name].index.equals(table.index)
        np.testing.assert_allclose(
            chunked[name].select_dtypes(float), table.select_dtypes(float), atol=1e-10
        )


def test_infinity_in_memory_is_named(measures):
    measures.loc[5, "c"] = -np.inf
    with pytest.raises(eigenspec.InputError, match="'c' holds -inf"):
        eigenspec.fit("pca", measures)


def test_row_ranks_are_uniform_and_follow_the_seed():
    rows = np.arange(1, 20_001)
    ranks = row_ranks(rows, 0)
    assert np.abs(np.sort(ranks) - rows / 20_000).max() < 0.012
    assert abs(np.corrcoef(ranks, row_ranks(rows, 1))[0, 1]) < 0.03
    np.testing.assert_array_equal(row_ranks(rows[77:80], 0), ranks[77:80])


def test_the_sample_for_figures_is_bounded_and_even(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 2000)
    monkeypatch.setattr(dataset, "CHUNK_CELLS", 3000)
    x = np.column_stack([np.arange(40_000.0), np.random.default_rng(0).random(40_000)])
    session = eigenspec.run({"analyses": [{"method": "pca"}]}, data=x).session
    sample, partial = session.sample(session.dataset)
    positions = sample.chunks[0].column("x1")
    assert partial
    assert len(positions) == 2000
    assert (np.diff(positions) > 0).all()
    assert np.abs(np.histogram(positions, 4, (0, 40_000))[0] - 500).max() < 70


def test_a_harsh_filter_does_not_starve_the_figures(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 2000)
    x = np.column_stack([np.arange(200_000.0), np.random.default_rng(0).random(200_000)])
    spec = {"prepare": [{"method": "filter", "where": "x1 < 90"}], "analyses": [{"method": "pca"}]}
    session = eigenspec.run(spec, data=x).session
    sample, partial = session.sample(session.dataset)
    assert (sample.size_hint, partial) == (90, False)


@pytest.mark.parametrize("room", [True, False])
def test_a_streamed_file_is_parsed_once_for_all_its_passes(measures, folder, monkeypatch, room):
    measures.to_csv("d.csv", index=False)
    analyses = [{"method": "pca"}, {"method": "sir", "response": "a", "components": 1}]
    spec = {"data": {"path": "d.csv", "id": "site"}, "analyses": analyses}
    eigenspec.run(spec, out="kept", report=False)
    monkeypatch.setattr(source, "KEPT_BYTES", 0)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 15_000)
    monkeypatch.setattr(source, "has_room", lambda cells: room)
    parsed, parse = [], delimited.Delimited._piece
    monkeypatch.setattr(delimited.Delimited, "_piece", lambda *a: parsed.append(a[2]) or parse(*a))
    eigenspec.run(spec, out="streamed", report=False)
    assert len(set(parsed)) > 1
    assert (len(parsed) == len(set(parsed))) == room
    for table in ("pca/scores.csv", "sir/scores.csv"):
        pd.testing.assert_frame_equal(
            *(pd.read_csv(f"{out}/{table}") for out in ("kept", "streamed"))
        )


def test_rows_are_numbered_in_a_first_pass_over_several_streamed_files(
    measures, folder, monkeypatch
):
    fit = eigenspec.fit("pca", measures, components=1)
    measures[:130].to_csv("d1.csv", index=False)
    measures[130:].to_csv("d2.csv", index=False)
    monkeypatch.setattr(source, "KEPT_BYTES", 0)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 15_000)
    scores = fit.transform("d*.csv")
    assert scores.index.tolist() == list(range(1, 301))
    np.testing.assert_allclose(scores, fit.tables["scores"])


def test_the_name_that_sorts_first_settles_a_tie_in_sign():
    vectors = np.array([[0.7 + 1e-10], [-0.7], [0.1]])
    assert signs(vectors, ["b", "a", "c"]).tolist() == [-1]
    assert signs(vectors, ["a", "b", "c"]).tolist() == [1]
    assert signs(vectors * [[1.001], [1], [1]], ["b", "a", "c"]).tolist() == [1]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(0, 3), (5000, 1), (9001, 15), (8888, 15), (3000, 40)])
def test_cross_products_in_blocks_equal_the_plain_product(monkeypatch, shape, order):
    monkeypatch.setattr(products, "_blocks_pay", lambda: True)
    generator = np.random.default_rng(0)
    x, y = (np.asarray(generator.standard_normal(shape), order=order) for _ in range(2))
    np.testing.assert_allclose(cross_products(x, y), x.T @ y, atol=1e-10)
    np.testing.assert_allclose(own := cross_products(x), x.T @ x, atol=1e-10)
    assert (own == own.T).all()


@given(st.lists(st.sampled_from([None, -128, -1, 0, 3, 127]), max_size=12), st.integers(0, 3))
def test_each_level_gets_its_own_rows(values, form):
    series = pl.Series("g", values, pl.Int8)
    series = [series, series.drop_nulls().cast(pl.Int64) * 500 + 64_000, series.cast(float),
              series.cast(str)][form]  # fmt: skip
    expected = {}
    for row, value in enumerate(series):
        if value is not None:
            expected.setdefault(str(int(value)), []).append(row)
    found = Chunk(np.zeros((len(series), 0)), (), series.to_frame()).positions_by("g")
    assert {level: at.tolist() for level, at in found.items()} == expected


@given(st.lists(st.integers(0, 9), min_size=1, max_size=6), st.integers(1, 12))
def test_kept_chunks_are_recut_without_losing_a_row(sizes, length):
    rows = np.arange(sum(sizes), dtype=float)[:, None]
    chunks = [Chunk(part, ["x"]) for part in np.split(rows, np.cumsum(sizes)[:-1])]
    kept = dataset.InMemory(chunks, {"x": "number"})
    cut = [kept.between(at, at + length, [ROW]) for at in range(0, max(1, len(rows)), length)]
    assert np.concatenate([chunk.column("x") for chunk in cut]).tolist() == rows[:, 0].tolist()
    assert np.concatenate([c.row_numbers for c in cut]).tolist() == (rows[:, 0] + 1).tolist()


def test_values_too_large_to_add_are_no_gap():
    block = np.array([[1e308, 1e308], [1, np.nan], [1, 2]])
    complete, counts = Chunk(block, ["a", "b"]).gaps(["a", "b"])
    assert complete.tolist() == [True, False, True]
    assert counts == {"b": 1}


@pytest.mark.parametrize(
    "keys",
    [
        pd.date_range("2020-10-25", periods=3, freq="h", tz="UTC").tz_convert("Europe/London"),
        np.array([-0.0, 0.0, 1.0]),
    ],
)
def test_values_with_one_label_are_one_group(keys):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    fit = eigenspec.fit("pca", table.assign(g=keys.repeat(10)), by="g")
    assert [model.result.summary["rows_used"] for model in fit.models] == [20, 10]


def test_a_column_named_like_a_pattern_may_have_gaps():
    chunk = Chunk(rest=pl.DataFrame({"^a$": [1.0, None]}))
    np.testing.assert_array_equal(chunk.column("^a$"), [1, np.nan])


def test_kept_chunks_of_a_fair_length_are_not_copied():
    blocks = [np.zeros((rows, 2)) for rows in (20_000, 0, 15_000)]
    kept = dataset.InMemory([Chunk(block, "ab") for block in blocks], dict.fromkeys("ab", "number"))
    [part] = kept.parts(["a", "b"])
    pieces = [piece({}) for piece in part()]
    assert [chunk.size for chunk in pieces] == [20_000, 15_000]
    assert np.shares_memory(pieces[1].column("a"), blocks[2])
