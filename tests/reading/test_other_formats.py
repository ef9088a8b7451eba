import datetime
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import eigenspec

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return write


def test_a_sheet_keeps_full_precision_and_typed_text(read, workbook):
    rows = [
        [],
        [None, "A title"],
        [None, "id", "x\n(ppb)", "day", "clock"],
        [None, "007", 0.1234567890123456, datetime.date(2020, 1, 2), datetime.time(3, 4)],
        [],
        [None, "010", 1.5e-12, datetime.date(2020, 1, 3), datetime.time(0, 0)],
        [None, "011", "#N/A", datetime.date(2020, 1, 4), datetime.time(5, 0)],
        [None, "Source: a logger"],
    ]
    found = read(workbook(Data=rows))
    assert found.columns == {
        "id": ["007", "010", "011"],
        "x (ppb)": [0.1234567890123456, 1.5e-12, None],
        "day": ["2020-01-02", "2020-01-03", "2020-01-04"],
        "clock": ["03:04:00", "00:00:00", "05:00:00"],
    }
    assert "column names on line 3" in found.notes


def test_choosing_a_sheet(read, refusal, workbook):
    path = workbook(
        About=[["Made in 2024"]], One=[["a", "b"], [1, 2], [3, 4]], Two=[["c"], [5], ["ND"], [6]]
    )
    assert "the sheet 'One' of a workbook (not 'About' and 'Two')" in read(path).notes
    assert "t.xlsx:3: column 'c' holds 'ND'" in refusal(path, sheet="Two")
    assert read(path, sheet=3, missing="ND").columns == {"c": [5, None, 6]}
    assert "Did you mean 'Two'?" in refusal(path, sheet="two")


def test_numbers_among_text_with_decimal_commas(read, workbook):
    path = workbook(Data=[["a", "b"], [1.234, "2,5"], [2.345, "1.234"], [3.456, "3,5"]])
    assert read(path).columns == {"a": [1.234, 2.345, 3.456], "b": [2.5, 1234, 3.5]}


@pytest.fixture
def survey(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "y"])
    table = table.assign(n=range(40), sex=[1.0, 2.0] * 19 + [3.0, 9.0])
    labels = {"sex": {1: "Male", 2: "Female", 9: "Refused"}}
    pyreadstat.write_sav(
        table, tmp_path / "t.sav", variable_value_labels=labels, missing_ranges={"sex": [9]}
    )
    table["sex"] = [1, 2] * 19 + [3, "a"]
    labels["sex"]["a"] = labels["sex"].pop(9)
    pyreadstat.write_dta(
        table, tmp_path / "t.dta", variable_value_labels=labels, missing_user_values={"sex": ["a"]}
    )
    return tmp_path


@pytest.mark.parametrize("name", ["t.sav", "t.dta"])
def test_missing_codes_and_value_labels(read, survey, name):
    codes, words = [1, 2, 3, None], ["Male", "Female", "3", None]
    assert read(survey / name).columns["sex"][-4:] == codes
    assert read(survey / name, as_labels=["sex"]).columns["sex"][-4:] == words
    assert read(survey / name, labels=["sex"]).columns["sex"][-4:] == words
    assert read(survey / name, as_labels=["sex"], labels=[]).columns["sex"][-4:] == codes


@pytest.mark.parametrize("also_a_variable", [False, True])
def test_new_data_is_labelled_as_the_training_data_was(survey, also_a_variable):
    analyses = [{"method": "pca", "columns": ["x", "y"], "by": "sex"}]
    analyses += [{"method": "pca", "id": "all"}] * also_a_variable
    prepare = [{"method": "filter", "where": "n < 38"}]
    fit = eigenspec.run({"data": survey / "t.sav", "prepare": prepare, "analyses": analyses})["pca"]
    assert ("Male" in fit.tables["eigenvalues"].reset_index()["sex"].tolist()) != also_a_variable
    assert fit.transform(survey / "t.sav")["PC1"].count() == 38


def test_sas_transport(read, tmp_path):
    table = pd.DataFrame({"X": [1.5, np.nan], "ID": ["01", "02"]})
    pyreadstat.write_xport(table, tmp_path / "t.XPT")
    assert read(tmp_path / "t.XPT").columns == {"X": [1.5, None], "ID": ["01", "02"]}


def test_r_data_frames(read):
    found = read(SAMPLES / "frame.rds")
    assert found.columns == {
        "rowname": ["p", "q", "r"],
        "x": [1.5, None, 3],
        "n": [1, 2, None],
        "flag": [1, None, 0],
        "site": ["Zürich", None, "Bern"],
        "id": ["007", "008", None],
        "day": [datetime.datetime(2020, 1, 2), None, datetime.datetime(2020, 1, 4)],
        "time": [datetime.datetime(2020, 1, 1, hour, tzinfo=datetime.UTC) for hour in (11, 12, 13)],
        "scaled": [-1, 0, 1],
        "long": [1, 2, None],
    }


def test_rdata_files_and_matrices(read, refusal):
    path = SAMPLES / "several.RData"
    assert "'bare', 'named' and 'tibble'" in refusal(path)
    assert read(path, sheet="bare").columns == {"V1": [1, 2], "V2": [3, None]}
    assert read(path, sheet="named").columns == {"a": [1.5, 2], "b": [3, 4]}
    assert read(path, sheet="tibble").columns == {"a": [1, 2, 3]}
    assert "two columns of one name" in refusal(SAMPLES / "twice.rds")
    assert "no table 'number'" in refusal(path, sheet="number")


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods", "sav", "dta", "sas7bdat", "xpt", "rds"])
def test_a_damaged_file(refusal, suffix):
    assert f"t.{suffix}: cannot read this" in refusal("a,b\n1,2\n", f"t.{suffix}")


@pytest.mark.parametrize(
    ("suffix", "library"), [("xlsx", "fastexcel"), ("sav", "pyreadstat"), ("RData", "rdata")]
)
def test_a_missing_library_is_named(refusal, monkeypatch, suffix, library):
    monkeypatch.setitem(sys.modules, library, None)
    assert f"`pip install {library}`" in refusal("", f"t.{suffix}")


def test_real_files_as_they_are(read, shared):
    data = shared / "data"
    dundee = read(data / "ukair_dundee" / "AirQualityDataHourly.csv")
    reference = pd.read_csv(dundee.source.files[0].path, skiprows=10, na_values="No data")[:8784]
    assert np.array_equal(
        np.array(dundee.columns["Nitrogen dioxide"], float), reference.iloc[:, 2], equal_nan=True
    )
    taiwan = read(data / "taiwan_snapshot" / "air_quality_data.csv")
    assert (len(taiwan.rows), taiwan.columns["sitename"][0]) == (84, "基隆")
    assert taiwan.source.kinds["no"] == "number"
    nhanes = read(data / "nhanes2" / "nhanes2.dta", as_labels=["region"], use=["region", "zinc"])
    reference = pd.read_stata(data / "nhanes2" / "nhanes2.dta")
    assert nhanes.columns["region"] == reference["region"].tolist()
    assert np.array_equal(
        np.array(nhanes.columns["zinc"], float), reference["zinc"], equal_nan=True
    )
    book, text = (
        read(data / "uci_airquality" / f"AirQualityUCI.{suffix}", missing=[-200], use=["T", "AH"])
        for suffix in ("xlsx", "csv")
    )
    # The text file is the workbook, rounded.
    assert len(book.rows) == 9357
    assert np.array(book.columns["AH"], float) == pytest.approx(
        np.array(text.columns["AH"], float), abs=5.1e-5, nan_ok=True
    )


def test_labelled_codes_that_are_analysed_as_numbers_are_noted(folder, measures):
    table = measures.assign(site=pd.Categorical(measures["site"]))
    table.to_stata("t.dta", write_index=False)

    def notes(**options):
        return eigenspec.run(
            {"data": "t.dta", "analyses": [{"method": "pca", **options}]}
        ).fitted.notes

    assert notes()[0].startswith("site: analysed as numeric codes")
    assert notes(by="site") == []
