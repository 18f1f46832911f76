"""Draws the lines above and below the panes."""

from rich.text import Text

from cockpit.analysis.rollout import is_rolling
from cockpit.model.copy import Copy
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import clock, count, span
from cockpit.model.window import WindowStatus
from cockpit.model.workload import Workload
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, cut, line, short, wrapped
from cockpit.present.panes.worked_out import rollout
from cockpit.present.words.copy import banner_texts
from cockpit.present.words.drain_progress import is_stuck, progress_text
from cockpit.present.words.handover import banner_text


def header_line(snapshot: Snapshot, now: float, width: int, mode: str = "live") -> Text:
    workload, (since, why_stale) = snapshot.objects.workload, _staleness(snapshot)
    right = line()
    if snapshot.traffic.load:
        left_to_run = f" for {span(snapshot.traffic.load.until - now)}" if width >= 110 else ""
        right.append(f"load {snapshot.traffic.load.rate:g} req/s{left_to_run}  ", WARN)
    if snapshot.cluster.readonly:
        right.append("readonly  ", ACCENT)
    right.append(_freshness(since, now, mode))
    left = line(_context_badge(snapshot.cluster.context, width))
    parts: list[tuple[str, str]] = (
        [(f"{snapshot.target.namespace}/{snapshot.target}", "bold")] if snapshot.target.name else []
    )
    if workload:
        parts += _readiness(snapshot, workload, now)[: 1 if since else None]
    if since:
        parts.append((why_stale, BAD))
    for text, style in parts:
        left.append("  ").append(text, style)
    for note in ("real control plane, simulated nodes", "simulated nodes") if snapshot.cluster.lab else ():
        if len(left) + len(note) + len(right) + 3 <= width:
            left.append(f"  {note}", FAINT)
            break
    return _across(left, right, width)


def _staleness(snapshot: Snapshot) -> tuple[float | None, str]:
    """Says since when the data is stale, and why. With no workload, the data is that of the watch."""
    if since := snapshot.sources.stale_since:
        return since, next(p.message for p in snapshot.sources.problems.values() if p.since == since)
    spells = snapshot.watch.blind_spells if snapshot.watch and not snapshot.target.name else ()
    return next(((s.began, s.reason) for s in spells if s.ended is None and not s.address), (None, ""))


def overview_header(
    context: str, lost: tuple[float, Exception] | None, drains_at: float | None, now: float, width: int
) -> Text:
    right = line()
    if drains_at and not lost:
        right.append(f"drains as of {clock(drains_at)}  ", FAINT)
    right.append(_freshness(lost[0] if lost else None, now, "live"))
    left = line(_context_badge(context, width), ("  Overview", "bold"), (f"  {lost[1]}" if lost else "", BAD))
    return _across(left, right, width)


def _freshness(stale_since: float | None, now: float, mode: str) -> Text:
    state = (f" stale {span(now - stale_since)} ", f"bold reverse {BAD}") if stale_since else (mode, GOOD)
    return line(state, f"  {clock(now)} ")


def _across(left: Text, right: Text, width: int) -> Text:
    left.truncate(max(0, width - len(right) - 1), overflow="ellipsis", pad=True)
    return line(left, " ", right)


def copy_banner(copy: Copy, width: int) -> list[Text]:
    longest_first = banner_texts(copy)
    return [Text(f" {next((text for text in longest_first if len(text) < width), longest_first[-1])}", WARN)]


def window_banner(status: WindowStatus, width: int) -> list[Text]:
    hint = "Press m to go on or abort." if status.alive is False else "Press m to see it."
    mark, tone = ("▶", WARN) if status.alive else ("!", BAD)
    rows = cut(wrapped(f"{banner_text(status)} {hint}", width - 1, lead=f" {mark} "), 2)
    return [Text(row.plain, f"bold reverse {tone}") for row in rows]


def window_notice(status: WindowStatus | None, width: int) -> list[Text]:
    """Gives the banner as a command prints it, above its own answer."""
    if status is None:
        return []
    text = f"{banner_text(status)} See how far it is: cockpit maintain --status"
    return [*wrapped(text, width, f"bold {WARN if status.alive else BAD}", "! "), Text()]


def _context_badge(context: str, width: int) -> tuple[str, str]:
    return f" {short(context, max(12, width // 4))} ", f"bold reverse {ACCENT}"


def running_notice(snapshot: Snapshot) -> Text:
    """Names a running window or drain in the footer, so that it stays in view with any workload."""
    if (window := snapshot.window) and window.ending is None:
        done = f"{len(window.steps) - len(window.unfinished):,} of {count(len(window.steps), 'node')}"
        if window.wait and window.wait.awaited.is_hold:
            return line((" m window: on hold ", f"bold reverse {BAD}"))
        state = "your turn" if window.awaits_operator else done if window.steps else "spreading Pods"
        return line((f" m window: {state} ", f"bold reverse {WARN}"))
    if (drain := snapshot.history.running_drain) is None:
        return line()
    evictions = snapshot.history.evictions
    progress = progress_text(evictions) if evictions else "starting"
    tone = BAD if any(map(is_stuck, evictions)) else WARN
    return line((f" D {short(drain.label, 30)}: {progress} ", f"bold reverse {tone}"))


def _readiness(snapshot: Snapshot, workload: Workload, now: float) -> list[tuple[str, str]]:
    """Gives the count of Ready Pods and the images that they run, which need not be the template's."""
    is_at_rest = workload.observed and not is_rolling(workload)
    style = GOOD if is_at_rest and workload.ready >= workload.replicas else WARN
    total, wanted = (f"{workload.ready}/{workload.replicas} ready", style), workload.template.spec.images
    if unconfirmed := snapshot.unconfirmed(snapshot.objects.pods):
        total = (f"{total[0]}, {unconfirmed:,} unconfirmed", WARN)
    if not wanted or is_at_rest:
        return [total, (wanted, "")]
    ready, revisions = {wanted: 0}, rollout(snapshot, now).revisions
    for revision in revisions:
        if pods := sum(pod.healthy for pod in revision.pods):
            images = revision.record.template.spec.images
            ready[images] = ready.get(images, 0) + pods
    waiting = sum(pod.active and not pod.ready for each in revisions if each.current for pod in each.pods)
    if len(ready) == 1 and ready[wanted] and waiting:  # The images do not tell the new Pods from the old.
        return [total, (f"{waiting:,} new not Ready", WARN), (wanted, "")]
    if len(ready) == 1:
        return [total, (wanted if ready[wanted] else f"none on {wanted}", "")]
    return [total, (", ".join(f"{pods or 'none'} on {images}" for images, pods in ready.items()), WARN)]
