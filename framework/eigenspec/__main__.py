"""Sets the process up for one command, and ends it."""

import atexit
import ctypes
import gc
import io
import os
import sys
from contextlib import suppress

M_ARENA_MAX = -8  # See mallopt(3).


def _tune() -> None:
    """Settings of the whole process, which the library must leave to whoever imports it."""
    # Most objects here are made by imports and live to the end. Scanning them for garbage again
    # and again, and once more at exit, would take a fifth of a short run.
    gc.set_threshold(200_000)
    # Or else pydantic reads every installed distribution's entry points.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # An idle OpenBLAS thread spins for 2 ** this cycles. By default that is a tenth of a second,
    # which is taken from the imports and passes beside it.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "22")
    # With a heap for each core, not eight, threads reuse the arrays that others freed. With fewer,
    # they would queue for it while parsing a wide file.
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(M_ARENA_MAX, len(os.sched_getaffinity(0)))


def main() -> None:
    _tune()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status: int | None = None

    # Registered first, so it runs after every library's own tidying.
    @atexit.register
    def skip_teardown() -> None:
        if status is not None and not ran_outside_plugin():
            # If the output cannot be written, Python's usual ending says so.
            with suppress(OSError):
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    with suppress(BrokenPipeError):
                        stream.flush()
                os._exit(status)

    from eigenspec.cli import execute
    from eigenspec.registry import ran_outside_plugin

    status = execute(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    main()
