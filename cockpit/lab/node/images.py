"""Defines the images that exist in the lab: its own `demo`, and stand-ins for those that courses use."""

import re
from dataclasses import dataclass

from cockpit.model.record import Json
from cockpit.model.text import listing

TAGS = ("1.6.0", "1.6.1", "unready", "crash", "errors")


@dataclass(frozen=True)
class LabImage:
    program: str  # what demo_app.py plays; "idle" serves nothing
    tags: str  # a pattern for the tags that may exist
    port: int | None = None
    default_command: tuple[str, ...] = ()  # if there is none, the program itself runs
    server_commands: tuple[tuple[str, ...], ...] = ()  # these start the program from a script
    stand_in: str = ""  # says what runs in place of the real image

    def command(self, container: Json) -> list[str]:
        """Return the container's command line, which is empty if the image's own program runs."""
        command, arguments = container.get("command", []), container.get("args", [])
        if not command and self.default_command == ("curl",) and re.match("-|.*[.:]", "".join(arguments[:1])):
            command = ["curl"]
        return [*command, *arguments] or list(self.default_command)

    def answers_on(self, port: int, container: Json) -> bool:
        """A real server ignores `containerPort`, though a mounted configuration may move it there."""
        declared = any(each["containerPort"] == port for each in container.get("ports", []))
        movable = self.program == "demo" or "volumeMounts" in container
        return self.port is not None and (port == self.port or (declared and movable))


def _tags(versions: str, variants: str = "latest") -> str:
    return rf"latest|(?:{versions}|{variants})(?:-(?:{variants}))*"


def _shell(tags: str, command: str = "sh") -> LabImage:
    return LabImage("idle", tags, default_command=(command,), stand_in="a small shell with wget and curl")


_SYSTEMS = r"alpine(?:3\.\d\d?)?|slim|jessie|stretch|buster|bullseye|bookworm|trixie"
_WEB_SERVER = "a small web server with one page, on port 80"
_NGINX_COMMANDS = (("nginx", "-g", "daemon off;"), ("/docker-entrypoint.sh", "nginx", "-g", "daemon off;"))
_NGINX_TAGS = _tags(r"stable|mainline|1(?:\.(?:[7-9]|[1-3]\d)(?:\.(?:\d|1[0-5]))?)?", f"{_SYSTEMS}|perl|otel")
_HTTPD_TAGS = _tags(r"2(?:\.[24](?:\.[1-7]?\d)?)?", _SYSTEMS)
_BUSYBOX = _shell(_tags(r"stable|unstable|1(?:\.[23]\d(?:\.\d)?)?", "musl|glibc|uclibc"))
_DEMO = LabImage("demo", "|".join(map(re.escape, TAGS)), 8080)
_STAND_INS = {
    "nginx": LabImage("nginx", _NGINX_TAGS, 80, (), _NGINX_COMMANDS, _WEB_SERVER),
    "httpd": LabImage("httpd", _HTTPD_TAGS, 80, (), (("httpd-foreground",),), _WEB_SERVER),
    "busybox": _BUSYBOX,
    "registry.k8s.io/hpa-example": LabImage(
        "hpa-example",
        "latest",
        80,
        stand_in="a web server on port 80. It reports 100 ms of CPU for each request, but only waits",
    ),
    "registry.k8s.io/pause": LabImage(
        "idle", r"latest|[12]\.0|3\.1?\d(?:\.\d)?", stand_in="a program that only waits"
    ),
    "registry.k8s.io/nginx-slim": LabImage("nginx", r"0\.[12]?\d", 80, (), _NGINX_COMMANDS, _WEB_SERVER),
    "registry.k8s.io/busybox": _BUSYBOX,
    "radial/busyboxplus": _shell("latest|curl"),
    "alpine": _shell(r"latest|edge|3(?:\.[12]?\d(?:\.1?\d)?)?"),
    "ubuntu": _shell(r"latest|[12][02468]\.04|bionic|focal|jammy|noble"),
    "debian": _shell(_tags(r"stable|(?:[89]|1[0-3])(?:\.1?\d)?", _SYSTEMS)),
    "curlimages/curl": _shell(r"latest|[78]\.\d\d?\.\d", "curl"),
    "perl": _shell(_tags(r"5(?:\.[1-4]\d(?:\.\d)?)?", f"{_SYSTEMS}|threaded")),
}
_DOCKER_HUB = (
    r"^(?:(?:index\.|registry-1\.)?docker\.io/|mirror\.gcr\.io/|public\.ecr\.aws/docker/)?(?:library/)?"
)
_OLD_REGISTRIES = r"^(?:k8s\.gcr\.io|gcr\.io/google[_-]containers)/"
_REFERENCE = re.compile(r"(?P<name>[^@]+?)(?::(?P<tag>[^:/@]+))?(?P<digest>@sha256:[0-9a-f]{64})?")


def find(reference: str) -> LabImage | None:
    """Return the image, or None if it cannot be pulled."""
    name, tag = _split(reference)
    image = _DEMO if reference == f"demo:{tag}" else _STAND_INS.get(name)
    # A digest decides alone, and the lab cannot tell a real one from another.
    return image if image and ("@" in reference or re.fullmatch(image.tags, tag)) else None


def tag_of(reference: str) -> str:
    return _split(reference)[1]


def why_not_found(reference: str) -> str:
    name, tag = _split(reference)
    if name in _STAND_INS:
        return f"{name} has no tag {tag}"
    demos = listing((f"demo:{tag}" for tag in TAGS), None)
    if name == "demo":
        return f"the lab has only {demos}"
    return f"the lab downloads no images. It has {demos}, and stand-ins for {listing(_STAND_INS, 4)}"


def _split(reference: str) -> tuple[str, str]:
    if not (match := _REFERENCE.fullmatch(reference)):
        return reference, ""
    name = re.sub(_OLD_REGISTRIES, "registry.k8s.io/", re.sub(_DOCKER_HUB, "", match["name"]))
    return name, match["tag"] or "latest"
