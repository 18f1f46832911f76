"""Checks image references by the OCI distribution project's grammar, as the kubelet does."""

import re

from cockpit.model.errors import BadInput
from cockpit.model.text import clean

_LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
_HOST = rf"(?:{_LABEL}(?:\.{_LABEL})*|\[[a-fA-F0-9:]+\])"
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_DIGEST = r"sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128}"
_LONGEST_PATH = 255
_DIGEST_SHOWN = 8


def _split(image: str) -> tuple[str, str, str | None, str | None]:
    """Returns the image's registry, path, tag and digest."""
    name, at, digest = image.partition("@")
    first, slash, rest = name.partition("/")
    registry = "docker.io"
    if slash and (re.search(r"[.:A-Z]", first) or first == "localhost"):
        registry, name = first.replace("index.docker.io", "docker.io"), rest
    path, colon, tag = name.partition(":")
    if registry == "docker.io" and "/" not in path:
        path = f"library/{path}"
    return registry, path, tag if colon else None, digest if at else None


def repository(image: str) -> str:
    """Returns the repository's shortest spelling, so that two spellings of one repository are equal."""
    registry, path, _, _ = _split(image)
    return path.removeprefix("library/") if registry == "docker.io" else f"{registry}/{path}"


def spellings(image: str) -> tuple[str, str, str]:
    """Returns ever shorter labels: the image, its last name with its version, and its version alone.

    The version is the tag, or else the digest. Only the start of a digest is kept.
    """
    _, path, tag, digest = _split(image)
    short_digest = f"@{digest.rpartition(':')[2][:_DIGEST_SHOWN]}" if digest else ""
    named = path.rpartition("/")[2] + (f":{tag}" if tag else short_digest)
    return image.partition("@")[0] + short_digest, named, tag or short_digest or "latest"


def require_valid(image: str) -> None:
    if fault := _fault(image):
        raise BadInput(f'"{clean(image, 100)}" is not a valid image reference: {fault}')


def _fault(image: str) -> str:
    registry, path, tag, digest = _split(image)
    if "://" in image:
        return "leave out the scheme, such as https://"
    if len(path) > _LONGEST_PATH or len(registry) > _LONGEST_PATH:
        return f"its name is longer than {_LONGEST_PATH} characters"
    if re.fullmatch(r"[a-f0-9]{64}", image):
        return "that is an image's ID; give its name"
    if not re.fullmatch(rf"{_HOST}(?::[0-9]+)?", registry):
        return "its registry must be a host name, with or without a port"
    if not re.fullmatch(rf"{_PART}(?:/{_PART})*", path):
        return 'its name must be lower-case letters and digits, joined by "/", ".", "-" or "_"'
    if tag is not None and not re.fullmatch(r"\w[\w.-]{0,127}", tag, re.ASCII):
        return 'its tag must be 1 to 128 letters, digits, "_", "." or "-", and not begin with "." or "-"'
    if digest is not None and not re.fullmatch(_DIGEST, digest):
        return "its digest must be like sha256: and 64 hexadecimal digits"
    return ""
