"""Calls R in a child process, so that no crash, hang or `quit()` can take Python's results.

Success means that a reply came back: R's `quit()` ends its host with status 0.
"""

from __future__ import annotations

import atexit
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from eigenspec.errors import RUnavailableError
from eigenspec.limits import R_SECONDS
from eigenspec.packing import pack, unpack
from eigenspec.rbridge.installation import find_r

WORKER = Path(__file__).with_name("worker.py")


@dataclass(frozen=True)
class Reply:
    value: Any
    warnings: Sequence[str]
    # Of R and of the packages asked for.
    versions: Mapping[str, str]


def _as_doubles(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_doubles(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_doubles(item) for item in value]
    return np.asarray(value, dtype=float) if isinstance(value, np.ndarray) else value


class RProcess:
    """One R, started at the first call and again after any failure."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()
        atexit.register(self.stop)

    def call(
        self,
        script: Path | None,
        inputs: Mapping[str, Any],
        packages: Sequence[str] = (),
        time_limit: float = R_SECONDS,
    ) -> Reply:
        with self._lock, tempfile.TemporaryDirectory(prefix="eigenspec-") as name:
            folder = Path(name)
            with (folder / "request.bin").open("wb") as file:
                request = pack([str(script or ""), list(packages), _as_doubles(inputs)], file.write)
            (folder / "request.json").write_text(json.dumps(request), "utf-8")
            try:
                self._exchange(folder, time_limit)
            except BaseException:
                self.stop()
                raise
            packed = json.loads((folder / "reply.json").read_bytes())
            reply = unpack(packed, (folder / "reply.bin").read_bytes())
        if absent := reply.get("absent"):
            line = find_r().install_line(absent[0])
            raise RUnavailableError(f"R lacks the package {absent[0]}. Install it with: {line}")
        if "error" in reply:
            raise RUnavailableError(f"R stopped with an error: {reply['error'].strip()}")
        return Reply(reply["value"], reply["warnings"], reply["versions"])

    def start(self) -> subprocess.Popen[str]:
        """Start R now, so that it loads while Python is still fitting."""
        if self._child is None or self._child.poll() is not None:
            self.stop()
            installation = find_r()
            # On Windows, R turns to the folder's short name.
            if " " in (place := tempfile.gettempdir()) and sys.platform != "win32":
                raise RUnavailableError(
                    f"R cannot keep temporary files in {place}, whose path has a space. Set TMPDIR "
                    "to a folder without one."
                )
            self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the child)
            # R is killed, and so never removes its own temporary files.
            self._scratch = tempfile.mkdtemp(prefix="eigenspec-r-")
            try:
                self._child = subprocess.Popen(
                    [installation.python, "-I" if installation.private else "-P", WORKER],
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, text=True,
                    env=os.environ | installation.environment | {"TMPDIR": self._scratch},
                    # rpy2 takes over Ctrl-C, which must stay ours.
                    start_new_session=True,
                )  # fmt: skip
            except OSError as error:
                shutil.rmtree(self._scratch)
                problem = f"R could not start ({error}). Run `eigenspec r install --force`."
                raise RUnavailableError(problem) from None
        return self._child

    def _exchange(self, folder: Path, time_limit: float) -> None:
        child: Any = self.start()
        answers: queue.Queue[str] = queue.Queue()

        def ask() -> None:
            try:
                print(json.dumps(str(folder)), file=child.stdin, flush=True)
                answers.put(child.stdout.readline())
            except OSError, ValueError:
                answers.put("")

        threading.Thread(target=ask, daemon=True).start()
        try:
            if answers.get(timeout=time_limit):
                return
        except queue.Empty:
            raise RUnavailableError(
                f"R gave no result within {time_limit:g} s and was stopped. Raise `--time-limit`, "
                "or validate on fewer rows with a `sample` step."
            ) from None
        status = child.wait()
        ending = (
            f"crashed ({signal.Signals(-status).name})" if status < 0 else f"quit (status {status})"
        )
        self._log.seek(0)
        said = " ".join(self._log.read().decode(errors="replace").split())[-300:]
        raise RUnavailableError(
            f"R {ending} before it gave a result. {f'Its last words: {said} ' if said else ''}"
            "`eigenspec doctor` checks the installation."
        )

    def stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.kill()
            child.wait()
            self._log.close()
            shutil.rmtree(self._scratch, ignore_errors=True)


@cache
def shared_r() -> RProcess:
    return RProcess()
