"""Draws the PDB pane: how many Pods may be evicted, and the sum that says so."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.analysis.apart import kept_apart
from cockpit.analysis.disruption.operators import Operator, keeper_of
from cockpit.analysis.spread import next_pod
from cockpit.kinds import kind_of
from cockpit.model.cluster import Cluster
from cockpit.model.history import EvictionState
from cockpit.model.objects import Budget
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, flowed, line, notes, wrapped
from cockpit.present.panes.view import FOR_EVER, Frame, View, unavailable
from cockpit.present.words.budgets import derivation, the_sum
from cockpit.present.words.operators import keeper_text
from cockpit.present.words.sentences import capital

_SCOPE = "A budget holds back evictions only, not rollouts, scale-downs, deletions or a node that dies."


def budget_view(snapshot: Snapshot, frame: Frame) -> View:
    if missing := unavailable(snapshot, "budgets", frame):
        return missing
    budgets, width = snapshot.objects.budgets, frame.width
    if not budgets and kind_of(snapshot.target).one_pod_per_node:
        return View("No budget, but a drain leaves these Pods running", keeps=FOR_EVER)
    if not budgets:
        return _without_budget(snapshot)
    own = {pod.name for pod in snapshot.objects.pods}
    held = [
        f"It holds back the eviction of {eviction.pod}. D shows the drain."
        for eviction in snapshot.history.evictions
        if snapshot.history.running_drain
        and eviction.state == EvictionState.WAITING
        and eviction.pod.rpartition("/")[2] in own
    ]
    lines = notes(held[:1], width, BAD)
    for budget in budgets:
        lines += _budget_lines(budget, width)
        if keeper := _keeper(snapshot, budget):
            lines += wrapped(f"{capital(keeper_text(keeper))}.", width, FAINT)
    wants = len(lines)
    scope = wrapped(_SCOPE, width, FAINT)
    if frame.full or wants + len(scope) < frame.height:
        lines += [Text(), *scope]
    answer, tone = _answer(budgets)
    return View(answer, lines, BAD if held else tone, wants=wants, keeps=FOR_EVER)


def _without_budget(snapshot: Snapshot) -> View:
    workload, pods = snapshot.objects.workload, snapshot.objects.pods
    if workload and not workload.replicas and not pods:
        return View("No budget, and no Pod to evict", keeps=FOR_EVER)
    if workload and workload.replicas > 1:
        new = next_pod(workload, snapshot.objects.revisions)
        if kept_apart(Cluster(), new, workload.replicas, pods):
            return View("No budget: a drain may evict any Pod on its node", tone=WARN, keeps=FOR_EVER)
    return View("No budget: a drain may evict all these Pods at once", tone=WARN, keeps=FOR_EVER)


def _keeper(snapshot: Snapshot, budget: Budget) -> Operator | None:
    pods = snapshot.objects.pods
    return keeper_of(budget, pods[0]) if pods else None


def _answer(budgets: Sequence[Budget]) -> tuple[str, str]:
    if len(budgets) > 1:
        return f"{len(budgets)} budgets overlap: a Pod under two cannot be evicted", BAD
    (budget,) = budgets
    if budget.stale:
        return "Unknown: the budget's figures are stale", WARN
    if not budget.allowed:
        return "No Ready Pod may be evicted now", WARN
    return f"{count(budget.allowed, 'Pod')} may be evicted now", ""


def _budget_lines(budget: Budget, width: int) -> list[Text]:
    total, rule = Text(the_sum(budget)), f"{budget.name}: {derivation(budget)}"
    seats = _seats(budget, width)
    if len(seats) == 1 and len(total) + len(seats[0]) + 4 <= width:
        lines = [line(total, "    ", seats[0])]
    else:
        lines = [*seats, *wrapped(total, width)]
    lines += wrapped(rule, width, FAINT)
    if budget.failure:
        lines += notes([f"Its controller could not work it out: {budget.failure}"], width, BAD)
    if budget.stale:
        lines += notes(["Its controller has not yet seen the latest change."], width)
    return lines


def pod_shares(budget: Budget, marks: str) -> list[tuple[str, int, str, str]]:
    """Splits the budget's Pods into up to three groups, each with a mark, a count, a style and a name."""
    kept, spare = min(budget.healthy, budget.needed), max(0, budget.healthy - budget.needed)
    absent = max(0, max(budget.expected, budget.needed) - budget.healthy)
    names = ("must stay", "spare", "unhealthy")
    shares = zip(marks, (kept, spare, absent), (ACCENT, GOOD, BAD), names, strict=True)
    return [share for share in shares if share[1]]


def _seats(budget: Budget, width: int) -> list[Text]:
    parts = pod_shares(budget, "■□×")
    drawn = sum(2 * number + len(word) + 2 for _, number, _, word in parts) - 2 <= min(width, 44)
    entries = (
        line((f"{mark} " * number if drawn else f"{number:,} ", style), (word, FAINT))
        for mark, number, style, word in parts
    )
    return flowed(entries, width)
