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
from cockpit.model.selector import selects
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
    # A budget is matched by the labels of the template or of the Pods, so one of them must be known.
    if not (budgets or snapshot.objects.workload) and (missing := unavailable(snapshot, "pods", frame)):
        return missing
    if not budgets and kind_of(snapshot.target).one_pod_per_node:
        return View("No budget, but a drain leaves these Pods running", keeps=FOR_EVER)
    if not budgets:
        return _without_budget(snapshot)
    held = held_eviction(snapshot)
    lines = notes(held, width, BAD)
    for budget in budgets:
        lines += _budget_lines(budget, width)
        if keeper := _keeper(snapshot, budget):
            lines += wrapped(f"{capital(keeper_text(keeper))}.", width, FAINT)
    wants = len(lines)
    scope = wrapped(_SCOPE, width, FAINT)
    if frame.full or wants + len(scope) < frame.height:
        lines += [Text(), *scope]
    answer, tone = _answer(budgets, snapshot)
    return View(answer, lines, BAD if held else tone, wants=wants, keeps=FOR_EVER)


def held_eviction(snapshot: Snapshot) -> list[str]:
    """Names the first of the workload's Pods that our running drain waits for, if there is one."""
    own = {pod.name for pod in snapshot.objects.pods}
    return [
        f"It holds back the eviction of {eviction.pod}. D shows the drain."
        for eviction in snapshot.history.evictions
        if snapshot.history.running_drain
        and eviction.state == EvictionState.WAITING
        and eviction.pod.rpartition("/")[2] in own
    ][:1]


def _without_budget(snapshot: Snapshot) -> View:
    workload, pods = snapshot.objects.workload, snapshot.objects.pods
    if not pods and ((workload and not workload.replicas) or snapshot.sources.shows("pods")):
        return View("No budget, and no Pod to evict", keeps=FOR_EVER)
    if workload and workload.replicas > 1:
        new = next_pod(workload, snapshot.objects.revisions)
        if kept_apart(Cluster(), new, workload.replicas, pods):
            return View("No budget: a drain may evict any Pod on its node", tone=WARN, keeps=FOR_EVER)
    return View("No budget: a drain may evict all these Pods at once", tone=WARN, keeps=FOR_EVER)


def _keeper(snapshot: Snapshot, budget: Budget) -> Operator | None:
    pods = snapshot.objects.pods
    return keeper_of(budget, pods[0]) if pods else None


def _answer(budgets: Sequence[Budget], snapshot: Snapshot) -> tuple[str, str]:
    pods = [pod for pod in snapshot.objects.pods if pod.active]
    covers = [sum(selects(budget.selector, pod.labels) for budget in budgets) for pod in pods]
    if len(budgets) > 1:
        if not pods or max(covers) > 1:
            return f"{len(budgets)} budgets overlap: a Pod under two cannot be evicted", BAD
        return f"{len(budgets)} budgets apply, but no Pod is under more than one", ""
    (budget,) = budgets
    if budget.stale:
        return "Unknown: the budget's figures are stale", WARN
    allowed = count(budget.allowed, "Pod") if budget.allowed else "No Ready Pod"
    if outside := covers.count(0):
        others = f"{count(outside, 'Pod is', 'Pods are')} outside it"
        return f"{allowed} under the budget may be evicted now; {others}", WARN
    return f"{allowed} may be evicted now", "" if budget.allowed else WARN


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
    """Splits the budget's Pods into up to four groups, each with a mark, a count, a style and a name."""
    # An eviction lowers `allowed` at once, and `healthy` only when the controller has seen it.
    kept = max(0, budget.healthy - budget.allowed)
    unhealthy = max(0, budget.expected - budget.healthy)
    missing = max(0, budget.needed - budget.healthy - unhealthy)
    names = ("must stay", "spare", "unhealthy", "missing")
    numbers = (kept, budget.allowed, unhealthy, missing)
    shares = zip(marks, numbers, (ACCENT, GOOD, BAD, WARN), names, strict=True)
    return [share for share in shares if share[1]]


def _seats(budget: Budget, width: int) -> list[Text]:
    parts = pod_shares(budget, "■□×·")
    drawn = sum(2 * number + len(word) + 2 for _, number, _, word in parts) - 2 <= min(width, 44)
    entries = (
        line((f"{mark} " * number if drawn else f"{number:,} ", style), (word, FAINT))
        for mark, number, style, word in parts
    )
    return flowed(entries, width)
