import pytest

from eigenspec.plugin import ROW
from eigenspec.running.session import Session
from eigenspec.spec.loader import load_spec


@pytest.fixture
def prepare(folder):
    """Runs steps on CSV text. Returns the prepared table, and the result of the last step."""

    def run(text, *steps, **data):
        (folder / "d.csv").write_text(text)
        spec = load_spec(
            {
                "data": {"path": "d.csv", **data},
                "prepare": list(steps),
                "analyses": [{"method": "pca"}],
            }
        )
        session = Session(spec)
        dataset, prepared = session.planner.prepare()
        names = [*dataset.kinds, *({ROW} & {*dataset.keys})]
        frame = session.context.passes.executor.collect(dataset, names, "a test")
        return frame.rename({ROW: "row"}, strict=False), prepared[-1].described().result

    return run
