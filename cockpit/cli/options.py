"""Defines the flags that several commands share."""

import argparse
import os
import re
from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar

from cockpit.model import quantity
from cockpit.model.errors import BadInput
from cockpit.model.text import clean
from cockpit.model.window_options import allowed_outage
from cockpit.probe.settings import DEFAULT_IMAGE, ProbeSettings

T = TypeVar("T")

TARGET_HELP = "the workload, like web, deploy/web or sts/db"

# These flags may stand before the command, and the word after one must not be taken for the command.
VALUE_FLAGS = (
    "-n", "--namespace", "--context", "--kubeconfig", "--as", "-o", "--output", "--lab-binaries",
    "--sync-period", "--tolerance", "--downscale-window", "--cpu-initialization", "--readiness-delay",
    "--set", "--probe-image", "--rate",
    "--probe", "--from", "--record", "--scenario", "--path", "--theme", "--proxy-delay", "--debug-log",
    "--cluster", "--user", "--as-group", "--request-timeout", "-l", "--selector", "--exec",
    "-f", "--filename", "--trace", "--prometheus", "--query", "--allow-outage",
    "--keep", "--save", "--student",
)  # fmt: skip
_GO_UNITS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_GO_PART = rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_GO_UNITS)})"
_GO_LONGEST = 2**63 // 10**9  # seconds
# Each of our flags stands for a flag of the controller manager, given here with its meaning.
_OVERRIDES = {
    "sync-period": ("sync-period", "how often the HPA decides (usually 15s)"),
    "tolerance": ("tolerance", "how far from its target a metric may be before the HPA acts (usually 0.1)"),
    "downscale-window": ("downscale-stabilization", "how long the HPA waits to scale down (usually 5m)"),
    "cpu-initialization": (
        "cpu-initialization-period",
        "how long a new Pod's CPU use may be ignored as start-up work (usually 5m)",
    ),
    "readiness-delay": (
        "initial-readiness-delay",
        "how long after its start an unready Pod counts as never having been Ready (usually 30s)",
    ),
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


def _kubectl_timeout(text: str) -> float | None:
    """Reads whole seconds, or a duration as Go spells it. Zero or less means that there is no limit."""
    if not text:
        return None
    seconds = None
    if re.fullmatch(r"\+?[0-9]{1,18}|-0+", text):
        seconds = min(float(text), _GO_LONGEST)
    elif re.fullmatch(f"[+-]?(?:{_GO_PART})+", text):
        seconds = sum(float(number) * _GO_UNITS[unit] for number, unit in re.findall(_GO_PART, text))
    if seconds is None or seconds > _GO_LONGEST:
        raise BadInput(
            f'"{clean(text)}" is not a timeout; write whole seconds, '
            "or a number with its unit, like 1s, 2m or 3h"
        )
    return 0.0 if text.startswith("-") else round(seconds, 9)


file_name = _typed(_not_empty)
duration = _typed(quantity.seconds)
moment = _typed(quantity.moment)
deadline = _typed(quantity.deadline)
whole = _typed(quantity.typed_count)
number: Callable[[str], Fraction] = _typed(quantity.typed_number)
rate = _typed(lambda text: float(quantity.typed_number(text.removesuffix("/s"))))


def add_cluster_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("which cluster, and as whom (as in kubectl)").add_argument
    add("-n", "--namespace", metavar="NAME", help="the namespace (default: the context's)")
    add("--kubeconfig", metavar="FILE", help="read this file, not $KUBECONFIG or ~/.kube/config")
    add("--context", metavar="NAME", help="use this context of the kubeconfig, not the current one")
    add("--cluster", metavar="NAME", help="use this cluster of the kubeconfig, not the context's")
    add("--user", metavar="NAME", help="use this user of the kubeconfig, not the context's")
    add("--as", dest="impersonate", metavar="USER", help="impersonate this user")
    add(
        "--as-group",
        action="append",
        default=[],
        metavar="GROUP",
        help="with --as, impersonate this group too; repeat it for more groups",
    )
    add(
        "--request-timeout",
        type=_typed(_kubectl_timeout),
        metavar="TIME",
        help="give up on one request to the API server after this long, like 5s or 2m; "
        "0 means never. Watches are not cut short",
    )
    add = parser.add_argument_group("safety and troubleshooting").add_argument
    add("--readonly", action="store_true", help="refuse to change anything, send load or exec in a Pod")
    add(
        "--debug-log",
        type=file_name,
        metavar="FILE",
        help="log API requests and failures to this file, without credentials",
    )
    add = parser.add_argument_group("the lab (the built-in cluster)").add_argument
    add("--lab", action="store_true", help="use the running lab, or start one until this command ends")
    add("--fast", action="store_true", help="start the lab with controllers that react sooner than usual")
    add("--lab-binaries", metavar="DIR", help="take the lab's programs from this folder; download nothing")
    add(
        "--proxy-delay",
        type=duration,
        default=0.5,
        metavar="TIME",
        help="how long the lab's Services take to notice that a Pod came or went (default: 0.5s)",
    )


def add_output(parser: argparse.ArgumentParser, *formats: str) -> None:
    choices = formats or ("text", "json")
    parser.add_argument(
        "-o",
        "--output",
        choices=choices,
        default=choices[0],
        help=f"the format to print (default: {choices[0]})",
    )


def add_files(parser: argparse.ArgumentParser, meaning: str = "answer from this, with no cluster") -> None:
    parser.add_argument(
        "-f",
        "--filename",
        dest="files",
        type=file_name,
        action="append",
        default=[],
        metavar="FILE",
        help=f"{meaning}: a snapshot, manifests, a folder of them, or - for standard input. "
        "Repeat it for more; the later object wins",
    )


def add_write_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="go ahead without asking")
    add_output(parser)


def add_allow_outage(parser: argparse.ArgumentParser, who: str) -> None:
    parser.add_argument(
        "--allow-outage",
        type=_typed(allowed_outage),
        action="append",
        default=[],
        metavar="NS/NAME",
        help=f"let {who} take this workload down, or with NS/* any in the namespace; repeat it for more",
    )


def add_nodes(parser: argparse.ArgumentParser, named: str, selected: str) -> None:
    parser.add_argument("nodes", nargs="*", metavar="NODE", help=named)
    parser.add_argument("-l", "--selector", default="", metavar="SELECTOR", help=selected)


def node_names(args: argparse.Namespace) -> list[str]:
    return [name.removeprefix("node/") for name in args.nodes]


def add_record(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--record",
        type=file_name,
        metavar="FILE",
        help="record all that happens in a new file, for cockpit replay and cockpit report",
    )


def add_scenario_flags(parser: argparse.ArgumentParser) -> None:
    add_record(parser)
    parser.add_argument(
        "--set",
        type=_pair("=", "name=value"),
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="set one of the scenario's parameters; repeat it for more",
    )
    add_allow_outage(parser, "a scenario's drain")


def add_overrides(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the HPA controller's settings, for a cluster that does not show them")
    for name, (_, meaning) in _OVERRIDES.items():
        group.add_argument(
            f"--{name}",
            type=rate if name == "tolerance" else duration,
            metavar="RATIO" if name == "tolerance" else "TIME",
            help=meaning,
        )


def overrides(args: argparse.Namespace) -> tuple[str, ...]:
    values = {flag: getattr(args, name.replace("-", "_"), None) for name, (flag, _) in _OVERRIDES.items()}
    if values["sync-period"] is not None and values["sync-period"] < 0.5:
        raise BadInput("--sync-period must be at least 0.5s")
    return tuple(
        f"--horizontal-pod-autoscaler-{flag}={value:f}" for flag, value in values.items() if value is not None
    )


def add_probe_pod_flags(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    image = os.environ.get("COCKPIT_PROBE_IMAGE") or DEFAULT_IMAGE
    add(
        "--probe-image",
        "--image",
        default=image,
        metavar="IMAGE",
        help=f"the image of the Pods that send the requests; it needs sh and curl (default: {image})",
    )
    add(
        "--probe-label",
        "--label",
        type=_pair("=", "key=value"),
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="put this label on those Pods, as a NetworkPolicy may need; repeat it for more",
    )


def add_request_flags(
    parser: argparse.ArgumentParser, probing: bool = True, timeout_flag: str = "--timeout"
) -> None:
    group = parser.add_argument_group("the HTTP requests to send")
    add = group.add_argument
    add("--rate", type=rate, default=20, metavar="N", help="send this many requests a second (default: 20)")
    add(
        "--path",
        default="",
        metavar="PATH",
        help="ask for this path (default: a URL's own; for a Service, / under watch or --guard, "
        "and otherwise its readiness probe's)",
    )
    add(
        timeout_flag,
        dest="reply_timeout",
        type=duration,
        default=2,
        metavar="TIME",
        help="count a request as lost after this long (default: 2s)",
    )
    add(
        "-H",
        "--header",
        type=_pair(":", '"Name: value"'),
        action="append",
        default=[],
        metavar="'NAME: VALUE'",
        help="send this header; repeat it for more",
    )
    add("--host", metavar="NAME", help="use this name in the Host header and for TLS")
    add("--ca-file", default="", metavar="FILE", help="trust the certificate authority in this file")
    add("--insecure", action="store_true", help="do not verify the server's certificate")
    add_probe_pod_flags(group)
    if not probing:
        return
    add(
        "--from",
        dest="from_pod",
        default="",
        metavar="POD",
        help="send them from this existing Pod, by exec; it needs sh and curl",
    )
    add(
        "--via-proxy",
        action="store_true",
        help="send them through the API server; this misses requests that Service routing loses",
    )
    add("--keep-alive", action="store_true", help="reuse connections (default: a new one for each request)")
    add(
        "--retries",
        type=whole,
        default=0,
        metavar="N",
        help="also measure a second client, which retries a failed request up to N times",
    )
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--version-field",
        default="version",
        metavar="FIELD",
        help="read the app's version from this field of a JSON reply, like build.tag (default: version)",
    )
    add("--version-header", default="", metavar="NAME", help="read the app's version from this header")
    add(
        "--version-pattern",
        default="",
        metavar="REGEX",
        help="find the app's version in the reply with this regular expression",
    )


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
        timeout=args.reply_timeout,
        duration=getattr(args, "duration", None),
        path=args.path,
        headers=(*args.header, *([("Host", args.host)] if args.host else [])),
        ca_file=args.ca_file,
        insecure=args.insecure,
        image=args.probe_image,
        labels=tuple(args.probe_label),
        **{name: getattr(args, name) for name in probing if name in args},
    )
