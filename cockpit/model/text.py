"""Makes outside text harmless, and helps to build sentences."""

import re
import time
from collections.abc import Iterable

# C0 and C1 controls, line separators, bidirectional overrides and lone surrogates.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CREDENTIALS = re.compile(
    r"""
    (?:
        (?<=://) [^\s/"<>]{1,4096}                # a URL's user, with or without a password
      | (?: ^ | (?<=[\s"'=(>,;]) | (?<=://) )     # or, at the start of a word such as an image,
        [\w.%+$@-]{1,256} : (?! // | \d+/ )       # a user, which is not a scheme or a host with a port,
        [^\s"<>]{1,4096}                          # and a password
    )
    @ (?! sha\d+: )                               # An image's digest also follows an @.
    """,
    re.VERBOSE,
)


def clean(text: object, limit: int = 1000) -> str:
    """Returns the text as one printable line. Apply it once, where outside text enters."""
    return _CONTROL.sub(" ", str(text or "")[:limit]).strip()


def defused(text: str) -> str:
    """Replaces control characters but cuts nothing, for a file that should hold clean text already."""
    return _CONTROL.sub(" ", text)


def clean_lines(text: str) -> list[str]:
    return [_CONTROL.sub(" ", line.expandtabs(4)[:2000]).rstrip() for line in text.splitlines()]


def without_credentials(text: str) -> str:
    """Puts *** in place of each `user:password` before a host, as in a URL or an image."""
    return _CREDENTIALS.sub("***@", text) if "@" in text else text


def without_secrets(url: str) -> str:
    """Removes the user and the query from a URL or a path, since either may hold a secret."""
    return re.sub(r"(?<=//)[^/]*@|^[^/]*@|\?.*", "", url)


def plural(number: int, one: str, many: str = "") -> str:
    """Returns the form for this number: plural(2, "Pod") is "Pods", and plural(1, "is", "are") is "is"."""
    return one if number == 1 else many or f"{one}s"


def agreeing(part: int, whole: int, one: str, many: str) -> str:
    """Returns the verb for a share: "1 of 3 nodes is" and "0 of 1 node is", but "0 of 3 nodes are"."""
    return one if 1 in (part, whole) else many


def count(number: int, noun: str, many: str = "") -> str:
    """Returns text like "1 Pod" or "1,200 Pods". Give `many` where adding an s is not enough."""
    return f"{number:,} {plural(number, noun, many)}"


def listing(names: Iterable[object], most: int | None = 3, last: str = "and") -> str:
    """Returns text like "a, b and c" or "a, b, c and 4 more". If `most` is None, all are named."""
    every = list(map(str, names))
    if most is not None and len(every) > most:
        every[most:] = [f"{len(every) - most:,} more"]
    if len(every) < 2:
        return "".join(every)
    return f"{', '.join(every[:-1])} {last} {every[-1]}"


def span(seconds: float) -> str:
    whole = max(0, round(seconds))
    if whole < 120:
        return f"{whole} s"
    if whole < 3600:
        return f"{whole // 60} min" + (f" {whole % 60} s" if whole % 60 and whole < 600 else "")
    if whole < 172800:
        return f"{whole // 3600} h" + (f" {whole % 3600 // 60} min" if whole % 3600 >= 60 else "")
    return f"{whole // 86400} days"


def clock(at: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(at))


def utc(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
