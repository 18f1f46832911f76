"""Holds the settings of a probe, and reads the app's version out of a reply."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from cockpit.model.errors import BadInput
from cockpit.model.text import clean

DEFAULT_IMAGE = "docker.io/curlimages/curl:8.11.1"  # CRI-O may refuse a short name
MOST_PER_SECOND = 10_000
_MOST_RETRIES = 10


def names_service(address: str) -> bool:
    kind, slash, _ = address.partition("/")
    return bool(slash) and kind.lower() in ("svc", "service", "services")


@dataclass(frozen=True)
class ProbeSettings:
    rate: float = 20
    timeout: float = 2
    duration: float | None = None
    path: str = ""
    keep_alive: bool = False
    retries: int = 0
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    ca_file: str = ""
    insecure: bool = False
    version_field: str = "version"
    version_header: str = ""
    version_pattern: str = ""
    from_pod: str = ""
    via_proxy: bool = False
    image: str = DEFAULT_IMAGE
    labels: tuple[tuple[str, str], ...] = ()
    outlasts_drain: bool = False  # The probe Pod lets itself be evicted, and a new one takes over.

    def __post_init__(self) -> None:
        if not 0 < self.rate <= MOST_PER_SECOND:
            raise BadInput(
                f"the rate must be above 0 and at most {MOST_PER_SECOND:,} requests a second, "
                f"not {self.rate:g}"
            )
        if self.timeout <= 0:
            raise BadInput("the timeout must be above zero")
        if self.duration == 0:
            raise BadInput("the duration must be above zero")
        if self.retries > _MOST_RETRIES:
            raise BadInput(f"--retries can be at most {_MOST_RETRIES}")
        if self.from_pod and self.via_proxy:
            raise BadInput("--from and --via-proxy are two different ways to send the requests; choose one")
        for name, value in self.headers:
            if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and value.isascii() and value.isprintable()):
                raise BadInput(
                    f'cannot send the header "{clean(name)}": '
                    'its name may have only letters, digits, "-", "_" and ".", '
                    "and its value only printable ASCII"
                )
        if self.host and not re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?", self.host):
            raise BadInput(f'"{self.host}" is not a host name')
        try:
            re.compile(self.version_pattern)
        except (re.error, OverflowError) as error:
            raise BadInput(f"--version-pattern is not a regular expression: {error}") from None

    @property
    def host(self) -> str:
        return next((value for name, value in reversed(self.headers) if name.lower() == "host"), "")

    def version(self, headers: Mapping[str, str], body: bytes) -> str:
        found: object = None
        if self.version_header:
            found = headers.get(self.version_header.lower())
        elif self.version_pattern:
            match = re.search(self.version_pattern, body.decode(errors="replace"))
            found = match and match[min(1, match.re.groups)]
        else:
            try:
                found = json.loads(body, parse_float=str, parse_int=str)  # 1.10 is not 1.1
            except (ValueError, RecursionError):
                return ""
            for key in self.version_field.split("."):
                found = found.get(key) if isinstance(found, dict) else None
        return clean(found, 40) if isinstance(found, str) else ""


@dataclass(frozen=True)
class TrafficOptions:
    """Says where probes and load go: to a URL, to svc/NAME, or with no target to the workload's Service."""

    target: str = ""
    settings: ProbeSettings = field(default_factory=ProbeSettings)
    at_once: bool = False
