"""Sizes past which work is refused at once, instead of running out of memory or time."""

import os
import sys

from eigenspec.errors import InputError

SPEC_BYTES = 1_000_000
SPEC_DEPTH = 20
SPEC_NODES = 200_000
FOR_EACH_FITS = 200
BY_LEVELS = 10_000
# How long R may take for one fit, unless told otherwise.
R_SECONDS = 600.0

# A solver holds its input, a working copy and its output.
COPIES = 3


def memory_bytes() -> int:
    """The memory that this process may use."""
    if sys.platform == "win32":
        return 16 << 30
    import resource

    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min([physical, *(cap for cap in caps if cap != resource.RLIM_INFINITY)])


def require_memory(cells: float, what: str, mend: str) -> None:
    """Refuse to hold `cells` numbers at once if they cannot fit."""
    needed = cells * 8 * COPIES
    if needed > 1 << 26 and needed > memory_bytes():
        raise InputError(
            f"{what} needs at least {needed / 1e9:,.1f} GB of memory, and "
            f"{memory_bytes() / 1e9:,.1f} GB is available. {mend}"
        )
