"""The copy of a window's progress that is kept in the cluster, so that a colleague can take the window over.

It holds nothing that could be run, and no output of a command, which may quote the command or a secret.

The copy is JSON with "format": 1, packed with zlib and then base64. A newer format is refused by name. Above
200 kB, the details of finished nodes are left out.
"""

import base64
import json
import re
import zlib
from dataclasses import replace

from cockpit import __version__
from cockpit.actions.maintenance.store import StoredWindow
from cockpit.journal.codec import decoder, encode
from cockpit.model.errors import BadInput
from cockpit.model.window import Alteration, NodeStep, Phase, Window
from cockpit.model.window_options import service_path
from cockpit.system.files import MIB

FORMAT = 1
_MOST_PACKED = 200_000  # Kubernetes allows 256 KiB for all of an object's annotations.
_MOST_UNPACKED = 64 * MIB
_LARGEST_NUMBER = 2**33  # A larger one could not be shown as a time.
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}")
_ALTERED_FIELDS = {
    "Deployment": {"replicas"},
    "HorizontalPodAutoscaler": {"minReplicas", "maxReplicas"},
}


def packed(stored: StoredWindow) -> str:
    """A very large window leaves out the details of its finished nodes, which only the report needs."""
    shared = _without_commands(stored)
    for window in (shared.window, _without_details(shared.window)):
        content = json.dumps({"format": FORMAT, **encode(replace(shared, window=window), tagged=False)})
        text = base64.b64encode(zlib.compress(content.encode())).decode()
        if len(text) <= _MOST_PACKED:
            return text
    raise BadInput("this window has too many nodes to keep its progress in the cluster; split it in two")


def unpacked(text: str) -> StoredWindow:
    try:
        raw = json.loads(
            zlib.decompressobj().decompress(base64.b64decode(text), _MOST_UNPACKED),
            parse_float=_in_range,
            parse_int=lambda digits: int(_in_range(digits)),
        )
        if raw["format"] > FORMAT:
            raise BadInput(
                f"the window's progress in the cluster is in format {raw['format']}, and cockpit "
                f"{__version__} reads up to format {FORMAT}. Upgrade the cockpit to go on with that window."
            )
        stored: StoredWindow = decoder(StoredWindow)(raw)
        _require_plausible(stored)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, zlib.error) as error:
        raise BadInput(
            f"the window's progress in the cluster is damaged ({type(error).__name__}: {error})"
        ) from None
    return _without_commands(stored)  # Anyone who may write the Lease could have put one there.


def _in_range(digits: str) -> float:
    if not abs(number := float(digits)) < _LARGEST_NUMBER:
        raise ValueError("a number is out of range")
    return number


def _require_plausible(stored: StoredWindow) -> None:
    """These names become parts of URLs and of files' names."""
    window = stored.window
    names = [step.node for step in window.steps]
    changed = [*(each.target for each in window.altered), *window.surged]
    names += [name for ref in changed for name in (ref.namespace, ref.name) if name]
    if not all(map(_NAME.fullmatch, names)):
        raise ValueError("a name is not valid")
    if not all(map(_is_a_windows_change, window.altered)):
        raise ValueError("it lists a change that no window makes")
    for service in stored.options.services:
        if service_path(service, "") != service:
            raise ValueError("a Service's name is not valid")


def _is_a_windows_change(each: Alteration) -> bool:
    if each.target.kind_key == "Node":
        return not (each.before or each.after)
    allowed = _ALTERED_FIELDS.get(each.target.kind_key, set())
    return bool(each.before) and not each.mark and each.after.keys() == each.before.keys() <= allowed


def _without_commands(stored: StoredWindow) -> StoredWindow:
    """An empty text stands for each command that has to be given again."""
    blank_gates = ("",) * len(stored.options.gates)
    options = replace(stored.options, command="", folder="", gates=blank_gates, probe_image="")
    steps = (
        replace(step, last_lines=(), gates=tuple(replace(gate, output=()) for gate in step.gates))
        for step in stored.window.steps
    )
    window = replace(
        stored.window,
        steps=tuple(steps),
        wait=stored.window.wait and replace(stored.window.wait, output=()),
        crowded=(),  # Each has a command for the user to paste.
    )
    return replace(stored, window=window, options=options, variables=(), recording="")


def _without_details(window: Window) -> Window:
    def brief(step: NodeStep) -> NodeStep:
        if step.phase is not Phase.DONE:
            return replace(step, uid=step.uid if step.began else "")
        touched = tuple(each for each in step.touched if not each.fewest_ready)
        return NodeStep(
            step.node,
            "",
            step.group,
            step.phase,
            touched=touched,
            rebooted=step.rebooted,
            skipped=step.skipped,
            marked_done=step.marked_done,
        )

    return replace(
        window,
        steps=tuple(map(brief, window.steps)),
        workloads=tuple(each for each in window.workloads if each.went_down or each.majority_lost),
        services=tuple(each for each in window.services if each.went_down),
        lacks_details=True,
    )
