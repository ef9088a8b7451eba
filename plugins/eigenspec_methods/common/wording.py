"""Wording that several families of methods share."""

SIGN_RULE = "Each column is signed so that its entry of largest magnitude is positive."


def sentences(*parts: str) -> str:
    """A paragraph of the parts that are not empty."""
    return " ".join(filter(None, parts))
