import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eigenspec
from eigenspec.cli import execute
from eigenspec.spec.document import read_document


def starter(cli, folder, *arguments):
    status, printed = cli("init", *arguments, "--out", "first.yaml")
    assert status == 0, printed
    fit = eigenspec.run(folder / "first.yaml")["pca"]
    return read_document(folder / "first.yaml").content, printed, fit


def test_it_shows_what_it_found_and_writes_a_spec_that_runs(cli, folder, measures):
    table = measures.astype({"b": object, "c": object}).assign(
        no=range(1, 301),
        fips=[f"{n % 50:05}" for n in range(300)],
        day=pd.date_range("2024", periods=300),
        same=1,
        nothing=np.nan,
        total=measures["e"] + measures["f"],
        rare=[*range(7), *[np.nan] * 293],
        answer=[1, 2, 3, 4, 99, 2] * 50,
    )
    table.loc[[5, 6], "a"], table.loc[299, "b"], table.loc[7, "c"] = -999, "ND", "<0.5"
    table.to_csv("t.csv", index=False)
    spec, printed, fit = starter(cli, folder, "t.csv")
    assert spec["data"] == {
        "path": "t.csv",
        "missing": ["ND", -999],
        "missing_in": {"answer": [99]},
        "text": ["c"],
        "id": ["site", "no", "fips"],
    }
    assert spec["analyses"][0]["columns"] == ["a", "b", "d", "e", "f", "answer"]
    assert len(fit.tables["eigenvalues"]) == 6
    for said in (
        "300 rows",
        "Suspect code: -999, 2 times in 'a'",
        "'ND' in 'b'",
        "293 (98%)",
        "CHECK",
    ):
        assert said in printed
    assert any(line.startswith("day") and "time" in line for line in printed.splitlines())


def test_any_column_name_survives(cli, folder, measures):
    names = ["null", "1.10", 'a: "b" #c', "[red]*", "\\é\x7f😀", "a, b"]
    measures[list("abcdef")].set_axis(names, axis=1).to_csv("it's: #1.csv", index=False)
    spec, printed, fit = starter(cli, folder, "it's: #1.csv")
    assert spec["analyses"][0]["columns"] == list(fit.tables["loadings"].index) == names
    assert "[red]*" in printed


def test_it_never_overwrites(cli, folder, measures):
    measures.to_csv("t.csv")
    assert cli("init", "t.csv")[0] == 0
    (folder / "t.yaml").write_text("mine")
    for arguments in ([], ["--out", "t.csv"]):
        status, printed = cli("init", "t.csv", *arguments)
        assert status == 2 and "already exists" in printed
    assert (folder / "t.yaml").read_text() == "mine"


def test_globs_and_a_spec_in_another_folder(cli, folder, measures):
    for name in ("sites", "specs"):
        (folder / name).mkdir()
    measures.to_csv("sites/1.csv", index=False)
    measures.drop(columns="a").to_csv("sites/2.csv", index=False)
    assert cli("init", "sites/1.csv", "sites/2.csv")[0] == 0
    assert cli("init", "sites/*.csv", "--out", "specs/s.yaml")[0] == 0
    for spec in ("sites.yaml", "specs/s.yaml"):
        assert list(eigenspec.run(spec)["pca"].tables["loadings"].index) == list("bcdef")


def test_reading_options_are_passed_on(cli, folder):
    (folder / "t.csv").write_text("1,234;2\n2,345;7\n3,111;4\n9,111;5\n")
    assert "--key value" in cli("init", "t.csv")[1]
    spec, _, _ = starter(cli, folder, "t.csv", "--header", "0", "--decimal", ",")
    assert spec["data"] == {"path": "t.csv", "decimal": ",", "header": 0}


def test_a_correlation_matrix(cli, folder, measures):
    measures[list("abcdef")].corr().to_csv("r.csv")
    assert starter(cli, folder, "r.csv")[0]["data"]["correlation"] == "r.csv"


CELLS = st.sampled_from(["1", "2.5", "3", "7", "0", "-999", "ND", "<1", "", "x", "007", "inf"])


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=4, max_size=9))
def test_any_spec_that_it_writes_runs(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("init")
    (folder / "t.csv").write_text("\n".join(["a,b,c", *map(",".join, rows)]))
    status = execute(["init", str(folder / "t.csv"), "--out", str(folder / "s.yaml")])
    assert (folder / "s.yaml").exists() == (status == 0)
    assert status == 2 or len(eigenspec.run(folder / "s.yaml")["pca"].tables["eigenvalues"])


def test_a_table_with_no_numbers(cli, folder):
    (folder / "t.csv").write_text("state,region\nOhio,Midwest\nUtah,West\n")
    status, printed = cli("init", "t.csv")
    assert status == 2 and "nothing to analyse" in printed and "'Ohio'" in printed
    assert not (folder / "t.yaml").exists()


@pytest.mark.parametrize(
    "name",
    [
        "geotiff/bio.tif",
        "meuse/meuse.csv",
        "nhanes2/nhanes2.dta",
        "pdb2015_ri/pdb.csv",
        "seattle_mobile/dr0311_mobile_covariates.csv",
        "spss/gss.sav",
        "taiwan_snapshot/air_quality_data.csv",
        "uci_airquality/AirQualityUCI.csv",
        "ukair_dundee/AirQualityDataHourly.csv",
    ],
)
def test_real_data(cli, folder, shared, name):
    spec, _, fit = starter(cli, folder, shared / "data" / name)
    assert len(fit.tables["eigenvalues"]) == len(spec["analyses"][0]["columns"])


def test_a_long_table_gets_a_pivot_that_runs(cli, folder):
    values = np.random.default_rng(0).normal(size=(30, 3))
    wide = pd.DataFrame(values, columns=["no2", "o3", "co"]).assign(
        site=[f"s{n}" for n in range(30)]
    )
    wide.melt("site").to_csv("long.csv", index=False)
    assert "CHECK" in cli("init", "long.csv")[1]
    [step] = re.findall(r"#   - (\{method: pivot.*)", (folder / "long.yaml").read_text())
    (folder / "s.yaml").write_text(
        f"data: long.csv\nprepare: [{step}]\nanalyses: [{{method: pca}}]"
    )
    assert "3 variables in 30 rows" in cli("run", "s.yaml", "--no-report")[1]
