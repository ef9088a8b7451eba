"""New rows must get the scores that the same rows got in training, however they are stored."""

import numpy as np
import pandas as pd
import pytest

import eigenspec

PCA = {"method": "pca", "columns": ["a", "b", "c"], "components": 2}


def fitted(data, *steps, **options):
    return eigenspec.run({"data": data, "prepare": list(steps), "analyses": [PCA | options]})["pca"]


def scores(table):
    return table[["PC1", "PC2"]].to_numpy()


@pytest.fixture
def coded(folder, measures):
    table = measures.assign(
        code=np.resize(["07", "12", "30"], 300),
        day=pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(300) % 3, "D"),
        ok=np.arange(300) % 4 > 0,
    )
    table.to_csv("d.csv", index=False)
    table.to_parquet("d.parquet")
    return table


@pytest.mark.parametrize(
    "expression",
    [
        "CASE WHEN code || 'x' = '12x' THEN c + 5 ELSE c END",
        "c + code",
        "c + EXTRACT(day FROM day)",
        "if(ok, c, 0)",
    ],
)
def test_one_row_of_csv_is_prepared_as_the_training_rows_were(coded, expression):
    fit = fitted("d.parquet", {"method": "derive", "columns": {"c": expression}})
    for row in (0, 1):
        coded[row : row + 1].to_csv("one.csv", index=False)
        np.testing.assert_allclose(
            scores(fit.transform("one.csv")), scores(fit.tables["scores"])[[row]]
        )


@pytest.mark.parametrize("by", ["code", "day", "ok"])
def test_levels_match_across_spellings(coded, by):
    fit = fitted("d.parquet", by=by)
    coded.astype({"code": int}).to_csv("new.csv", index=False, date_format="%Y-%m-%dT%H:%M")
    np.testing.assert_allclose(scores(fit.transform("new.csv")), scores(fit.tables["scores"]))


def test_a_join_is_not_skipped_for_a_namesake_that_the_training_data_had_too(coded, folder):
    (folder / "sites.csv").write_text("site,c\nnorth,1\nsouth,2\nwest,7\n")
    fit = fitted(
        "d.csv",
        {"method": "select", "columns": ["site", "a", "b"]},
        {"method": "join", "with": "sites.csv", "keys": "site"},
    )
    np.testing.assert_allclose(scores(fit.transform("d.csv")), scores(fit.tables["scores"]))


def test_a_joined_file_matches_times_and_shares_the_codes_for_missing(coded, folder):
    (folder / "days.csv").write_text("day,rain\n2024-03-01,1\n2024-03-02,-1\n2024-03-03,4\n")
    fit = fitted(
        {"path": "d.parquet", "missing": -1},
        {"method": "join", "with": "days.csv", "keys": "day"},
        columns=["a", "b", "rain"],
    )
    assert fit.summary["rows_used"] == 200


def test_long_ids_survive_a_filter_that_reads_them(coded):
    keys = 2**60 + np.arange(300)
    coded.assign(key=keys).to_parquet("d.parquet")
    fit = fitted({"path": "d.parquet", "id": "key"}, {"method": "filter", "where": "key > 0"})
    assert fit.tables["scores"]["key"].tolist() == keys.tolist()


def test_apply_says_what_it_could_not_score_and_never_replaces_a_run(coded, cli, folder):
    spec = {"data": "d.csv", "analyses": [PCA | {"by": "site"}]}
    for out in ("first", "second"):
        eigenspec.run(spec, out=out, report=False)
    assert cli("apply", "first", "d.csv", "--out", "second")[0] == 2
    assert (folder / "second/fits.zip").exists()
    coded[:3].assign(site=["east", "south", "west"]).to_csv(
        "new.csv", index=False, sep=";", decimal=","
    )
    (folder / "new.yaml").write_text('data: {path: new.csv, decimal: ","}')
    assert (
        "2 rows. 1 row lacked a value or belonged to no"
        in cli("apply", "first", "new.yaml", "--out", "new")[1]
    )
    coded.assign(site="east").to_csv("new.csv", index=False)
    assert cli("apply", "first", "new.csv", "--out", "new")[0] == 2


def test_keys_reload_as_they_were(coded):
    coded.assign(unit=[f"{n:04}" for n in range(300)]).melt(["unit"], ["a", "b", "c"]).to_csv(
        "long.csv", index=False
    )
    pivot = {"method": "pivot", "index": "unit", "names": "variable", "values": "value"}
    spec = {
        "data": "long.csv",
        "prepare": [pivot, {"method": "filter", "where": "unit < 200"}],
        "analyses": [PCA],
    }
    live = eigenspec.run(spec, out="out", report=False)["pca"].tables["scores"]
    assert (len(live), live.index[1]) == (200, "0001")
    pd.testing.assert_frame_equal(eigenspec.load("out")["pca"].tables["scores"], live)


def test_from_a_step_without_columns_is_an_error(coded):
    with pytest.raises(eigenspec.InputError, match="has no columns to give"):
        fitted("d.csv", {"method": "filter", "where": "a > 0"}, columns={"from": "filter"})


def test_long_data_that_lacks_a_pivoted_name_is_an_error(coded):
    long = coded.reset_index().melt(["index"], ["a", "b", "c"])
    pivot = {"method": "pivot", "index": "index", "names": "variable", "values": "value"}
    spec = {"prepare": [pivot, {"method": "log", "columns": "c"}], "analyses": [PCA]}
    fit = eigenspec.run(spec, data=long)["pca"]
    with pytest.raises(eigenspec.InputError, match="lacks the column 'c'"):
        fit.transform(long[long["variable"] != "c"])


@pytest.mark.parametrize(("key", "groups"), [("numbers", 2), ("text", 3)])
def test_new_data_inherits_what_decimal_labels_mean(folder, measures, key, groups):
    measures.assign(site=["1.1", "1.10", "2.5"] * 100).to_csv("d.csv", index=False)
    data = {"path": "d.csv", key: ["site"]}
    run = eigenspec.run({"data": data, "analyses": [{"method": "pca", "by": "site"}]})
    assert len(run["pca"].models) == groups
    for new in ("d.csv", {"path": "d.csv"}):
        assert list(run.apply(new, "out").values()) == ["300 rows."]
