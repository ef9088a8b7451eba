"""Parsing ahead changes nothing but when the work is done."""

from concurrent.futures import wait

import numpy as np
import pandas as pd
import pytest

import eigenspec
from eigenspec.api import calls
from eigenspec.reading import delimited, head_start


@pytest.fixture
def files(folder):
    """Writes three sites' files, the second with `change` made to its lines."""

    def write(change=lambda lines: lines):
        generator = np.random.default_rng(0)
        for site in (1, 2, 3):
            table = pd.DataFrame(generator.normal(50, 9, (900, 3)).round(2), columns=list("abc"))
            table = table.mask(table > 70).assign(site=site, kind=["u", "v"] * 450, d=range(900))
            lines = table.to_csv(index=False).splitlines()
            (folder / f"{site}.csv").write_text("\n".join(change(lines) if site == 2 else lines))

    return write


@pytest.fixture
def outcomes(monkeypatch):
    """What a spec gives without a head start and with one, and how many parses the second took."""
    add, parse, parses = head_start.HeadStart.add, delimited.Delimited._parse, []

    def add_and_finish(self, file):
        add(self, file)
        wait([job for _, job, _ in self._jobs.values()])

    monkeypatch.setattr(head_start, "SMALLEST_FILE", 0)
    monkeypatch.setattr(head_start.HeadStart, "add", add_and_finish)
    monkeypatch.setattr(delimited.Delimited, "_parse", lambda *a: parses.append(1) or parse(*a))

    def outcome(spec, cores):
        monkeypatch.setattr(calls, "cores", lambda: cores)
        parses.clear()
        try:
            run = eigenspec.run({"data": "*.csv", **spec})
        except eigenspec.InputError as error:
            return str(error)
        notes = [file.notes for file in run.session.source.files]
        return run["pca"].tables["scores"].to_csv(), notes, run.session.source.footers

    return lambda spec: (outcome(spec, 1), outcome(spec, 2), len(parses))


def pca(**options):
    return {"analyses": [{"method": "pca", **options}]}


@pytest.mark.parametrize(
    ("spec", "parses"),
    [
        (pca(columns=["c", "a"]), 3),
        (pca(), 3),
        (pca(columns="*"), 3),
        (pca(columns=["a", "b"], by="site"), 3),
        (pca(columns=["a", "b"], by="kind"), 3),
        (pca(columns=["a", "b"]) | {"prepare": [{"method": "filter", "where": "d>5"}]}, 3),
        # The guess is wrong: it has just the columns that are left out.
        (pca(columns={"all_except": ["d", "site"]}), 6),
    ],
)
def test_a_right_guess_is_used_and_a_wrong_one_is_not(files, outcomes, spec, parses):
    files()
    usual, ahead, made = outcomes(spec)
    assert not isinstance(usual, str)
    assert (ahead, made) == (usual, parses)


def replaced(line):
    return lambda lines: [*lines[:800], line, *lines[801:]]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda lines: [*lines[:700], "", ",,,,,", *lines[700:], ""], "2 blank rows"),
        (lambda lines: [*lines, "Source: the city"], "Source: the city"),
        (replaced("$5,6,7,2,u,1"), "$ signs removed"),
        (replaced("ND,6,7,2,u,1"), "2.csv:801: column 'a' holds 'ND'"),
        (replaced("inf,6,7,2,u,1"), "2.csv:801: column 'a' holds inf"),
        (replaced("-999,6,7,2,u,1"), "2.csv:801: column 'a' holds -999"),
        (replaced("5,6,7,2,u,1,9"), "2.csv:801: the line has 7 fields"),
        (replaced('5,6,7,2,"u,1'), "2.csv:801: the quote"),
        (lambda lines: [lines[0].replace("a", "z"), *lines[1:]], "no column 'a'"),
    ],
)
def test_untidy_files_give_the_same_notes_and_errors(files, outcomes, change, expected):
    files(change)
    usual, ahead, _ = outcomes(pca(columns=["a", "b", "c"], by="kind"))
    assert ahead == usual
    assert expected in str(ahead)


def test_a_mistake_in_the_spec_is_reported_before_one_in_the_data(folder, outcomes):
    usual, ahead, _ = outcomes(pca(componets=2))
    assert ahead == usual
    assert "componets" in ahead
