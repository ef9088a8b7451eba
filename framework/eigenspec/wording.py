"""Phrases that messages and reports share."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

# What R and scikit-learn call things, for hints. One is offered only where it is valid.
OTHER_NAMES = {
    "components": "factors nfactors ncomp n_components numdir rank dimensions k",
    "response": "y outcome target",
    "columns": "x predictors variables vars cols",
    "missing": "na na.strings na_values",
    "keys": "by on",
    "slices": "nslices",
    "rotation": "rotate",
    "extraction": "fm",
    "hour": "day daily",
    "factor": "fa efa factanal principal",
    "adequacy": "kmo bartlett",
    "additive": "gam",
    "pca": "prcomp princomp",
}


def listed(items: Iterable[object], most: int = 12) -> str:
    """`a, b and c`, cut short past `most` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: float, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def choices(name: str, valid: Iterable[str]) -> str:
    """The valid name that is likeliest to be meant, if any is, and what is allowed."""
    folded = {option.casefold(): option for option in valid}
    meant = _meant(name.casefold(), list(folded))
    hint = f"Did you mean {folded[meant[0]]!r}? " if meant else ""
    return f"{hint}Allowed: {listed(folded.values(), 30) or 'nothing'}."


def _meant(name: str, valid: list[str]) -> list[str]:
    known = [ours for ours, theirs in OTHER_NAMES.items() if name in theirs.split()]
    # In a short name, one slip of the keys changes much.
    slips = [option for option in valid if abs(len(option) - len(name)) < 2]
    return (
        [option for option in known if option in valid]
        or get_close_matches(name, valid, n=1, cutoff=0.75)
        or [option for option in valid if re.match(rf"{re.escape(name)}[\W_]", option)]
        or get_close_matches(name, slips if len(name) < 5 else [], n=1)
    )
