"""The PDB pane: allowed disruptions, as a sum."""

from rich.text import Text

from cockpit.kinds import kind_of
from cockpit.model.action import Verb
from cockpit.model.history import EvictionState
from cockpit.model.objects import Budget
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, line, notes, wrapped
from cockpit.present.panes.view import FOR_EVER, Frame, View, unavailable
from cockpit.present.words.budgets import derivation, subtraction, the_sum

_SCOPE = "A budget restrains evictions only. Rollouts, scale-downs, deletes and a dead node ignore it."


def budget_view(snapshot: Snapshot, frame: Frame) -> View:
    if missing := unavailable(snapshot, "budgets", frame):
        return missing
    budgets, width = snapshot.objects.budgets, frame.width
    draining = any(write.ok is None and write.action.verb is Verb.DRAIN for write in snapshot.history.writes)
    held = [
        f"drain: {e.pod} waits (D shows it)"
        for e in snapshot.history.evictions
        if draining and e.state == EvictionState.WAITING
    ]
    if not budgets:
        skipped = kind_of(snapshot.target).one_pod_per_node
        tone = "" if skipped else WARN
        effect = "A drain leaves its Pods running." if skipped else "A drain may evict all its Pods at once."
        lines = [Text("no budget covers this workload", tone), *wrapped(effect, width, FAINT)]
        return View("none", lines, tone, figure="-", caption="no budget covers this workload", keeps=FOR_EVER)
    lines = (
        notes(["Budgets overlap: a Pod under two cannot be evicted."], width, BAD) if len(budgets) > 1 else []
    )
    lines += notes(held[:1], width, BAD)
    for budget in budgets:
        name = (
            f"{budget.name}  "
            if len(budgets) > 1 or len(budget.name) + len(the_sum(budget)) + 2 <= width
            else ""
        )
        lines += [
            line((name, "bold"), the_sum(budget)),
            *wrapped(derivation(budget), width, FAINT),
            _seats(budget, width),
        ]
        if budget.failure:
            lines += notes([f"It failed to sync: {budget.failure}"], width, BAD)
        if budget.stale:
            lines += notes(["These figures are stale: its controller has not caught up."], width)
    if frame.roomy:
        lines += [Text(), *wrapped(_SCOPE, width, FAINT)]
    allowed = min(budget.allowed for budget in budgets)
    answer = (
        f"{len(budgets)} budgets overlap" if len(budgets) > 1 else f"{count(allowed, 'disruption')} allowed"
    )
    tone = BAD if len(budgets) > 1 or held else "" if allowed else WARN
    first = budgets[0]
    return View(
        answer,
        lines,
        tone,
        figure=str(allowed),
        caption=f"may be evicted\n{subtraction(first)}",
        keeps=FOR_EVER,
    )


def _seats(budget: Budget, width: int) -> Text:
    kept, spare = min(budget.healthy, budget.needed), max(0, budget.healthy - budget.needed)
    absent = max(0, max(budget.expected, budget.needed) - budget.healthy)
    parts = [("■", kept, ACCENT, "needed"), ("□", spare, GOOD, "spare"), ("×", absent, BAD, "unhealthy")]
    drawn = sum(2 * number + len(word) + 2 for _, number, _, word in parts if number) - 2 <= width
    return Text("  ").join(
        line((f"{mark} " * number if drawn else f"{mark} {number} ", style), (word, FAINT))
        for mark, number, style, word in parts
        if number
    )
