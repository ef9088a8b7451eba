import io
import json
import sys
import threading

import jsonschema
import pandas as pd
import pytest
import yaml

import eigenspec
from eigenspec.cli.setup import shipped_specs
from eigenspec.engine.progress import progress

SPEC = """\
data:
  path: d.csv
  id: [site]
analyses:
  - method: pca
    components: 2
"""


@pytest.fixture
def spec(folder, measures):
    measures.to_csv("d.csv", index=False)
    (folder / "study.yaml").write_text(SPEC)
    return folder / "study.yaml"


def test_run_writes_tables_and_a_record(cli, spec, folder):
    status, printed = cli("run", "study.yaml", "--no-report")
    assert status == 0
    assert "2 components explain" in printed
    scores = pd.read_csv("study-results/pca/scores.csv")
    assert scores.columns.tolist() == ["row", "site", "PC1", "PC2"]
    assert scores["row"].tolist() == list(range(1, 301))
    record = json.loads((folder / "study-results/run.json").read_text())
    assert record["spec"]["analyses"][0]["columns"] == list("abcdef")
    assert record["spec"]["analyses"][0]["scale"] is True
    assert {len(file["sha256"]) for file in record["inputs"]} == {64}
    assert not (folder / "study-results/report.html").exists()


def test_the_resolved_spec_runs_again_to_the_same_tables(cli, spec, folder, measures):
    measures[:200].to_csv("other.csv", index=False)
    cli("run", "study.yaml", "--data", "other.csv", "--no-report")
    (folder / "again.yaml").write_text(
        json.dumps(json.loads((folder / "study-results/run.json").read_text())["spec"])
    )
    assert cli("run", "again.yaml", "--no-report")[0] == 0
    first, second = (pd.read_csv(f"{name}-results/pca/scores.csv") for name in ("study", "again"))
    assert len(first) == 200
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(("form", "files"), [("parquet", ["scores.parquet"]), ("none", [])])
def test_per_row_formats(cli, spec, folder, form, files):
    spec.write_text(f"{SPEC}output: {{rows: {form}}}")
    cli("run", spec, "--no-report", "--out", "out")
    assert [path.name for path in folder.glob("out/pca/scores.*")] == files
    assert all(pd.read_parquet(f"out/pca/{name}").shape == (300, 4) for name in files)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "components: 2",
            "componets: 2",
            "study.yaml:6: unknown key 'componets'. Did you mean 'components'?",
        ),
        (
            "components: 2",
            "components: kaisr",
            "study.yaml:6: `components` cannot be 'kaisr'. Did you mean 'kaiser'?",
        ),
        (
            "components: 2",
            "columns: [a, bb]",
            "study.yaml:6: pca: no column 'bb'. Did you mean 'b'?",
        ),
        ("components: 2", "columns: [a, site]", "study.yaml:6: pca: column 'site' holds text"),
        ("method: pca", "method: pcaa", "study.yaml:5: unknown method 'pcaa'. Did you mean 'pca'?"),
        ("d.csv", "dd.csv", "study.yaml:2: no file matches"),
        ("[site]", "[sight]", "study.yaml:3: no column 'sight'"),
    ],
)
@pytest.mark.parametrize("command", ["check", "run"])
def test_a_bad_spec_exits_2_with_its_line(cli, spec, folder, command, old, new, message):
    spec.write_text(SPEC.replace(old, new))
    status, printed = cli(command, "study.yaml")
    assert status == 2
    assert message in printed
    assert not (folder / "study-results").exists()


def test_check_does_not_fit(cli, spec, measures):
    measures.assign(a=1).to_csv("d.csv", index=False)
    assert cli("check", spec)[0] == 0
    assert cli("run", spec)[0] == 2


def test_a_bad_command_line_exits_2(cli):
    assert cli("run")[0] == cli("rn", "x")[0] == cli("run", "absent.yaml")[0] == 2


def test_methods_lists_and_describes(cli):
    assert all(name in cli("methods")[1] for name in ("pca", "factor", "adequacy", "pivot"))
    assert "scale: true or false (default: true)" in cli("methods", "pca")[1]
    assert "with: a file" in cli("methods", "join")[1]
    assert cli("methods", "pac")[0] == 2


def test_the_schema_accepts_shipped_specs_and_refuses_mistakes(cli):
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema")[1]))
    validator.check_schema(validator.schema)
    for path in shipped_specs().glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text()))
    for wrong in (
        {"method": "pca", "scal": True},
        {"method": "pca", "scale": 3},
        {"method": "pac"},
    ):
        assert not validator.is_valid({"data": "d.csv", "analyses": [wrong]})


def test_the_demo_keeps_a_file_that_the_user_changed(cli, folder):
    (folder / "air-quality.yaml").write_text("mine")
    status, printed = cli("demo")
    assert (status, (folder / "air-quality.yaml").read_text()) == (2, "mine")
    assert "left alone" in printed


def test_doctor_says_what_is_there(cli, r):
    status, printed = cli("doctor")
    assert status == 0
    assert "ok       psych" in printed


@pytest.mark.parametrize(
    ("columns", "hint"),
    [("[-a]", "write {all_except: [a]}"), ("[CO]", "Did you mean 'CO(GT)'?")],
)
def test_columns_named_as_in_r_get_a_hint(cli, folder, measures, columns, hint):
    measures.rename(columns={"b": "CO(GT)"}).to_csv("d.csv", index=False)
    (folder / "s.yaml").write_text(f"data: d.csv\nanalyses: [{{method: pca, columns: {columns}}}]")
    status, printed = cli("check", "s.yaml")
    assert status == 2
    assert hint in printed


def test_data_in_place_of_a_spec_and_an_unquoted_glob_get_a_hint(cli, measures):
    measures.to_csv("d.csv", index=False)
    assert "`eigenspec init d.csv`" in cli("run", "d.csv")[1]
    assert "put it in quotes" in cli("run", "s.yaml", "--data", "1.csv", "2.csv")[1]


def test_apply_takes_several_files_and_their_own_ids(cli, folder, measures):
    eigenspec.run({"analyses": [{"method": "pca"}]}, data=measures, out="m-results", report=False)
    for name in "12":
        measures.to_csv(f"{name}.csv", index=False)
    assert cli("apply", "m-results", "1.csv", "2.csv") == (
        0,
        "m-scores/pca/scores.csv: 600 rows.\n",
    )
    (folder / "new.yaml").write_text("data: {path: 1.csv, id: site}")
    assert cli("apply", "m-results", "new.yaml")[0] == 0
    assert (folder / "m-scores/pca/scores.csv").read_text().startswith("row,site,PC1")


def test_the_clock_of_a_progress_bar_runs_while_nothing_is_done(monkeypatch):
    shown = threading.Event()

    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def write(self, text):
            if "the slow fit" in text:
                shown.set()
            return len(text)

    monkeypatch.setattr(sys, "stderr", Terminal())
    with progress("Asking R", 2, " fits") as advance:
        advance(0, "the slow fit")
        assert shown.wait(30)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "a.csv", "--data", "b.csv"], "give it once. For several files"),
        (["--out", "a", "--out", "b"], "give it once."),
        (["--out", "--no-report"], "it needs a value, but --no-report follows it"),
    ],
)
def test_an_option_takes_exactly_one_value(cli, spec, arguments, message):
    status, printed = cli("run", spec, *arguments)
    assert status == 2
    assert message in printed


def test_a_tilde_that_names_no_user_is_part_of_the_name(cli, spec, measures):
    measures.to_csv("./~no-such-user.csv", index=False)
    assert cli("run", spec, "--data", "~no-such-user.csv", "--no-report")[0] == 0
