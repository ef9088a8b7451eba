"""Wording that several families of methods share."""

SIGN_RULE = "Each column is signed so that its entry of largest magnitude is positive."
# What figures call one number of a direction. Loadings are scaled, and so are something else.
ENTRY = "Entry in the direction"


def sentences(*parts: str) -> str:
    """A paragraph of the parts that are not empty."""
    return " ".join(filter(None, parts))
