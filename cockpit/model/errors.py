"""Defines the failures that reach the user as one message and an exit code."""

from collections.abc import Iterable
from difflib import get_close_matches

from cockpit.model.record import Json
from cockpit.model.text import clean, listing


class CockpitError(Exception):
    exit_code = 3


class Refused(CockpitError):
    """The request was understood and the answer is no."""

    exit_code = 1


class ReleaseUndone(Refused):
    """The release was made, and the guard took it back."""


class BadInput(CockpitError):
    exit_code = 2


class Unreachable(CockpitError):
    pass


class NotAllowed(CockpitError):
    pass


class Outdated(Refused):
    """The object changed between the preview and the confirmation."""


class NeedsForce(Refused):
    def __init__(self, risks: str) -> None:
        super().__init__(f"{risks}. Use --force to stop it anyway.")
        self.risks = risks


NOT_IN_FILES = "NotInFiles"  # the reason of an ApiError for what files cannot answer


class ApiError(CockpitError):
    """The server answered, and the answer is an error."""

    def __init__(self, code: int, status: Json, retry_after: float | None = None) -> None:
        self.code = code
        self.reason = clean(status.get("reason"))
        self.retry_after = retry_after
        causes = (status.get("details") or {}).get("causes") or []
        self.causes = {clean(cause.get("reason")): clean(cause.get("message")) for cause in causes}
        self.exit_code = {400: 2, 404: 2, 422: 2, 409: 1}.get(code, 3)
        message = clean(status.get("message")) or f"the API server answered with HTTP status {code}"
        if code == 401:
            message = "the API server did not accept your credentials (401); you may need to log in again"
        super().__init__(message)

    @property
    def not_in_files(self) -> bool:
        return self.reason == NOT_IN_FILES


class InternalError(CockpitError):
    """The fault is our own, and must not pass for the cluster's or the user's."""

    def __init__(self, error: BaseException, doing: str = "") -> None:
        where = f" while {doing}" if doing else ""
        super().__init__(
            f"internal error{where}: {type(error).__name__}: {clean(error, 200)}. "
            "This is a fault in the cockpit; run it with --debug-log FILE to record where it happened."
        )


def choices_text(known: Iterable[object]) -> str:
    """Returns the sentence that offers the right names after a wrong one."""
    names = list(known)
    if not names:
        return "There are none."
    if len(names) == 1:
        return f"The only one is {names[0]}."
    return f"Choose from {listing(names, 10)}."


def unknown(what: str, name: str, known: Iterable[str], where: str = "") -> BadInput:
    """Returns the error for a name that does not exist. It suggests similar names."""
    names = sorted(set(known))
    near = get_close_matches(name, names, n=3, cutoff=0.5)
    hint = f"Did you mean {listing(near, last='or')}?" if near else choices_text(names)
    return BadInput(f'there is no {what} "{clean(name)}"{f" in {where}" if where else ""}. {hint}')
