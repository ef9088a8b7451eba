import pandas as pd
import polars as pl
import pytest


@pytest.fixture
def years(tmp_path):
    (tmp_path / "2020.csv").write_text("id,a,b\n007,1.5,2\n8,3,4\n")
    (tmp_path / "2021.csv").write_text("Title\nb;extra;a;id\n6;x;5,5;9\n")
    (tmp_path / "2022.csv").write_text("id,a,b\n")
    (tmp_path / "~$2020.csv").write_text("lock")
    return tmp_path


def test_a_glob_matches_columns_by_name_and_numbers_rows_across_files(read, years):
    found = read(years / "*.csv", use=["id", "a", "b"])
    assert found.columns == {"id": ["007", "8", "9"], "a": [1.5, 3, 5.5], "b": [2, 4, 6]}
    assert found.rows == [1, 2, 3]


def test_a_list_keeps_its_order_and_may_mix_formats(read, years):
    frame = pd.DataFrame({"b": [9], "a": [8.0], "id": [1]}, index=["first"])
    frame.to_parquet(years / "more.parquet")
    found = read([years / "more.parquet", years / "2020.csv"], use=["id", "a"])
    assert found.columns == {"id": ["1", "007", "8"], "a": [8, 1.5, 3]}
    assert found.source.kinds["rowname"] == "text"


def test_faults_name_the_file(refusal, years):
    assert "2020.csv: no column 'extra', which other files have" in refusal(years / "*.csv")
    assert "no file matches" in refusal(years / "*.tsv")
    assert "Did you mean '2020.csv'?" in refusal(years / "2020.cvs")
    assert "is a folder" in refusal(years)
    assert "listed twice" in refusal([years / "2020.csv", years / "202[0].csv"])
    assert "no file matches" in refusal(years / ("x" * 5000))
    assert "t.parquet: cannot read" in refusal("a,b\n1,2\n", "t.parquet")
    assert "no column 'A'. Did you mean 'a'?" in refusal(years / "2020.csv", id="A")


def test_text_in_one_file_and_numbers_in_another(refusal, years):
    (years / "2023.csv").write_text("id,a,b\n1,off,2\n")
    assert "2023.csv:2: column 'a' holds 'off'" in refusal(years / "*.csv", use=["a"])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_names_that_polars_would_take_for_patterns(read, tmp_path, suffix):
    frame = pd.DataFrame({"^s$": ["u", "-"], "^p$": ["5%", "6%"], "^n$": [1, 2], "*": [None, 2.5]})
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"t.{suffix}", index=False)
    assert read(path, missing=[9]).columns == {
        "^s$": ["u", None],
        "^p$": [5, 6],
        "^n$": [1, 2],
        "*": [None, 2.5],
    }


def test_the_report_says_how_the_file_was_read(cli, folder):
    (folder / "t.csv").write_text("a;b\n1,5;$2\n\nNA;$1\n2,5;$7\n4;$3\nEnd\n")
    (folder / "s.yaml").write_text("data: t.csv\nanalyses: [{method: pca, figures: none}]\n")
    assert cli("run", "s.yaml", "--out", "out")[0] == 0
    page = (folder / "out" / "report.html").read_text()
    for said in ("semicolons", "decimal comma", "1 blank row skipped", "$ signs removed", "a (1)"):
        assert said in page


def test_a_file_is_not_read_by_the_layout_of_the_one_before(read, tmp_path):
    lines = [f"{at},{at / 2}\n" for at in range(20)]
    (tmp_path / "1.csv").write_text("".join(["a,b\n", *lines]))
    (tmp_path / "2.csv").write_text("".join(["a,b\n", "ppm,ppm\n", *lines]))
    (tmp_path / "3.csv").write_text("".join(["b,a\n", *lines]))
    found = read(tmp_path / "*.csv").columns
    assert found["a"] == [*range(20), *range(20), *(at / 2 for at in range(20))]


def test_a_number_stored_as_text_in_one_file_stays_in_its_column(read, tmp_path):
    pd.DataFrame({"a": [1.5], "b": [20.0]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"a": ["2.5"], "b": [30.0]}).to_parquet(tmp_path / "2.parquet")
    assert read(tmp_path / "*.parquet").columns == {"a": [1.5, 2.5], "b": [20, 30]}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [([True, False], [0, 7], [1, 0, 0, 7]), ([None, None], ["a", "b"], [None, None, "a", "b"])],
)
def test_every_file_gives_a_label_in_one_type(read, tmp_path, first, second, expected):
    for name, values in (("1", first), ("2", second)):
        pl.DataFrame({"g": values, "x": [1.0, 2.0]}).write_parquet(tmp_path / f"{name}.parquet")
    opened = read(tmp_path / "*.parquet", as_labels=["g"]).source
    columns = [piece({}).series("g") for part in opened.file_parts(["g"]) for piece in part()]
    assert pl.concat(columns).to_list() == expected


def test_a_stray_line_end_beside_a_quoted_one_adds_no_row(read):
    assert read(b'a,b,s\n1,2,"x\ny"\n3,5,z\r\r\n4,1,z\n6,6,z\n').columns["a"] == [1, 3, 4, 6]


def test_a_date_is_one_label_in_typed_and_text_files(read, tmp_path):
    pd.DataFrame({"day": pd.to_datetime(["2019-12-30"]), "x": 1.0}).to_parquet(
        tmp_path / "1.parquet"
    )
    (tmp_path / "2.csv").write_text("day,x\n2019-12-30,2\n")
    assert read(tmp_path / "*", as_labels=["day"]).columns["day"] == ["2019-12-30"] * 2
