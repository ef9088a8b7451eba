from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import eigenspec
from eigenspec.errors import RUnavailableError
from eigenspec.plugin import Check, alignment, compare
from eigenspec.rbridge.client import shared_r
from eigenspec.registry import registry


def test_compare_can_fail_at_any_scale():
    for unit in (1e-12, 1, 1e12):
        assert compare("t", [unit, 2 * unit], [unit, 2 * unit], 1e-8).verdict == "agrees"
        assert compare("t", [unit, 2.000001 * unit], [unit, 2 * unit], 1e-8).verdict == "differs"
    for theirs in ([1, np.nan], [1, np.inf], [1], [0, 0], [-1, -2]):
        assert compare("t", [1, 2], theirs, 1e-8).verdict == "differs"


def test_a_difference_is_known_only_with_evidence():
    assert Check("t", "differs").explained(False, "why").verdict == "differs"
    assert Check("t", "differs").explained(True, "why").verdict == "known difference"
    assert Check("t", "agrees").explained(True, "why").verdict == "agrees"


def test_alignment_matches_sign_and_order_but_turns_only_tied_columns():
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((5, 3)))[0]
    shuffled = basis[:, [2, 0, 1]] * [1, -1, -1]
    np.testing.assert_allclose(shuffled @ alignment(basis, shuffled), basis)
    turned = basis @ np.array([[1, 0, 0], [0, 0.6, 0.8], [0, -0.8, 0.6]])
    np.testing.assert_allclose(
        turned @ alignment(basis[:, :2], turned, np.array([3, 1, 1.0])), basis[:, :2]
    )
    assert np.abs(turned @ alignment(basis, turned, np.array([3, 1, 0.9])) - basis).max() > 0.1


def test_values_cross_the_bridge_exactly_and_as_values(r, tmp_path):
    script = tmp_path / "echo.R"
    script.write_text(
        'reference <- function(i) { print("noise"); warning("careful"); '
        "c(i, list(corner = i$x[1, 3], gap = NA_integer_)) }"
    )
    sent = {
        "x": np.random.default_rng(0).random((2, 3)),
        "text": 'stop("ran") 北京',
        "nested": {"n": 1e-300},
        "none": np.empty((2, 0)),
    }
    reply = r.call(script, sent)
    np.testing.assert_equal(reply.value, sent | {"corner": sent["x"][0, 2], "gap": np.nan})
    assert reply.warnings == ["careful"]


def test_r_ignores_the_users_profile(r, folder, monkeypatch):
    (folder / ".Rprofile").write_text("quit(status = 9)")
    monkeypatch.setenv("R_PROFILE_USER", str(folder / ".Rprofile"))
    r.stop()
    assert r.call(None, {}).versions["R"] >= "4"


def test_a_missing_package_comes_with_the_line_that_installs_it(r):
    with pytest.raises(RUnavailableError, match=r'install.packages\("notapackage"\)'):
        r.call(None, {}, ["notapackage"])


@pytest.fixture
def spec(folder, measures):
    measures.to_csv("d.csv", index=False)
    (folder / "s.yaml").write_text(
        "data: d.csv\nanalyses: [{method: pca, figures: none}, {method: adequacy, figures: none}]"
    )
    return "s.yaml"


def alter_pca(monkeypatch, **changes):
    monkeypatch.setitem(
        registry()._loaded, ("method", "pca"), replace(registry().load("method", "pca"), **changes)
    )


def verdicts(step):
    return set(pd.read_csv("s-results/validation.csv").query("step == @step")["verdict"])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("quit(status = 0)", "R quit (status 0) before it gave a result"),
        ("tools::pskill(Sys.getpid(), tools::SIGKILL)", "R crashed (SIGKILL)"),
        ("repeat Sys.sleep(1)", "R gave no result within"),
        ('stop("no luck")', "R stopped with an error: no luck"),
    ],
)
def test_a_failing_r_loses_nothing(r, cli, spec, folder, monkeypatch, body, message):
    (folder / "bad.R").write_text(f"reference <- function(inputs) {body}")
    hangs = body.startswith("repeat")
    if hangs:
        (folder / "s.yaml").write_text("data: d.csv\nanalyses: [{method: pca, figures: none}]")
    alter_pca(
        monkeypatch,
        reference=replace(registry().load("method", "pca").reference, script=folder / "bad.R"),
    )
    status, printed = cli("validate", spec, "--time-limit", 1 if hangs else 600)
    assert (status, message in printed) == (3, True)
    assert verdicts("pca") == {"unavailable"}
    assert hangs or "agrees" in verdicts("adequacy")
    assert len(pd.read_csv("s-results/pca/scores.csv")) == 300
    assert "verdict unavailable" in (folder / "s-results/report.html").read_text()


def test_without_r_run_works_and_validate_says_how_to_get_it(cli, spec, folder, monkeypatch):
    shared_r().stop()
    monkeypatch.setenv("EIGENSPEC_R_PREFIX", str(folder / "nowhere"))
    monkeypatch.setenv("PATH", str(folder))
    assert cli("run", spec, "--no-report")[0] == 0
    status, printed = cli("validate", spec, "--no-report")
    assert (status, "eigenspec r install" in printed) == (3, True)
    assert "eigenspec r install" in cli("doctor")[1]


def test_r_is_not_installed_over_other_files(cli, spec, folder, monkeypatch):
    monkeypatch.setenv("EIGENSPEC_R_PREFIX", str(folder))
    status, printed = cli("r", "install")
    assert (status, "holds other files" in printed) == (3, True)


def test_a_slightly_wrong_fit_differs(r, cli, spec, monkeypatch):
    right = registry().load("method", "pca").fit

    def wrong(rows, options):
        result = right(rows, options)
        loadings = result.tables["loadings"]
        nudged = replace(loadings, values={**loadings.values, "PC2": loadings["PC2"] * (1 + 1e-6)})
        return replace(result, tables={**result.tables, "loadings": nudged})

    alter_pca(monkeypatch, fit=wrong)
    status, printed = cli("validate", spec, "--no-report", "--junit", "junit.xml")
    assert (status, "pca: differs in loadings" in printed) == (1, True)
    assert [
        case.get("name") for case in ElementTree.parse("junit.xml").iterfind(".//testcase[failure]")
    ] == ["loadings"]


def test_a_method_without_a_reference_says_so(r, measures, monkeypatch):
    alter_pca(monkeypatch, reference=None)
    assert set(eigenspec.fit("pca", measures).validate()["verdict"]) == {"no reference"}


def test_a_folder_is_a_suite_and_one_bad_spec_does_not_stop_it(r, cli, spec, folder):
    (folder / "bad.yaml").write_text("data: d.csv\nanalyses: [{method: pcaa}]")
    (folder / "groups.yml").write_text(
        "data: d.csv\nanalyses: [{method: pca, by: site, figures: none}]"
    )
    status, printed = cli("validate", ".", "--out", "suite", "--junit", "junit.xml")
    assert (status, "2 of 3 specs passed" in printed) == (2, True)
    suites = {suite.get("name"): suite for suite in ElementTree.parse("junit.xml").getroot()}
    assert {name: suite.get("errors") for name, suite in suites.items()} == {
        "bad": "1",
        "groups": "0",
        "s": "0",
    }
    assert "pca (site = west)" in {case.get("classname") for case in suites["groups"]}
    assert "verdict agrees" in (folder / "suite/s/report.html").read_text()


def test_r_leaves_no_temporary_files(r, tmp_path, monkeypatch):
    r.stop()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    r.call(None, {})
    assert list(tmp_path.rglob("Rtmp*"))
    r.stop()
    assert not list(tmp_path.iterdir())


def test_a_space_in_the_temporary_folder_is_named_as_the_cause(r, tmp_path, monkeypatch):
    r.stop()
    (spaced := tmp_path / "my files").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(spaced))
    with pytest.raises(RUnavailableError, match=r"has a space\. Set TMPDIR"):
        r.call(None, {})
    assert not list(spaced.iterdir())
