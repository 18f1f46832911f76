"""Draws the Rollout pane's table, which has a row for each Pod."""

from collections.abc import Callable, Mapping, Sequence

from rich.text import Text

from cockpit.analysis.rollout import Rollout, adopted_pods
from cockpit.model.pod import Pod
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count, span, utc
from cockpit.present.layout import FAINT, WARN, Column, fitted_table, line, meter, short
from cockpit.present.panes.view import Frame, node_labels, pod_mark, series
from cockpit.present.words.amounts import age_text, cpu_text, memory_text

_ROOM_FOR_DEADLINE = 190  # in a narrower pane it takes the place of a terminating Pod's figures


def pod_status(pod: Pod, silent: set[str]) -> str:
    if pod.node in silent and pod.active:
        return "unconfirmed"
    if pod.status == "Running":
        return "Ready" if pod.ready else "not Ready"
    return pod.status


def pod_table(
    pods: Sequence[Pod], snapshot: Snapshot, state: Rollout, frame: Frame, chosen: str | None, headed: bool
) -> list[Text]:
    """Draws the heading and a line for each Pod. If it is not `headed`, each figure carries its label."""
    wide, silent = frame.width >= 110, snapshot.silent_nodes
    revisions = {pod.name: revision.record.revision for revision in state.revisions for pod in revision.pods}
    nodes = node_labels({pod.node for pod in snapshot.objects.pods}, snapshot, frame.width // 6)
    marks = [pod_mark(pod, pod.node in silent, series(revisions.get(pod.name, 0))) for pod in pods]
    names = [
        line(
            (f"  {mark} ", style),
            (short(pod.name, 48 if wide else 20), "reverse" if pod.name == chosen else ""),
        )
        for pod, (mark, style) in zip(pods, marks, strict=True)
    ]
    adopted = adopted_pods(snapshot)
    statuses = [
        line(
            (pod_status(pod, silent), "" if mark == "●" else style),
            (_owner_note(pod, revisions, adopted), WARN),
        )
        for pod, (mark, style) in zip(pods, marks, strict=True)
    ]
    used = [snapshot.usage.pods.get(pod.name) for pod in pods]
    asked = [pod.room_held() for pod in pods]
    cpu = [(u.cpu if u else None, a.get("cpu", 0)) for u, a in zip(used, asked, strict=True)]
    memory = [(u.memory if u else None, a.get("memory", 0) // 1000) for u, a in zip(used, asked, strict=True)]
    against = " used / request" if snapshot.usage.pods else " request"
    figure = _usage if snapshot.usage.pods else _request
    now = frame.now + snapshot.cluster.clock_offset
    ages = [Text(age_text(now - pod.created) + ("" if headed else " old"), FAINT) for pod in pods]
    columns = [
        Column("    Pod", names),
        Column("status", statuses),
        Column("node", [Text(nodes[pod.node] or "no node", FAINT) for pod in pods]),
        Column("", [_meter(*pair) for pair in cpu], goes=6),
        Column(
            f"CPU{against if wide else against.replace(' used /', ' /')}",
            [figure(*pair, cpu_text, "" if headed else "CPU ") for pair in cpu],
            goes=1,
        ),
        Column("", [_meter(*pair) for pair in memory], goes=6),
        Column(
            f"memory{against}" if wide or not snapshot.usage.pods else "memory",
            [figure(*pair, memory_text, "" if headed else "memory ") for pair in memory],
            goes=3,
        ),
        Column("age", ages, goes=4),
        Column(
            "restarts",
            [_restarts(pod, headed) for pod in pods],
            goes=2 if any(pod.restarts for pod in pods) else 5,
        ),
    ]
    remarks = [_remarks(pod, now, state, wide) for pod in pods]
    if frame.width >= _ROOM_FOR_DEADLINE:
        return fitted_table([*columns, Column("", remarks)], frame.width)
    return fitted_table(
        columns, frame.width, {row: (3 if wide else 2, text) for row, text in enumerate(remarks) if text}
    )


def _owner_note(pod: Pod, revisions: Mapping[str, int], adopted: set[str]) -> str:
    if pod.name not in revisions:
        return ", not its own" if pod.owner else ", orphan"
    return ", adopted" if pod.name in adopted else ""


def _meter(used: int | None, request: int) -> Text:
    if used is None or not request:
        return Text()
    return meter(used / request, 8, WARN if used > request else "blue")


def _usage(used: int | None, request: int, amount: Callable[[float], str], name: str) -> Text:
    over = used is not None and 0 < request < used
    return line(
        (name, FAINT),
        ("unknown", FAINT) if used is None else (amount(used), WARN if over else ""),
        (f" / {amount(request) if request else 'none'}", FAINT),
    )


def _request(_: int | None, request: int, amount: Callable[[float], str], name: str) -> Text:
    return Text(f"{name}{'request ' if name else ''}{amount(request) if request else 'none'}", FAINT)


def _restarts(pod: Pod, headed: bool) -> Text:
    if not pod.restarts:
        return Text("0" if headed else "", FAINT)
    return Text(f"{pod.restarts:,}" if headed else count(pod.restarts, "restart"), WARN)


def _remarks(pod: Pod, now: float, state: Rollout, wide: bool) -> Text:
    """Tells of the Pod's deletion deadline. `now` is on the cluster's clock."""
    remarks = []
    if pod.deletion is not None:
        remarks += ["has stopped"] if pod.finished else []
        left = pod.deletion - now
        stamp = f"deletionTimestamp {utc(pod.deletion)}" if wide else f"by {utc(pod.deletion)[11:]}"
        remarks.append(f"{stamp}, {span(-left)} late" if left <= -1 else f"{stamp}, in {span(left)}")
        if pod.name in state.serving:
            remarks.append("still serving")
    return Text("; ".join(remarks), WARN)
