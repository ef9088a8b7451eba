"""run.json's hashes are of the files that were analysed, or are marked."""

import copy
import hashlib
import json
import shutil
from pathlib import Path

import pytest

import eigenspec
from eigenspec.api import runs
from eigenspec.running import fingerprints, session


def inputs_of(results):
    inputs = json.loads(Path(results, "run.json").read_text())["inputs"]
    return {Path(entry.pop("path")).name: entry for entry in inputs}


def change_after(monkeypatch, owner, name, path):
    """Whenever that function returns, the file grows."""
    original = getattr(owner, name)

    def changing(*arguments, **options):
        result = original(*arguments, **options)
        Path(path).write_bytes(Path(path).read_bytes() + b"\n")
        return result

    monkeypatch.setattr(owner, name, changing)


@pytest.fixture
def recorded_inputs(folder, measures):
    """Saves a run, and gives what run.json says of each input."""
    measures.to_csv("d.csv", index=False)
    (folder / "s.yaml").write_text("data: d.csv\nanalyses: [{method: pca}]")

    def save(run):
        run.save("out", report=False)
        return inputs_of("out")

    return save


@pytest.mark.parametrize(("changed", "kept"), [("d.csv", "s.yaml"), ("s.yaml", "d.csv")])
def test_a_file_changed_before_saving_is_marked(folder, recorded_inputs, changed, kept):
    run, before = eigenspec.run("s.yaml"), (folder / changed).read_bytes()
    (folder / changed).write_bytes(before + b"\n\n")
    inputs = recorded_inputs(run)
    assert (inputs[changed]["changed_since_read"], list(inputs[kept])) == (
        True,
        ["bytes", "sha256"],
    )
    assert inputs[kept]["sha256"] == hashlib.sha256((folder / kept).read_bytes()).hexdigest()


def test_a_second_save_has_the_hash_of_what_was_read(folder, recorded_inputs):
    run, before = eigenspec.run("s.yaml", out="first", report=False), Path("d.csv").read_bytes()
    Path("d.csv").write_text("other")
    assert recorded_inputs(run)["d.csv"] == {
        "bytes": len(before),
        "sha256": hashlib.sha256(before).hexdigest(),
        "changed_since_read": True,
    }


def test_an_input_that_is_put_back_can_be_saved(folder, recorded_inputs):
    run = eigenspec.run("s.yaml")
    Path("d.csv").rename("away")
    with pytest.raises(eigenspec.InputError, match=r"d\.csv for its fingerprint"):
        recorded_inputs(run)
    Path("away").rename("d.csv")
    assert "sha256" in recorded_inputs(run)["d.csv"]


def test_inputs_are_fingerprinted_whole(recorded_inputs, monkeypatch):
    monkeypatch.setattr(fingerprints, "HASHED_AT_ONCE", 1000)
    inputs = recorded_inputs(eigenspec.run("s.yaml"))
    assert (list(inputs), inputs["d.csv"]["bytes"] > 2000) == (["s.yaml", "d.csv"], True)
    for name, entry in inputs.items():
        assert entry["sha256"] == hashlib.sha256(Path(name).read_bytes()).hexdigest()


def test_a_file_restored_after_a_save_is_hashed_again(recorded_inputs):
    run = eigenspec.run("s.yaml")
    shutil.copy2("d.csv", "kept")
    Path("d.csv").write_text("other")
    assert recorded_inputs(run)["d.csv"]["changed_since_read"]
    shutil.copy2("kept", "d.csv")
    original = Path("kept").read_bytes()
    assert recorded_inputs(run)["d.csv"] == {
        "bytes": len(original),
        "sha256": hashlib.sha256(original).hexdigest(),
    }


@pytest.mark.parametrize("out", [None, "first"])
def test_a_joined_file_changed_during_the_fit_is_marked(
    recorded_inputs, measures, monkeypatch, out
):
    measures.assign(site="a").to_csv("d.csv", index=False)
    Path("sites.csv").write_text("site,kind\na,urban\n")
    join = {"method": "join", "with": "sites.csv", "keys": "site"}
    change_after(monkeypatch, session.Fitter, "fit", "sites.csv")
    spec = {"data": "d.csv", "prepare": [join], "analyses": [{"method": "pca"}]}
    inputs = recorded_inputs(eigenspec.run(spec, out=out, report=False))
    assert [name for name in inputs if "changed_since_read" in inputs[name]] == ["sites.csv"]


def test_new_data_changed_while_they_are_scored_are_marked(recorded_inputs, monkeypatch):
    run = eigenspec.run("s.yaml")
    change_after(monkeypatch, runs, "write_rows", "d.csv")
    run.apply("d.csv", "scored")
    assert inputs_of("scored")["d.csv"]["changed_since_read"]


def test_a_saved_run_on_a_frame_can_be_copied(recorded_inputs, measures):
    run = eigenspec.run("s.yaml", data=measures, out="first", report=False)
    assert recorded_inputs(copy.deepcopy(run)) == inputs_of("first")
