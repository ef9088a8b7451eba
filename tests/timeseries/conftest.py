import pytest

from eigenspec.running.session import Session
from eigenspec.spec.loader import load_spec


@pytest.fixture
def prepare(folder):
    """Runs steps on a frame or CSV text. Returns the prepared rows and the last step's result."""

    def run(data, *steps, **reading):
        if isinstance(data, str):
            (folder / "d.csv").write_text(data)
            data = "d.csv"
        analyses = [{"method": "pca", "columns": "x*"}]
        spec = load_spec({"data": reading, "prepare": list(steps), "analyses": analyses})
        session = Session(spec, data)
        dataset, prepared = session.planner.prepare()
        return dataset.chunks[0].frame(), prepared[-1].described().result

    return run
