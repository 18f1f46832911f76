"""The line above the panes."""

from rich.text import Text

from cockpit.model.snapshot import Snapshot
from cockpit.model.text import clock, span
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, line, short


def header_line(snapshot: Snapshot, now: float, width: int, mode: str = "live") -> Text:
    workload, since = snapshot.objects.workload, snapshot.sources.stale_since
    right = line()
    if snapshot.traffic.load:
        left_to_run = f" {span(snapshot.traffic.load.until - now)}" if width >= 110 else ""
        right.append(f"load {snapshot.traffic.load.rate:g}/s{left_to_run}  ", WARN)
    if snapshot.cluster.readonly:
        right.append("readonly  ", ACCENT)
    right.append(*((f" stale {span(now - since)} ", f"bold reverse {BAD}") if since else (mode, GOOD)))
    right.append(f"  {clock(now)} ")
    left = line((f" {short(snapshot.cluster.context, max(12, width // 4))} ", f"bold reverse {ACCENT}"))
    parts: list[tuple[str, str]] = (
        [(f"{snapshot.target.namespace}/{snapshot.target}", "bold")] if snapshot.target.name else []
    )
    if workload:
        parts.append(
            (
                f"{workload.ready}/{workload.replicas} ready",
                GOOD if workload.ready >= workload.replicas else WARN,
            )
        )
    if since:
        parts.append((next(p.message for p in snapshot.sources.problems.values() if p.since == since), BAD))
    elif workload:
        parts.append((workload.template.spec.images, ""))
    for text, style in parts:
        left.append("  ").append(text, style)
    for note in ("real control plane, simulated nodes", "simulated nodes") if snapshot.cluster.lab else ():
        if len(left) + len(note) + len(right) + 3 <= width:
            left.append(f"  {note}", FAINT)
            break
    left.truncate(max(0, width - len(right) - 1), overflow="ellipsis", pad=True)
    return line(left, " ", right)
