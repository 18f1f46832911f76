"""Defines the images that exist in the lab, and the one command that they understand."""

import re
from collections.abc import Sequence

TAGS = ("1.6.0", "1.6.1", "unready", "crash", "errors")
DEMO_PORT = 8080

_SLEEP = re.compile(r"(?:(?:\S*/)?(?:ba)?sh -c )?(?:\S*/)?sleep (?:(\d+(?:\.\d+)?)s?|(inf)(?:inity)?);?")


def version_of(image: str) -> str | None:
    """Return the image's version, or None for an image that cannot be pulled."""
    name, _, tag = image.partition(":")
    return tag if name == "demo" and tag in TAGS else None


def sleep_seconds(command: Sequence[str]) -> float | None:
    """Return N for `sleep N`, run directly or by a shell, and None for any other command."""
    match = _SLEEP.fullmatch(" ".join(command).strip())
    return float(match[1] or match[2]) if match else None
