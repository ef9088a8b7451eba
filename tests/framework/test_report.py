import csv
import os
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import eigenspec
from eigenspec.plugin import Check, Figure, Table
from eigenspec.registry import registry
from eigenspec.report.formatting import number, show
from eigenspec.report.page import check_lines

AWKWARD = [
    "<script>window.ran = 1</script>",
    "$x^{$",
    "=1+1",
    'system("touch ran")',
    "^.*$",
    "北京 ‘a’",
]


@pytest.fixture
def awkward(folder, measures):
    table = measures.set_axis([*AWKWARD, "site"], axis=1).assign(
        site=["@SUM(A1)", "-2+3", "<img src=x onerror=alert(1)>"] * 100
    )
    table.to_csv("d.csv", index=False)
    return {
        "title": "</title><script>window.ran = 1</script>",
        "data": {"path": "d.csv", "id": "site"},
        "prepare": [
            {"method": "log", "columns": AWKWARD},
            {"method": "filter", "where": '"=1+1" > 0 AND "^.*$" > 0'},
        ],
        "analyses": [
            {"method": "adequacy"},
            {"method": "pca", "components": 2},
            {"method": "factor", "by": "site", "components": 2, "figures": "none"},
        ],
    }


def test_users_text_stays_text_in_tables(awkward, folder):
    run = eigenspec.run(awkward, out="out", report=False)
    cells = {
        cell
        for path in folder.glob("out/*/*.csv")
        for row in csv.reader(path.open())
        for cell in row
    }
    assert {"'=1+1", "'@SUM(A1)", "'-2+3", "$x^{$", "^.*$"} <= cells
    assert not any(cell.startswith(("=", "@", "+", "-2+")) for cell in cells)
    assert any(cell.startswith("-0.") for cell in cells)
    assert (
        eigenspec.load("out")["pca"]
        .tables["scores"]["site"]
        .equals(run["pca"].tables["scores"]["site"])
    )


def test_users_text_never_reaches_r(r, awkward, folder):
    assert "differs" not in set(eigenspec.run(awkward).validate()["verdict"])
    assert not (folder / "ran").exists()


def test_the_report_in_a_browser(awkward, folder):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium on the path")
    assert eigenspec.run(awkward, out="out").cautions == []
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((folder / "out/report.html").as_uri())
        assert [url for url in fetched if not url.startswith("data:")] == [page.url]
        assert page.evaluate("[window.ran, document.scripts.length]") == [None, 0]
        assert page.title() == awkward["title"]
        assert page.locator("h2").first.inner_text() == "What was found"
        assert all(name in page.inner_text("#step-pca") for name in AWKWARD)
        images = page.evaluate("[...document.images].map(i => [i.naturalWidth, i.alt.length])")
        assert len(images) >= 4
        assert np.min(images) > 20
        assert page.evaluate(
            "[...document.links].every(a => document.getElementById(a.hash.slice(1)))"
        )
        for width, media in ((1400, "screen"), (360, "screen"), (700, "print")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(media=media)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            # Figures' text is 12 px at their natural size.
            sizes = "[...document.images].map(i => 12 * i.width / i.naturalWidth)"
            assert min(page.evaluate(sizes)) >= 9
        assert page.locator("details:not([open]) summary").first.is_visible()


def test_figures_come_in_the_formats_asked_for(measures, folder):
    spec = {
        "analyses": [{"method": "pca", "figures": ["scree"]}],
        "output": {"figures": ["png", "pdf"]},
    }
    eigenspec.run(spec, data=measures, out="out")
    found = {path.name: path.read_bytes()[:4] for path in folder.glob("out/pca/figures/*")}
    assert found == {"scree.png": b"\x89PNG", "scree.pdf": b"%PDF"}


def test_a_broken_figure_is_reported_and_costs_no_results(measures, folder, monkeypatch):
    broken = replace(
        registry().load("method", "pca"), figures=[Figure("odd", lambda canvas, view: 1 / 0)]
    )
    monkeypatch.setitem(registry()._loaded, ("method", "pca"), broken)
    run = eigenspec.run({"analyses": [{"method": "pca"}]}, data=measures, out="out")
    assert "odd could not be drawn: ZeroDivisionError" in run.cautions[0][1]
    assert "odd could not be drawn" in (folder / "out/report.html").read_text()


def test_dropped_rows_are_reported_by_column(measures, folder):
    measures.loc[:199, "c"] = np.nan
    run = eigenspec.run(
        {"analyses": [{"method": "pca", "figures": "none"}]}, data=measures, out="out"
    )
    assert "c (200)" in (folder / "out/report.html").read_text()
    assert "most often in c" in run.cautions[0][1]


def test_rows_that_lack_every_column_blame_none(measures):
    table = measures.drop(columns="site")
    table.loc[:199] = np.nan
    table.loc[200, "c"] = np.nan
    assert eigenspec.run({"analyses": [{"method": "pca"}]}, data=table).cautions == []


@pytest.mark.parametrize(("columns", "blocks"), [(3, 1), (24, 3)])
def test_a_wide_table_is_shown_whole_in_blocks_that_fit_a_page(columns, blocks):
    values = {f"column {at}": np.array([-0.5]) for at in range(columns)}
    found = show("wide", Table({"variable": ["a"]}, values, "Wide.")).blocks
    assert [block[0] for block in found] == [0] * blocks
    assert [at for block in found for at in block[1:]] == list(range(1, columns + 1))


def test_checks_come_gravest_first_and_one_reason_is_given_once():
    checks = [Check(name, "unavailable", note="No package.") for name in "ab"]
    checks += [Check(name, "agrees", 0, 1) for name in "cd"] + [Check("e", "differs", 2, 1)]
    lines = check_lines([(SimpleNamespace(labels={}), check) for check in checks])
    assert [check.table for _, check in lines] == ["e", "a, b", "c", "d"]


@pytest.mark.parametrize(
    ("value", "name", "text"),
    [
        (0.12345, "", "0.123"),
        (-1234.56, "", "−1,234.6"),
        (3e-7, "", "3.00e−07"),
        (1e-9, "p_value", "< 0.001"),
        (420768, "", "420,768"),
        (np.nan, "", ""),
        (True, "", "yes"),
    ],
)
def test_numbers_are_rounded_for_reading(value, name, text):
    assert number(value, name) == text


@pytest.mark.parametrize(("components", "cited"), [(2, False), ("parallel", True)])
def test_only_the_sources_that_a_fit_used_are_cited(measures, folder, components, cited):
    analysis = {"method": "pca", "components": components, "figures": "none"}
    eigenspec.run({"analyses": [analysis]}, data=measures, out="out")
    page = (folder / "out" / "report.html").read_text()
    assert "Jolliffe" in page
    assert ("Horn, J. L." in page) == cited
