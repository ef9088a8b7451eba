from collections import Counter
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eigenspec
from eigenspec.engine import dataset
from eigenspec.plugin import InputError, Model, Result
from eigenspec_methods.steps import pivot

COUNTING = "x,y\n" + "".join(f"{n},{n % 7}\n" for n in range(1, 1001))
LONG = "site,name,value\n007,b,1\n007,a,2\n8,a,3\n"
PIVOT = {"method": "pivot", "index": "site", "names": "name", "values": "value"}


def test_select_keeps_ids_and_never_reads_the_rest(folder):
    (folder / "d.csv").write_text("id,a,b,c\n1,1,2,3\n2,2,1,ND\n3,5,5,4\n")
    spec = {
        "data": {"path": "d.csv", "id": "id"},
        "prepare": [{"method": "select", "columns": {"all_except": "c"}}],
        "analyses": [{"method": "pca"}],
    }
    fit = eigenspec.run(spec)["pca"]
    assert fit.options.columns == ("a", "b")
    assert fit.tables["scores"]["id"].tolist() == ["1", "2", "3"]


def test_a_sample_is_exact_seeded_and_free_of_chunk_size(prepare, monkeypatch):
    step = {"method": "sample", "rows": 100}
    rows = prepare(COUNTING, step)[0]["row"].to_list()
    assert len(rows) == 100
    assert 400 < np.mean(rows) < 600
    monkeypatch.setattr(dataset, "CHUNK_CELLS", 1)
    monkeypatch.setattr(dataset, "FEWEST_CHUNK_ROWS", 33)
    assert prepare(COUNTING, step)[0]["row"].to_list() == rows
    assert prepare(COUNTING, {"method": "sample", "fraction": 0.1})[0]["row"].to_list() == rows


def test_the_first_rows_after_a_filter(prepare):
    table, _ = prepare(
        COUNTING,
        {"method": "filter", "where": "y = 0"},
        {"method": "sample", "rows": 3, "first": True},
    )
    assert table["row"].to_list() == [7, 14, 21]


def test_a_second_sample_is_drawn_from_the_first(prepare):
    table, _ = prepare(
        COUNTING, {"method": "sample", "rows": 500}, {"method": "sample", "fraction": 0.5}
    )
    assert len(table) == 250


def test_log_and_ratio(prepare, refused):
    table, _ = prepare("a,b\n1,4\n,2\n3,0\n", {"method": "log", "columns": ["a", "b"], "shift": 1})
    np.testing.assert_allclose(
        table.select("a", "b").to_numpy(), np.log([[2, 5], [np.nan, 3], [4, 1]])
    )
    assert "column 'b' holds 0, and only values above 0" in refused(
        "a,b\n1,4\n3,0\n", {"method": "log", "columns": ["a", "b"]}
    )
    ratio = {"method": "ratio", "columns": "*", "by": "b"}
    assert prepare("a,b\n1,4\n3,2\n", ratio)[0].select("a", "b").rows() == [(0.25, 4), (1.5, 2)]
    assert "column 'b' holds 0" in refused("a,b\n1,4\n3,0\n", ratio)


def test_join_keeps_every_row_and_reports_the_unmatched(prepare, folder):
    (folder / "other.csv").write_text("code,height,x\n1001,5,1\n7,6,2\n")
    table, result = prepare(
        "fips,x\n01001,1\n00009,2\n,3\n00007,4\n",
        {"method": "join", "with": "other.csv", "keys": {"fips": "code"}},
    )
    assert table.select("fips", "x", "height", "x_joined").rows() == [
        ("01001", 1, 5, 1),
        ("00009", 2, None, None),
        (None, 3, None, None),
        ("00007", 4, 6, 2),
    ]
    assert result.tables["unmatched"]["key"].tolist() == ["(missing)", "9"]
    assert "2 rows" in result.cautions[0]


def test_join_refuses_a_duplicate_or_absent_key(refused, folder):
    (folder / "other.csv").write_text("site,height\na,5\na,6\n")
    join = {"method": "join", "with": "other.csv"}
    assert "key 'a' occurs more than once" in refused("site,x\na,1\n", join | {"keys": "site"})
    assert "no column 'sites'. Did you mean 'site'" in refused(
        "site,x\na,1\n", join | {"keys": {"site": "sites"}}
    )
    assert "no column 'sites'. Did you mean 'site'" in refused(
        "site,x\na,1\n", join | {"keys": {"sites": "site"}}
    )


def test_pivot(prepare, refused):
    table, result = prepare(LONG, PIVOT)
    assert table.to_dict(as_series=False) == {"site": ["007", "8"], "a": [2, 3], "b": [1, None]}
    assert result.summary["rows_after"] == 2
    assert "more than one row has site = 8 and name = a" in refused(LONG + "8,a,4\n", PIVOT)
    assert "no column 'c'" in refused(LONG, PIVOT, {"method": "log", "columns": "c"})


def test_pivot_needs_an_index(refused):
    assert "`index` needs at least one column" in refused(LONG, PIVOT | {"index": ()})


def test_check_finds_a_pivot_column_in_two_roles(cli, folder):
    (folder / "d.csv").write_text(LONG)
    (folder / "s.yaml").write_text(
        "data: d.csv\nprepare: [{method: pivot, index: name, names: name, values: value}]\n"
        "analyses: [{method: pca}]\n"
    )
    status, printed = cli("check", "s.yaml")
    assert status == 2
    assert "must be different columns" in printed


@pytest.mark.parametrize("form", ["file", "frame"])
def test_scores_after_a_pivot_are_keyed_by_its_index_and_replayed(measures, folder, form):
    wide = measures.drop(columns="site").rename_axis("unit")
    long = wide.reset_index().melt("unit", var_name="name")
    long.to_csv("d.csv", index=False)
    data = long if form == "frame" else "d.csv"
    spec = {
        "prepare": [{"method": "log", "columns": "value"}, PIVOT | {"index": "unit"}],
        "analyses": [{"method": "pca"}],
    }
    fit = eigenspec.run(spec, data=data)["pca"]
    assert fit.tables["scores"].index.name == "unit"
    np.testing.assert_allclose(
        fit.tables["scores"], eigenspec.fit("pca", np.log(wide)).tables["scores"], atol=1e-9
    )
    np.testing.assert_allclose(fit.transform(data), fit.tables["scores"])


@given(
    st.lists(st.tuples(st.integers(0, 3), st.sampled_from("xy"), st.sampled_from("ab")), min_size=1)
)
def test_pivot_places_every_cell_or_refuses_a_repeated_one(cells):
    long = pl.DataFrame(cells, ["site", "*", "name"], orient="row").with_row_index("value")
    options = pivot.PivotOptions(index=["site", "*"], names="name", values="value")
    apply = partial(pivot.PIVOT.apply, long, Model("pivot", "pivot", options, Result()), Counter())
    if len({*cells}) < len(cells):
        with pytest.raises(InputError, match="more than one row has site = "):
            apply()
        return
    names = sorted({name for *_, name in cells})
    values = {cell: at for at, cell in enumerate(cells)}
    keys = dict.fromkeys(cell[:2] for cell in cells)
    assert apply().rows() == [(*key, *(values.get((*key, n)) for n in names)) for key in keys]
