"""`by`, `for_each`, `input` and `from`."""

import numpy as np
import pandas as pd
import pytest

import eigenspec
from eigenspec import InputError, limits


def run(data, *analyses):
    return eigenspec.run({"analyses": list(analyses)}, data=data)


def test_by_equals_separate_fits(measures):
    grouped = eigenspec.fit("pca", measures, by="site", components=2)
    for site, rows in measures.groupby("site"):
        alone = eigenspec.fit("pca", rows, components=2).tables
        pd.testing.assert_frame_equal(grouped.tables["loadings"].loc[site], alone["loadings"])
        np.testing.assert_allclose(
            grouped.tables["scores"].loc[rows.index, ["PC1", "PC2"]], alone["scores"]
        )
        assert grouped[site].summary["rows_used"] == 100
    assert grouped.tables["scores"].index.is_monotonic_increasing


def test_numeric_levels_sort_by_value_and_rows_without_one_are_reported(measures):
    measures["site"] = np.resize([10.0, 9.0, np.nan], 300)
    result = run(measures, {"method": "pca", "by": "site"})
    assert [model.group["site"] for model in result["pca"].models] == ["9", "10"]
    assert "100 rows with no site" in result.fitted.notes[0]
    assert "site" not in result["pca"][9].options.columns


def test_groups_may_keep_different_numbers_of_components(measures):
    north = measures["site"] == "north"
    measures.loc[north, list("bcdef")] += 50 * measures.loc[north, ["a"]].to_numpy()
    scores = eigenspec.fit("pca", measures, by="site", components="kaiser").tables["scores"]
    assert scores["PC2"].isna().tolist() == north.tolist()


def test_an_error_names_the_group(measures):
    measures.loc[measures["site"] == "west", "d"] = 1.0
    with pytest.raises(InputError, match=r"pca \(site = west\): 'd' is constant"):
        eigenspec.fit("pca", measures, by="site")


def test_for_each_fits_every_combination(measures):
    fit = eigenspec.fit("pca", measures, for_each={"scale": [True, False], "components": [1, 2]})
    assert [m.title for m in fit.models][1] == "pca (scale = true, components = 2)"
    alone = eigenspec.fit("pca", measures, scale=False, components=1)
    np.testing.assert_allclose(
        fit.tables["scores"].xs(("false", "1"), level=(1, 2))["PC1"], alone.tables["scores"]["PC1"]
    )
    with pytest.raises(InputError, match="holds 4 fits"):
        _ = fit.summary


def test_input_analyses_the_scores_of_each_group(measures):
    first = {"method": "pca", "by": "site", "components": 3}
    result = run(measures, first, {"method": "pca", "id": "again", "input": "pca", "scale": False})
    for site in ("north", "west"):
        assert result["again"][site].options.columns == ("PC1", "PC2", "PC3")
        before, after = (result[name][site].tables["eigenvalues"]["eigenvalue"] for name in result)
        np.testing.assert_allclose(after, before[:3])
    np.testing.assert_allclose(
        result["again"].transform(measures), result["pca"].transform(measures), atol=1e-9
    )


def test_input_fans_out_over_the_variants_of_its_source(measures):
    first = {"method": "pca", "for_each": {"components": [2, 3]}}
    result = run(measures, first, {"method": "adequacy", "input": "pca", "columns": ["PC*", "a"]})
    assert [m.options.columns for m in result["adequacy"].models] == [
        ("PC1", "PC2", "a"),
        ("PC1", "PC2", "PC3", "a"),
    ]


def test_an_analysis_of_no_scores_is_skipped_and_says_so():
    noise = np.random.default_rng(0).standard_normal((200, 4))
    result = run(
        noise, {"method": "pca", "components": "parallel"}, {"method": "adequacy", "input": "pca"}
    )
    assert result["pca"].summary["components"] == 0
    assert result["adequacy"].cautions == [
        "Skipped, because pca gives no scores that an analysis can use."
    ]


def test_fan_out_is_limited(measures, monkeypatch):
    with pytest.raises(InputError, match="asks for 402 fits, and the limit is 200"):
        eigenspec.fit(
            "pca", measures, for_each={"components": list(range(1, 202)), "scale": [True, False]}
        )
    monkeypatch.setattr(limits, "BY_LEVELS", 2)
    with pytest.raises(InputError, match="'site' has 3 levels, and the limit for `by` is 2"):
        eigenspec.fit("pca", measures, by="site")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"method": "pca"}, "two steps are called 'pca'"),
        ({"method": "factor", "id": "PCA"}, "two steps are called 'PCA'"),
        (
            {"method": "factor", "input": "pcaa"},
            "no earlier step is called 'pcaa'. Did you mean 'pca'",
        ),
        ({"method": "factor", "columns": {"from": "factor"}}, "no earlier step is called 'factor'"),
        (
            {"method": "factor", "input": "pca", "by": "a"},
            "'pca' is fitted by 'site', so this must be too",
        ),
        ({"method": "factor", "input": "pca", "columns": ["PC1", "PC9"]}, "no column 'PC9'"),
        ({"method": "factor", "figures": ["scre"]}, "unknown figure 'scre'. Did you mean 'scree'"),
        (
            {"method": "factor", "components": 2, "for_each": {"components": [1]}},
            "both alone and under",
        ),
        ({"method": "log"}, "'log' belongs under `prepare`"),
    ],
)
def test_bad_references(measures, second, message):
    with pytest.raises(InputError, match=message):
        run(measures, {"method": "pca", "by": "site"}, second)


def test_from_names_the_columns_that_a_pivot_made(measures):
    long = measures.drop(columns="site").reset_index().melt("index")
    pivot = {"method": "pivot", "index": "index", "names": "variable", "values": "value"}
    spec = {"prepare": [pivot], "analyses": [{"method": "pca", "columns": {"from": "pivot"}}]}
    assert list(eigenspec.run(spec, data=long)["pca"].tables["loadings"].index) == list("abcdef")


@pytest.mark.parametrize(("again", "cautions"), [({}, 1), ({"weights": "f"}, 0)])
def test_weights_that_an_input_has_are_not_dropped_in_silence(measures, again, cautions):
    first = {"method": "pca", "columns": list("abcd"), "components": 2, "weights": "f"}
    second = {"method": "additive", "input": "pca", "response": "e", **again}
    run = eigenspec.run({"analyses": [first, second]}, data=measures)
    assert sum("pca has `weights: f`" in text for _, text in run.cautions) == cautions


@pytest.mark.parametrize("levels", [["a", "b"], [0.5, 1.5]])
def test_a_label_may_be_named_like_a_pattern(measures, levels):
    table = measures.drop(columns="site").assign(**{"^g$": levels * 150})
    for fit in (
        eigenspec.fit("pca", table, by="^g$"),
        eigenspec.fit("pca", {"path": table, "id": ["^g$"]}),
    ):
        assert fit.tables["scores"].reset_index()["^g$"].tolist() == list(map(str, levels)) * 150
