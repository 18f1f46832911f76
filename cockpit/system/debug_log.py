"""Writes the log of --debug-log.

The log is safe to hand on, because it never holds headers, bodies, a URL's user or query, the values of
flags, or the text of an exception. Libraries' own loggers stay off, because they quote headers.
"""

import logging
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cockpit.model.errors import BadInput

log = logging.getLogger("cockpit.debug")
log.propagate = False


def log_failure(error: BaseException) -> None:
    if log.isEnabledFor(logging.DEBUG):
        stack = "".join(traceback.format_tb(error.__traceback__)).rstrip()
        log.debug("%s was raised\n%s", type(error).__name__, stack)


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    except OSError as error:
        raise BadInput(f"cannot write the debug log {path}: {error.strerror}") from None
    file = open(descriptor, "a", encoding="utf-8", errors="replace")  # noqa: SIM115
    handler = logging.StreamHandler(file)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logging.raiseExceptions = False  # a full disk must not write over the screen
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        log.setLevel(logging.NOTSET)
        log.removeHandler(handler)
        with suppress(OSError):
            file.close()
