from dataclasses import dataclass
from pathlib import Path

import pytest

from eigenspec.contract.options import DataFile
from eigenspec.engine.chunk import ROW
from eigenspec.engine.executor import Executor
from eigenspec.engine.rows import Usage
from eigenspec.errors import InputError
from eigenspec.reading import delimited, files, inspection, source


@dataclass
class Read:
    columns: dict
    rows: list
    source: source.FileSource

    @property
    def notes(self):
        return "; ".join(self.source.files[0].notes)


class InParts(Executor):
    """Reads files as a cluster's workers would, in parts that have been through pickle."""

    distributed = True

    def _partials(self, parts, *rest):
        import cloudpickle

        self.most_parts = max(len(parts), getattr(self, "most_parts", 0))
        return super()._partials(cloudpickle.loads(cloudpickle.dumps(parts)), *rest)


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads text, bytes or paths as a run would, with the options of a spec's `data`."""
    folder = tmp_path_factory.mktemp("read")

    def reader(content, name="t.csv", use=None, as_labels=(), in_parts=False, **options):
        path = content
        if not isinstance(content, Path | list):
            path = folder / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        executor = InParts() if in_parts else Executor()
        opened = source.FileSource(DataFile(path=path, **options), Usage({*as_labels}), executor)
        opened.settle(set(opened.kinds))
        names = list(opened.kinds) if use is None else use
        frame = executor.collect(opened, [*names, ROW], "the test")
        columns = {name: frame.get_column(name).to_list() for name in names}
        return Read(columns, frame.get_column(ROW).to_list(), opened)

    return reader


@pytest.fixture(scope="session")
def refusal(read):
    def message(*arguments, **options):
        with pytest.raises(InputError) as raised:
            read(*arguments, **options)
        return str(raised.value)

    return message


@pytest.fixture
def streamed(monkeypatch):
    """Makes a file of some kilobytes take the path of one of some gigabytes."""
    monkeypatch.setattr(source, "KEPT_BYTES", 0)
    monkeypatch.setattr(inspection, "HEAD_BYTES", 256)
    monkeypatch.setattr(inspection, "HEAD_LINES", 20)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2048)
    monkeypatch.setattr(delimited, "BLOCK_BYTES_PER_COLUMN", 1)
    monkeypatch.setattr(delimited, "PART_BYTES", 5000)
    monkeypatch.setattr(files, "PIECE_ROWS", 100)
    monkeypatch.setattr(files, "PROFILED_ROWS", 50)
    monkeypatch.setattr(files, "PIECES_PER_PART", 3)
