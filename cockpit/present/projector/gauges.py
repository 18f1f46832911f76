"""Draws the load against its target, the budget as tokens, and each revision's share of the Pods."""

from itertools import zip_longest

from rich.text import Text

from cockpit.analysis.hpa.forecast import forecast
from cockpit.analysis.rollout import rollout
from cockpit.model.autoscaler import Metric
from cockpit.model.snapshot import Snapshot
from cockpit.present.layout import FAINT, GOOD, WARN, line, notes, short, wrapped
from cockpit.present.panes.budget import pod_shares
from cockpit.present.panes.hpa import chart_lines, decision_taught
from cockpit.present.panes.view import Frame, series
from cockpit.present.projector.digits import large
from cockpit.present.projector.tiles import Tile, legend, tile_lines, tile_size
from cockpit.present.words.budgets import the_sum
from cockpit.present.words.forecast import countdown_text


def load_picture(snapshot: Snapshot, frame: Frame) -> list[Text]:
    inputs, memory, workload = snapshot.hpa.inputs, snapshot.hpa.memory, snapshot.objects.workload
    if inputs is None and workload and "autoscalers" in snapshot.sources.loaded:
        return [Text(row) for row in large(str(workload.replicas), frame.width, frame.height)]
    if inputs is None or memory is None or frame.height < 3:
        return []
    made = forecast(inputs, memory, frame.now)
    taken = decision_taught(snapshot)
    decision = taken or made.decision
    shown = decision.winner or next(iter(decision.proposals), None)
    if shown is None or shown.value is None:
        return []
    coming = made.later.replicas if made.later and not taken else decision.replicas
    moving = coming != decision.current
    figure = f"{decision.current}→{coming}" if moving else str(coming)
    digits = large(figure, frame.width // 3, frame.height // 2)
    digits = digits if len(digits[0]) <= frame.width * 3 // 5 else [figure]
    gauge = _gauge(shown.metric, shown.value, frame.width - len(digits[0]) - 3, max(3, len(digits)))
    lines = [
        line((f"{left or '':<{len(digits[0])}}   ", WARN if moving else ""), right)
        for left, right in zip_longest(digits, gauge)
    ]
    if taken:
        return [*lines, Text(), *notes(taken.deciding_steps, frame.width, "bold", "")]
    if made.later:
        lines += wrapped(countdown_text(made, frame.now), frame.width, "bold")
    if (room := frame.height - len(lines) - 1) >= 4:
        lines += [Text(), *chart_lines(snapshot, made, frame, room)]
    return lines


def _gauge(metric: Metric, value: int, width: int, height: int) -> list[Text]:
    """Draws the value as a bar. The target stands in the middle, unless the bar would run off the end."""
    top = max(2 * metric.target, value, 1)
    filled, mark = round(value / top * (width - 1)), round(metric.target / top * (width - 1))
    colour = WARN if value > metric.target else GOOD
    bar = line(("█" * filled, colour), ("░" * (width - 1 - filled), FAINT))
    bar = line(bar[:mark], ("┃", "bold"), bar[mark:])
    target = f"▲ target {metric.show(metric.target)}"
    reading = Text(f"{metric.label} {metric.show(value)}", f"bold {colour}")
    return [reading, *[bar] * (height - 2), Text(" " * mark + target, "bold")]


def budget_picture(snapshot: Snapshot, frame: Frame) -> list[Text]:
    budgets = snapshot.objects.budgets
    if len(budgets) != 1 or budgets[0].stale or budgets[0].failure or frame.height < 2:
        return []
    (budget,) = budgets
    shares = [(Tile(fill, style), number, name) for fill, number, style, name in pod_shares(budget, "█▒×")]
    key = legend([(tile, f"{number:,} {name}") for tile, number, name in shares], frame.width)
    if frame.height >= 7:
        key += wrapped(the_sum(budget), frame.width, "bold")
    tokens = [tile for tile, number, _ in shares for _ in range(number)]
    size = tile_size(len(tokens), frame.width, max(1, frame.height - len(key) - (frame.height > 4)))
    if size and size[0] > 1:
        drawn = tile_lines(tokens, size, frame.width)
    else:  # too many to tell apart, so each kind gets its share of a bar
        bar = ((tile.fill * max(1, frame.width * n // len(tokens)), tile.style) for tile, n, _ in shares)
        drawn = [line(*bar)[: frame.width]] * min(3, frame.height - len(key))
    return [*drawn, *[Text()] * (len(drawn + key) < frame.height), *key]


def revisions_picture(snapshot: Snapshot, frame: Frame) -> list[Text]:
    workload, state = snapshot.objects.workload, rollout(snapshot, frame.now)
    revisions = [revision for revision in state.revisions if revision.pods or revision.current]
    if workload is None or frame.height < len(revisions) or not revisions:
        return []
    most = max(workload.replicas, 1, *(len(revision.pods) for revision in revisions))
    each = frame.height // len(revisions)
    thick, lines = min(3, each - 1 - (each > 2)), []
    for revision in revisions:
        record, pods = revision.record, [pod for pod in revision.pods if not pod.finished]
        healthy, leaving = sum(pod.healthy for pod in pods), sum(pod.terminating for pod in pods)
        unconfirmed = snapshot.unconfirmed(pods)
        ready = healthy - unconfirmed
        shares = {"█": ready, "?": unconfirmed, "░": len(pods) - healthy - leaving, "▒": leaving}
        bar = "".join(fill * max(1, frame.width * n // most) for fill, n in shares.items() if n)
        tally = f": {ready:,} Ready"
        if unconfirmed:
            tally += f", {unconfirmed:,} unconfirmed"
        if leaving:
            tally += f", {leaving:,} leaving"
        name = f"r{record.revision} " if record.revision else ""
        image = short(record.template.spec.images, max(10, frame.width - len(name + tally)))
        colour = series(record.revision or 1)
        title = Text(f"{name}{image}{tally}", f"bold {colour}")
        title.truncate(frame.width, overflow="ellipsis")
        lines += [
            title,
            *[Text(bar[: frame.width], colour)] * thick,
        ]
        lines += [Text()] * (each > 2)
    return lines
