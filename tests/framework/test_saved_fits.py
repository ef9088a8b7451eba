import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import eigenspec
from eigenspec import InputError
from eigenspec.packing import pack, unpack
from eigenspec.results.saved import FORMAT_VERSION

SPEC = """\
data: {path: d.csv, id: [site], missing: [-1]}
prepare:
  - {method: sample, rows: 250}
  - {method: join, with: sites.csv, keys: site}
  - {method: derive, columns: {g: a * height, unused: spare + 1}}
  - {method: log, columns: [b, g, spare]}
  - {method: filter, where: c > 44}
analyses:
  - {method: pca, columns: [b, c, d, g], components: 2}
  - {method: factor, columns: [a, b, d, e], components: 2, by: site}
"""


@pytest.fixture
def saved(folder, measures):
    measures.assign(spare=2.5).to_csv("d.csv", index=False)
    (folder / "sites.csv").write_text("site,height\nnorth,2\nsouth,3\nwest,5\n")
    (folder / "spec.yaml").write_text(SPEC)
    run = eigenspec.run("spec.yaml", out="out", report=False)
    tables = {(step, name): run[step].tables[name] for step in run for name in run[step].tables}
    for name in ("sites.csv", "d.csv", "spec.yaml"):
        (folder / name).unlink()
    return tables


def test_a_loaded_run_has_every_table(saved):
    loaded = eigenspec.load("out")
    assert {(step, name) for step in loaded for name in loaded[step].tables} == set(saved)
    for (step, name), table in saved.items():
        pd.testing.assert_frame_equal(
            loaded[step].tables[name], table, check_index_type=False, check_dtype=False
        )
    assert loaded["factor"]["west"].figure("scree").axes
    with pytest.raises(InputError, match="needs the rows"):
        loaded["pca"].validate()


def test_apply_replays_the_preparation_without_the_training_files(cli, saved, measures):
    measures[["site", *"edcba"]].to_csv("new.csv", index=False)
    status, printed = cli("apply", "out", "new.csv", "--out", "new")
    assert status == 0
    assert f"filter removed {(measures['c'] <= 44).sum()} rows" in printed
    for step in ("pca", "factor"):
        before = saved[step, "scores"]
        after = pd.read_csv(f"new/{step}/scores.csv", index_col="row")
        assert len(after) == (measures["c"] > 44).sum() > len(before)
        pd.testing.assert_frame_equal(after.loc[before.index], before)


def test_one_row_and_a_missing_column(cli, saved, measures):
    row = saved["pca", "scores"].index[0]
    measures.iloc[[row - 1]].to_csv("one.csv", index=False)
    assert cli("apply", "out", "one.csv", "--out", "new")[0] == 0
    np.testing.assert_allclose(
        pd.read_csv("new/pca/scores.csv")["PC1"], saved["pca", "scores"]["PC1"][row]
    )
    measures.drop(columns="d").to_csv("short.csv", index=False)
    status, printed = cli("apply", "out", "short.csv", "--out", "new")
    assert (status, "lacks the column 'd'" in printed) == (2, True)


def test_new_data_shares_the_codes_for_missing(cli, saved, measures):
    measures[:3].assign(b=[50, -1, 51], c=50).to_csv("new.csv", index=False)
    cli("apply", "out", "new.csv", "--out", "new")
    assert pd.read_csv("new/pca/scores.csv")["row"].tolist() == [1, 3]


def test_new_data_that_has_the_joined_columns_uses_its_own(saved, measures):
    fit = eigenspec.load("out")["pca"]
    rows = measures[:3].assign(c=50.0)
    np.testing.assert_allclose(
        fit.transform(rows.assign(site="new", height=[2, 3, 5])), fit.transform(rows)
    )


def test_rows_of_an_unknown_group_are_not_scored_by_another(saved, measures):
    scores = eigenspec.load("out")["factor"].transform(
        measures[:2].assign(c=50.0, site=["east", "south"])
    )
    assert scores["F1"].isna().tolist() == [True, False]


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        manifest, arrays = archive.read("fits.json").decode(), archive.read("arrays.bin")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("fits.json", change(manifest))
        archive.writestr("arrays.bin", arrays)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (f'"version": {FORMAT_VERSION}', '"version": 99', "format 99 by a newer eigenspec"),
        ('"method": "pca"', '"method": "os:system"', "unknown method 'os:system'"),
        ('"<f8"', '"O"', "damaged"),
        ('"projection": {"projection"', '"projection": {"pickle"', "damaged"),
    ],
)
def test_a_newer_or_altered_file_is_refused(saved, old, new, message):
    rewrite("out/fits.zip", lambda text: text.replace(old, new))
    with pytest.raises(InputError, match=message):
        eigenspec.load("out")


def test_a_saved_expression_is_checked_again_before_it_runs(saved, folder, measures):
    (folder / "other.csv").write_text("x\n1\n")
    query = "(SELECT max(x) FROM read_csv('other.csv')) > 0"
    rewrite("out/fits.zip", lambda text: text.replace("c > 44", query))
    with pytest.raises(InputError, match="SELECT is not allowed"):
        eigenspec.load("out")["pca"].transform(measures)


@pytest.mark.parametrize("where", [0.1, 0.5, 0.9, None])
def test_a_damaged_file_is_refused(cli, saved, folder, where):
    content = bytearray((folder / "out/fits.zip").read_bytes())
    if where is None:
        del content[-100:]
    else:
        content[int(len(content) * where)] ^= 1
    (folder / "out/fits.zip").write_bytes(content)
    status, printed = cli("apply", "out", "new.csv", "--out", "new")
    assert (status, "damaged" in printed) == (2, True)


def test_packing_keeps_values_exactly():
    value = {
        "array": np.arange(6.0).reshape(2, 3) / 7,
        "when": np.array(["2024-02-29T07"], "M8[us]"),
        "rest": [None, True, "float", 2**60, float("inf"), {"dict": 1}],
    }
    block = bytearray()
    found = unpack(json.loads(json.dumps(pack(value, block.extend), allow_nan=False)), bytes(block))
    np.testing.assert_equal(found, value)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_sample_of_every_format_still_opens_and_scores(cli, folder, version):
    sample = Path(__file__).parent / "saved" / f"format-{version}"
    shutil.copytree(sample, "sample")
    for results in sorted((folder / "sample").glob("*/results")):
        run = eigenspec.load(results)
        stored = {(path.parent.name, path.stem) for path in results.glob("*/*.csv")}
        opened = {
            (step, name)
            for step in run
            for name in run[step].tables
            if run[step].tables[name] is not None
        }
        assert stored == opened | {("comparisons", name) for name in run.comparisons}
        assert cli("apply", results, results.parent / "new.csv", "--out", "scored")[0] == 0
        expected = list(results.parent.glob("scored/*/*.csv"))
        assert expected
        for path in expected:
            pd.testing.assert_frame_equal(
                pd.read_csv(f"scored/{path.parent.name}/{path.name}"), pd.read_csv(path), rtol=1e-9
            )
    assert (folder / "scored").exists()
