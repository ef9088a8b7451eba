"""run.json's hashes are of the files that were analysed, or are marked."""

import hashlib
import json
from pathlib import Path

import pytest

import eigenspec
from eigenspec.running import fingerprints


@pytest.fixture
def recorded_inputs(folder, measures):
    """Saves a run, and gives what run.json says of each input."""
    measures.to_csv("d.csv", index=False)
    (folder / "s.yaml").write_text("data: d.csv\nanalyses: [{method: pca}]")

    def save(run):
        run.save("out", report=False)
        inputs = json.loads((folder / "out" / "run.json").read_text())["inputs"]
        return {Path(entry.pop("path")).name: entry for entry in inputs}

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
