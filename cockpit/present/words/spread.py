"""Says how evenly a workload's Pods are spread, and shows the working of each spread constraint."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from cockpit.analysis.rollout import Rollout
from cockpit.analysis.spread import Spread
from cockpit.analysis.topology import Skew
from cockpit.model.objects import HOSTNAME
from cockpit.model.pod import Pod
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count, listing, plural
from cockpit.present.words.placement import domain_word


def spread_answer(state: Spread, snapshot: Snapshot, rollout: Rollout, labels: Mapping[str, str]) -> str:
    """Sums the spread up in one sentence, and names every Pod on a node that the sentence leaves out.

    `labels` has each node's name as it is shown.
    """
    used = {name: pods for name, pods in state.pods_by_node.items() if pods}
    leaving = _leaving(snapshot.objects.pods)
    aside = _not_counting(leaving)
    if down := sorted(snapshot.silent_nodes & used.keys()):
        return _down_answer(down, used, labels) + aside
    if state.pending:
        return f"{count(len(state.pending), 'Pod is', 'Pods are')} Pending, with no node to run on"
    if not used:
        return (
            f"{count(leaving, 'Pod is', 'Pods are')} terminating, and no other is left"
            if leaving
            else "No Pod is on any node"
        )
    worst = max((s for s in state.skews if s.counts), key=lambda s: s.skew - s.rule.max_skew, default=None)
    if worst and (len(used) > 1 or worst.skew > worst.rule.max_skew):
        return _constraint_answer(worst, state, snapshot, rollout, labels)
    workload = snapshot.objects.workload
    free = workload and not (workload.template.spec.spread or workload.template.spec.anti_affinity)
    why = "; no constraint spreads them" if free and len(used) > 1 and state.plain_skew else ""
    return _plain_answer(state, labels) + aside + why


def _leaving(pods: Iterable[Pod]) -> int:
    return sum(pod.terminating and not pod.finished for pod in pods if pod.node)


def _not_counting(leaving: int, elsewhere: str = "") -> str:
    parts = [part for part in (elsewhere, f"{leaving:,} terminating" if leaving else "") if part]
    return f" (not counting {' and '.join(parts)})" if parts else ""


def _down_answer(down: Sequence[str], used: Mapping[str, int], labels: Mapping[str, str]) -> str:
    pods = sum(used[name] for name in down)
    nodes = labels.get(down[0], down[0]) if len(down) == 1 else count(len(down), "node")
    where = f"{plural(pods, 'is', 'are')} on {plural(len(down), 'it', 'them')}"
    share = f"{pods} of {count(sum(used.values()), 'Pod')}"
    return f"{nodes} {plural(len(down), 'is', 'are')} down, and {share} {where}"


def _plain_answer(state: Spread, labels: Mapping[str, str]) -> str:
    used = [name for name, pods in state.pods_by_node.items() if pods]
    fewest, most = min(state.pods_by_node.values()), max(state.pods_by_node.values())
    if len(used) == 1:
        pods_are = {1: "The only Pod is", 2: "Both Pods are"}.get(most, f"All {most:,} Pods are")
        return f"{pods_are} on {labels.get(used[0], used[0])}"
    nodes = count(len(state.pods_by_node), "node")
    if fewest == most:
        return f"Even: {count(most, 'Pod')} on each of {nodes}"
    return f"{fewest} to {count(most, 'Pod')} on each of {nodes}"


def _constraint_answer(
    skew: Skew, state: Spread, snapshot: Snapshot, rollout: Rollout, labels: Mapping[str, str]
) -> str:
    """Quotes the constraint's counts only if they are those of the Pods that the pane draws."""
    every, by_revision = snapshot.objects.pods, bool(skew.rule.match_label_keys)
    current = next((revision for revision in rollout.revisions if revision.current), None)
    # The pane can tell the new Pods from the others only by their revision's number.
    new, number = (current.pods, current.record.revision) if current else ((), 0)
    if _counts_just(skew, every):
        pods, scope = every, ""
    elif number and by_revision and any(pod.active for pod in new) and _counts_just(skew, new):
        pods, scope = new, f" for revision {number}"
    else:
        plain = _plain_answer(state, labels) + _not_counting(_leaving(every))
        if by_revision and not any(skew.counts.values()):  # the new revision has no Pod yet
            return plain
        verdict = "is not met" if skew.skew > skew.rule.max_skew else "is met"
        return f"{plain.removeprefix('Even: ')}; its constraint counts other Pods, and {verdict}"
    elsewhere = ""
    if outside := Counter(pod.node for pod in pods if pod.active and pod.node not in skew.domain_of):
        where = labels[next(iter(outside))] if len(outside) == 1 else count(len(outside), "other node")
        elsewhere = f"{outside.total():,} on {where}"
    # A node's hostname label need not be its name.
    names = {domain: labels[node] for node, domain in skew.domain_of.items() if skew.rule.key == HOSTNAME}
    return _skew_answer(skew, names, scope) + _not_counting(_leaving(pods), elsewhere)


def _counts_just(skew: Skew, pods: Iterable[Pod]) -> bool:
    here = Counter(skew.domain_of[pod.node] for pod in pods if pod.active and pod.node in skew.domain_of)
    return all(here[domain] == number for domain, number in skew.counts.items())


def _skew_answer(skew: Skew, labels: Mapping[str, str], scope: str) -> str:
    rule, counts = skew.rule, skew.counts
    where = "on" if rule.key == HOSTNAME else "in"
    allowed = f"{count(rule.max_skew, 'is', 'are')} {'allowed' if rule.hard else 'the aim'}"
    verdict = ("Uneven" if skew.skew > rule.max_skew else "Even enough") + scope
    if len(counts) < rule.min_domains:
        return f"{verdict}: only {_domains(skew)} of the {rule.min_domains} that minDomains asks for"
    fullest, emptiest = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    if len(counts) == 1:
        domain = labels.get(fullest, fullest)
        return f"Only {domain} counts for the spread, and it has {count(counts[fullest], 'Pod')}{scope}"
    if not skew.skew:
        return f"Even{scope}: {count(skew.floor, 'Pod')} {where} each of {_domains(skew)}"
    more = count(skew.skew, "more Pod")
    pair = f"{where} {labels.get(fullest, fullest)} than {where} {labels.get(emptiest, emptiest)}"
    return f"{verdict}: {more} {pair}; {allowed}"


def _domains(skew: Skew) -> str:
    return count(len(skew.counts), domain_word(skew.rule.key))


def skew_sum(skew: Skew) -> str:
    counted = " (this revision's Pods)" if skew.rule.match_label_keys else ""
    subtraction = f"fullest {skew.skew + skew.floor} − emptiest {skew.floor} = {skew.skew}"
    return f"Skew by {domain_word(skew.rule.key)}{counted}: {subtraction}; maxSkew is {skew.rule.max_skew}."


def skew_details(skew: Skew) -> list[str]:
    rule, counts = skew.rule, {True: "do not count", False: "still count"}
    pods = listing((f"{number} in {name}" for name, number in skew.counts.items()), 4)
    details = [
        f"Pods counted: {pods or 'none'}. Terminating Pods are left out.",
        "DoNotSchedule: a Pod that would exceed maxSkew stays Pending."
        if rule.hard
        else "ScheduleAnyway: the scheduler aims for maxSkew, but may exceed it.",
        f"Nodes that the Pod's affinity rules out {counts[rule.honor_affinity]}. "
        f"Nodes whose taints keep it out {counts[rule.honor_taints]}.",
    ]
    if rule.match_label_keys:
        details.append(f"Only Pods with the same {listing(rule.match_label_keys)} count.")
    if len(skew.counts) < rule.min_domains:
        details.append(f"With fewer than minDomains ({rule.min_domains}), the emptiest counts as 0.")
    return details
