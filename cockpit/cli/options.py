"""Flags that several commands share."""

import argparse
import os
import re
from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar

from cockpit.model import quantity
from cockpit.model.errors import BadInput
from cockpit.probe.settings import DEFAULT_IMAGE, ProbeSettings

T = TypeVar("T")

# Those that may stand before the command, so that their value is not taken for it.
VALUE_FLAGS = (
    "-n", "--namespace", "--context", "--kubeconfig", "--as", "-o", "--output", "--lab-binaries",
    "--sync-period", "--tolerance", "--downscale-window", "--cpu-initialization", "--readiness-delay",
    "--set", "--probe-image", "--rate",
    "--probe", "--from", "--record", "--scenario", "--path", "--theme", "--proxy-delay", "--debug-log",
)  # fmt: skip
_OVERRIDES = {
    "sync-period": "sync-period",
    "tolerance": "tolerance",
    "downscale-window": "downscale-stabilization",
    "cpu-initialization": "cpu-initialization-period",
    "readiness-delay": "initial-readiness-delay",
}


def _typed(parse: Callable[[str], T]) -> Callable[[str], T]:
    def convert(text: str) -> T:
        try:
            return parse(text)
        except BadInput as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _pair(separator: str, example: str) -> Callable[[str], tuple[str, str]]:
    def parse(text: str) -> tuple[str, str]:
        name, found, value = text.partition(separator)
        if not (found and re.fullmatch(r"[\w./-]+", name.strip(), re.ASCII) and value.isprintable()):
            raise BadInput(f"write it like {example}")
        return name.strip(), value.strip()

    return _typed(parse)


def _not_empty(text: str) -> str:
    if not text.strip():
        raise BadInput("the file's name is empty")
    return text


file_name = _typed(_not_empty)
duration = _typed(quantity.seconds)
whole = _typed(quantity.typed_count)
number: Callable[[str], Fraction] = _typed(quantity.typed_number)
rate = _typed(lambda text: float(quantity.typed_number(text.removesuffix("/s"))))


def add_cluster_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("cluster")
    group.add_argument("-n", "--namespace")
    group.add_argument("--context")
    group.add_argument("--kubeconfig", metavar="FILE")
    group.add_argument("--as", dest="impersonate", metavar="USER", help="impersonate this user")
    group.add_argument("--readonly", action="store_true", help="refuse every write, and exec")
    group.add_argument(
        "--lab", action="store_true", help="use the running lab, or start one for the duration"
    )
    group.add_argument(
        "--fast", action="store_true", help="a lab that is started gets short controller periods"
    )
    group.add_argument("--lab-binaries", metavar="DIR", help="take the lab's programs from here")
    group.add_argument(
        "--proxy-delay", type=duration, default=0.5, metavar="D", help="the lab's routing delay (0.5s)"
    )
    parser.add_argument(
        "--debug-log",
        type=file_name,
        metavar="FILE",
        help="note requests and faults here, with no credentials",
    )


def add_output(parser: argparse.ArgumentParser, *formats: str) -> None:
    choices = formats or ("text", "json")
    parser.add_argument("-o", "--output", choices=choices, default=choices[0])


def add_write_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask")
    add_output(parser)


def add_journal_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--record",
        type=file_name,
        metavar="FILE",
        help="write all that happens to a new file, for replay and report",
    )
    parser.add_argument(
        "--set",
        type=_pair("=", "name=value"),
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a scenario's parameter",
    )


def add_overrides(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("HPA controller flags, where they cannot be read")
    for name in _OVERRIDES:
        group.add_argument(
            f"--{name}",
            type=rate if name == "tolerance" else duration,
            metavar="X" if name == "tolerance" else "D",
        )


def overrides(args: argparse.Namespace) -> tuple[str, ...]:
    values = {flag: getattr(args, name.replace("-", "_"), None) for name, flag in _OVERRIDES.items()}
    if values["sync-period"] is not None and values["sync-period"] < 0.5:
        raise BadInput("--sync-period must be at least 0.5s")
    return tuple(
        f"--horizontal-pod-autoscaler-{flag}={value:f}" for flag, value in values.items() if value is not None
    )


def add_request_flags(parser: argparse.ArgumentParser, probing: bool = True) -> None:
    group = parser.add_argument_group("requests")
    add = group.add_argument
    add("--rate", type=rate, default=20, metavar="R", help="requests a second (20)")
    add("--path", default="", metavar="P", help="default: the readiness probe's")
    add("--timeout", type=duration, default=2, metavar="D", help="deadline for a whole request (2s)")
    add(
        "-H",
        "--header",
        type=_pair(":", '"Name: value"'),
        action="append",
        default=[],
        metavar="'NAME: VALUE'",
    )
    add("--host", help="the Host header, and the TLS name")
    add("--ca-file", default="", metavar="FILE")
    add("--insecure", action="store_true", help="do not verify the certificate")
    image = os.environ.get("COCKPIT_PROBE_IMAGE") or DEFAULT_IMAGE
    add(
        "--probe-image",
        "--image",
        default=image,
        metavar="IMAGE",
        help=f"for our Pods; needs sh and curl ({image})",
    )
    add(
        "--probe-label",
        "--label",
        type=_pair("=", "key=value"),
        action="append",
        default=[],
        metavar="K=V",
        help="for our Pods",
    )
    if probing:
        add("--from", dest="from_pod", default="", metavar="POD", help="probe by exec in this Pod")
        add("--via-proxy", action="store_true", help="through the API server; blind to routing delay")
        add("--keep-alive", action="store_true", help="reuse connections")
        add("--retries", type=whole, default=0, metavar="N", help="also run a stream that retries N times")
        add(
            "--version-field",
            default="version",
            metavar="A.B",
            help="JSON field that holds the version (version)",
        )
        add("--version-header", default="", metavar="NAME")
        add("--version-pattern", default="", metavar="REGEX")


def probe_settings(args: argparse.Namespace) -> ProbeSettings:
    probing = (
        "from_pod",
        "via_proxy",
        "keep_alive",
        "retries",
        "version_field",
        "version_header",
        "version_pattern",
    )
    return ProbeSettings(
        rate=args.rate,
        timeout=args.timeout,
        duration=getattr(args, "duration", None),
        path=args.path,
        headers=(*args.header, *([("Host", args.host)] if args.host else [])),
        ca_file=args.ca_file,
        insecure=args.insecure,
        image=args.probe_image,
        labels=tuple(args.probe_label),
        **{name: getattr(args, name) for name in probing if name in args},
    )
