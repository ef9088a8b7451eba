"""The option grid against live dr where it is installed, and always against its recorded output."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import eigenspec
from eigenspec.errors import RUnavailableError
from eigenspec.plugin import Table
from eigenspec_methods.sdr import method, slicing
from eigenspec_methods.sdr.reference import REFERENCE
from sdr.sdr_inputs import COLUMNS, GRID, ask_dr, recorded, table, view_of

RECORDED = recorded()
VERSION = f"dr {RECORDED['versions']['dr']}"


@pytest.fixture(scope="module")
def dr(r):
    try:
        r.call(None, {}, ["dr"])
    except RUnavailableError:
        pytest.skip(f"dr is not installed; compared with the recorded output of {VERSION} only")
    return r


def verdicts(view, reply):
    return {check.table: check.verdict for check in REFERENCE.check(view, reply)}


def assert_agrees(case, found):
    name, options = GRID[case]
    known = {table for table, verdict in found.items() if verdict == "known difference"}
    if "weights" in options or name in ("save", "phd"):
        assert not known
    elif name == "partial_sir":
        assert known == {"tests: dr's statistics", "coordinate_tests: p_value"}
    else:
        enough_weights = options.get("slices", 8) <= 5 or options["response"] == "kind"
        assert known == (set() if enough_weights else {"coordinate_tests: p_value"})
    assert "differs" not in found.values(), found
    assert found["eigenvalues"] == found["tests"] == "agrees"
    assert found.get("directions") == found.get("scores") == (None if "noise" in case else "agrees")


@pytest.mark.parametrize("case", GRID, ids=lambda case: f"{case} ({VERSION})")
def test_agrees_with_recorded_dr(case):
    assert_agrees(case, verdicts(view_of(case), RECORDED[case]))


@pytest.mark.parametrize("case", GRID)
def test_agrees_with_live_dr(dr, case):
    view = view_of(case)
    assert_agrees(case, verdicts(view, ask_dr(view).value))


@pytest.mark.parametrize("response", "def")
def test_partial_sir_of_a_numeric_response_of_two_values_agrees(dr, measures, response):
    data = measures[measures["site"] != "west"].copy()
    data[response] = (data[response] > 50) * 1.0
    fit = eigenspec.fit("partial_sir", data, response=response, group="site")
    assert set(fit.validate()["verdict"]) == {"agrees", "known difference"}


def test_slices_agree_with_live_dr_on_awkward_ties(dr, tmp_path):
    generator = np.random.default_rng(0)
    sizes = generator.integers([30, 3, 2], [90, 40, 12], (150, 3))
    cases = [(np.sort(generator.integers(0, most, n) ** 2 // 9), h) for n, most, h in sizes]
    script = tmp_path / "slices.R"
    script.write_text(
        "reference <- function(i) Map(function(y, h) dr::dr.slices(y, h)$slice.sizes, i$y, i$h)"
    )
    theirs = dr.call(script, {"y": [y for y, _ in cases], "h": [h for _, h in cases]}, ["dr"]).value
    for (y, h), expected in zip(cases, theirs, strict=True):
        assert slicing.cut(y, h)[1].tolist() == np.ravel(expected).tolist()


@pytest.mark.parametrize("case", ["sir", "save", "phd", "partial", "sir, weights"])
def test_every_number_that_is_slightly_wrong_differs(case):
    view = view_of(case)
    for name, right in view.result.tables.items():
        for column in right.values if (case, name) != ("phd", "coordinate_tests") else ():
            wrong = Table(right.labels, {**right.values, column: right[column] * 1.00001 + 1e-5})
            result = replace(view.result, tables={**view.result.tables, name: wrong})
            found = verdicts(
                replace(view, model=replace(view.model, result=result)), RECORDED[case]
            )
            assert any(t.startswith(name) and v == "differs" for t, v in found.items()), column


def test_slices_with_the_wrong_categories_differ():
    case = next(
        c for c, (m, options) in GRID.items() if (m, options["response"]) == ("sir", "kind")
    )
    view = view_of(case)
    right = view.result.tables["slices"]
    wrong = Table(right.labels, {**right.values, "category": right["category"][::-1]})
    result = replace(view.result, tables={**view.result.tables, "slices": wrong})
    view = replace(view, model=replace(view.model, result=result))
    assert verdicts(view, RECORDED[case])["slices"] == "differs"


def test_a_known_difference_needs_its_evidence():
    view, reply = view_of("partial"), recorded()["partial"]
    reply["dr"]["tests"][:, 0] *= 1.001
    reply["dr"]["coordinates"][:, 1] += 0.001
    found = verdicts(view, reply)
    assert found["tests: dr's statistics"] == found["coordinate_tests: p_value"] == "differs"


def test_a_wrong_dimension_differs(monkeypatch):
    monkeypatch.setattr(method, "_dimension", lambda options, p_values: (4, ""))
    assert verdicts(view_of("sir"), RECORDED["sir"])["summary"] == "differs"


def test_validate_runs_dr_or_says_how_to_get_it(r, cli, folder):
    table().to_csv("d.csv", index=False)
    analysis = f"{{method: save, columns: {COLUMNS}, response: y}}"
    (folder / "s.yaml").write_text(f"data: d.csv\nanalyses: [{analysis}]")
    status, printed = cli("validate", "s.yaml", "--out", "out", "--no-report")
    found = set(pd.read_csv("out/validation.csv")["verdict"])
    try:
        r.call(None, {}, ["dr"])
    except RUnavailableError:
        assert (status, found) == (3, {"unavailable"})
        assert "lacks the package dr" in printed and "install.packages" in printed
    else:
        assert (status, found) == (0, {"agrees"})


@pytest.mark.parametrize(("name", "options"), [("sir", {}), ("partial_sir", {"group": "site"})])
def test_r_agrees_on_columns_with_huge_means(dr, measures, name, options):
    measures[list("abc")] = measures[list("abc")] / [8, 4, 1] + 1e9
    fit = eigenspec.fit(name, measures, columns=list("abc"), response="f", components=1, **options)
    assert "differs" not in set(fit.validate()["verdict"])
