"""Failures that are shown as a message and an exit status, never as a traceback."""


class EigenspecError(Exception):
    exit_status = 2


class InputError(EigenspecError, ValueError):
    """A bad spec or bad data. The message names the cause and the mend.

    `option` names the option at fault, so that the message can point at its line in the spec.
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option
        self.located = False

    def at(self, place: str) -> InputError:
        """Prefix the message with where it happened. The innermost place wins."""
        if place and not self.located:
            self.args = (f"{place}: {self}",)
            self.located = True
        return self


class RUnavailableError(EigenspecError):
    """R is absent, lacks a package, or failed before it returned a result."""

    exit_status = 3
