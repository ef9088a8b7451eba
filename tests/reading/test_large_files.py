import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest

pytestmark = pytest.mark.usefixtures("streamed")

ROWS = 1000
VALUES = np.random.default_rng(0).normal(50, 5, ROWS).round(3).tolist()


def table(note=lambda row: "ok", end="\n"):
    lines = (f"{row},{value},{note(row)}" for row, value in enumerate(VALUES, 1))
    return end.join(["n,x,note", *lines, ""])


def is_whole(found):
    numbers = list(range(1, ROWS + 1))
    return found.rows == found.columns["n"] == numbers and found.columns["x"] == VALUES


@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_blocks_lose_and_repeat_nothing(read, end, in_parts):
    text = "A title" + end + table(end=end).replace(f"{end}500,", f"{end},,{end}{end}500,")
    found = read(text + f"{end}Source: a logger{end}", in_parts=in_parts)
    assert is_whole(found)
    assert found.source.footers == ["Source: a logger"]
    assert "2 blank rows skipped" in found.notes
    assert not in_parts or end == "\r" or found.source.executor.most_parts > 2


@pytest.mark.parametrize("cut", range(148, 166))
def test_a_stated_footer_at_any_distance_from_a_block_edge(read, cut):
    lines = table().splitlines(keepends=True)[:cut]
    assert read("".join(lines), footer=2).columns["x"] == VALUES[: len(lines) - 3]


@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize("form", ["gzip", "utf-16", "spaces", "money"])
def test_other_forms(read, form, in_parts):
    content = {
        "gzip": gzip.compress(table().encode()),
        "utf-16": table().encode("utf-16"),
        "spaces": table().replace(",", "    "),
        "money": table().replace(",ok", " $,ok"),
    }[form]
    assert is_whole(read(content, "t.gz" if form == "gzip" else "t.csv", in_parts=in_parts))


@pytest.mark.parametrize("in_parts", [False, True])
def test_quoted_newlines(read, in_parts):
    found = read(table(lambda row: '"one,\n2,""two""\nthree"'), in_parts=in_parts)
    assert is_whole(found)
    assert set(found.columns["note"]) == {'one,\n2,"two"\nthree'}


@pytest.mark.parametrize("in_parts", [False, True])
def test_inch_marks_are_not_quotes(read, in_parts):
    assert is_whole(
        read(table(lambda row: '5" pipe' if row % 97 == 0 else "ok"), in_parts=in_parts)
    )


def test_a_part_cannot_start_inside_a_quoted_cell(refusal):
    text = table(lambda row: '"' + "1,2,x\n" * 300 + '"' if row > 300 and row % 50 == 0 else "ok")
    assert "run without a cluster" in refusal(text, in_parts=True)


def test_an_open_quote_does_not_swallow_the_rest(refusal):
    assert "t.csv:301: the quote" in refusal(table(lambda row: '"x' if row == 300 else "ok"))


@pytest.mark.parametrize("how", ["plain", "gzip", "parts"])
@pytest.mark.parametrize(
    ("last", "problem"),
    [
        ("1001,ND,ok", "column 'x' holds 'ND'"),
        ("1001,inf,ok", "column 'x' holds inf"),
        ("1001,-999,ok", "column 'x' holds -999"),
        ("1001,1,5,ok", "the line has 4 fields"),
        ("1001,4", "the line has 2 fields"),
    ],
)
def test_a_fault_on_the_last_line(refusal, last, problem, how):
    content = (table() + last).encode()
    content, name = (gzip.compress(content), "t.gz") if how == "gzip" else (content, "t.csv")
    assert f"{name}:1002: {problem}" in refusal(content, name, in_parts=how == "parts")


def test_a_late_byte_in_another_encoding(refusal, monkeypatch):
    monkeypatch.setattr("eigenspec.reading.streams.DETECTED_BYTES", 512)
    assert "`encoding:`" in refusal((table() + "1001,1,café\n").encode("cp1252"))


def test_late_formatting_keeps_the_columns_in_order(read):
    found = read(table().replace("\n1,", "\n$1,").replace(f",{VALUES[-1]},", f",${VALUES[-1]},"))
    assert is_whole(found)


def test_a_late_number_that_could_be_read_two_ways(read, refusal):
    whole = "a;b\n" + "1;2\n" * 900
    assert "t.csv:902: column 'a' holds '1,234'" in refusal(whole + "1,234;2\n")
    assert read(whole + "1,5;2\n").columns["a"][-1] == 1.5


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_columns_that_start_empty(read, tmp_path, suffix):
    frame = pl.DataFrame({"n": range(ROWS), "x": [None] * 999 + [2.5], "t": [None] * 999 + ["a"]})
    frame = frame.with_columns(never=pl.lit(None, pl.Float64))
    getattr(frame, f"write_{suffix}")(path := tmp_path / f"t.{suffix}")
    assert read(path).source.kinds == {"n": "number", "x": "number", "t": "text", "never": "empty"}


def test_a_column_that_starts_undetected_is_not_left_out_as_text(refusal):
    assert "'ND'" in refusal("a,b\n" + "1,ND\n" * 900 + "1,2.5\n")


def test_a_column_that_starts_with_any_word_is_not_left_out_as_text(refusal):
    assert "t.csv:2: column 'b' holds 'off'" in refusal("a,b\n" + "1,off\n" * 900 + "1,2.5\n" * 900)


def test_a_late_leading_zero_in_a_label(read):
    found = read("id,x\n" + "12,1\n" * 900 + "007,2\n", as_labels=["id"])
    assert found.columns["id"][-1] == "007"


def test_a_wide_file(read):
    values = np.random.default_rng(0).normal(size=(30, 1500)).round(3)
    frame = pd.DataFrame(values).add_prefix("v")
    found = read(frame.to_csv(index=False, float_format="%.3f%%") + "End\n")
    assert np.array_equal(np.array(list(found.columns.values())).T, values)


@pytest.mark.parametrize("in_parts", [False, True])
def test_parquet(read, refusal, tmp_path, in_parts):
    frame = pl.DataFrame({"n": range(1, ROWS + 1), "x": VALUES, "*": "a", "list": [[1]] * ROWS})
    frame.write_parquet(path := tmp_path / "t[1].parquet")
    found = read(path, in_parts=in_parts)
    assert is_whole(found)
    assert list(found.columns) == ["n", "x", "*"]
    pl.DataFrame({"x": [*map(str, VALUES), "ND"]}).write_parquet(path)
    assert "row 1001: column 'x' holds 'ND'" in refusal(path, in_parts=in_parts)


@pytest.mark.parametrize("in_parts", [False, True])
def test_labels_that_would_merge_as_numbers_are_refused(read, refusal, streamed, in_parts):
    sections = "section,x\n" + "1.1,1\n1.2,2\n" * 900 + "1.10,3\n"
    options = {"as_labels": ["section"], "in_parts": in_parts}
    assert "'section' holds both 1.1 and 1.10" in refusal(sections, **options)
    assert {*read(sections, text=["section"], **options).columns["section"]} == {
        "1.1",
        "1.2",
        "1.10",
    }
    assert {*read(sections, numbers=["section"], **options).columns["section"]} == {1.1, 1.2}


def test_one_spelling_of_each_decimal_label_needs_no_word(read):
    found = read("depth,x\n0.50,1\n2,2\n2.0,3\n1.25,4\nNA,5\n", as_labels=["depth"])
    assert found.columns["depth"] == [0.5, 2, 2, 1.25, None]


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv"])
def test_numbers_below_many_words_are_not_taken_for_text(refusal, name):
    readings = np.random.default_rng(0).random(20_000)
    lines = [f"{at},{'off' if at < 3000 else x}\n" for at, x in enumerate(readings)]
    text = "".join(["hour,µg\n", *lines])
    content = gzip.compress(text.encode()) if name.endswith("gz") else text.encode("cp1252")
    assert "holds 'off', which is not a number" in refusal(content, name)


def test_labels_that_would_merge_across_files_are_refused(refusal, tmp_path):
    (tmp_path / "a.csv").write_text("section,x\n1.1,1\n1.2,2\n")
    (tmp_path / "b.csv").write_text("section,x\n1.10,1\n1.2,2\n")
    message = refusal(tmp_path / "*.csv", as_labels=["section"])
    assert "b.csv: column 'section' holds both 1.1 (in a.csv) and 1.10" in message


@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize("yes_no", [("True", "False"), ("TRUE", "FALSE"), ("1", "0")])
def test_a_boolean_label_is_one_level_in_text_and_typed_files(read, tmp_path, yes_no, in_parts):
    pl.DataFrame({"urban": [True, False, None], "x": [1, 2, 3]}).write_parquet(tmp_path / "a.pq")
    (tmp_path / "b.csv").write_text("urban,x\n{},4\n{},5\nNA,6\n".format(*yes_no))
    found = read([tmp_path / "a.pq", tmp_path / "b.csv"], as_labels=["urban"], in_parts=in_parts)
    assert found.columns["urban"] == ["true", "false", None] * 2


@pytest.mark.parametrize("blank_row", ["", ",\n", "\n"])
def test_a_blank_line_inside_a_quoted_cell_is_kept(read, blank_row):
    found = read(f'note,x\n"one\n\n,\ntwo",1\n{blank_row}5" pipe,2\n"a\n\nb",NA\nc,4\n')
    assert found.columns["note"] == ["one\n\n,\ntwo", '5" pipe', "a\n\nb", "c"]


def test_text_keeps_the_spellings_of_a_boolean_label_with_any_name(read, tmp_path):
    pl.DataFrame({"*": [True], "x": [1]}).write_parquet(tmp_path / "a.pq")
    (tmp_path / "b.csv").write_text("*,x\nTRUE,4\n01,5\n")
    files = [tmp_path / "a.pq", tmp_path / "b.csv"]
    assert read(files, as_labels=["*"]).columns["*"] == ["true", "true", "01"]
    assert read(files, text=["*"]).columns["*"] == ["true", "TRUE", "01"]
